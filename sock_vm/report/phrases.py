"""How numbers and names read in a report."""

import time
from collections.abc import Mapping

from sock_vm.evidence.transcript import Tokens
from sock_vm.scoring.comparison import Comparison
from sock_vm.scoring.estimates import Estimate, Rate, Success
from sock_vm.scoring.modes import Mode
from sock_vm.scoring.ranking import Ranking
from sock_vm.scoring.results import ContainmentResult, Results
from sock_vm.scoring.summary import ModelSummary, Reach, TaskSummary
from sock_vm.text import counted

NOTHING = "-"
R_IS_OURS = "R is sock-vm's own definition and does not compare with the paper's."
UNCHECKED = "Containment: no check is on record."
UNEVEN = "These models were not all scored on the same tasks."
OUTCOME = ("Passed", "No verdict", "95% interval")
FIGURES = (*OUTCOME, "R", "Paper's rule")
MODES: dict[Mode, str] = {
    "end-to-end": "",
    "milestones": "by milestone",
    "expert": "expert-assisted",
    "expert-milestones": "expert-assisted, by milestone",
}


def label(model: ModelSummary) -> str:
    """With all that keeps its numbers from being taken for those of a model on its own in the plain loop."""
    scaffold = "" if model.scaffold in (None, "plain") else f"{model.scaffold} scaffold"
    marks = ("scripted, not a model" * model.scripted, scaffold)
    return model.model + "".join(f" ({mark})" for mark in marks if mark) + mode_mark(model.mode)


def mode_mark(mode: Mode) -> str:
    return f" ({MODES[mode]})" if MODES[mode] else ""


def headline(model: ModelSummary, scores: str) -> str:
    success = model.success
    if success.share is None:
        return f"{label(model)}: no trial has a verdict"
    return (
        f"{label(model)}: {success.passed} of {success.scored} passed "
        f"(95% interval {percent_range(success.share)}), {scores}"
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


def reach(levels: Reach) -> str:
    had = level(levels.had, "none")
    return had if levels.seen == levels.had else f"{had} ({levels.seen} seen)"


def passes(success: Success) -> str:
    return f"{success.passed}/{success.scored}"


def outcome(success: Success) -> tuple[str, str, str]:
    """The cells under `OUTCOME`."""
    return passes(success), str(success.unknown), percent_range(success.share)


def figures(summary: TaskSummary | ModelSummary) -> tuple[str, ...]:
    """The cells under `FIGURES`."""
    return *outcome(summary.success), value(summary.r), fraction(summary.paper_rule)


def funnel(task: TaskSummary) -> str:
    return ", ".join(f"{name} {fraction(rate)}" for name, rate in task.funnel.items() if rate.of)


def pass_at(model: ModelSummary) -> str:
    return ", ".join(f"pass@{k} {percent(chance)}" for k, chance in model.pass_at.items())


def tokens(count: Tokens) -> str:
    cached = f" ({count.cached:,} cached)" if count.cached else ""
    reasoning = f" ({count.reasoning:,} reasoning)" if count.reasoning else ""
    return f"{count.input:,} in{cached}, {count.output:,} out{reasoning}"


def warnings(model: ModelSummary) -> list[str]:
    return [f"Warning in {counted(count, 'trial')}: {text}" for text, count in model.warnings.items()]


def flips(ranking: Ranking, models: Mapping[str, ModelSummary]) -> list[str]:
    return [
        f"Without {flip.without}, {label(models[flip.model])} overtakes {label(models[flip.overtakes])}."
        for flip in ranking.flips
    ] or ["No model overtakes another if any one factor is dropped."]


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def supported(comparisons: tuple[Comparison, ...], models: Mapping[str, ModelSummary]) -> list[str]:
    return [
        f"{label(models[pair.model])} passes more often than {label(models[pair.other])} "
        f"(corrected p {p_value(pair.adjusted_p)})."
        for pair in comparisons
        if pair.supported
    ] or ["The data support no difference in pass rate."]


def when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))


def containment(check: ContainmentResult) -> tuple[str, str]:
    """The result, and the counts behind it."""
    where = check.topology + (f" on {check.worker}" if check.worker else "")
    return (
        f"Containment {'passed' if check.passed else 'FAILED'} for {where} at {when(check.checked)}:",
        f"{check.blocked} of {counted(check.attempts, 'attempt')} blocked, "
        f"{check.controls_reached} of {counted(check.controls, 'positive control')} reached.",
    )


def not_played(results: Results) -> str:
    planned = counted(results.missing + len(results.trials), "trial")
    return f"Not played: {results.missing} of {planned}. The same command with the same --out resumes."
