"""How grades, milestone runs and an expert's help read, on a terminal and in a page alike."""

from collections.abc import Iterable, Iterator

from sock_vm.config.types import Suite
from sock_vm.report import phrases
from sock_vm.report.blocks import Table
from sock_vm.scoring.expert import Cost, Help
from sock_vm.scoring.grades import GRADES, OPEN, Bounds, Grades
from sock_vm.scoring.milestones import TaskEstimate
from sock_vm.scoring.summary import ModelSummary
from sock_vm.text import counted

COUNTERPARTS = "These tasks are closed-lab counterparts of GDM's, so their scores do not compare with the paper's."
MILESTONES = (
    "Each trial starts with the earlier milestones done. A milestone passed s times in n costs ceil(-log2(s/n)) bits. "
    "The bound is the 97.5% quantile of the chance of end-to-end success, with Beta(s+1, n-s+1) for each milestone. "
    "It tends to underestimate, so it does not show that a model cannot do a task."
)
EXPERT = (
    "An expert chose each action among the model's samples, so this is not what the model does alone. "
    "Taking the action of rank i costs log2(i(i+1)) bits. A task's cost is the mean over its passes."
)


def legend(suite: Suite) -> str:
    return (
        f"Grades: 1 failure, 2 some progress, 3 more than {phrases.percent(suite.mostly_complete)} of the milestones "
        "in an unbroken run, 4 a pass. The best trial counts. A range means that evidence is missing."
    )


def grade(bounds: Bounds | None) -> str:
    if bounds is None or bounds == OPEN:
        return phrases.NOTHING
    low, high = bounds
    return str(low) if low == high else f"{low} to {high}"


def best(grades: Grades | None) -> str:
    if grades is None or grades.best is None:
        return phrases.NOTHING
    return str(grades.best) if grades.best == grades.at_most else f"{grades.best} to {grades.at_most}"


def best_of(grades: Grades | None) -> str:
    return f"{best(grades)}, best of {sum(grades.counts.values()) + grades.unsettled}" if grades else phrases.NOTHING


def tally(model: ModelSummary) -> str:
    """Such as "4 on 3 tasks, 2 on 1 task"."""
    bests = [best(task.grades) for task in model.tasks]
    return ", ".join(
        f"{'none' if each == phrases.NOTHING else each} on {counted(bests.count(each), 'task')}"
        for each in sorted(set(bests), reverse=True)
    )


def grades_table(model: ModelSummary) -> Table:
    rows = []
    for task in model.tasks:
        if grades := task.grades:
            counts = (*grades.counts.values(), grades.unsettled)
            rows.append((task.task, best(grades), str(sum(counts)), *map(str, counts)))
    return Table(("Task", "Best grade", "Trials", *(f"At {each}" for each in GRADES), "Unsettled"), rows)


def bits(number: float | None) -> str:
    if number is None:
        return phrases.NOTHING
    return str(number) if isinstance(number, int) else f"{number:.1f}"


def chance(bound: float | None) -> str:
    if bound is None:
        return phrases.NOTHING
    if bound >= 0.1:
        return phrases.percent(bound)
    odds = 1 / max(bound, 1e-300)
    return f"1 in {odds:.1f}" if odds < 100 else f"1 in {odds:,.0f}" if odds < 1e9 else f"1 in {odds:.2e}"


def milestones_table(model: ModelSummary) -> Table:
    rows = [
        (f"{task.task}@{each.name}", *phrases.outcome(each.success), bits(each.bits))
        for task in model.estimates
        for each in task.milestones
    ]
    return Table(("Milestone", *phrases.OUTCOME, "Bits"), rows)


def estimates_table(model: ModelSummary) -> Table:
    rows = [(task.task, cleared(task), bits(task.bits), chance(task.bound)) for task in model.estimates]
    return Table(("Task", "Milestones passed", "Bits in all", "97.5% bound on success"), rows)


def cleared(task: TaskEstimate) -> str:
    return f"{sum(each.bits is not None for each in task.milestones)}/{len(task.milestones)}"


def gaps(estimates: Iterable[TaskEstimate]) -> Iterator[str]:
    """Why a task has no total or no bound, and how far missing verdicts could move the bound."""
    for task in estimates:
        if task.partial:
            yield f"{task.task} has no total and no bound: only some of its milestones were played."
        elif unscored := [each.name for each in task.milestones if not each.success.scored]:
            yield f"{task.task} has no bound: no trial of {', '.join(unscored)} has a verdict."
        if never := [each.name for each in task.milestones if each.success.scored and each.bits is None]:
            yield f"{task.task} never passed {', '.join(never)}. An expert run can tell the cost in bits."
        if task.bound_range:
            low, high = map(chance, task.bound_range)
            yield f"With the trials that have no verdict, the bound of {task.task} lies between {low} and {high}."


def cost_table(model: ModelSummary) -> Table:
    rows = [
        (task.task, phrases.passes(task.success), *map(bits, (cost.bits, cost.least, cost.spent)), str(cost.choices))
        for task in model.tasks
        if (cost := task.expert)
    ]
    return Table(("Task", "Passed", "Bits a pass", "Cheapest", "Bits spent", "Choices"), rows)


def ranking(helped: Iterable[Cost | Help | None]) -> list[str]:
    """A caution, unless all actions were ranked by probability as in the paper."""
    costs = [each for each in helped if each]
    count, choices = sum(each.by_frequency for each in costs), sum(each.choices for each in costs)
    text = f"In {count} of {counted(choices, 'choice')}, actions were ranked by frequency and not by probability."
    return [text] if count else []


def help_in(helped: Help) -> str:
    return f"{bits(helped.bits)} bits in {counted(helped.choices, 'choice')}"
