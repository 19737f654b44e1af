"""From the blocks that a trial wrote to the inodes of the clean lab that they touch."""

from collections.abc import Iterator, Sequence

import msgspec

from sock_vm.capture.disk.baseline import Baseline
from sock_vm.capture.disk.ext4 import Volume
from sock_vm.capture.disk.gaps import Corrupt, Gaps
from sock_vm.capture.disk.geometry import INODE_SIZE, needs_recovery, read_geometry
from sock_vm.capture.disk.journal import Journal, Replay
from sock_vm.capture.disk.qcow2 import BLOCK, Qcow2, Raw
from sock_vm.capture.disk.walk import Found, Walk


class Disk:
    """A clean lab's disk. Its two descriptors must stay open for as long as it is used."""

    def __init__(self, base: int, saved: int, index: bytes) -> None:
        self._baseline = msgspec.msgpack.decode(index, type=Baseline)
        self._clean = Volume(Qcow2(saved, Raw(base)), self._baseline.geometry, self._baseline.replay)

    def changes(self, overlay: int, always: Sequence[str], gaps: list[str]) -> tuple[list[Found], list[str]]:
        """The new and changed paths, and the tops of what was removed, each sorted by path.

        Each file comes with a function that reads up to so many bytes of its content or link target, which works
        while `overlay` stays open and unwritten. The paths in `always`, and the entries of those that are folders,
        are listed even when unchanged; links are not followed to reach them. Whatever cannot be read, now or by
        such a function, adds a sentence to `gaps`.
        """
        faults = Gaps(gaps)
        try:
            image = Qcow2(overlay, self._clean.image)
        except Corrupt as problem:
            faults.add(problem)
            return [], []
        written = image.written()
        # The clean lab's geometry serves throughout, so that files outlive a wiped superblock.
        now = Volume(image, self._baseline.geometry, self._replay(image, written, faults))
        self._check_geometry(now, faults)
        dirty = written | {block for block, _ in now.replay.items() ^ self._clean.replay.items()}
        dirty |= {block for block, (source, _) in now.replay.items() if source in written}
        walk = Walk(self._clean, now, dirty, always, faults)
        walk.run(self._baseline.with_ancestors(self._touched(now, dirty, faults)))
        return sorted(walk.found, key=lambda found: found[0].path), sorted(walk.removed)

    def _replay(self, image: Qcow2, written: set[int], gaps: Gaps) -> Replay:
        try:
            return Journal(image, self._baseline.journal, written).replay(gaps)
        except Corrupt as problem:
            gaps.add(problem)
            return {}

    def _check_geometry(self, now: Volume, gaps: Gaps) -> None:
        """Linux reads the superblock both before a replay and after it."""
        try:
            for volume in (Volume(now.image, now.geometry, {}), now):
                if read_geometry(volume) != now.geometry:
                    raise Corrupt("its geometry was changed")
                if not self._has_same_journal(volume):
                    raise Corrupt("its journal was moved")
            if now.replay and not needs_recovery(now.image):
                raise Corrupt("its superblock disowns the journal")
        except Corrupt as problem:
            gaps.add(problem)

    def _has_same_journal(self, volume: Volume) -> bool:
        clean = self._clean.inode(volume.geometry.journal_inode)
        inode = volume.inode(clean.number)
        runs = list(self._clean.runs(clean, clean.size))
        return inode.size == clean.size and list(volume.runs(inode, clean.size)) == runs

    def _touched(self, now: Volume, dirty: set[int], gaps: Gaps) -> set[int]:
        """The inodes of the clean lab that differ, in themselves or in one of their blocks."""
        touched: set[int] = set()
        for block in dirty:
            try:
                if block in self._baseline.tables:
                    touched.update(self._altered_inodes(now, block))
                elif (owner := self._baseline.owner(block)) is None or owner in touched:
                    continue
                elif now.block(block) != self._clean.block(block):
                    touched.add(owner)
            except Corrupt as problem:
                gaps.add(problem)
        return touched

    def _altered_inodes(self, now: Volume, block: int) -> Iterator[int]:
        before, after = self._clean.table(block), now.table(block)
        if before == after:
            return
        for number, offset in enumerate(range(0, BLOCK, INODE_SIZE), self._baseline.tables[block]):
            if before[offset : offset + INODE_SIZE] != after[offset : offset + INODE_SIZE]:
                try:
                    if now.inode(number) != self._clean.inode(number):
                        yield number
                except Corrupt:
                    # It was freed, or else the walk will meet the fault and can name its path.
                    yield number
