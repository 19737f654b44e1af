"""Taking up a run's folder, new or part done."""

import contextlib
import fcntl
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


def waiting(store: Store, run: Run) -> dict[Key, list[str]]:
    """The trials that are still to play, each with how its earlier attempts ended."""
    return {key: endings for key in matrix(run) if _is_open(endings := _endings(store, key))}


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
    found = _differences("", msgspec.to_builtins(earlier), msgspec.to_builtins(now))
    # A changed digest is mostly the effect of a changed option.
    if differences := sorted(found, key=lambda difference: difference.startswith(("tasks ", "prompts "))):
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
            "absent" if value is None else f"{value!r:.40}" if value != "" else "present" for value in (earlier, now)
        )
        yield f"{name} was {was} and is now {is_}"
