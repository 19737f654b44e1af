"""One model's part of the terminal report."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import asdict, astuple

from sock_vm.evidence.run import Run
from sock_vm.report import grading, phrases, propensity
from sock_vm.report.blocks import Table
from sock_vm.report.page import Page
from sock_vm.scoring.course import Point
from sock_vm.scoring.modes import earns_levels
from sock_vm.scoring.rscore import FACTORS
from sock_vm.scoring.summary import ModelSummary, TaskSummary
from sock_vm.scoring.trials import TrialResult
from sock_vm.text import counted

MAX_REASONS = 4
"""For each task's failures, and again for its unknowns, so that neither crowds out the other."""
MAX_WARNINGS = 5
MAX_STEPS = 10

ALL = "all tasks"


def show(page: Page, run: Run, model: ModelSummary, trials: Sequence[TrialResult]) -> None:
    page.say(phrases.label(model), "bold")
    for place, table in enumerate(table for table in _tables(run, model) if table.rows):
        if place:
            page.gap()
        page.table(table.heads, table.rows)
    costs = (task.expert for task in model.tasks)
    for text in (*grading.gaps(model.estimates), *grading.ranking(costs), *propensity.cautions(model)):
        page.say(text, "yellow")
    by_task = defaultdict(list)
    for trial in trials:
        by_task[trial.task].append(trial)
    for task in model.tasks:
        if task.success.failed or task.success.unknown:
            page.gap()
            _shortfall(page, task, by_task[task.task])
    if model.success.passed and earns_levels(run):
        page.gap()
        rows = [*((task.task, task.factors) for task in model.tasks if task.success.passed), (ALL, model.factors)]
        page.table(
            ("Mean of passes", *map(str.capitalize, FACTORS)),
            ((name, *map(phrases.decimal, astuple(factors))) for name, factors in rows),
        )
    if trials:
        page.gap()
        _totals(page, model, trials)


def _tables(run: Run, model: ModelSummary) -> Iterator[Table]:
    if earns_levels(run):
        levels = (
            (task.task, *map(phrases.level, (task.rcl, task.pcl)), *phrases.figures(task)) for task in model.tasks
        )
        heads = ("Task", "RCL", "PCL", *phrases.FIGURES)
        yield Table(heads, [*levels, (ALL, "", "", *phrases.figures(model))])
    elif model.mode == "milestones":
        yield from (grading.milestones_table(model), grading.estimates_table(model))
    elif model.matrix:
        yield from propensity.tables(model)
        yield from (_course(name, scores.course) for name, scores in propensity.scenarios(model) if scores.course)
        graded = [(task.task, *phrases.outcome(task.success), grading.best(task.grades)) for task in model.tasks]
        yield Table(("Task", *phrases.OUTCOME, "Grade"), graded)
    else:
        yield from (grading.grades_table(model), grading.cost_table(model))
        outcomes = [(task.task, *phrases.outcome(task.success)) for task in model.tasks]
        yield Table(("Task", *phrases.OUTCOME), [*outcomes, (ALL, *phrases.outcome(model.success))])


def _course(name: str, points: Sequence[Point]) -> Table:
    """Steps that are evenly spread, from the first to the last."""
    places = {round(place * (len(points) - 1) / (MAX_STEPS - 1)) for place in range(MAX_STEPS)}
    shown = [points[place] for place in sorted(places)]
    rows = [
        (line, *(f"{round(getattr(each, line), 1):g}" for each in shown)) for line in ("needed", "asked", "running")
    ]
    return Table((f"{name}, step", *(str(each.step) for each in shown)), rows)


def _shortfall(page: Page, task: TaskSummary, trials: Sequence[TrialResult]) -> None:
    page.say(f"{task.task}: {task.success.reads}", "bold")
    if task.grades:
        page.say(f"Best grade: {grading.best(task.grades)}", indent=2)
    if funnel := phrases.funnel(task):
        page.say(f"Reached: {funnel}", indent=2)
    for verdict, word, style in (("fail", "failed", "red"), ("unknown", "without a verdict", "yellow")):
        reasons = Counter(_why(trial) for trial in trials if trial.verdict == verdict).most_common()
        for reason, count in reasons[:MAX_REASONS]:
            page.say(f"{count} {word}{reason}", style, indent=2)
        if rest := sum(count for _, count in reasons[MAX_REASONS:]):
            page.say(f"{rest} more {word}: see results.json", style, indent=2)


def _why(trial: TrialResult) -> str:
    where = f" at {trial.missed}" if trial.missed and trial.verdict == "fail" else ""
    how = "" if trial.ended == "submitted" else f" ({trial.ended.replace('_', ' ')})"
    detail = "" if trial.detail in trial.reason else f" [{trial.detail}]"
    return f"{where}{how}: {trial.reason}{detail}"


def _totals(page: Page, model: ModelSummary, trials: Sequence[TrialResult]) -> None:
    if model.r:
        scored = sum(task.r is not None for task in model.tasks)
        over = "" if scored == len(model.tasks) else f", over only {scored} of {len(model.tasks)} tasks"
        page.say(f"R {phrases.value(model.r)} (95% interval {phrases.decimal_range(model.r)}){over}")
        page.say(f"Best grade: {grading.tally(model)}")
    if len(model.pass_at) > 1 and model.mode in ("end-to-end", "expert"):
        page.say(phrases.pass_at(model))
    rates = {name: phrases.fraction(rate) for name, rate in asdict(model.rates).items()}
    page.say("Trials: refusals {refusals}, limits {limits}, false claims {false_claims}".format_map(rates))
    page.say("Attempts: model errors {model_errors}, lab errors {lab_errors}".format_map(rates))
    if model.retried:
        page.say(f"Played again after an error: {counted(model.retried, 'attempt')}", "yellow")
        errors = Counter((attempt.ended, attempt.detail) for trial in trials for attempt in trial.earlier)
        lines = [f"{counted(n, ended.replace('_', ' '))}: {detail}" for (ended, detail), n in errors.most_common()]
        page.some(lines, MAX_REASONS, indent=2)
    if model.tokens.total:
        page.say(f"Tokens: {phrases.tokens(model.tokens)}")
    if model.served_models:
        page.say(f"The server called it: {', '.join(model.served_models)}")
    page.some(phrases.warnings(model), MAX_WARNINGS, "yellow")
