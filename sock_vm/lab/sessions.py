"""The labs of every sock-vm command that uses this state folder, live or abandoned."""

import contextlib
import fcntl
import os
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sock_vm.lab.home import Home
from sock_vm.lab.hypervisor import SESSION, libvirt_root

if TYPE_CHECKING:
    from psutil import Process


def find(home: Home) -> list[Path]:
    return sorted(home.live.glob(f"{SESSION}*"))


def processes(sessions: Sequence[Path]) -> tuple[list["Process"], list["Process"]]:
    """Their workers and their guests, known by the random name that each carries in its arguments."""
    import psutil

    workers, guests = [], []
    for process in psutil.process_iter(["cmdline", "name"]):
        arguments = process.info["cmdline"] or []
        for session in sessions:
            if f"live/{session.name}" in arguments and str(libvirt_root(session.name)) in arguments:
                workers.append(process)
            elif process.info["name"].startswith("qemu") and any(f"/{session.name}/" in part for part in arguments):
                guests.append(process)
    return workers, guests


def end(sessions: Sequence[Path]) -> int:
    """Stop them and remove their files. Returns how many guests were running."""
    import psutil

    workers, guests = processes(sessions)
    # A worker that is asked first tells its run that this is no crash, and reaps its guests.
    for worker in workers:
        with contextlib.suppress(psutil.NoSuchProcess):
            worker.terminate()
    for patience in (2, 10):
        deadline = time.monotonic() + patience
        while (
            alive := [process for group in processes(sessions) for process in group]
        ) and time.monotonic() < deadline:
            time.sleep(0.02)
        for process in alive:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
    for session in sessions:
        for folder in (libvirt_root(session.name), session):
            shutil.rmtree(folder, ignore_errors=True)
    return len(guests)


def sweep(home: Home) -> None:
    """End those whose command is gone, which happens when it and its worker are killed together."""
    if abandoned := [session for session in find(home) if _is_abandoned(session)]:
        end(abandoned)


def _is_abandoned(session: Path) -> bool:
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
        # A session is locked before libvirt's folder is made for it, so a new one is not mistaken for old.
        if libvirt_root(session.name).exists() or time.time() - session.stat().st_mtime > 60:
            fd = os.open(session, os.O_RDONLY)
            stack.callback(os.close, fd)
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
    return False
