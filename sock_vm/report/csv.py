"""The trials as CSV, one to a row."""

import csv
import io
import re

from msgspec.structs import astuple

from sock_vm.report.collection import Collection
from sock_vm.scoring.rscore import FACTORS
from sock_vm.text import spelled

_SETTING = ("accelerator", "prompt", "hard variant", "model settings")
_FIELDS = (
    *("task", "model", "scripted", "repeat", "verdict", "ended", "missed", "false_claim", "rcl", "pcl"),
    *("steps", "generations", "reason", "detail", "evidence"),
)
HEADS = (
    *("run", "suite", *_FIELDS, "r_own_definition", *FACTORS, "input_tokens", "output_tokens", "milestones"),
    *(*(name.replace(" ", "_") for name in _SETTING), "task_digest"),
)
_REACHED = {True: "reached", False: "missed", None: "unknown"}

# A spreadsheet that is set to split at semicolons starts a cell after one, whatever the quotes say.
_FORMULA = re.compile(r"""(^|;)(?=[ "]*[-=+@\uff0d\uff1d\uff0b\uff20])""")


def dumps(collection: Collection) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(HEADS)
    for entry, trial in collection.trials():
        run = entry.source.results.run
        cells = (
            entry.source.name,
            run.suite.name,
            *(getattr(trial, name) for name in _FIELDS),
            trial.r,
            *astuple(trial.factors),
            *astuple(trial.tokens),
            ", ".join(f"{name} {_REACHED[reached]}" for name, reached in trial.milestones.items()),
            *map(entry.conditions.setting.get, _SETTING),
            run.tasks[trial.task],
        )
        writer.writerow(_FORMULA.sub(r"\1'", spelled(cell)) if isinstance(cell, str) else cell for cell in cells)
    return text.getvalue().encode()
