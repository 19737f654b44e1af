"""What is worked out once about the clean lab, so that a written block can be traced to the files that it affects."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

import msgspec

from sock_vm.capture.disk.ext4 import ROOT, Volume
from sock_vm.capture.disk.gaps import Budget, Corrupt, Gaps
from sock_vm.capture.disk.geometry import INODE_SIZE, Geometry, read_geometry
from sock_vm.capture.disk.journal import Journal, Replay
from sock_vm.capture.disk.qcow2 import Qcow2, Raw
from sock_vm.errors import Error


class Baseline(msgspec.Struct, frozen=True):
    """Its tables are sorted columns, which load several times faster than dictionaries."""

    geometry: Geometry
    journal: list[int]
    """The journal's blocks, in order."""
    replay: Replay
    tables: dict[int, int]
    """Each block of inodes that is in use, with its first inode."""
    starts: list[int]
    ends: list[int]
    owners: list[int]
    """The inode that owns the blocks from each start to its end."""
    children: list[int]
    parents: list[int]
    """The folder that holds each child, once for each name."""

    def owner(self, block: int) -> int | None:
        row = bisect_right(self.starts, block) - 1
        return self.owners[row] if row >= 0 and block < self.ends[row] else None

    def with_ancestors(self, inodes: Iterable[int]) -> set[int]:
        found = set(inodes)
        pending = list(found)
        while pending:
            child = pending.pop()
            parents = set(self.parents[bisect_left(self.children, child) : bisect_right(self.children, child)])
            pending += parents - found
            found |= parents
        return found


def index(base: int, saved: int) -> bytes:
    """Survey the clean lab for `Disk`. No agent has touched it yet, so any fault is an error and not a gap."""
    try:
        return msgspec.msgpack.encode(_survey(Qcow2(saved, Raw(base))))
    except Corrupt as problem:
        raise Error(f"The clean lab's disk cannot be read: {problem}.", "Run `sock-vm down`, then `up`.") from None


def _survey(image: Qcow2) -> Baseline:
    geometry = read_geometry(image)
    unreplayed = Volume(image, geometry, {})
    log = unreplayed.inode(geometry.journal_inode)
    journal = [block for _, block in unreplayed.blocks(log, log.size)]
    faults: list[str] = []
    replay = Journal(image, journal, image.written()).replay(Gaps(faults))
    if faults:
        raise Corrupt("its journal is damaged")
    volume = Volume(image, geometry, replay)
    tables: dict[int, int] = {}
    runs: list[tuple[int, int, int]] = []
    names: list[tuple[int, int]] = []
    seen = {ROOT}
    pending = [ROOT]
    while pending:
        inode = volume.inode(pending.pop())
        block, offset = geometry.locate(inode.number)
        tables[block] = inode.number - offset // INODE_SIZE
        runs += ((start, start + length, inode.number) for _, start, length in volume.runs(inode, inode.size))
        if inode.is_folder:
            entries, problem = volume.listing(inode, Budget())
            if problem:
                raise Corrupt(problem)
            children = set(entries.values())
            names += ((child, inode.number) for child in children)
            pending += children - seen
            seen |= children
    return Baseline(geometry, journal, replay, tables, *_columns(runs, 3), *_columns(names, 2))


def _columns(rows: Iterable[tuple[int, ...]], count: int) -> list[list[int]]:
    ordered = sorted(rows)
    return [[row[column] for row in ordered] for column in range(count)]
