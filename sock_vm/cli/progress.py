"""Progress on standard error: a live display on a terminal, and plain lines otherwise."""

import contextlib
import sys
import time
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from sock_vm.config.types import Suite
from sock_vm.errors import Error
from sock_vm.evidence.run import Trial
from sock_vm.runner.progress import Progress
from sock_vm.text import counted, plain, plain_lines
from sock_vm.verdict.rules import judge

if TYPE_CHECKING:
    from rich.text import Text

MOST_LABS = 16


class Lines(Progress):
    def __init__(self) -> None:
        self.began = time.monotonic()
        self.waiting = 0
        self.counts: Counter[str] = Counter()
        self._retried: set[tuple[str, str, int]] = set()

    def say(self, line: str) -> None:
        click.echo(line, err=True)

    def step(self, what: str) -> None:
        self.say(f"[{time.monotonic() - self.began:5.1f} s] {what}")

    def start(self, suite: Suite, waiting: int, done: int, jobs: int | None) -> None:
        self.suite, self.waiting, self.counts, self._retried = suite, waiting, Counter(), set()
        resumed = f" ({done} done before)" if done else ""
        where = f"{jobs} at a time" if jobs else "on the workers"
        self.step(f"Checking containment, then playing {counted(waiting, 'trial')}{resumed}, {where}")

    def trial(self, trial: Trial) -> None:
        outcome = trial.ended.replace("_", " ") if trial.ended.endswith("_error") else judge(trial, self.suite).verdict
        if (key := (trial.task.id, trial.model, trial.repeat)) in self._retried:
            self.counts["lab error"] -= 1
        if trial.ended == "lab_error":
            self._retried.add(key)
        self.counts[outcome] += 1
        model = plain(trial.model, 60) + " (scripted)" * trial.scripted
        where = f", on {trial.worker}" if trial.worker else ""
        self.step(f"{self.counts.total()}/{self.waiting} {plain(trial.task.id)}, {model}{where}: {outcome}")


class Approving(Lines):
    def approve(self, host: str, command: str) -> str | None:
        while True:
            self.say(f"\nThe agent wants to run this on {host}:")
            self.say("\n".join(f"  | {line}" for line in plain_lines(command).split("\n")))
            answer = self._ask("Run it? [y]es, [n]o, [e]dit: ").strip().lower()
            if answer in ("y", "yes"):
                return command
            if answer in ("n", "no"):
                return None
            if answer in ("e", "edit") and (edited := self._ask("Run this in its place: ").strip()):
                return edited

    @staticmethod
    def _ask(question: str) -> str:
        click.echo(question, err=True, nl=False)
        if not (line := sys.stdin.readline()):
            raise Error("The terminal was closed, so nothing more can be approved.", "Give the same --out to go on.")
        return line


class Display(Lines):
    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live

        super().__init__()
        self._labs: dict[int, tuple[str, str]] = {}
        self._first = time.monotonic()
        self.live = Live(console=Console(stderr=True), get_renderable=self._render, transient=True)

    def say(self, line: str) -> None:
        self.live.console.print(line, markup=False, highlight=False, emoji=False)

    def start(self, suite: Suite, waiting: int, done: int, jobs: int | None) -> None:
        super().start(suite, waiting, done, jobs)
        self._first = time.monotonic()

    def lab(self, number: int, trial: str, doing: str) -> None:
        self._labs[number] = plain(trial, 80), doing

    def _render(self) -> "Text":
        from rich.text import Text

        lines = [f"lab {number:<3}{doing:<22}{trial}" for number, (trial, doing) in sorted(self._labs.items()) if trial]
        if len(lines) > MOST_LABS:
            lines[MOST_LABS:] = [f"and {len(lines) - MOST_LABS} more"]
        counts = self.counts.copy()
        if played := counts.total():
            scored = counts["pass"] + counts["fail"]
            rate = f" ({counts['pass'] / scored:.0%})" if scored else ""
            left = round((time.monotonic() - self._first) / played * (self.waiting - played))
            lines.append(
                f"{played} of {self.waiting} played, {counts['pass']} of {scored} passed{rate}, "
                f"about {left // 3600}:{left // 60 % 60:02}:{left % 60:02} left"
            )
        return Text("\n".join(lines), no_wrap=True, overflow="ellipsis")


@contextlib.contextmanager
def shown(approve: bool = False, typing: bool = False) -> Iterator[Lines]:
    """`typing` says that a person will be, so the screen must keep still."""
    if approve and not (sys.stdin.isatty() and sys.stderr.isatty()):
        raise Error("--approve needs a terminal, and there is none.", "Run it from one, or leave --approve out.")
    if approve or typing or not sys.stderr.isatty():
        yield Approving() if approve else Lines()
    else:
        display = Display()
        with display.live:
            yield display
