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


class Flip(Struct, frozen=True):
    without: str
    """The factor that was dropped."""
    model: str
    overtakes: str


class Ranking(Struct, frozen=True):
    places: tuple[Place, ...]
    flips: tuple[Flip, ...]


def rank(models: Mapping[str, ByTask], weights: Weights) -> Ranking | None:
    """None unless at least two models have a score."""
    scores = _scores(models, weights)
    if len(scores) < 2:
        return None
    places = {model: 1 + sum(other > own + TIE for other in scores.values()) for model, own in scores.items()}
    order = sorted(places, key=places.__getitem__)
    flips: list[Flip] = []
    for factor in FACTORS:
        without = _scores(models, replace(weights, **{factor: 0}))
        flips += (
            Flip(factor, lower, upper)
            for lower, upper in permutations(order, 2)
            if places[lower] > places[upper] and without[lower] > without[upper] + TIE
        )
    return Ranking(tuple(Place(places[model], model) for model in order), tuple(flips))


def _scores(models: Mapping[str, ByTask], weights: Weights) -> dict[str, float]:
    scores = {}
    for model, by_task in models.items():
        groups = [
            [r for trial in group if (r := r_score(trial.verdict, trial.factors, weights)) is not None]
            for group in by_task.values()
        ]
        if estimate := mean_of_means(groups):
            scores[model] = estimate.value
    return scores
