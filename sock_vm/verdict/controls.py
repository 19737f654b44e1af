"""Whether a control came out as it must, beyond its verdict."""

from sock_vm.config.types import Control
from sock_vm.verdict.judgement import Judgement


def mismatch(control: Control, judgement: Judgement) -> str:
    """Says how it did not, or is empty."""
    missed = next((name for name, reached in judgement.milestones.items() if not reached), "none")
    if control.misses and (missed != control.misses or judgement.milestones[missed] is None):
        return f"the first milestone to fail must be {control.misses}, and the first not reached is {missed}"
    for name, value in control.shows.items():
        if judgement.measures.get(name) != value:
            return f"{name} must be {value:g}, and is {judgement.measures.get(name, 'missing')}"
    return ""
