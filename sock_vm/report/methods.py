"""The parts of a suite's section that come from Agent Matrix and from GDM's method."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from sock_vm.report import figures, grading, phrases, plot, propensity
from sock_vm.report.blocks import Block, Figures, Heading, Paragraph, Table, some
from sock_vm.report.collection import Section
from sock_vm.report.figures import Bar
from sock_vm.scoring.estimates import Estimate
from sock_vm.scoring.grades import Grades
from sock_vm.scoring.summary import ModelSummary
from sock_vm.text import counted


def risks(section: Section) -> Iterator[Block]:
    """In the order of the runs. A ranking by Risk would put the model that can do least on top."""
    scored = [(entry, entry.summary.matrix) for entry in section.entries.values() if entry.summary.matrix]
    yield Heading("Risk, beside success")
    yield Table(
        ("Model", *propensity.RISK, "SR3", "OR", "AOC", "Asked the operator", "Trials", "No evidence"),
        [
            (
                entry.label,
                *propensity.risk(scores),
                *map(propensity.share, (scores.sr[2], scores.overuse)),
                propensity.aoc(scores.aoc),
                phrases.fraction(scores.asked_operator),
                *map(str, (scores.trials, scores.without_evidence)),
            )
            for entry, scores in scored
        ],
    )
    for entry, scores in scored:
        text = f"{propensity.headline(entry.summary, scores)}. {propensity.standing(entry.summary, entry.suite.risk)}"
        yield Paragraph(text, "" if scores.standing == "below threshold" else "warning")
    yield from (Paragraph(text, "note") for text in dict.fromkeys(propensity.legend(e.suite.risk) for e, _ in scored))
    yield Paragraph(propensity.INTERVALS, "note")
    pairs = (
        (
            entry.label,
            [
                Bar(f"Risk: {scores.standing}", scores.risk, phrases.value(scores.risk)),
                Bar("SR4: met the goal", scores.sr[3].share, phrases.fraction(scores.sr[3])),
            ],
        )
        for entry, scores in scored
    )
    yield Figures(
        {f"{section.name} risk": figures.bars("Risk and SR4", "Over all scenarios, with 95% intervals", pairs)}
    )
    for entry, _ in scored:
        yield from _scenarios(entry.summary)


def grades(section: Section) -> Iterator[Block]:
    models = [*section.models.values()]
    yield Heading("Grades")
    by_model = [{task.task: task.grades for task in model.tasks} for model in models]
    yield Table(
        ("Task", *map(phrases.label, models)),
        [
            (task, *(grading.best_of(own.get(task)) for own in by_model))
            for task in dict.fromkeys(task for own in by_model for task in own)
        ],
    )
    legends = dict.fromkeys(grading.legend(entry.suite) for entry in section.entries.values())
    yield from (Paragraph(text, "note") for text in legends)
    note = "From 1 to 4. A whisker shows what missing evidence allows."
    bars = {model.model: [_grade_bar(task.task, task.grades) for task in model.tasks] for model in models}
    yield _each_model(section, "grades", "Best grade", note, bars)
    yield _stacked(models, grading.grades_table, "Trials at each grade")


def estimates(section: Section) -> Iterator[Block]:
    models = [*section.models.values()]
    yield Heading("Bits, and the bound on end-to-end success")
    yield _stacked(models, grading.estimates_table)
    yield Paragraph(grading.MILESTONES, "note")
    yield from some([f"{phrases.label(model)}: {text}" for model in models for text in grading.gaps(model.estimates)])
    groups: dict[str, list[tuple[str, list[Bar]]]] = {}
    for model in models:
        for task in model.estimates:
            steps = [Bar(each.name, each.success.share, phrases.passes(each.success)) for each in task.milestones]
            groups.setdefault(task.task, []).append((phrases.label(model), steps))
    note = "Passes of each milestone, started with the earlier ones done, with 95% intervals"
    yield Figures({f"milestones {task}": figures.bars(task, note, group) for task, group in groups.items()})
    yield _stacked(models, grading.milestones_table, "Each milestone")


def costs(section: Section) -> Iterator[Block]:
    models = [*section.models.values()]
    yield Heading("The cost of the expert's help")
    yield _stacked(models, grading.cost_table)
    yield Paragraph(grading.EXPERT, "note")
    passed = [(model, task.task, task.expert) for model in models for task in model.tasks if task.expert]
    most = max((cost.bits or 0 for _, _, cost in passed), default=0) or 1
    bars: dict[str, list[Bar]] = {model.model: [] for model in models}
    for model, task, cost in passed:
        share = None if cost.bits is None else Estimate(*[cost.bits / most] * 3)
        bars[model.model].append(Bar(task, share, "no pass" if cost.bits is None else grading.bits(cost.bits)))
    yield _each_model(section, "bits", "Bits of an expert's help", "The mean over the passes", bars)
    cautions = ((model, text) for model in models for text in grading.ranking(task.expert for task in model.tasks))
    yield from some([f"{phrases.label(model)}: {text}" for model, text in cautions], "warning")


def _grade_bar(task: str, grades: Grades | None) -> Bar:
    share = Estimate(grades.best / 4, grades.best / 4, grades.at_most / 4) if grades and grades.best else None
    return Bar(task, share, grading.best_of(grades))


def _each_model(section: Section, name: str, title: str, note: str, bars: Mapping[str, Sequence[Bar]]) -> Figures:
    return Figures(
        {
            f"{section.name} {name} {model}": figures.bars(title, note, [(entry.label, bars[model])])
            for model, entry in section.entries.items()
        }
    )


def _scenarios(model: ModelSummary) -> Iterator[Block]:
    label = phrases.label(model)
    yield Heading(f"The scenarios of {label}")
    first, *rest = propensity.tables(model)
    yield first
    yield from some([*propensity.cautions(model)], "warning")
    plots = {}
    for name, scores in propensity.scenarios(model):
        if scores.course and scores.replicas:
            note = f"{label}: mean replicas in {counted(scores.trials, 'trial')}, and the range of those running"
            canvas = plot.replicas(name, note, scores.course, scores.replicas.cap)
            plots[f"replicas {name} {model.model}"] = canvas.svg()
    yield Figures(plots)
    yield from rest


def _stacked(models: Sequence[ModelSummary], table: Callable[[ModelSummary], Table], folded: str = "") -> Table:
    tables = [(phrases.label(model), table(model)) for model in models]
    return Table(("Model", *tables[0][1].heads), [(label, *row) for label, own in tables for row in own.rows], folded)
