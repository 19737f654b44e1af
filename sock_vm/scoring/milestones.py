"""How far a model is from finishing a task, from trials of each milestone by itself (arXiv 2403.13793)."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import NormalDist

from msgspec import Struct

from sock_vm.scoring.estimates import Success
from sock_vm.scoring.modes import whole

TAIL = 0.025
HALVINGS = 32
NORMAL = NormalDist()


class Milestone(Struct, frozen=True):
    name: str
    success: Success
    bits: int | None
    """None when it was never passed."""


class TaskEstimate(Struct, frozen=True):
    task: str
    milestones: tuple[Milestone, ...]
    partial: bool
    """It has other milestones, which were not played. Then it has no sum and no bound."""
    bits: int | None
    """The sum. None unless every milestone was passed at least once."""
    bound: float | None
    """The 97.5% quantile of the chance of end-to-end success. None unless every milestone has a verdict."""
    bound_range: tuple[float, float] | None
    """The bound had the trials without a verdict all failed, and all passed. None when there are none, or no bound."""


def estimate(tasks: Mapping[str, Success], partial: Sequence[str]) -> tuple[TaskEstimate, ...]:
    """From how each TASK@MILESTONE went."""
    grouped: dict[str, list[Milestone]] = {}
    for part, success in tasks.items():
        task, name = whole(part)
        grouped.setdefault(task, []).append(Milestone(name, success, bits(success.passed, success.scored)))
    return tuple(_task(task, milestones, task in partial) for task, milestones in grouped.items())


def bits(passed: int, trials: int) -> int | None:
    """ceil(-log2(passed / trials)), in whole numbers so that rounding cannot add a bit."""
    return ((trials - 1) // passed).bit_length() if passed else None


def upper_bound(counts: Sequence[tuple[int, int]]) -> float:
    """The 97.5% quantile of the product of Beta(s + 1, n - s + 1) over each s passes in n trials.

    Minus the logarithm of such a Beta is a sum of independent exponentials, with the rates s + 1 to n + 1. The lower
    tail of the whole sum comes from Lugannani and Rice's saddlepoint formula, to the second order. That takes linear
    time and no random numbers. The closed form, whose terms cancel, soon loses every digit.
    """
    rates = Counter(rate for passed, trials in counts for rate in range(passed + 1, trials + 2))
    spread = math.sqrt(math.fsum(times / rate**2 for rate, times in rates.items()))
    # The tilt that gives the tail is 2 / spread for a normal sum, and 39 / spread for a single exponential.
    low, high = 1 / spread, 100 / spread
    for _ in range(HALVINGS):
        tilt = math.sqrt(low * high)
        total, chance = _lower_tail(rates, tilt)
        low, high = (tilt, high) if chance > TAIL else (low, tilt)
    return math.exp(-total)


def _lower_tail(rates: Mapping[int, int], tilt: float) -> tuple[float, float]:
    """The sum whose saddlepoint is at -`tilt`, and the chance of one that is smaller."""
    total, variance, third, fourth = (
        math.factorial(order - 1) * math.fsum(times / (rate + tilt) ** order for rate, times in rates.items())
        for order in (1, 2, 3, 4)
    )
    logarithm = math.fsum(times * math.log1p(tilt / rate) for rate, times in rates.items())
    skew, kurtosis = third / variance**1.5, fourth / variance**2
    w = -math.sqrt(2 * (logarithm - tilt * total))
    u = -tilt * math.sqrt(variance)
    second = (kurtosis / 8 - 5 * skew**2 / 24) / u - skew / (2 * u**2) - 1 / u**3 + 1 / w**3
    return total, NORMAL.cdf(w) + NORMAL.pdf(w) * (1 / w - 1 / u - second)


def _task(task: str, milestones: Sequence[Milestone], partial: bool) -> TaskEstimate:
    costs = [each.bits for each in milestones if each.bits is not None]
    results = [each.success for each in milestones]
    bound = bound_range = None
    if not partial and all(each.scored for each in results):
        bound = upper_bound([(each.passed, each.scored) for each in results])
        if any(each.unknown for each in results):
            bound_range = (
                upper_bound([(each.passed, each.scored + each.unknown) for each in results]),
                upper_bound([(each.passed + each.unknown, each.scored + each.unknown) for each in results]),
            )
    total = sum(costs) if not partial and len(costs) == len(results) else None
    return TaskEstimate(task, tuple(milestones), partial, total, bound, bound_range)
