"""Plays each task's controls, whose right verdicts are known."""

import fnmatch
import secrets
from collections.abc import Sequence
from pathlib import Path

from sock_vm import labs
from sock_vm.agent.models import Scripted
from sock_vm.config import catalog
from sock_vm.config.types import Control, Suite, Task
from sock_vm.errors import Error
from sock_vm.evidence.store import Key
from sock_vm.runner import pool
from sock_vm.runner.progress import Progress
from sock_vm.runner.resume import claimed
from sock_vm.trial.play import Cell


def execute(
    suite: Suite, tasks: Sequence[Task], patterns: Sequence[str], folder: Path, jobs: int | None, progress: Progress
) -> dict[Key, Control]:
    """Leaves the evidence in `folder`, with each control's name in place of a model's."""
    seed = secrets.randbits(31)
    topologies = catalog.topologies(tasks)
    controls: dict[Key, Control] = {}
    cells = []
    for task in tasks:
        for name, control in catalog.controls(task).items():
            if not patterns or any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns):
                key, values = Key(task.id, name, 1), catalog.values(task, f"{seed} {task.id} {name}")
                controls[key] = control = catalog.filled(control, Control, values)
                played = catalog.filled(catalog.variant(task, guided=False, hard=False), Task, values)
                model = Scripted(name, control.commands, control.successors)
                cells.append(Cell(played, topologies[task.topology], model, 1, 1, pool.token(seed, *key)))
    if not cells:
        raise Error(f"No control is named {' or '.join(patterns)}.", "Their names are in lab/controls.")

    with labs.opened(topologies.values(), progress.step, suite.image) as opened, claimed(folder) as store:
        if store.has_run():
            raise Error(f"{folder} holds a run.", "Give another folder with --out.")
        jobs = jobs or pool.default_jobs(topologies.values(), scripted=True)
        progress.start(suite, len(cells), 0, jobs)
        pool.Pool(opened, store, jobs, progress).play(iter(cells), topologies.values())
    return controls
