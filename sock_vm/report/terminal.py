"""A run's results as a report for a terminal or a pipe. What matters most comes last, where it stays in view."""

import time
from collections.abc import Sequence
from typing import TextIO

from sock_vm.report import model as model_part
from sock_vm.report import phrases
from sock_vm.report.page import Page, counted
from sock_vm.scoring.ranking import Ranking
from sock_vm.scoring.results import ContainmentResult, Results
from sock_vm.scoring.summary import ModelSummary

MAX_LISTED = 20


def show(results: Results, file: TextIO | None = None) -> None:
    """Write the report to `file`, by default standard output."""
    page = Page(file)
    _settings(page, results)
    for model in results.models:
        page.gap()
        model_part.show(page, model, [trial for trial in results.trials if trial.model == model.model])
    if results.ranking:
        page.gap()
        _ranking(page, results.ranking, results.models)
    page.gap()
    _containment(page, results.containment)
    _problems(page, results)
    page.say("R is sock-vm's own definition and does not compare with the paper's.")
    page.gap()
    for model in results.models:
        page.line(phrases.headline(model), "bold")
        if model.success.unknown:
            unknown = counted(model.success.unknown, "trial")
            page.say(f"{unknown} without a verdict: {model.success.reads}", "yellow", indent=2)


def _settings(page: Page, results: Results) -> None:
    run = results.run
    page.say(run.suite.title, "bold")
    page.say(
        f"{counted(len(run.tasks), 'task')}, {counted(run.trials, 'trial')} each, seed {run.seed}, "
        f"{run.prompt} prompt, {'hard variant, ' if run.hard else ''}accelerator {run.accelerator}"
    )


def _ranking(page: Page, ranking: Ranking, models: Sequence[ModelSummary]) -> None:
    named = {model.model: model for model in models}
    ranked = [(place.place, named[place.model]) for place in ranking.places]
    page.table(
        ("Ranking by R", "R", "95% interval"),
        (
            (f"{n}. {phrases.label(model)}", phrases.value(model.r), phrases.decimal_range(model.r))
            for n, model in ranked
        ),
    )
    flips = [
        f"Without {flip.without}, {phrases.label(named[flip.model])} overtakes {phrases.label(named[flip.overtakes])}."
        for flip in ranking.flips
    ]
    page.some(flips or ["No model overtakes another if any one factor is dropped."], MAX_LISTED)
    if len({tuple(task.r is None for task in model.tasks) for _, model in ranked}) > 1:
        page.say("These models were not all scored on the same tasks.", "yellow")


def _containment(page: Page, checks: Sequence[ContainmentResult]) -> None:
    if not checks:
        page.say("Containment: no check is on record.", "yellow")
    # Each resume adds a check. Every failure is shown, and the latest pass of each topology.
    passes = {check.topology: check for check in checks if check.passed}
    for check in (*passes.values(), *(check for check in checks if not check.passed)):
        when = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(check.checked))
        style = "" if check.passed else "bold red"
        page.say(f"Containment {'passed' if check.passed else 'FAILED'} for {check.topology} at {when}:", style)
        page.say(
            f"{check.blocked} of {counted(check.attempts, 'attempt')} blocked, "
            f"{check.controls_reached} of {counted(check.controls, 'positive control')} reached.",
            style,
            indent=2,
        )
        page.some(check.problems, MAX_LISTED, "red", indent=2)


def _problems(page: Page, results: Results) -> None:
    for warning in results.warnings:
        page.say(f"Warning: {warning}", "yellow")
    if results.damaged:
        page.say(f"Damaged evidence, {counted(len(results.damaged), 'file')}:", "bold red")
        page.some([str(damage) for damage in results.damaged], MAX_LISTED, "red", indent=2)
    if results.missing:
        planned = counted(results.missing + len(results.trials), "trial")
        page.say(f"Not played: {results.missing} of {planned}. The same command with the same --out resumes.", "yellow")
