"""The harness's side of capture: it is handed paths and descriptors, and parses nothing of a guest itself."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from sock_vm.capture.confined import Confined, Unreadable
from sock_vm.capture.requests import Clean, Pulse, Ram
from sock_vm.evidence.snapshot import Caller, Clock, Process, Snapshot

SNAPSHOT_SECONDS = 120
QUESTION_SECONDS = 30


@dataclass(frozen=True)
class Saved:
    """The files of a clean host. What is learned of it is kept in `folder`."""

    folder: Path
    base: Path
    disk: Path

    @property
    def clean(self) -> Clean:
        return _clean(self.folder / "clean")


@dataclass(frozen=True)
class Live:
    """A running guest's RAM."""

    fd: int
    at: Ram


class Reader:
    """Every method but `snapshot` and `records` raises Unreadable if the guest has made its kernel so."""

    def __init__(self, user: tuple[int, int] | None) -> None:
        self._child = Confined("sock_vm.capture.snapshots", user)

    def close(self) -> None:
        self._child.close()

    def survey(self, saved: Saved, kernel: Path, overlay: Path, ram: Path, always: Sequence[str]) -> None:
        with _opened(kernel, saved.base, saved.disk, overlay, ram) as fds:
            clean = self._child.call("survey", [ram.stat().st_size, always], fds, Clean, SNAPSHOT_SECONDS)
        (saved.folder / "details").write_bytes(clean.details)
        (saved.folder / "clean.partial").write_bytes(msgspec.msgpack.encode(clean._replace(details=b"")))
        (saved.folder / "clean.partial").rename(saved.folder / "clean")

    def snapshot(self, saved: Saved, overlay: Path, live: Live | None, always: Sequence[str], token: str) -> Snapshot:
        """Of a guest that is paused or off."""
        with _opened(saved.base, saved.disk, saved.folder / "details", overlay) as fds:
            arguments = [os.fsencode(saved.folder).hex(), live and live.at, always, token]
            try:
                return self._child.call(
                    "snapshot", arguments, [*fds, live.fd if live else fds[-1]], Snapshot, SNAPSHOT_SECONDS
                )
            except Unreadable as error:
                return Snapshot(file_gaps=(str(error),), process_gaps=(str(error),))

    def records(self, saved: Saved, overlay: Path, folder: str) -> Snapshot:
        """The files in `folder` on the disk of a guest that is paused or off."""
        with _opened(saved.base, saved.disk, saved.folder / "details", overlay) as fds:
            try:
                arguments = [os.fsencode(saved.folder).hex(), folder]
                return self._child.call("records", arguments, fds, Snapshot, SNAPSHOT_SECONDS)
            except Unreadable as error:
                return Snapshot(file_gaps=(str(error),))

    def processes(self, live: Live) -> list[Process]:
        return self._child.call("processes", [live.at], [live.fd], list[Process], QUESTION_SECONDS)

    def caller(self, live: Live, pid: int, frame: int) -> Caller | None:
        arguments = [live.at, pid, frame]
        return self._child.call("caller", arguments, [live.fd], Caller | None, QUESTION_SECONDS)  # type: ignore[arg-type]

    def clock(self, live: Live) -> Clock:
        return self._child.call("clock", [live.at], [live.fd], Clock, QUESTION_SECONDS)

    def pulse(self, live: Live) -> Pulse:
        return self._child.call("pulse", [live.at], [live.fd], Pulse, QUESTION_SECONDS)

    def dirty(self, live: Live) -> bool:
        return self._child.call("dirty", [live.at], [live.fd], bool, QUESTION_SECONDS)


@cache
def _clean(file: Path) -> Clean:
    return msgspec.msgpack.decode(file.read_bytes(), type=Clean)


@contextmanager
def _opened(*paths: Path) -> Iterator[list[int]]:
    with ExitStack() as stack:
        yield [stack.enter_context(path.open("rb", buffering=0)).fileno() for path in paths]
