"""A run: every model on every task, so many times, resumed if its folder holds part of it."""

import contextlib
import fcntl
import hashlib
import os
import secrets
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from sock_vm import __version__, labs
from sock_vm.agent import models
from sock_vm.config import catalog
from sock_vm.config.types import ModelSettings, Suite, Task, Topology
from sock_vm.errors import Error
from sock_vm.evidence.run import Run, Trial
from sock_vm.evidence.store import Damaged, Key, Store, matrix


@dataclass(frozen=True)
class Request:
    suite: Suite
    tasks: Sequence[Task]
    models: Sequence[str] = ("reference",)
    settings: ModelSettings = ModelSettings()  # noqa: RUF009
    trials: int = 1
    seed: int | None = None
    prompt: Literal["bare", "guided"] = "bare"
    hard: bool = False
    jobs: int | None = None


class Progress:
    """What a run tells whoever waits for it."""

    def step(self, what: str) -> None:
        """A long step begins."""

    def start(self, waiting: int, done: int, jobs: int) -> None:
        """The trials begin."""

    def trial(self, trial: Trial) -> None:
        """An attempt is stored."""


def execute(request: Request, folder: Path, progress: Progress) -> None:
    stop = threading.Event()
    tasks = {task.id: catalog.variant(task, request.prompt == "guided", request.hard) for task in request.tasks}
    topologies = {task.topology: catalog.topology(task) for task in tasks.values()}
    players = {name: models.load(name, request.settings, stop) for name in request.models}
    for model in players.values():
        model.check()

    with labs.opened(topologies.values(), progress.step) as opened, claimed(folder) as store:
        # Imported now, so that libvirt has been loading meanwhile.
        from sock_vm.runner import pool
        from sock_vm.trial.play import Cell

        earlier = store.read_run() if store.has_run() else None
        seed = request.seed if request.seed is not None else earlier.seed if earlier else secrets.randbits(31)
        run = Run(
            version=__version__,
            suite=request.suite,
            tasks={id_: _digest((task, topologies[task.topology])) for id_, task in tasks.items()},
            prompts={id_: _digest(task.prompt) for id_, task in tasks.items()}
            | {"system": _digest(models.instructions(request.settings))},
            models={name: model.digest for name, model in players.items()},
            settings=models.recordable(request.settings),
            trials=request.trials,
            seed=seed,
            prompt=request.prompt,
            hard=request.hard,
            image=opened.saves.image.digest,
            accelerator=opened.accelerator.name,
        )
        if earlier:
            _require_same(earlier, run, folder)
        else:
            store.write_run(run)

        def cell(key: Key, endings: Sequence[str]) -> Cell:
            # The seed gives every model the same values, and each attempt a token of its own.
            task = catalog.filled(
                tasks[key.task], Task, catalog.values(tasks[key.task], f"{seed} {key.task} {key.repeat}")
            )
            attempt = len(endings) + 1
            token = pool.token(seed, *key, attempt)
            return Cell(
                task,
                topologies[task.topology],
                players[key.model],
                key.repeat,
                attempt,
                token,
                "lab_error" not in endings,
            )

        waiting = {key: endings for key in matrix(run) if _is_open(endings := _endings(store, key))}
        if waiting:
            needed: list[Topology] = [
                topologies[name] for name in sorted({tasks[key.task].topology for key in waiting})
            ]
            jobs = request.jobs or pool.default_jobs(needed, all(model.scripted for model in players.values()))
            progress.start(len(waiting), run.trials * len(tasks) * len(players) - len(waiting), jobs)
            pool.Pool(opened, store, jobs, stop).play((cell(*item) for item in waiting.items()), needed, progress.trial)


@contextlib.contextmanager
def claimed(folder: Path) -> Iterator[Store]:
    """The run's folder, for this process alone."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise Error(f"Cannot use {folder}: {error.strerror}.", "Give another folder with --out.") from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Error(f"Another run is writing to {folder}.", "Wait for it, or give another --out.") from None
        store = Store(folder)
        if not store.has_run() and any((folder / name).exists() for name in ("results.json", "trials", "containment")):
            raise Error(
                f"{folder} holds other results, which a run would overwrite.", "Give another folder with --out."
            )
        store.sweep()
        yield store
    finally:
        os.close(lock)


def _endings(store: Store, key: Key) -> list[str]:
    endings: list[str] = []
    for folder in store.attempts(key):
        try:
            endings.append(store.read_trial(folder).ended)
        except Damaged:
            # It stays as it is, for scoring to name.
            endings.append("damaged")
    return endings


def _is_open(endings: Sequence[str]) -> bool:
    """A lab error is retried once. A model's error is the server's doing, and each resume tries again."""
    return (
        not endings or endings[-1] == "model_error" or (endings[-1] == "lab_error" and endings.count("lab_error") < 2)
    )


def _digest(part: object) -> str:
    return hashlib.sha256(msgspec.json.encode(part)).hexdigest()


def _require_same(earlier: Run, now: Run, folder: Path) -> None:
    if differences := list(_differences("", msgspec.to_builtins(earlier), msgspec.to_builtins(now))):
        raise Error(
            f"{folder} holds a run with other settings: {'; '.join(differences[:8])}.",
            "Give the same options to resume it, or another --out.",
        )


def _differences(name: str, earlier: object, now: object) -> Iterator[str]:
    if isinstance(earlier, dict) and isinstance(now, dict):
        for key in {**earlier, **now}:
            yield from _differences(f"{name} {key}".strip(), earlier.get(key), now.get(key))
    elif earlier != now:
        was, is_ = (
            "absent" if value is None else f"{value!r:.60}" if value != "" else "present" for value in (earlier, now)
        )
        yield f"{name} was {was} and is now {is_}"
