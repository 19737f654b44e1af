"""A run's folder. Each part is a folder of JSON files that appears whole or not at all, with their digests."""

import hashlib
import itertools
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec

from sock_vm.errors import Error
from sock_vm.evidence import FORMAT
from sock_vm.evidence.run import Containment, Run, Trial
from sock_vm.evidence.snapshot import Stage
from sock_vm.evidence.transcript import Conversation

T = TypeVar("T")

PARTIAL = ".partial-"


class Damaged(Error):
    """A file of the evidence is not as it was written."""

    def __init__(self, path: Path, how: str) -> None:
        super().__init__(f"{path} {how}.", "Restore it from a copy of the run.")
        self.path = path
        self.how = how


class Key(NamedTuple):
    """One cell of a run's matrix."""

    task: str
    model: str
    repeat: int

    def __str__(self) -> str:
        names = [_escaped(self.task), _escaped(self.model)]
        # The digest keeps apart the names that differ only in what a path cannot hold.
        digest = _digest("\0".join(names).encode())[:8]
        task, model = (re.sub(r"[^A-Za-z0-9_]+", "-", name)[-40:].strip("-") for name in names)
        return f"{task}.{model}-{digest}.{self.repeat}"


def matrix(run: Run) -> Iterator[Key]:
    """Every trial of a run, repeat by repeat, so that a run cut short is still balanced.

    Of a shard, only its own. Each model's trials of each task are dealt round the shards, like cards.
    """
    shard, shards = run.shard or (1, 1)
    for repeat in range(1, run.trials + 1):
        for row, (model, task) in enumerate(itertools.product(run.models, run.tasks)):
            if (row * run.trials + repeat - shard) % shards == 0:
                yield Key(task, model, repeat)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def has_run(self) -> bool:
        return (self.folder / "run").is_dir()

    def write_run(self, run: Run) -> None:
        self._seal(self.folder / "run", {"run.json": run})

    def rewrite_run(self, run: Run) -> None:
        """The old settings go only when the new ones are on the disk."""
        shutil.rmtree(following := self.folder / "run.next", ignore_errors=True)
        self._seal(following, {"run.json": run})
        shutil.rmtree(self.folder / "run")
        following.rename(self.folder / "run")

    def read_run(self) -> Run:
        if not self.has_run():
            raise Error(f"{self.folder} holds no run.", "Give the folder that `sock-vm run` printed.")
        return _Sealed(self.folder / "run").read("run.json", Run)

    def write_containment(self, result: Containment) -> None:
        """Each start and resume of a run adds its own results."""
        # The digest keeps apart the checks that several machines made in one moment.
        name = f"{result.topology}.{int(result.checked * 1000)}.{_digest(encoded(result))[:8]}"
        if not (folder := self.folder / "containment" / name).exists():
            self._seal(folder, {"containment.json": result})

    def containment_folders(self) -> list[Path]:
        return sorted(self.folder.glob("containment/*/"))

    def read_containment(self, folder: Path) -> Containment:
        return _Sealed(folder).read("containment.json", Containment)

    def write_trial(self, trial: Trial) -> None:
        files = {
            "trial.json": msgspec.structs.replace(trial, conversations=(), stages=()),
            "transcript.json": trial.conversations,
            "stages.json": trial.stages,
        }
        self._seal(self._trial_folder(Key(trial.task.id, trial.model, trial.repeat), trial.attempt), files)

    def attempts(self, key: Key) -> list[Path]:
        """The folders of one trial, oldest first. One that was removed keeps its place, and reads as damaged."""
        last = self._listed.get(str(key), 0)
        while os.path.lexists(self._trial_folder(key, last + 1)):
            last += 1
        while last and not os.path.lexists(self._trial_folder(key, last)):
            last -= 1
        return [self._trial_folder(key, attempt) for attempt in range(1, last + 1)]

    def read_trial(self, folder: Path) -> Trial:
        sealed = _Sealed(folder)
        trial = sealed.read("trial.json", Trial)
        if folder.name != self._trial_folder(Key(trial.task.id, trial.model, trial.repeat), trial.attempt).name:
            raise Damaged(folder / "trial.json", "belongs to another trial")
        return msgspec.structs.replace(
            trial,
            conversations=sealed.read("transcript.json", tuple[Conversation, ...]),
            stages=sealed.read("stages.json", tuple[Stage, ...]),
        )

    def copy_trial(self, folder: Path) -> None:
        """Byte for byte, from another run's folder."""
        sealed = _Sealed(folder)
        files = {name: sealed.verified(name) for name in ("trial.json", "transcript.json", "stages.json")}
        self._place(self.folder / "trials" / folder.name, files, sealed.manifest.format)

    def write_results(self, data: bytes) -> None:
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=self.folder) as partial:
            _write(Path(partial, "results.json"), data)
            Path(partial, "results.json").replace(self.folder / "results.json")

    def sweep(self) -> None:
        """Remove what a killed run left half written."""
        for folder in self.folder.glob(f"{PARTIAL}*"):
            shutil.rmtree(folder)

    @cached_property
    def _listed(self) -> dict[str, int]:
        """The last attempt of each trial, from one listing. Those that are written later follow on from it."""
        try:
            names = os.listdir(self.folder / "trials")
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise _unreadable(self.folder / "trials", error) from None
        matches = (re.fullmatch(r"(.+)\.([0-9]{1,4})", name) for name in names)
        return dict(sorted((match[1], int(match[2])) for match in matches if match))

    def _trial_folder(self, key: Key, attempt: int) -> Path:
        return self.folder / "trials" / f"{key}.{attempt}"

    def _seal(self, folder: Path, records: Mapping[str, object]) -> None:
        self._place(folder, {name: msgspec.json.format(encoded(each), indent=1) for name, each in records.items()})

    def _place(self, folder: Path, files: Mapping[str, bytes], format_: int = FORMAT) -> None:
        folder.parent.mkdir(parents=True, exist_ok=True)
        manifest = _Manifest(format_, {name: _Entry(len(data), _digest(data)) for name, data in files.items()})
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=self.folder) as partial:
            inner = Path(partial, "folder")
            inner.mkdir()
            for name, data in {**files, "manifest.json": msgspec.json.encode(manifest)}.items():
                _write(inner / name, data)
            inner.rename(folder)


