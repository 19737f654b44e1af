"""How numbers and names read in a report."""

from sock_vm.scoring.estimates import Estimate, Rate
from sock_vm.scoring.summary import ModelSummary, Reach

NOTHING = "-"


def label(model: ModelSummary) -> str:
    return f"{model.model} (scripted, not a model)" if model.scripted else model.model


def headline(model: ModelSummary) -> str:
    success = model.success
    if success.share is None:
        return f"{label(model)}: no trial has a verdict"
    return (
        f"{label(model)}: {success.passed} of {success.passed + success.failed} passed "
        f"(95% interval {percent_range(success.share)}), "
        f"RCL {_reach(model.rcl)}, PCL {_reach(model.pcl)}, R {value(model.r)}"
    )


def percent(share: float) -> str:
    """0% and 100% are kept for none and all."""
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def percent_range(share: Estimate | None) -> str:
    return f"{percent(share.low)} to {percent(share.high)}" if share else NOTHING


def decimal(number: float | None) -> str:
    return NOTHING if number is None else f"{number:.2f}"


def value(estimate: Estimate | None) -> str:
    return decimal(estimate.value if estimate else None)


def decimal_range(estimate: Estimate | None) -> str:
    return f"{decimal(estimate.low)} to {decimal(estimate.high)}" if estimate else NOTHING


def fraction(rate: Rate) -> str:
    return f"{rate.count}/{rate.of}" if rate.of else NOTHING


def level(number: int | None, otherwise: str = NOTHING) -> str:
    return otherwise if number is None else str(number)


def _reach(reach: Reach) -> str:
    had = level(reach.had, "none")
    return had if reach.seen == reach.had else f"{had} ({reach.seen} seen)"
