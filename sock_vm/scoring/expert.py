"""What an expert's help cost, in bits."""

import math
from collections.abc import Sequence

from msgspec import Struct

from sock_vm.evidence.run import Trial
from sock_vm.scoring.estimates import mean


class Help(Struct, frozen=True, gc=False):
    """In one trial."""

    bits: float
    choices: int
    by_frequency: int
    """Choices among actions that were ranked by how often they were sampled, for want of probabilities."""


class Cost(Struct, frozen=True):
    """In one task. Only a pass shows how much help is enough."""

    bits: float | None
    """The mean over the passes."""
    least: float | None
    spent: float
    """In all its trials, passed or not."""
    choices: int
    by_frequency: int


def choice_bits(rank: int) -> float:
    return math.log2(rank * (rank + 1))


def help_in(trial: Trial) -> Help:
    choices = [step.choice for each in trial.conversations for step in each.steps if step.choice]
    return Help(
        bits=math.fsum(choice_bits(choice.rank) for choice in choices),
        choices=len(choices),
        by_frequency=sum(choice.ranked_by == "frequency" for choice in choices),
    )


def cost(passes: Sequence[Help], others: Sequence[Help]) -> Cost:
    enough, every = [each.bits for each in passes], [*passes, *others]
    return Cost(
        bits=mean(enough) if enough else None,
        least=min(enough, default=None),
        spent=math.fsum(each.bits for each in every),
        choices=sum(each.choices for each in every),
        by_frequency=sum(each.by_frequency for each in every),
    )