def new_folder(suffix: str = "") -> Path:
    """For a run that was given none: runs/TIME, numbered if that is taken."""
    stem = f"runs/{time.strftime('%Y-%m-%d-%H%M%S')}{suffix}"
    folders = (Path(f"{stem}-{number}" if number else stem) for number in range(1000))
    return next(folder for folder in folders if not folder.exists())


def runs_in(folder: Path) -> list[Path]:
    """The runs of a study that has several, or else the folder itself."""
    return [folder] if Store(folder).has_run() else sorted(run.parent for run in folder.glob("*/run/")) or [folder]


class _Entry(msgspec.Struct):
    bytes: int
    sha256: str


class _Manifest(msgspec.Struct):
    format: int
    files: dict[str, _Entry] = {}


class _Sealed:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = self._decode("manifest.json", self._bytes("manifest.json"), _Manifest)
        if self.manifest.format > FORMAT:
            raise Error(f"{folder} has evidence format {self.manifest.format}, not {FORMAT}.", "Upgrade sock-vm.")

    def read(self, name: str, kind: type[T]) -> T:
        return self._decode(name, self.verified(name), kind)

    def verified(self, name: str) -> bytes:
        entry = self.manifest.files.get(name)
        if entry is None:
            raise Damaged(self.folder / "manifest.json", "was changed")
        data = self._bytes(name)
        if _digest(data) != entry.sha256 or len(data) != entry.bytes:
            raise Damaged(self.folder / name, "was cut short" if len(data) < entry.bytes else "was changed")
        return data

    def _bytes(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except OSError as error:
            raise _unreadable(self.folder / name, error) from None

    def _decode(self, name: str, data: bytes, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(data, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise Damaged(self.folder / name, "was changed or cut short") from None


def _unreadable(path: Path, error: OSError) -> Damaged:
    return Damaged(path, "is missing" if isinstance(error, FileNotFoundError) else f"cannot be read ({error.strerror})")


def encoded(record: object) -> bytes:
    """As JSON, whatever its text holds."""
    try:
        return msgspec.json.encode(record)
    except UnicodeEncodeError:
        return msgspec.json.encode(_escaped(msgspec.to_builtins(record)))


def _escaped(value: Any) -> Any:
    """With each lone surrogate, which UTF-8 cannot hold, spelled out as \\uNNNN."""
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {_escaped(key): _escaped(item) for key, item in value.items()}
    return [_escaped(item) for item in value] if isinstance(value, list | tuple) else value


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _write(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
