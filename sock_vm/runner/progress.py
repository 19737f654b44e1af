"""What a run tells whoever waits for it, and asks of them."""

from sock_vm.config.types import Suite
from sock_vm.evidence.run import Trial


class Progress:
    def step(self, what: str) -> None:
        """A long step begins."""

    def start(self, suite: Suite, waiting: int, done: int, jobs: int | None) -> None:
        """The trials begin. On a cluster, each worker settles its own `jobs`."""

    def lab(self, number: int, trial: str, doing: str) -> None:
        """One of the labs has moved on. It is idle when `trial` is empty."""

    def trial(self, trial: Trial) -> None:
        """An attempt is stored."""

    def approve(self, host: str, command: str) -> str | None:
        """The command to run, or None to refuse it."""
        return command
