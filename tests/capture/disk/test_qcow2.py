import random

import pytest

from sock_vm.capture.disk.gaps import Corrupt
from sock_vm.capture.disk.qcow2 import BLOCK, Qcow2, Raw
from tests.capture.disk.images import run

SIZE = 4 << 20


def layer(folder, below, options):
    (folder / "base").write_bytes(below)
    run("qemu-img", "create", "-f", "qcow2", "-o", options, "-b", "base", "-F", "raw", "top", cwd=folder)
    return folder / "top"


@pytest.mark.parametrize("cluster", [512, 4096, 65536, 2 << 20])
def test_reads_what_qemu_wrote(tmp_path, cluster):
    chance = random.Random(cluster)
    below = chance.randbytes(SIZE)
    top = layer(tmp_path, below, f"cluster_size={cluster}")
    truth = bytearray(below)
    commands = []
    for _ in range(30):
        size = chance.randrange(1, 200_000)
        start, byte = chance.randrange(SIZE - size), chance.choice([0, chance.randrange(256)])
        truth[start : start + size] = bytes([byte]) * size
        commands += ["-c", f"write {f'-P {byte}' if byte else '-z'} {start} {size}"]
    run("qemu-io", "-t", "unsafe", *commands, top)
    with (tmp_path / "base").open() as base, top.open() as file:
        image = Qcow2(file.fileno(), Raw(base.fileno()))
        assert image.read(0, SIZE) == truth
        assert image.read(777, 70_000) == truth[777:70_777]
    differing = {at // BLOCK for at in range(0, SIZE, BLOCK) if truth[at : at + BLOCK] != below[at : at + BLOCK]}
    assert differing <= image.written()


@pytest.mark.parametrize(
    ("options", "write"), [("compat=0.10", "write"), ("extended_l2=on", "write"), ("compat=1.1", "write -c")]
)
def test_refuses_what_it_would_misread(tmp_path, options, write):
    top = layer(tmp_path, bytes(65536), options)
    run("qemu-io", "-c", f"{write} 0 64k", top)
    with (tmp_path / "base").open() as base, top.open() as file, pytest.raises(Corrupt):
        Qcow2(file.fileno(), Raw(base.fileno())).read(0, BLOCK)
