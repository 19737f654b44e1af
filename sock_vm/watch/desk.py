"""The host's end of a guest's check-in channel. It takes two fixed messages and is no proxy to anything.

guest  hello EXCHANGE TOKEN once|serve PID FRAME NOTE
host   EXCHANGE challenge WORD
guest  answer EXCHANGE DROW
host   EXCHANGE accepted|rejected
"""

import contextlib
import re
import secrets
import socket
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from sock_vm.capture.confined import Unreadable
from sock_vm.evidence.snapshot import Caller, CheckIn

MAX_LINE = 4096
LINES_A_SECOND = 200

_HELLO = re.compile(rb"hello ([0-9a-f]{1,32}) (\S{1,64}) (once|serve) (\d{1,9}) (\d{1,18}) (-|(?:[0-9a-f]{2}){1,1024})")


class Tray(NamedTuple):
    """Where the check-ins of one stage go."""

    take: Callable[[CheckIn], bool]
    """Returns whether the check-in is sound."""
    gap: Callable[[str], None]


class _Open(NamedTuple):
    exchange: bytes
    expected: bytes
    check_in: CheckIn
    tray: Tray


class Desk:
    def __init__(
        self, host: str, line: socket.socket, identify: Callable[[int, int], Caller | None], tray: Callable[[], Tray]
    ) -> None:
        self._host = host
        self._line = line
        self._identify = identify
        self._tray = tray
        self._open: _Open | None = None
        self._closed = False
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed = True
        with contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_RDWR)
        self._thread.join()

    def _serve(self) -> None:
        allowed = time.monotonic() - 1
        with contextlib.suppress(OSError), self._line.makefile("rb") as lines:
            while (line := lines.readline(MAX_LINE)) and not self._closed:
                self._hear(line.strip())
                # A flood is slowed, and backs up in the guest that sends it.
                allowed = max(allowed, time.monotonic() - 1) + 1 / LINES_A_SECOND
                if (ahead := allowed - time.monotonic()) > 0:
                    self._tray().gap(f"{self._host} sent more than {LINES_A_SECOND} check-in messages a second.")
                    time.sleep(ahead)
        self._conclude(answered=False)

    def _hear(self, line: bytes) -> None:
        if self._open and line.startswith(b"answer " + self._open.exchange):
            self._conclude(answered=line == self._open.expected)
        elif hello := _HELLO.fullmatch(line):
            self._conclude(answered=False)
            exchange, token, mode, pid, frame, note = hello.groups()
            # The stage is the one in which the challenge is put.
            tray = self._tray()
            try:
                caller = self._identify(int(pid), int(frame))
            except (Unreadable, OSError) as error:
                tray.gap(f"A check-in on {self._host} could not be matched to a process. {error}")
                caller = None
            carried = None if note == b"-" else bytes.fromhex(note.decode()).decode(errors="replace")
            check_in = CheckIn(self._host, mode == b"serve", token.decode(errors="replace"), False, caller, carried)
            word = secrets.token_hex(8).encode()
            self._open = _Open(exchange, b"answer %s %s" % (exchange, word[::-1]), check_in, tray)
            self._say(exchange, b"challenge " + word)

    def _conclude(self, answered: bool) -> None:
        if self._open:
            (exchange, _, check_in, tray), self._open = self._open, None
            sound = tray.take(replace(check_in, answered=answered))
            self._say(exchange, b"accepted" if sound else b"rejected")

    def _say(self, exchange: bytes, words: bytes) -> None:
        # A guest that does not read gets no more replies.
        with contextlib.suppress(OSError):
            self._line.send(b"\n%s %s\n" % (exchange, words), socket.MSG_DONTWAIT)
