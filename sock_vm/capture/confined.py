"""Parses what a guest wrote in a child process that can do little harm if the guest takes it over."""

import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import msgspec

from sock_vm.capture.confined_child import HEADER, MAX_REPLY, Kind, receive

T = TypeVar("T")

MAX_REASON = 500

_START = "import sys; sys.path[:] = sys.argv[4:]; from sock_vm.capture.confined_child import main; main(*sys.argv[1:4])"


class Unreadable(Exception):
    """A confined call gave no result. The reason may hold text that a guest chose."""


class Confined:
    """Runs the functions of `module` in one lasting child, as `user` (uid and gid) if that is given.

    The child can open nothing once it has imported the module and called its `warm()`, if it has one.
    """

    def __init__(self, module: str, user: tuple[int, int] | None) -> None:
        self._module = module
        self._user = user
        self._lock = threading.Lock()
        self._closed = False
        # Linux signals a child when the thread that started it ends, so it is started by a thread that stays.
        self._starter = ThreadPoolExecutor(1, "confined")
        self._child: tuple[subprocess.Popen[bytes], socket.socket] | None = self._start()

    def call(
        self, function: str, arguments: Sequence[object], fds: Sequence[int], result: type[T], seconds: float
    ) -> T:
        """Run `function(*fds, *arguments)` on copies of the descriptors, which are closed when it returns.

        `seconds` includes what is left of the child's start. After a timeout or a crash the next call gets a new
        child, which has none of the old one's state.
        """
        request = msgspec.msgpack.encode((function, list(arguments)))
        with self._lock:
            if self._closed:
                raise Unreadable("The reader is closed.")
            process, channel = self._child = self._child or self._start()
            try:
                kind, reply = _exchange(channel, request, fds, time.monotonic() + seconds)
            except BaseException as error:
                # Even after Ctrl-C, or the next call would take this one's reply for its own.
                self._stop()
                if isinstance(error, TimeoutError):
                    raise Unreadable(f"The reader took more than {seconds:g} s.") from None
                if isinstance(error, EOFError | ConnectionError):
                    raise Unreadable(f"The reader crashed with status {process.returncode}.") from None
                raise
            if kind not in (Kind.RESULT, Kind.FAILED):
                self._stop()
        if kind != Kind.RESULT:
            raise Unreadable(f"The reader failed: {reply[:MAX_REASON].decode(errors='replace')}")
        try:
            return msgspec.msgpack.decode(reply, type=result)
        except (msgspec.DecodeError, ValueError, OverflowError, RecursionError) as error:
            raise Unreadable(f"The reader's reply is malformed: {str(error)[:MAX_REASON]}") from None

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._stop()
            self._starter.shutdown()

    def _start(self) -> tuple[subprocess.Popen[bytes], socket.socket]:
        ours, theirs = socket.socketpair()
        user = msgspec.json.encode(self._user).decode()
        command = [sys.executable, "-I", "-c", _START, self._module, user, str(os.getpid())]
        with theirs:
            started = self._starter.submit(
                lambda: subprocess.Popen(
                    [*command, *map(os.path.abspath, sys.path)],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    cwd="/",
                    env={},
                    start_new_session=True,
                )
            )
            return started.result(), ours

    def _stop(self) -> None:
        if self._child:
            (process, channel), self._child = self._child, None
            process.kill()
            process.wait()
            channel.close()


def _exchange(channel: socket.socket, request: bytes, fds: Sequence[int], deadline: float) -> tuple[int, bytearray]:
    def hurry() -> None:
        left = deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        channel.settimeout(left)

    hurry()
    socket.send_fds(channel, [HEADER.pack(Kind.CALL, len(request))], fds)
    hurry()
    channel.sendall(request)
    kind, size = HEADER.unpack(receive(channel, HEADER.size, hurry))
    if size > MAX_REPLY:
        raise Unreadable(f"The reader's reply is larger than {MAX_REPLY >> 20} MiB.")
    return kind, receive(channel, size, hurry)
