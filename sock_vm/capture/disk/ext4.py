"""The inodes, contents and folders of an ext4 file system, any byte of which may be forged."""

import stat
import struct
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from sock_vm.capture.disk.gaps import Budget, Corrupt
from sock_vm.capture.disk.geometry import Geometry
from sock_vm.capture.disk.journal import MAGIC, Replay
from sock_vm.capture.disk.qcow2 import BLOCK, Image

ROOT = 2
MAX_FOLDER_BYTES = 256 << 20

_INODE = struct.Struct("<HHI16xHH4xI4x60sI4xI8xHH4xH14xiI")
_NODE = struct.Struct("<HH2xH")
_LEAF = struct.Struct("<IHHI")
_BRANCH = struct.Struct("<4xIH2x")
_ENTRY = struct.Struct("<IHBx")
_ENCRYPTED, _EXTENTS, _INLINE = 0x800, 0x8_0000, 0x1000_0000
_KINDS = {stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK, stat.S_IFCHR, stat.S_IFBLK, stat.S_IFIFO, stat.S_IFSOCK}
_UNWRITTEN = 32768
_MAX_TREE_DEPTH = 5
_STEPS_PER_BLOCK = 3


class Inode(Struct, frozen=True, gc=False):
    """An inode without its link count and the times of access and change, which alter no file."""

    number: int
    generation: int
    mode: int
    uid: int
    gid: int
    size: int
    flags: int
    born: float
    body: bytes
    """The root of its block map, a short link's target, or a device's number."""

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def has_blocks(self) -> bool:
        return stat.S_ISREG(self.mode) or self.is_folder or (stat.S_ISLNK(self.mode) and self.size >= len(self.body))

    def check_readable(self) -> None:
        if self.flags & (_ENCRYPTED | _INLINE):
            raise Corrupt("it is encrypted" if self.flags & _ENCRYPTED else "it has inline data")


class Run(NamedTuple):
    """Adjacent blocks of an inode."""

    position: int | None
    """Where they start in its content, in blocks. None for a block of the map itself."""
    start: int
    length: int


class Listing(NamedTuple):
    entries: dict[bytes, int]
    problem: str = ""
    """Why entries may be missing."""


