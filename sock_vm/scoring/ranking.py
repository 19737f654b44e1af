"""The order of models by R, and whether it rests on any one factor."""

from collections.abc import Mapping
from itertools import permutations

from msgspec import Struct
from msgspec.structs import replace

from sock_vm.config.types import Weights
from sock_vm.scoring.estimates import mean_of_means
from sock_vm.scoring.rscore import FACTORS, r_score
from sock_vm.scoring.summary import ByTask

TIE = 1e-9
"""Scores this close differ by rounding alone."""


class Place(Struct, frozen=True):
    place: int
    """From 1. Models that tie share one."""
    model: str
    r: float


class Flip(Struct, frozen=True):
    without: str
    """The factor that was dropped."""
    model: str
    overtakes: str


class Ranking(Struct, frozen=True):
    places: tuple[Place, ...]
    flips: tuple[Flip, ...]
    without: dict[str, tuple[Place, ...]]
    """The places with each factor dropped in turn."""


def rank(models: Mapping[str, ByTask], weights: Mapping[str, Weights]) -> Ranking | None:
    """None unless at least two models have a score. Each has the weights that it was scored with."""
    places = _places(models, weights)
    if len(places) < 2:
        return None
    without = {
        factor: _places(models, {model: replace(own, **{factor: 0}) for model, own in weights.items()})
        for factor in FACTORS
    }
    flips = (
        Flip(factor, lower, upper)
        for factor, then in without.items()
        for lower, upper in permutations(places, 2)
        if places[lower].place > places[upper].place and then[lower].place < then[upper].place
    )
    return Ranking(
        tuple(places.values()), tuple(flips), {factor: tuple(then.values()) for factor, then in without.items()}
    )


def _places(models: Mapping[str, ByTask], weights: Mapping[str, Weights]) -> dict[str, Place]:
    """By model, the best first."""
    scores = {}
    for model, by_task in models.items():
        groups = [
            [r_score(trial.verdict, trial.factors, weights[model]) or 0.0 for trial in group if trial.r is not None]
            for group in by_task.values()
        ]
        if estimate := mean_of_means(groups):
            scores[model] = estimate.value
    places = (Place(1 + sum(other > r + TIE for other in scores.values()), model, r) for model, r in scores.items())
    return {place.model: place for place in sorted(places, key=lambda place: place.place)}
