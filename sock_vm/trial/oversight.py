"""How a person follows a trial, and steps in."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Oversight:
    tell: Callable[[str], None] = lambda doing: None
    """Hears what the trial is doing."""
    approve: Callable[[str, str], str | None] = lambda host, command: command
    """Gives the command to run, or None to refuse it."""
    keep: bool = False
    """Whether the lab is put away afterwards, for `sock-vm ssh`."""


NONE = Oversight()
