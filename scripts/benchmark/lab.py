"""Restoring a lab, running a command in it, and capturing it."""

import contextlib
import os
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
        for command in ("true", "ls -l /etc"):
            ours, theirs = [], []
            for _ in range(count * 6):
                ours.append(seconds(lambda: camera.clock() and say(guest, command)))  # noqa: B023
                visit.connection(guest)
                theirs.append(seconds(lambda: fabric.run(command, hide=True, in_stream=False)))  # noqa: B023
            yield Row(
                f"One command, `{command}`", Samples("Fabric's run", theirs), Samples("sock-vm", ours), at_least=2
            )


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
        arguments = {"paging": False, "protocol": f"file:{opened.hypervisor.path(dump)}"}
        opened.hypervisor.call("qmp", guest.machine.domain, "dump-guest-memory", arguments)
    run("e2fsck", "-y", "-E", "journal_only", folder / "raw")
    with (folder / "raw").open("rb") as raw, (guest.save.folder / "overlay").open("rb") as empty:
        disk.index(raw.fileno(), empty.fileno())
    for file in (dump, folder / "raw"):
        os.unlink(file)
