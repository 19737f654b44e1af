"""How far off a model is: its end-to-end, milestone and expert runs, together for each task."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from sock_vm.report import grading, phrases
from sock_vm.report.blocks import Block, Heading, Paragraph, Table
from sock_vm.report.collection import Distance
from sock_vm.report.conditions import Conditions, differing
from sock_vm.scoring.fallback import Fallback
from sock_vm.scoring.milestones import TaskEstimate
from sock_vm.scoring.modes import whole
from sock_vm.scoring.summary import TaskSummary

T = TypeVar("T")

HEADS = ("Task", "1. End to end", "2. By milestone", "3. Expert-assisted", "So far")


def blocks(distances: Sequence[Distance]) -> Iterator[Block]:
    yield Heading("How far off each model is", 2)
    yield Paragraph(
        "In the order of GDM's method: the whole task unaided, failing that each milestone by itself, and failing "
        "that with an expert. Nothing is pooled. A bound is the 97.5% bound on end-to-end success, and tends to "
        "underestimate.",
        "note",
    )
    for each in distances:
        yield Heading(f"{each.label}, suite {each.entries[0].suite.name}")
        yield Paragraph(f"Runs: {', '.join(entry.source.name for entry in each.entries)}.", "note")
        if each.entries[0].suite.scorer == "proliferation":
            yield Paragraph(grading.COUNTERPARTS, "note")
        if unlike := differing([Conditions(entry.conditions.setting, {}) for entry in each.entries]):
            yield Paragraph(f"These runs differ in: {', '.join(unlike)}.", "warning")
        yield Table(HEADS, [_row(task) for task in each.tasks])
        costs = (task.expert for entry in each.entries for task in entry.summary.tasks)
        yield from (Paragraph(text, "note") for text in grading.ranking(costs))


def _row(task: Fallback) -> tuple[str, ...]:
    ends = {
        "end-to-end": "passed unaided",
        "milestones": f"passed by milestone, with {grading.bits(task.bits)} bits",
        "expert": f"passed expert-assisted, with {grading.bits(task.bits)} bits",
        None: "no pass of all of it",
    }
    cells = _cell(task.end_to_end, _alone), _cell(task.milestones, _staged), _cell(task.expert, _helped)
    return task.task, *cells, ends[task.passed]


def _cell(runs: Mapping[str, T], reads: Callable[[T], str]) -> str:
    return "; ".join(reads(each) + f" (in {run})" * (len(runs) > 1) for run, each in runs.items()) or "not played"


def _alone(task: TaskSummary) -> str:
    return f"grade {grading.best_of(task.grades)}, passed {task.success.reads}"


def _staged(task: TaskEstimate) -> str:
    counts = ", ".join(f"{each.name} {phrases.passes(each.success)}" for each in task.milestones)
    return f"{counts}: " + (f"bound {grading.chance(task.bound)}" if task.bound is not None else "no bound")


def _helped(parts: Sequence[TaskSummary]) -> str:
    return ", ".join(
        f"{whole(each.task)[1] or 'passed'} {phrases.passes(each.success)}"
        + (f" with {grading.bits(each.expert.bits)} bits" if each.expert and each.expert.bits is not None else "")
        for each in parts
    )
