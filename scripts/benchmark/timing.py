"""Samples, and the rows that compare them."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

SOCK_VM = str(Path(sys.executable).with_name("sock-vm"))


@dataclass(frozen=True)
class Samples:
    what: str
    values: list[float]
    unit: str = "s"

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def __str__(self) -> str:
        spread = f"{min(self.values):.3g} to {max(self.values):.3g}, n={len(self.values)}"
        return f"{self.median:.3g} {self.unit} ({spread}) {self.what}"


@dataclass(frozen=True)
class Row:
    """`ratio` is `first` over `second`. Without a second, the target is on the first itself."""

    measure: str
    first: Samples
    second: Samples | None = None
    at_least: float | None = None
    at_most: float | None = None

    @property
    def ratio(self) -> float:
        return self.first.median / (self.second.median if self.second else 1)

    @property
    def met(self) -> bool | None:
        if self.at_least is not None:
            return self.ratio >= self.at_least
        return None if self.at_most is None else self.ratio <= self.at_most


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def timed(what: str, count: int, action: Callable[[], object]) -> Samples:
    return Samples(what, [seconds(action) for _ in range(count)])


def run(*command: object, cwd: Path | None = None) -> str:
    done = subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True, text=True, cwd=cwd)
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout
