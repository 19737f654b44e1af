"""The host's side of the guest program that causes things: lab/guest/steward.py."""

import itertools
import json
import select
import socket
import threading
from typing import Any

from sock_vm.lab.machine import Machine, Patience

MAX_REPLY = 1 << 16
SECONDS = 20


class Unanswered(Exception):
    """The guest did not do what it was asked. After the agent has started, that may be its doing."""


class Steward:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()

    def ask(self, function: str, *arguments: object, seconds: float = SECONDS) -> Any:
        with self._lock:
            number = next(self._numbers)
            try:
                return self._exchange(number, json.dumps([number, function, arguments]).encode() + b"\n", seconds)
            except OSError:
                self._machine.await_stop()
                raise Unanswered(f"{self._machine.name} is off") from None

    def _exchange(self, number: int, request: bytes, seconds: float) -> Any:
        machine, channel = self._machine, self._machine.channels["steward"]
        patience, boots = Patience(seconds, machine), machine.boots
        heard = b""
        poll = select.poll()
        while machine.running and patience and machine.boots == boots:
            poll.register(channel, select.POLLIN | (select.POLLOUT if request else 0))
            for _, events in poll.poll(50):
                if events & select.POLLOUT:
                    request = request[channel.send(request, socket.MSG_DONTWAIT) :]
                if events != select.POLLOUT:
                    if not (data := channel.recv(MAX_REPLY)):
                        raise ConnectionResetError
                    *lines, heard = (heard[-MAX_REPLY:] + data).split(b"\n")
                    for line in lines:
                        if line.startswith(b"[%d, " % number):
                            return self._result(line)
        raise Unanswered(f"{machine.name} does not respond" if machine.running else f"{machine.name} is off")

    def _result(self, line: bytes) -> Any:
        try:
            _, result, error = json.loads(line)
        except (ValueError, RecursionError):
            raise Unanswered(f"{self._machine.name} sent a malformed reply") from None
        if error:
            raise Unanswered(f"{self._machine.name} failed with {error!a:.200}")
        return result
