"""Restoring a lab, running a command in it, and capturing it."""

import contextlib
import functools
import os
import time
from collections.abc import Iterator
from pathlib import Path

from scripts.benchmark.timing import Row, Samples, run, seconds
from sock_vm import labs
from sock_vm.capture import disk
from sock_vm.capture.reader import Reader
from sock_vm.config import catalog
from sock_vm.lab import visit
from sock_vm.lab.home import lab_user, share
from sock_vm.lab.lab import Guest
from sock_vm.watch.camera import Camera

FILES = 'mkdir many && cd many && python3 -c \'for n in range(100_000): open(str(n), "wb", 0).write(b"x")\''
PROCESSES = (
    "mkfifo never && sudo systemd-run -p TasksMax=infinity --same-dir sh -c "
    "'exec 3<>never; for n in $(seq 2000); do read x <&3 & done; touch done; wait'; until [ -e done ]; do sleep 1; done"
)


def say(guest: Guest, command: str) -> None:
    if (result := guest.shell.run(command, 900, 1000)).exit_code != 0:
        raise SystemExit(f"{command} failed: {result}")


@contextlib.contextmanager
def parent() -> Iterator[tuple[Guest, Camera, labs.Labs]]:
    pair = catalog.topology_named("pair")
    with (
        labs.opened([pair], print) as opened,
        contextlib.closing(Reader(lab_user())) as reader,
        opened.restored({"parent": pair.hosts["parent"]}) as lab,
    ):
        yield lab["parent"], Camera(lab["parent"], reader, "token"), opened


def restores(count: int) -> Samples:
    pair, values = catalog.topology_named("pair"), []
    with labs.opened([pair], print) as opened:
        for _ in range(count):
            with contextlib.ExitStack() as stack:
                values.append(seconds(lambda: say(stack.enter_context(opened.restored(pair.hosts))["parent"], "true")))
    return Samples("restore and `true`, as a run does for each trial", values)


def commands(count: int) -> Iterator[Row]:
    with parent() as (guest, camera, _):
        fabric = visit.connection(guest)

        def ours(command: str) -> None:
            camera.clock()
            say(guest, command)

        def theirs(command: str) -> None:
            visit.connection(guest)
            fabric.run(command, hide=True, in_stream=False)

        for command, pause, target in (("true", 0.2, 2), ("ls -l /etc", 0.2, 2), ("true", 0, None)):
            sides = [Samples("Fabric's run", []), Samples("sock-vm", [])]
            for side, action in zip(sides, (theirs, ours), strict=True):
                for _ in range(count * 6):
                    time.sleep(pause)
                    side.values.append(seconds(functools.partial(action, command)))
            when = f"{pause} s after the last" if pause else "back to back"
            yield Row(f"One command, `{command}`, {when}", sides[0], sides[1], at_least=target)


def captures(folder: Path, count: int) -> Iterator[Row]:
    for measure, change, target in (
        ("Capture after a small change", "date > small", 3),
        ("Capture of 100,000 new files", FILES, None),
        ("Capture of 2,000 processes", PROCESSES, None),
    ):
        with parent() as (guest, camera, opened):
            say(guest, change)
            ours, theirs = [], []
            for _ in range(count if target else 2):
                say(guest, "date > small")
                ours.append(seconds(camera.snapshot))
                say(guest, "date > small")
                theirs.append(seconds(lambda: _capture_whole(guest, camera, opened, folder)))
            whole = Samples("flush, convert, replay, walk and memory dump", theirs)
            yield Row(measure, whole, Samples("sock-vm", ours), at_least=target)


def _capture_whole(guest: Guest, camera: Camera, opened: labs.Labs, folder: Path) -> None:
    """The obvious way. Its flush and its walk are sock-vm's own, and it reads no file and no process."""
    dump = opened.hypervisor.folder / "dump"
    dump.touch()
    share(dump, 0o660)
    camera.flush()
    backing = f'"backing":{{"driver":"qcow2","file":{{"driver":"file","filename":"{guest.save.folder / "disk"}"}}}}'
    with guest.machine.paused():
        source = f'json:{{"driver":"qcow2","file":{{"driver":"file","filename":"{guest.overlay}"}},{backing}}}'
        run("qemu-img", "convert", "-U", "-O", "raw", source, folder / "raw")
        arguments = {"val": 0, "size": guest.host.memory_mib << 20, "filename": opened.hypervisor.path(dump)}
        opened.hypervisor.call("qmp", guest.machine.domain, "pmemsave", arguments)
    run("e2fsck", "-y", "-E", "journal_only", folder / "raw")
    with (folder / "raw").open("rb") as raw, (guest.save.folder / "overlay").open("rb") as empty:
        disk.index(raw.fileno(), empty.fileno())
    for file in (dump, folder / "raw"):
        os.unlink(file)
