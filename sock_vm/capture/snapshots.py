"""What the confined child does: a guest's disk and memory, given as descriptors, to a snapshot."""

import os
from collections.abc import Callable, Iterator
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from sock_vm.capture import disk, memory, selection
from sock_vm.capture.requests import Clean, Pulse, Ram
from sock_vm.evidence.snapshot import Caller, Clock, File, Process, Snapshot

CHECK_IN_PORT = "vport0p3"

_labs: dict[str, tuple[disk.Disk, dict[str, tuple[str, float]]]] = {}
_profiles: dict[int, bytes] = {}


def warm() -> None:
    b"\xff".decode("ascii", "backslashreplace")


def survey(kernel: int, base: int, saved: int, overlay: int, ram: int, size: int, always: list[str]) -> Clean:
    """All that is worth knowing of a clean host, which can still be trusted."""
    build = os.fstat(kernel).st_ino
    profile = _profiles[build] = _profiles.get(build) or memory.describe(kernel, ram, 0, size)
    index = disk.index(base, saved)
    guest = _memory(ram, Ram(profile, 0, size))
    gaps: list[str] = []
    files = selection.select(disk.Disk(base, saved, index).changes(overlay, always, gaps)[0], b"", gaps)
    in_memory = {file.path: (file.identity, file.born) for file, _ in guest.files(gaps)}
    snapshot = Snapshot(files=files, processes=tuple(guest.processes(gaps)), clock=guest.clock())
    if gaps:
        raise ValueError(" ".join(gaps))
    return Clean(profile, snapshot, msgspec.msgpack.encode((index, in_memory)))


def snapshot(
    base: int, saved: int, details: int, overlay: int, ram: int, lab: str, at: Ram | None, always: list[str], token: str
) -> Snapshot:
    """`at` is None for a guest that is off. `lab` names the clean state that the first three descriptors hold."""
    clean_disk, in_memory = _clean(base, saved, details, lab)
    file_gaps: list[str] = []
    process_gaps: list[str] = []
    entries, removed = clean_disk.changes(overlay, always, file_gaps)
    guest = _memory(ram, at) if at else None
    if guest:
        entries += _changed(guest.files(file_gaps), in_memory)
    return Snapshot(
        files=selection.select(entries, token.encode(), file_gaps),
        removed=tuple(removed[: selection.MAX_FILES]),
        processes=tuple(guest.processes(process_gaps)) if guest else (),
        clock=guest.clock() if guest else None,
        file_gaps=tuple(file_gaps),
        process_gaps=tuple(process_gaps),
    )


def records(base: int, saved: int, details: int, overlay: int, lab: str, folder: str) -> Snapshot:
    """The files in one folder, whole."""
    gaps: list[str] = []
    entries = _clean(base, saved, details, lab)[0].changes(overlay, [folder], gaps)[0]
    files = selection.whole([entry for entry in entries if entry[0].path.startswith(f"{folder}/")], gaps)
    return Snapshot(files=files, file_gaps=tuple(gaps))


def processes(ram: int, at: Ram) -> list[Process]:
    return _memory(ram, at).processes([])


def caller(ram: int, at: Ram, pid: int, frame: int) -> Caller | None:
    return _memory(ram, at).caller(pid, frame, CHECK_IN_PORT)


def clock(ram: int, at: Ram) -> Clock:
    return _memory(ram, at).clock()


def pulse(ram: int, at: Ram) -> Pulse:
    guest = _memory(ram, at)
    return Pulse(guest.panicked(), guest.syncs(), guest.committing())


def dirty(ram: int, at: Ram) -> bool:
    return _memory(ram, at).dirty()


def _clean(base: int, saved: int, details: int, lab: str) -> tuple[disk.Disk, dict[str, tuple[str, float]]]:
    if lab not in _labs:
        index, in_memory = msgspec.msgpack.decode(
            os.pread(details, os.fstat(details).st_size, 0), type=tuple[bytes, dict[str, tuple[str, float]]]
        )
        _labs[lab] = disk.Disk(os.dup(base), os.dup(saved), index), in_memory
    return _labs[lab]


def _changed(
    entries: list[tuple[File, Callable[[int], bytes]]], clean: dict[str, tuple[str, float]]
) -> Iterator[tuple[File, Callable[[int], bytes]]]:
    for file, read in entries:
        if file.path not in clean:
            yield file, read
        elif file.kind != "folder" and clean[file.path] != (file.identity, file.born):
            yield replace(file, state="changed"), read


def _memory(ram: int, at: Ram) -> memory.Memory:
    return _kernel(at.profile).memory(ram, at.offset, at.size)


_kernel = lru_cache(4)(memory.Kernel)
