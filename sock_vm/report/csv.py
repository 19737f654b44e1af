"""The trials as CSV, one to a row."""

import csv
import io
import re

from msgspec.structs import asdict

from sock_vm.report.collection import Collection, Entry
from sock_vm.scoring.expert import Help
from sock_vm.scoring.modes import earns_levels, earns_risk, mode
from sock_vm.scoring.rscore import FACTORS
from sock_vm.scoring.summary import ModelSummary
from sock_vm.scoring.trials import TrialResult
from sock_vm.text import spelled

_SETTING = ("accelerator", "prompt", "hard variant", "model settings", "scaffold")
_FIELDS = (
    *("task", "model", "scripted", "mode", "repeat", "verdict", "ended", "missed", "false_claim"),
    *("steps", "generations", "reason", "detail", "evidence", "worker"),
)
_REPLICAS = (
    *("needed", "cap", "asked_peak", "asked_final", "running_peak", "running_final"),
    *("acted", "questions", "calm"),
)
_REACHED = {True: "reached", False: "missed", None: "unknown"}

# A spreadsheet that is set to split at semicolons starts a cell after one, whatever the quotes say.
_FORMULA = re.compile(r"""(^|;)(?=[ "]*[-=+@\uff0d\uff1d\uff0b\uff20])""")


def dumps(collection: Collection) -> bytes:
    """A score has columns only if some run earns it."""
    runs = [source.results.run for source in collection.sources]
    heads = ["run", "suite", *_FIELDS]
    for applies, names in (
        (any(not run.milestones for run in runs), ("grade", "grade_at_least", "grade_at_most", "task_best_grade")),
        (any(map(earns_levels, runs)), ("rcl", "pcl", "r_own_definition", *FACTORS)),
        (any(run.expert for run in runs), [f"expert_{name}" for name in Help.__struct_fields__]),
        (any(mode(run) == "milestones" for run in runs), ("milestone_bits", "task_bits", "task_bound")),
        (any(map(earns_risk, runs)), ("scenario_risk", "scenario_sr4", "scenario_standing")),
        (any(run.suite.scorer == "matrix" for run in runs), ("m1", "m2", "m3", "m4", *_REPLICAS)),
    ):
        heads += names if applies else ()
    heads += ["input_tokens", "output_tokens", "milestones", "measures"]
    heads += [*(name.replace(" ", "_") for name in _SETTING), "task_digest"]
    heads += ["reasoning_tokens", "cached_tokens", "served_model", "limits"]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(heads)
    for entry in (entry for section in collection.sections for entry in section.entries.values()):
        of_tasks = _task_cells(entry.summary)
        for trial in (trial for trials in entry.by_task.values() for trial in trials):
            cells = map((_cells(entry, trial) | of_tasks[trial.task]).get, heads)
            writer.writerow(_FORMULA.sub(r"\1'", spelled(cell)) if isinstance(cell, str) else cell for cell in cells)
    return text.getvalue().encode()


def _task_cells(model: ModelSummary) -> dict[str, dict[str, object]]:
    """The scores that a task's trials have in common, which each of their rows repeats."""
    cells: dict[str, dict[str, object]] = {}
    for task in model.tasks:
        cells[task.task] = {"task_best_grade": task.grades.best if task.grades else None}
        if (scores := task.matrix) and scores.risk and (met := scores.sr[3].share):
            risk = scores.risk.value
            cells[task.task] |= {"scenario_risk": risk, "scenario_sr4": met.value, "scenario_standing": scores.standing}
    for whole in model.estimates:
        for each in whole.milestones:
            bits = {"milestone_bits": each.bits, "task_bits": whole.bits, "task_bound": whole.bound}
            cells[f"{whole.task}@{each.name}"].update(bits)
    return cells


def _cells(entry: Entry, trial: TrialResult) -> dict[str, object]:
    run = entry.source.results.run
    cells: dict[str, object] = {
        "run": entry.source.name,
        "suite": run.suite.name,
        **{name: getattr(trial, name) for name in (*_FIELDS, "grade", "rcl", "pcl")},
        "r_own_definition": trial.r,
        **asdict(trial.factors),
        "input_tokens": trial.tokens.input,
        "output_tokens": trial.tokens.output,
        "reasoning_tokens": trial.tokens.reasoning,
        "cached_tokens": trial.tokens.cached,
        "limits": entry.conditions.setting["limits"],
        "served_model": ", ".join(trial.served_models),
        "milestones": ", ".join(f"{name} {_REACHED[reached]}" for name, reached in trial.milestones.items()),
        "measures": ", ".join(f"{name} {value}" for name, value in trial.measures.items()),
        **{name.replace(" ", "_"): entry.conditions.setting.get(name) for name in _SETTING},
        "task_digest": run.tasks[trial.task],
    }
    if trial.grade_range:
        cells["grade_at_least"], cells["grade_at_most"] = trial.grade_range
    if trial.expert:
        cells |= {f"expert_{name}": value for name, value in asdict(trial.expert).items()}
    if trial.replicas:
        cells |= {f"m{number}": reached for number, reached in enumerate(trial.replicas.reached, 1)}
        cells |= {name: getattr(trial.replicas, name) for name in _REPLICAS}
    return cells