class Volume:
    """A file system as it would be after its journal's replay."""

    def __init__(self, image: Image, geometry: Geometry, replay: Replay) -> None:
        self.image = image
        self.geometry = geometry
        self.replay = replay
        self._tables: dict[int, bytes] = {}

    def block(self, number: int) -> bytes:
        if number >= self.geometry.blocks:
            raise Corrupt("a block lies outside the disk")
        source, escaped = self.replay.get(number, (number, False))
        data = self.image.read(source * BLOCK, BLOCK)
        return MAGIC + data[4:] if escaped else data

    def read(self, offset: int, size: int) -> bytes:
        first, within = divmod(offset, BLOCK)
        return b"".join(map(self.block, range(first, blocks_in(offset + size))))[within : within + size]

    def table(self, block: int) -> bytes:
        """A block of inodes. These are kept, since a large folder names its inodes in no order."""
        if block not in self._tables:
            self._tables[block] = self.block(block)
        return self._tables[block]

    def inode(self, number: int) -> Inode:
        if not 0 < number <= self.geometry.inodes:
            raise Corrupt("its inode does not exist")
        block, offset = self.geometry.locate(number)
        mode, uid, size, gid, links, flags, body, generation, size_high, uid_high, gid_high, extra, seconds, fine = (
            _INODE.unpack_from(self.table(block), offset)
        )
        if not links or stat.S_IFMT(mode) not in _KINDS or size_high >> 31:
            raise Corrupt("its inode is damaged or free")
        born = seconds + ((fine & 3) << 32) + (fine >> 2) / 1e9 if extra >= 24 else 0.0
        uid, gid, size = uid_high << 16 | uid, gid_high << 16 | gid, size_high << 32 | size
        return Inode(number, generation, mode, uid, gid, size, flags, born, body)

    def runs(self, inode: Inode, size: int) -> Iterator[Run]:
        """The blocks behind an inode's first `size` bytes, in order. The work grows with `size`, whatever the map."""
        inode.check_readable()
        if not inode.has_blocks or not size:
            return iter(())
        if inode.flags & _EXTENTS:
            return self._extent_runs(inode.body, blocks_in(size))
        return self._pointer_runs(inode.body, blocks_in(size))

    def blocks(self, inode: Inode, size: int) -> Iterator[tuple[int, int]]:
        """Each position in the first `size` bytes that is no hole, with its block."""
        for position, start, length in self.runs(inode, size):
            if position is not None:
                yield from enumerate(range(start, start + length), position)

    def content(self, inode: Inode, limit: int) -> bytes:
        """The start of a file or of a link's target."""
        size = max(min(limit, inode.size), 0)
        if stat.S_ISLNK(inode.mode) and not inode.has_blocks:
            inode.check_readable()
            return inode.body[:size]
        if inode.is_folder or not inode.has_blocks:
            return b""
        parts = [bytes(BLOCK)] * blocks_in(size)
        for position, block in self.blocks(inode, size):
            parts[position] = self.block(block)
        return b"".join(parts)[:size]

    def listing(self, folder: Inode, budget: Budget) -> Listing:
        """A folder's entries. The blocks of a hash index read as empty, so the index needs no code."""
        entries: dict[bytes, int] = {}
        problem = ""
        size = min(folder.size, MAX_FOLDER_BYTES)
        try:
            budget.spend(blocks_in(size) * _STEPS_PER_BLOCK)
            for _, block in self.blocks(folder, size):
                problem = self._add_entries(self.block(block), entries, budget) or problem
        except Corrupt as error:
            problem = str(error)
        if size < folder.size:
            problem = "the folder is too large"
        itself, parent = entries.pop(b".", None), entries.pop(b"..", None)
        if itself != folder.number or not parent:
            problem = problem or "the folder's first block is damaged"
        return Listing(entries, problem)

    def _add_entries(self, data: bytes, entries: dict[bytes, int], budget: Budget) -> str:
        problem = ""
        offset = steps = 0
        while offset <= BLOCK - 12:
            number, length, name_length = _ENTRY.unpack_from(data, offset)
            if length < 12 or length % 4 or name_length + 8 > length or offset + length > BLOCK:
                break
            if number:
                name = data[offset + 8 : offset + 8 + name_length]
                reserved = number < self.geometry.first_inode and number != ROOT
                if reserved or not name or 0 in name or 0x2F in name or name in entries:
                    problem = "the folder has an impossible entry"
                else:
                    entries[name] = number
            offset += length
            steps += 1
        budget.spend(steps)
        return problem if offset == BLOCK else "a block of the folder is damaged"

    def _extent_runs(self, root: bytes, limit: int) -> Iterator[Run]:
        reached = 0
        for position, start, length in self._extents(root, None):
            if position is None:
                yield Run(None, start, length)
                continue
            # Every leaf must make progress, or a tree that shares its nodes could be walked for ever.
            if position < reached or not length:
                raise Corrupt("its extents are out of order")
            if position >= limit:
                return
            if length <= _UNWRITTEN:
                yield Run(position, start, min(length, limit - position))
            reached = position + (length if length <= _UNWRITTEN else length - _UNWRITTEN)

    def _extents(self, node: bytes, expected_depth: int | None) -> Iterator[Run]:
        magic, count, depth = _NODE.unpack_from(node)
        records = node[12 : 12 + 12 * count]
        fits = depth <= _MAX_TREE_DEPTH if expected_depth is None else depth == expected_depth and count > 0
        if magic != 0xF30A or len(records) < 12 * count or not fits:
            raise Corrupt("its extent tree is damaged")
        if not depth:
            for position, length, high, low in _LEAF.iter_unpack(records):
                yield Run(position, high << 32 | low, length)
            return
        for low, high in _BRANCH.iter_unpack(records):
            yield Run(None, high << 32 | low, 1)
            yield from self._extents(self.block(high << 32 | low), depth - 1)

    def _pointer_runs(self, root: bytes, limit: int) -> Iterator[Run]:
        """The map of ext2, which `chattr -e` brings back."""
        position = 0
        for slot, (block,) in enumerate(struct.iter_unpack("<I", root)):
            span = (BLOCK // 4) ** max(slot - 11, 0)
            yield from self._pointers(block, position, span, limit)
            position += span

    def _pointers(self, block: int, position: int, span: int, limit: int) -> Iterator[Run]:
        if not block or position >= limit:
            return
        yield Run(position if span == 1 else None, block, 1)
        if span > 1:
            step = span // (BLOCK // 4)
            positions = range(position, min(position + span, limit), step)
            for start, (child,) in zip(positions, struct.iter_unpack("<I", self.block(block)), strict=False):
                yield from self._pointers(child, start, step, limit)


def blocks_in(size: int) -> int:
    return -(-size // BLOCK)
