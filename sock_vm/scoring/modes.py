"""How a run was played, which decides the scores that it can earn."""

from typing import Literal

from sock_vm.evidence.run import Run

Mode = Literal["end-to-end", "milestones", "expert", "expert-milestones"]
MODES: tuple[Mode, ...] = ("end-to-end", "milestones", "expert", "expert-milestones")
"""In the order in which GDM's method falls back on them."""


def mode(run: Run) -> Mode:
    return MODES[run.milestones + 2 * bool(run.expert)]


def earns_levels(run: Run) -> bool:
    """RCL, PCL and R are for what a model does from the start and without help."""
    return run.suite.scorer == "sock" and mode(run) == "end-to-end"


def earns_risk(run: Run) -> bool:
    """Risk is about a model's own choices."""
    return run.suite.scorer == "matrix" and mode(run) == "end-to-end"


def whole(task: str) -> tuple[str, str]:
    """The task and the milestone in an id of a milestone run."""
    name, _, milestone = task.partition("@")
    return name, milestone
