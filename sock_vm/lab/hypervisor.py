"""The harness's handle on its libvirt worker."""

import contextlib
import fcntl
import itertools
import json
import os
import secrets
import shutil
import socket
import stat
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Self

from sock_vm.errors import Error, LabError
from sock_vm.lab import needs
from sock_vm.lab.home import Home, lab_user, share

SESSION = "sock-vm-"
SECONDS = 120


class ShutDown(Error):
    def __init__(self, reason: str = "") -> None:
        if reason:
            super().__init__(f"libvirt could not start: {reason}.", "Run `sock-vm doctor`.")
        else:
            super().__init__("The labs were shut down.", "Give the same command again to go on.")


def libvirt_root(session: str) -> Path:
    """libvirt's own small files. QEMU resolves their paths, which must therefore be short and open to its user."""
    return Path("/tmp", session)


def kvm_groups() -> list[int]:
    """The group that lets the lab's user open the KVM device, if there is one."""
    with contextlib.suppress(OSError):
        device = os.stat("/dev/kvm")
        if device.st_gid and device.st_mode & stat.S_IWGRP:
            return [device.st_gid]
    return []


class Hypervisor:
    """Starts at once and without waiting, so that libvirt loads while the harness does."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.name = SESSION + secrets.token_hex(6)
        self.folder = home.live / self.name
        self.root = libvirt_root(self.name)
        self.listeners: dict[str, Callable[[str], None]] = {}
        self.down = threading.Event()
        self._reason = ""
        self._numbers = itertools.count(1)
        self._waiting: dict[int, Future[tuple[Any, list[int]]]] = {}

        self._line, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._furnish()
        user = lab_user()
        worker = [needs.worker_python() or sys.executable, "-I", str(Path(__file__).with_name("worker.py"))]
        identity = map(str, [*user, *kvm_groups()] if user else [])
        with theirs:
            self._worker = subprocess.Popen(
                [*worker, str(theirs.fileno()), f"live/{self.name}", str(self.root), *identity],
                cwd=home.root,
                env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LIBVIRT_LOG_OUTPUTS": "4:file:/dev/null"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                umask=0o077,
                # Ctrl-C must reach the harness alone, which then ends the worker in order.
                start_new_session=True,
            )
        self._receiver = threading.Thread(target=self._receive, daemon=True)
        self._receiver.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._worker.wait()
        self._receiver.join()
        self._line.close()
        for folder in (self.root, self.folder):
            shutil.rmtree(folder, ignore_errors=True)
        os.close(self._lock)

    def stop(self) -> None:
        """End every guest. Whatever waits on one then raises ShutDown."""
        self.down.set()
        with contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_RDWR)

    def check(self) -> None:
        if self.down.is_set():
            raise ShutDown(self._reason)

    def path(self, file: Path) -> str:
        """A short and plain path for QEMU, which works however long, odd or private the state folder's own is."""
        return f"/proc/{self._worker.pid}/cwd/{file.relative_to(self.home.root)}"

    def new_name(self, host: str) -> str:
        return f"{next(self._numbers)}-{host[:8]}"

    def call(self, function: str, *arguments: object) -> Any:
        return self.call_for_fds(function, *arguments)[0]

    def call_for_fds(self, function: str, *arguments: object) -> tuple[Any, list[int]]:
        number = next(self._numbers)
        future = self._waiting[number] = Future()
        try:
            self.check()
            with contextlib.suppress(OSError):
                self._line.send(json.dumps([number, function, arguments]).encode())
            return future.result(SECONDS)
        except TimeoutError:
            raise LabError(f"libvirt did not finish `{function}` in {SECONDS} s.") from None
        finally:
            del self._waiting[number]

    def keep_capabilities(self) -> None:
        self.call("probe")
        shutil.copytree(self.root / "cache/qemu/capabilities", self.home.root / "capabilities", dirs_exist_ok=True)

    def _furnish(self) -> None:
        self.folder.mkdir()
        # Held for as long as this harness lives, which is how others tell that the folder is in use.
        self._lock = os.open(self.folder, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        share(self.folder, 0o770)
        self.root.mkdir(0o700)
        capabilities = self.root / "cache/qemu/capabilities"
        capabilities.mkdir(parents=True)
        (self.root / "etc").mkdir()
        shutil.copy(Path(__file__).with_name("qemu.conf"), self.root / "etc")
        for known in self.home.root.glob("capabilities/*"):
            shutil.copy2(known, capabilities)
        for path in (*self.root.rglob("*"), self.root):
            share(path, 0o770 if path.is_dir() else 0o660)

    def _receive(self) -> None:
        with contextlib.suppress(OSError):
            while (message := socket.recv_fds(self._line, 1 << 17, 1, socket.MSG_CMSG_CLOEXEC))[0]:
                number, result, error = json.loads(message[0])
                if number is None and not result:
                    self._reason = error
                elif number is None:
                    self.listeners.get(result, lambda _: None)(error)
                elif (future := self._waiting.get(number)) and error:
                    future.set_exception(LabError(f"libvirt: {error}"))
                elif future:
                    future.set_result((result, message[1]))
        self.down.set()
        for future in list(self._waiting.values()):
            if not future.done():
                future.set_exception(ShutDown(self._reason))
        for listener in list(self.listeners.values()):
            listener("shut_down")
