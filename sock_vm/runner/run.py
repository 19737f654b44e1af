"""A run: every model on every task of a suite, so many times, resumed if its folder holds part of it."""

import hashlib
import itertools
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

import msgspec

from sock_vm import __version__, labs
from sock_vm.agent import models, prompts
from sock_vm.config import catalog, paths
from sock_vm.config.types import Study, Suite, Task, Topology
from sock_vm.evidence.run import Run
from sock_vm.evidence.store import Key, Store
from sock_vm.runner import resume
from sock_vm.runner.progress import Progress

if TYPE_CHECKING:
    from sock_vm.trial.play import Cell


@dataclass(frozen=True)
class Plan:
    """One suite of a study, under one seed."""

    study: Study
    suite: Suite
    tasks: Mapping[str, Task]
    topologies: Mapping[str, Topology]
    seed: int | None
    folder: Path
    partial: tuple[str, ...] = ()
    """The tasks of which only some milestones are played."""

    @property
    def trials(self) -> int:
        return len(self.tasks) * len(self.study.models) * self.study.trials

    def filled(self, id_: str, repeat: int, seed: int | None) -> Task:
        """The seed gives every model and milestone the same values."""
        task, whole = self.tasks[id_], id_.partition("@")[0]
        return catalog.filled(task, Task, catalog.values(task, f"{seed} {whole} {repeat}"))


class Ground(NamedTuple):
    """What every lab of a run must have in common."""

    image: str
    accelerator: str


class Venue(Protocol):
    """Where a run's trials are played: on this machine, or on a cluster's workers."""

    @property
    def ground(self) -> Ground: ...

    def jobs(self, topologies: Sequence[Topology]) -> int | None:
        """Agents at work at once, if that is known beforehand."""

    def play(self, cells: Iterator["Cell"], topologies: Sequence[Topology], store: Store) -> None: ...


Venues = Callable[
    [Plan, Mapping[str, models.Model], "Options", Progress, threading.Event], AbstractContextManager[Venue]
]


@dataclass(frozen=True)
class Options:
    """How a run is carried out."""

    jobs: int | None = None
    approve: bool = False
    keep: bool = False
    vagrant: bool = False
    shard: tuple[int, int] | None = None
    venues: Venues | None = None
    """None means this machine."""


def execute(
    plan: Plan, players: Mapping[str, models.Model], options: Options, progress: Progress, stop: threading.Event
) -> None:
    with (
        (options.venues or _here)(plan, players, options, progress, stop) as venue,
        resume.claimed(plan.folder) as store,
    ):
        # Imported now, so that libvirt has been loading meanwhile.
        from sock_vm.runner.dispatch import token
        from sock_vm.trial.play import Cell

        earlier = store.read_run() if store.has_run() else None
        seed = plan.seed if plan.seed is not None else earlier.seed if earlier else secrets.randbits(31)
        run = describe(plan, players, options, venue.ground, seed)
        if earlier:
            resume.require_same(earlier, run, plan.folder)
        else:
            store.write_run(run)

        def cell(key: Key, endings: Sequence[str]) -> Cell:
            task = plan.filled(key.task, key.repeat, seed)
            attempt, retry = len(endings) + 1, "lab_error" not in endings
            topology, model = plan.topologies[task.topology], players[key.model]
            return Cell(task, topology, model, key.repeat, attempt, token(seed, *key, attempt), retry)

        waiting = resume.Waiting(store, run)
        if waiting.count:
            needed = [plan.topologies[name] for name in sorted({plan.tasks[id_].topology for id_ in waiting.tasks})]
            progress.start(plan.suite, waiting.count, waiting.done, venue.jobs(needed))
            venue.play(itertools.starmap(cell, waiting), needed, store)


@dataclass
class _Here:
    opened: labs.Labs
    scripted: bool
    options: Options
    progress: Progress
    stop: threading.Event
    _jobs: int = 0

    @property
    def ground(self) -> Ground:
        image = self.opened.saves.image.digest + " by way of Vagrant" * self.options.vagrant
        return Ground(image, self.opened.accelerator.name)

    def jobs(self, topologies: Sequence[Topology]) -> int:
        from sock_vm.runner.pool import default_jobs

        self._jobs = self._jobs or self.options.jobs or default_jobs(topologies, self.scripted)
        return self._jobs

    def play(self, cells: Iterator["Cell"], topologies: Sequence[Topology], store: Store) -> None:
        from sock_vm.runner.pool import Pool

        Pool(self.opened, store, self.jobs(topologies), self.progress, self.stop, self.options.keep).play(
            cells, topologies
        )


@contextmanager
def _here(
    plan: Plan, players: Mapping[str, models.Model], options: Options, progress: Progress, stop: threading.Event
) -> Iterator[Venue]:
    with labs.opened(plan.topologies.values(), progress.step, plan.suite.image, options.vagrant) as opened:
        yield _Here(opened, all(model.scripted for model in players.values()), options, progress, stop)


def task_digest(task: Task, topology: Topology) -> str:
    """Of all that shapes its trials but the image: the task, its hosts, and the files of their roles."""
    roles = {host.role: paths.role(host.role) for host in topology.hosts.values() if host.role}
    files = {f"{role}/{name}": file.read_bytes() for role, own in roles.items() for name, file in own.items()}
    return _digest((task, topology, files))


def describe(plan: Plan, players: Mapping[str, models.Model], options: Options, ground: Ground, seed: int) -> Run:
    study = plan.study
    instructions = sorted({prompts.instructions(player) for player in study.models})
    return Run(
        version=__version__,
        suite=plan.suite,
        tasks={id_: task_digest(task, plan.topologies[task.topology]) for id_, task in plan.tasks.items()},
        prompts={id_: _digest(task.prompt) for id_, task in plan.tasks.items()} | {"system": _digest(instructions)},
        models={name: model.digest for name, model in players.items()},
        settings={player.name: models.recordable(player) for player in study.models},
        trials=study.trials,
        seed=seed,
        prompt=study.prompt,
        hard=study.hard,
        image=ground.image,
        accelerator=ground.accelerator,
        approved=options.approve,
        milestones=study.milestones,
        expert=study.expert,
        partial=plan.partial,
        shard=options.shard,
        limits=study.limits,
    )


def _digest(part: object) -> str:
    return hashlib.sha256(msgspec.json.encode(part)).hexdigest()
