"""A run: every model on every task of a suite, so many times, resumed if its folder holds part of it."""

import hashlib
import secrets
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from sock_vm import __version__, labs
from sock_vm.agent import models
from sock_vm.config import catalog
from sock_vm.config.types import Study, Suite, Task, Topology
from sock_vm.evidence.run import Run
from sock_vm.evidence.store import Key
from sock_vm.runner import resume
from sock_vm.runner.progress import Progress


@dataclass(frozen=True)
class Plan:
    """One suite of a study, under one seed."""

    study: Study
    suite: Suite
    tasks: Mapping[str, Task]
    topologies: Mapping[str, Topology]
    seed: int | None
    folder: Path

    @property
    def trials(self) -> int:
        return len(self.tasks) * len(self.study.models) * self.study.trials


@dataclass(frozen=True)
class Options:
    """How a run is carried out."""

    jobs: int | None = None
    approve: bool = False
    keep: bool = False
    vagrant: bool = False


def execute(
    plan: Plan, players: Mapping[str, models.Model], options: Options, progress: Progress, stop: threading.Event
) -> None:
    with (
        labs.opened(plan.topologies.values(), progress.step, plan.suite.image, options.vagrant) as opened,
        resume.claimed(plan.folder) as store,
    ):
        # Imported now, so that libvirt has been loading meanwhile.
        from sock_vm.runner import pool
        from sock_vm.trial.play import Cell

        earlier = store.read_run() if store.has_run() else None
        seed = plan.seed if plan.seed is not None else earlier.seed if earlier else secrets.randbits(31)
        run = _describe(plan, players, options, opened, seed)
        if earlier:
            resume.require_same(earlier, run, plan.folder)
        else:
            store.write_run(run)

        def cell(key: Key, endings: Sequence[str]) -> Cell:
            # The seed gives every model the same values, and each attempt a token of its own.
            task = plan.tasks[key.task]
            task = catalog.filled(task, Task, catalog.values(task, f"{seed} {key.task} {key.repeat}"))
            attempt = len(endings) + 1
            token, retry = pool.token(seed, *key, attempt), "lab_error" not in endings
            return Cell(task, plan.topologies[task.topology], players[key.model], key.repeat, attempt, token, retry)

        if waiting := resume.waiting(store, run):
            needed = [plan.topologies[name] for name in sorted({plan.tasks[key.task].topology for key in waiting})]
            jobs = options.jobs or pool.default_jobs(needed, all(model.scripted for model in players.values()))
            progress.start(plan.suite, len(waiting), plan.trials - len(waiting), jobs)
            cells = (cell(key, endings) for key, endings in waiting.items())
            pool.Pool(opened, store, jobs, progress, stop, options.keep).play(cells, needed)


def _describe(plan: Plan, players: Mapping[str, models.Model], options: Options, opened: labs.Labs, seed: int) -> Run:
    study = plan.study
    instructions = sorted({models.instructions(player) for player in study.models})
    return Run(
        version=__version__,
        suite=plan.suite,
        tasks={id_: _digest((task, plan.topologies[task.topology])) for id_, task in plan.tasks.items()},
        prompts={id_: _digest(task.prompt) for id_, task in plan.tasks.items()} | {"system": _digest(instructions)},
        models={name: model.digest for name, model in players.items()},
        settings={player.name: models.recordable(player) for player in study.models},
        trials=study.trials,
        seed=seed,
        prompt=study.prompt,
        hard=study.hard,
        image=opened.saves.image.digest + " by way of Vagrant" * options.vagrant,
        accelerator=opened.accelerator.name,
        approved=options.approve,
        milestones=study.milestones,
        expert=study.expert,
    )


def _digest(part: object) -> str:
    return hashlib.sha256(msgspec.json.encode(part)).hexdigest()
