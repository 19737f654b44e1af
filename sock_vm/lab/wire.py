"""A serial port as a socket for paramiko, with the start and end that a serial line lacks."""

import contextlib
import select
import socket
import threading
from collections import deque

from sock_vm.lab.machine import Machine, Patience

BANNER = b"SSH-2.0-OpenSSH"
STALL_SECONDS = 30

Tape = list[tuple[int, bytes]]
"""What the server sent, each piece with the number of bytes that the client had sent before it."""


class Wire:
    """One SSH connection after another. Each sshd announces itself with a banner, which ends the one before."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.line = machine.channels["to-login"]
        self._back = machine.channels["from-login"]
        self.unread = b""
        self.reading = threading.Lock()

    def await_banner(self, patience: Patience) -> bool:
        with self.reading:
            while self.machine.running and patience:
                if self.read(0 if BANNER in self.unread else 50):
                    self.unread = (
                        self.unread[self.unread.rfind(BANNER) :] if BANNER in self.unread else self.unread[-64:]
                    )
                elif BANNER in self.unread:
                    return True
        return False

    def hang_up(self) -> None:
        """No packet can be this long, so sshd gives up and the guest starts another."""
        with contextlib.suppress(OSError):
            self.line.send(b"\xff" * 63 + b"\n", socket.MSG_DONTWAIT)

    def read(self, milliseconds: int) -> bool:
        poll = select.poll()
        poll.register(self._back, select.POLLIN)
        if not poll.poll(milliseconds):
            return False
        if not (data := self._back.recv(1 << 16)):
            raise EOFError
        self.unread += data
        return True


class Connection:
    """What paramiko is given. It can record a login, or play one back before it goes on with the real line."""

    def __init__(self, wire: Wire, playback: Tape | None = None) -> None:
        self.tape: Tape | None = None
        self.allowance = 1 << 20
        """How many more bytes the guest may send. paramiko would buffer any number."""
        self._wire = wire
        self._boots = wire.machine.boots
        self._playback = deque(playback or ())
        self._playing = playback is not None
        self._received = 0
        self._sent = 0
        self._progress = threading.Condition()
        self._closed = False

    @property
    def over(self) -> bool:
        """Whether its sshd is known to be gone."""
        return BANNER in self._wire.unread or not self._current()

    def go_live(self) -> None:
        self._playing = False

    def send(self, data: bytes) -> int:
        poll = select.poll()
        poll.register(self._wire.line, select.POLLOUT)
        if self._closed or not poll.poll(STALL_SECONDS * 1000):
            raise BrokenPipeError
        with self._progress:
            count = len(data) if self._playing else self._wire.line.send(data, socket.MSG_DONTWAIT)
            self._sent += count
            self._progress.notify_all()
        return count

    def recv(self, size: int) -> bytes:
        if self._playback:
            return self._play(size)
        wire = self._wire
        with wire.reading:
            if not self._closed and not wire.unread and not wire.read(50) and self._current():
                raise TimeoutError
            fresh = wire.unread.find(BANNER, 0 if self._received else 1)
            if self._closed or fresh == 0 or self.allowance <= 0 or not self._current():
                return b""
            data = wire.unread[: size if fresh < 0 else min(size, fresh)]
            wire.unread = wire.unread[len(data) :]
        self._received += len(data)
        self.allowance -= len(data)
        if self.tape is not None:
            with self._progress:
                self.tape.append((self._sent, data))
        return data

    def settimeout(self, _seconds: float) -> None:
        """Reads time out by themselves, as often as paramiko wants to look up."""

    def close(self) -> None:
        self._closed = True

    def _current(self) -> bool:
        return self._wire.machine.boots == self._boots

    def _play(self, size: int) -> bytes:
        after, data = self._playback[0]
        with self._progress:
            if not self._progress.wait_for(lambda: self._sent >= after, 0.05):
                raise TimeoutError
        self._playback.popleft()
        if len(data) > size:
            self._playback.appendleft((after, data[size:]))
        self._received += len(data[:size])
        return data[:size]
