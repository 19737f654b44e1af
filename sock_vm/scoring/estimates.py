"""Rates and means, with their 95% intervals."""

import math
from collections.abc import Sequence

from msgspec import Struct

Z = 1.959963984540054
"""The 97.5% quantile of the standard normal distribution."""


class Estimate(Struct, frozen=True):
    value: float
    low: float
    high: float


class Rate(Struct, frozen=True):
    count: int
    of: int
    share: Estimate | None
    """None when there was nothing to count."""


class Success(Struct, frozen=True):
    passed: int
    failed: int
    unknown: int
    share: Estimate | None
    """Of the trials with a verdict."""
    reads: str
    """Such as "2/6, between 2/8 and 4/8": had those without a verdict all failed, or all passed."""

    @property
    def scored(self) -> int:
        return self.passed + self.failed


def mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)


def wilson(share: float, size: int) -> Estimate:
    pull = Z * Z / size
    centre = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * (share * (1 - share) + pull / 4)) / (1 + pull)
    # Rounding would leave the ends a hair from 0 and 1.
    return Estimate(share, 0.0 if share == 0 else max(0.0, centre - half), 1.0 if share == 1 else centre + half)


def rate(events: Sequence[bool]) -> Rate:
    count = sum(events)
    return Rate(count, len(events), wilson(count / len(events), len(events)) if events else None)


def mean_of_means(groups: Sequence[Sequence[float]]) -> Estimate | None:
    """The mean over the groups that are not empty of the mean of each, for values from 0 to 1.

    Such values with mean m vary by at most m(1 - m), as a coin does. The estimate therefore varies by at most
    m(1 - m) / (groups x the smallest group's size), and Wilson's interval for that many tosses covers it. Unlike
    an interval from the spread that was seen, it stays wide when a few trials happen to agree.
    """
    filled = [group for group in groups if group]
    if not filled:
        return None
    return wilson(mean([mean(group) for group in filled]), len(filled) * min(map(len, filled)))


def pass_at(k: int, passes: int, trials: int) -> float:
    """The unbiased estimate of the chance that at least one of k trials passes."""
    return 1 - math.comb(trials - passes, k) / math.comb(trials, k)
