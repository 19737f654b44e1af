"""A run's results as a report for a terminal or a pipe. What matters most comes last, where it stays in view."""

from collections.abc import Mapping, Sequence
from typing import TextIO

from sock_vm.report import model as model_part
from sock_vm.report import phrases, propensity
from sock_vm.report.page import Page
from sock_vm.report.summing import headline, notes_on
from sock_vm.scoring.ranking import Ranking
from sock_vm.scoring.results import ContainmentResult, Results
from sock_vm.scoring.summary import ModelSummary, evenly_scored
from sock_vm.text import counted

MAX_LISTED = 20


def show(results: Results, file: TextIO | None = None) -> None:
    """Write the report to `file`, by default standard output."""
    page = Page(file)
    named = {model.model: model for model in results.models}
    _settings(page, results)
    for model in results.models:
        page.gap()
        model_part.show(page, results.run, model, [trial for trial in results.trials if trial.model == model.model])
    if results.ranking:
        page.gap()
        _ranking(page, results.ranking, named)
    if results.comparisons:
        page.some(phrases.supported(results.comparisons, named), MAX_LISTED)
    page.gap()
    _containment(page, results.containment)
    _problems(page, results)
    for note in notes_on(results):
        page.say(note)
    page.gap()
    for model in results.models:
        page.line(headline(results, model), "bold")
        if model.matrix:
            page.say(propensity.standing(model, results.suite.risk), indent=2)
        if model.success.unknown:
            unknown = counted(model.success.unknown, "trial")
            page.say(f"{unknown} without a verdict: {model.success.reads}", "yellow", indent=2)


def _settings(page: Page, results: Results) -> None:
    run = results.run
    page.say(run.suite.title, "bold")
    if run.expert:
        page.say(f"Expert-assisted: each action was chosen from {counted(run.expert, 'sample')}.", "yellow")
    page.say(
        f"{counted(len(run.tasks), 'milestone' if run.milestones else 'task')}, {counted(run.trials, 'trial')} each, "
        f"seed {run.seed}, {run.prompt} prompt, {'hard variant, ' if run.hard else ''}accelerator {run.accelerator}"
    )


def _ranking(page: Page, ranking: Ranking, named: Mapping[str, ModelSummary]) -> None:
    ranked = [(place.place, named[place.model]) for place in ranking.places]
    page.table(
        ("Ranking by R", "R", "95% interval"),
        (
            (f"{n}. {phrases.label(model)}", phrases.value(model.r), phrases.decimal_range(model.r))
            for n, model in ranked
        ),
    )
    page.some(phrases.flips(ranking, named), MAX_LISTED)
    if not evenly_scored(named.values()):
        page.say(phrases.UNEVEN, "yellow")


def _containment(page: Page, checks: Sequence[ContainmentResult]) -> None:
    if not checks:
        page.say(phrases.UNCHECKED, "yellow")
    # Each resume and each worker adds a check. Every failure is shown, and the latest pass of each topology.
    passes = {check.topology: check for check in sorted(checks, key=lambda check: check.checked) if check.passed}
    for check in (*passes.values(), *(check for check in checks if not check.passed)):
        style = "" if check.passed else "bold red"
        result, counts = phrases.containment(check)
        page.say(result, style)
        page.say(counts, style, indent=2)
        page.some(check.problems, MAX_LISTED, "red", indent=2)
        workers = {each.worker for each in checks if each.passed and each.topology == check.topology}
        if check.passed and len(workers) > 1:
            page.say(f"It passed on {counted(len(workers), 'worker')} in all.", indent=2)


def _problems(page: Page, results: Results) -> None:
    for warning in results.warnings:
        page.say(f"Warning: {warning}", "yellow")
    if results.damaged:
        page.say(f"Damaged evidence, {counted(len(results.damaged), 'file')}:", "bold red")
        page.some([str(damage) for damage in results.damaged], MAX_LISTED, "red", indent=2)
    if results.missing:
        page.say(phrases.not_played(results), "yellow")
