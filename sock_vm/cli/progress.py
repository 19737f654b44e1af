"""Progress as plain lines on standard error."""

import time

import click

from sock_vm.config.types import Suite
from sock_vm.evidence.run import Trial
from sock_vm.report.text import plain
from sock_vm.runner.run import Progress
from sock_vm.verdict.rules import judge


class Lines(Progress):
    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._start = time.monotonic()
        self._total = 0
        self._played: set[tuple[str, str, int]] = set()

    def step(self, what: str) -> None:
        click.echo(f"[{time.monotonic() - self._start:5.1f} s] {what}", err=True)

    def start(self, waiting: int, done: int, jobs: int) -> None:
        self._total = waiting
        resumed = f" ({done} were done before)" if done else ""
        self.step(
            f"Checking containment, then playing {waiting} trial{'s' * (waiting != 1)}{resumed}, {jobs} at a time"
        )

    def trial(self, trial: Trial) -> None:
        self._played.add((trial.task.id, trial.model, trial.repeat))
        outcome = (
            judge(trial, self._suite).verdict if not trial.ended.endswith("_error") else trial.ended.replace("_", " ")
        )
        model = plain(trial.model, 60) + " (scripted)" * trial.scripted
        self.step(f"{len(self._played)}/{self._total} {trial.task.id}, {model}: {outcome}")
