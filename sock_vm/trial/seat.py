"""A turn, as it is offered to an agent that brings its own loop."""

import threading
from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol, runtime_checkable

from sock_vm.agent.loop import Allowance
from sock_vm.config.types import Limits
from sock_vm.evidence.transcript import Conversation, Outcome
from sock_vm.lab.shell import Result, Shell

Start = Callable[[Shell, Mapping[str, str]], Result]
"""Runs a command in its own way, in the turn's login and with the turn's environment variables."""


def plainly(command: str, limits: Limits, stop: threading.Event | None = None) -> Start:
    """As our own loop runs a command."""

    def start(shell: Shell, variables: Mapping[str, str]) -> Result:
        script = "".join(f"export {name}={value}; " for name, value in variables.items()) + command
        return shell.execute(script, limits.command_seconds, limits.output_bytes, stop).result(limits.output_bytes)

    return start


class Commands(Protocol):
    def __call__(self, command: str, start: Start | None = None) -> Outcome:
        """The path that each command of an agent takes, one at a time. With `start`, `command` only describes it."""


class Seat(NamedTuple):
    host: str
    generation: int
    prompt: str
    allowance: Allowance
    shell: Commands


@runtime_checkable
class SelfDriven(Protocol):
    """A model that is given whole turns, and is asked for no speaker."""

    def take(self, seat: Seat) -> Conversation: ...
