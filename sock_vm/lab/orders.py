"""The host's side of the guest program that runs commands: lab/guest/runner.py."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sock_vm.config.guest import HOME
from sock_vm.lab.login import Login
from sock_vm.lab.machine import Machine, Patience

STALL_SECONDS = 60
POLL_SECONDS = 0.05
MAX_HEADER = 200
PIECE = 1 << 15


class Program(NamedTuple):
    """A command that no shell reads."""

    argv: Sequence[str]
    input: bytes = b""
    folder: str = HOME
    variables: Mapping[str, str] = {}

    def check(self) -> None:
        if not self.argv or not self.argv[0]:
            raise ValueError("The command is empty.")
        if any("\0" in entry for entry in (self.folder, *self.variables, *self.variables.values(), *self.argv)):
            # Python's own words, by which Inspect knows to hand the error to the model.
            raise ValueError("embedded null byte")
        if not all(name and "=" not in name for name in self.variables):
            raise ValueError("A variable's name cannot be empty or hold `=`.")

    def encode(self) -> bytes:
        self.check()
        entries = [self.folder, *map("=".join, self.variables.items()), "", *self.argv]
        return "\0".join(entries).encode(errors="replace")


class Stream(NamedTuple):
    total: int = 0
    kept: bytes = b""
    """All that was written, or its start and its end."""


@dataclass
class Order:
    limit: int
    allowance: int
    pid: int = 0
    status: int | None = None
    streams: list[Stream] = field(default_factory=list)


class Orders:
    """The commands that run in one login, for any number of threads. A reply that breaks the rules is a ValueError."""

    def __init__(self, machine: Machine, login: Login) -> None:
        self.login = login
        self._machine = machine
        self._numbers = itertools.count(1)
        self._open: dict[int, Order] = {}
        self._heard = bytearray()
        self._sending = threading.Lock()
        self._news = threading.Condition()
        self._reading = False
        login.channel.settimeout(POLL_SECONDS)

    def place(self, command: bytes, given: bytes | None, limit: int) -> Order:
        """A script if there is no input, and otherwise a program."""
        # sshd acknowledges what it is sent, so that needs an allowance too.
        order = Order(limit, 3 * limit + (len(command) + len(given or b"")) // 16 + (1 << 16))
        with self._news:
            number = next(self._numbers)
            self._open[number] = order
            self.login.connection.allowance = sum(each.allowance for each in self._open.values())
        with self._sending:
            self._send(b"%d %d %d %d\n%s" % (number, limit, len(command), -1 if given is None else len(given), command))
            self._send(given or b"")
        return order

    def wait(self, order: Order, patient: Callable[[], object]) -> bool:
        """Whether the reply has come. One of the waiting threads reads for all."""
        while order.status is None:
            if not self._machine.running:
                raise EOFError
            with self._news:
                if self._reading and order.status is None:
                    self._news.wait(POLL_SECONDS)
                if mine := not self._reading and order.status is None:
                    self._reading = True
            if mine:
                self._read()
            if not patient():
                break
        return order.status is not None

    def _send(self, data: bytes) -> None:
        sent, patience = 0, None
        while sent < len(data):
            try:
                if not (count := self.login.channel.send(data[sent : sent + PIECE])):
                    raise EOFError
                sent, patience = sent + count, None
            except TimeoutError:
                patience = Patience(STALL_SECONDS, self._machine) if patience is None else patience
                if not patience or not self._machine.running:
                    raise

    def _read(self) -> None:
        try:
            with contextlib.suppress(TimeoutError):
                if not (data := self.login.channel.recv(1 << 20)):
                    raise EOFError
                self._heard += data
                with self._news:
                    while self._take_message():
                        pass
        finally:
            with self._news:
                self._reading = False
                self._news.notify_all()

    def _take_message(self) -> bool:
        heard = self._heard
        if not (start := heard.find(b"\n", 0, MAX_HEADER) + 1):
            if len(heard) >= MAX_HEADER:
                raise ValueError
            return False
        number, *numbers = map(int, heard[:start].split())
        if not (order := self._open.get(number)):
            raise ValueError
        if len(numbers) == 1:
            order.pid = numbers[0]
            del heard[:start]
            return True
        status, out_total, out_kept, err_total, err_kept = numbers
        if not (0 <= status < 256 and 0 <= out_kept <= order.limit and 0 <= err_kept <= order.limit):
            raise ValueError
        middle, end = start + out_kept, start + out_kept + err_kept
        if len(heard) < end:
            return False
        with memoryview(heard) as view:
            order.streams = [Stream(out_total, bytes(view[start:middle])), Stream(err_total, bytes(view[middle:end]))]
        order.status = status
        del heard[:end], self._open[number]
        return True
