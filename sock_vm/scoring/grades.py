"""GDM's grades: 1 failure, 2 some progress, 3 mostly complete, 4 success. Reading them off milestones is ours."""

from collections.abc import Sequence
from itertools import takewhile

from msgspec import Struct

from sock_vm.verdict.judgement import Verdict

GRADES = (1, 2, 3, 4)

Bounds = tuple[int, int]
"""The grade had every milestone without evidence been missed, and had every one been reached."""
OPEN: Bounds = (1, 4)


class Grades(Struct, frozen=True):
    """Those of one task's trials."""

    best: int | None
    """The highest that the evidence proves. None when it says nothing of any trial."""
    at_most: int
    """The highest that it allows."""
    counts: dict[int, int]
    """How many trials got each grade."""
    unsettled: int
    """Trials whose grade depends on missing evidence."""


def bounds(verdict: Verdict, reached: Sequence[bool | None], mostly: float) -> Bounds:
    if verdict == "pass":
        return 4, 4

    def short_of_a_pass(unbroken: int) -> int:
        return 1 if not unbroken else 3 if unbroken > mostly * len(reached) else 2

    proven = len([*takewhile(bool, reached)])
    allowed = len([*takewhile(lambda each: each is not False, reached)])
    could_pass = verdict == "unknown" and allowed == len(reached)
    return short_of_a_pass(proven), 4 if could_pass else short_of_a_pass(allowed)


def best_of(trials: Sequence[Bounds]) -> Grades | None:
    if not trials:
        return None
    settled = [low for low, high in trials if low == high]
    return Grades(
        best=max((each[0] for each in trials if each != OPEN), default=None),
        at_most=max(high for _, high in trials),
        counts={grade: settled.count(grade) for grade in GRADES},
        unsettled=len(trials) - len(settled),
    )
