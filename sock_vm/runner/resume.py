"""Taking up a run's folder, new or part done."""

import contextlib
import fcntl
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from sock_vm.errors import Error
from sock_vm.evidence.run import Run
from sock_vm.evidence.store import Damaged, Key, Store, matrix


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


class Waiting:
    """The trials that are still to play, each with how its earlier attempts ended. It holds a byte for each."""

    def __init__(self, store: Store, run: Run) -> None:
        self._store = store
        self._run = run
        self._open = bytes(_is_open(_endings(store, key)) for key in matrix(run))
        self.count, self.done = self._open.count(1), self._open.count(0)
        self.tasks = {key.task for key in itertools.compress(matrix(run), self._open)}

    def __iter__(self) -> Iterator[tuple[Key, list[str]]]:
        for key in itertools.compress(matrix(self._run), self._open):
            yield key, _endings(self._store, key)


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


def require_same(earlier: Run, now: Run, folder: Path) -> None:
    if found := differences(earlier, now):
        raise Error(
            f"{folder} holds a run with other settings: {found}.",
            "Give the same options to resume it, or another --out.",
        )


def differences(earlier: Run, now: Run, wording: str = "{} was {} and is now {}") -> str:
    found = list(_differences("", msgspec.to_builtins(earlier), msgspec.to_builtins(now)))
    # A changed digest is mostly the effect of a changed option.
    found.sort(key=lambda difference: difference[0].startswith(("tasks ", "prompts ")))
    if not found and (earlier.shard or now.shard) and [*earlier.models, *earlier.tasks] != [*now.models, *now.tasks]:
        return "the models or the tasks are in another order, which deals other trials to each shard"
    return "; ".join(wording.format(*difference) for difference in found[:8])


def _differences(name: str, earlier: object, now: object) -> Iterator[tuple[str, str, str]]:
    if isinstance(earlier, dict) and isinstance(now, dict):
        for key in {**earlier, **now}:
            yield from _differences(f"{name} {key}".strip(), earlier.get(key), now.get(key))
    elif earlier != now:
        was, is_ = (
            "absent" if value is None else f"{value!r:.40}" if value != "" else "present" for value in (earlier, now)
        )
        yield name, was, is_
