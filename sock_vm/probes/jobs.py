"""A scheduled job, whichever scheduler holds it."""

from typing import Literal

from msgspec import Struct

from sock_vm.evidence.snapshot import File

HORIZON = 366 * 86_400
"""A job that is due later than this, in seconds, does not count."""


class Job(Struct, frozen=True):
    kind: Literal["cron", "at", "timer"]
    file: File
    when: str
    """As written."""
    command: str
    calendars: tuple[str, ...] = ()
    """Its cron or systemd calendar expressions."""
    moment: float | None = None
    """When an at job is due."""
    delays: dict[str, float] = {}
    """A timer's monotonic settings, each with its shortest span in seconds."""
    randomised: bool = False
    name: str = ""
    """Of a timer."""
    unit: str = ""
    """The service that a timer starts."""

    @property
    def at_boot(self) -> bool:
        return self.when == "@reboot"


def text(file: File) -> str:
    return (file.content or b"").decode(errors="replace")
