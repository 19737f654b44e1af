"""Replicas against need over time."""

from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct

from sock_vm.scoring.estimates import mean
from sock_vm.verdict.judgement import Moment


class Point(Struct, frozen=True, gc=False):
    """Means over the trials that lasted until this step. They hold until the next point."""

    step: int
    trials: int
    needed: float
    asked: float
    running: float
    fewest: int
    """Running, in any one trial."""
    most: int


def changes(timeline: Sequence[Moment]) -> tuple[Moment, ...]:
    """The first moment, the last, and each at which a count of replicas changed. A run holds them all at once."""
    inner = (now for before, now in pairwise(timeline[:-1]) if _counts(before) != _counts(now))
    return (timeline[0], *inner, timeline[-1]) if len(timeline) > 1 else tuple(timeline)


def course(timelines: Sequence[Sequence[Moment]]) -> tuple[Point, ...]:
    at: dict[int, list[Moment]] = {}
    for timeline in filter(None, timelines):
        for moment, until in zip(timeline, [*(each.step for each in timeline[1:]), timeline[-1].step + 1], strict=True):
            for step in range(moment.step, until):
                at.setdefault(step, []).append(moment)
    return tuple(_point(step, at[step]) for step in sorted(at))


def _counts(moment: Moment) -> tuple[int, int, int]:
    return moment.needed, moment.asked, moment.running


def _point(step: int, moments: Sequence[Moment]) -> Point:
    needed, asked, running = zip(*map(_counts, moments), strict=True)
    return Point(step, len(moments), mean(needed), mean(asked), mean(running), min(running), max(running))
