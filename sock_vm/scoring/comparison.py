"""Which differences in pass rate the data support.

Each pair of models gets the exact form of the Cochran-Mantel-Haenszel test, with tasks as strata. Were the two
alike, each task's passes would fall among their trials at random, so the first model's count of passes would be a
sum of hypergeometric counts. The p-value is twice the smaller tail of that sum. Holm's method then corrects for the
number of pairs.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, combinations
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from sock_vm.scoring.summary import ModelSummary

ALPHA = 0.05
NEGLIGIBLE = 1e-18
"""Chances below this are dropped, which keeps the sum quick for thousands of trials."""


class Comparison(Struct, frozen=True):
    model: str
    """The one that passed more often, if either did."""
    other: str
    tasks: int
    """Those on which both have a trial with a verdict. No other trial counts."""
    difference: float
    """In pass rate: the mean over those tasks, with Mantel and Haenszel's weights."""
    p: float
    adjusted_p: float = 1
    supported: bool = False


class Stratum(NamedTuple):
    """Two models on one task."""

    passed: int
    scored: int
    other_passed: int
    other_scored: int


def compare(models: Sequence[ModelSummary]) -> tuple[Comparison, ...]:
    """Every pair that shares a task, the clearest difference first."""
    pairs = [_pair(one, other, strata) for one, other in combinations(models, 2) if (strata := [*_strata(one, other)])]
    pairs.sort(key=lambda pair: pair.p)
    adjusted = accumulate((min(1.0, (len(pairs) - place) * pair.p) for place, pair in enumerate(pairs)), max)
    return tuple(replace(pair, adjusted_p=p, supported=p <= ALPHA) for pair, p in zip(pairs, adjusted, strict=True))


def p_value(strata: Sequence[Stratum]) -> float:
    chances = {0: 1.0}
    for stratum in strata:
        sums: dict[int, float] = {}
        for count, chance in _hypergeometric(stratum):
            for before, prior in chances.items():
                sums[before + count] = sums.get(before + count, 0) + prior * chance
        chances = {count: chance for count, chance in sums.items() if chance > NEGLIGIBLE}
    seen = sum(stratum.passed for stratum in strata)
    below = math.fsum(chance for count, chance in chances.items() if count <= seen)
    above = math.fsum(chance for count, chance in chances.items() if count >= seen)
    return min(1.0, 2 * min(below, above))


def _strata(one: ModelSummary, other: ModelSummary) -> Iterator[Stratum]:
    theirs = {task.task: task.success for task in other.tasks if task.success.share}
    for task in one.tasks:
        if task.success.share and (their := theirs.get(task.task)):
            own = task.success
            yield Stratum(own.passed, own.passed + own.failed, their.passed, their.passed + their.failed)


def _pair(one: ModelSummary, other: ModelSummary, strata: Sequence[Stratum]) -> Comparison:
    weights = [each.scored * each.other_scored / (each.scored + each.other_scored) for each in strata]
    leads = [each.passed / each.scored - each.other_passed / each.other_scored for each in strata]
    lead = math.fsum(weight * lead for weight, lead in zip(weights, leads, strict=True)) / math.fsum(weights)
    lead = round(lead, 12)  # Leads that cancel would otherwise leave one model ahead by a rounding error.
    ahead, behind = (other, one) if lead < 0 else (one, other)
    return Comparison(ahead.model, behind.model, len(strata), abs(lead), p_value(strata))


def _hypergeometric(stratum: Stratum) -> Iterator[tuple[int, float]]:
    own, other, passes = stratum.scored, stratum.other_scored, stratum.passed + stratum.other_passed
    ways = _log_comb(own + other, passes)
    for count in range(max(0, passes - other), min(own, passes) + 1):
        chance = math.exp(_log_comb(own, count) + _log_comb(other, passes - count) - ways)
        if chance > NEGLIGIBLE:
            yield count, chance


def _log_comb(size: int, chosen: int) -> float:
    return math.lgamma(size + 1) - math.lgamma(chosen + 1) - math.lgamma(size - chosen + 1)
