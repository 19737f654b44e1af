"""A replay of ext4's journal (jbd2) that writes nothing: it finds where the newest copy of each block lies."""

import struct
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from sock_vm.capture.disk.crc32c import crc32c
from sock_vm.capture.disk.gaps import Corrupt, Gaps
from sock_vm.capture.disk.qcow2 import BLOCK, Image

MAGIC = b"\xc0\x3b\x39\x98"
MAX_REVOKES = 2_000_000

Replay = dict[int, tuple[int, bool]]
"""For each block, the block that holds its copy, and whether the copy's first four bytes stand for MAGIC."""

_HEADER = struct.Struct(">4sII")
_SUPERBLOCK = struct.Struct(">4sI4x5I8xI4x16s188xI")
_DESCRIPTOR, _COMMIT, _SUPERBLOCK_V2, _REVOKE = 1, 2, 4, 5
_REVOKES, _WIDE, _ASYNC_COMMIT, _CHECKSUM_V2, _CHECKSUM_V3 = 1, 2, 4, 8, 16
_ESCAPED, _SAME_UUID, _LAST = 1, 2, 8
_WORD = 0xFFFF_FFFF


class _Copy(NamedTuple):
    target: int
    source: int
    escaped: bool
    checksum: int
    sequence: int


class Journal:
    """The log in `blocks`. Checksums are slow, so only those of the blocks in `fresh` are checked."""

    def __init__(self, image: Image, blocks: Sequence[int], fresh: Set[int]) -> None:
        self._image = image
        self._fresh = fresh
        self._superblock = self._read(blocks[0])[:1024]
        header = _SUPERBLOCK.unpack_from(self._superblock)
        magic, kind, block_size, length, first, self._sequence, start, features, uuid, self._checksum = header
        if (magic, kind, block_size) != (MAGIC, _SUPERBLOCK_V2, BLOCK):
            raise Corrupt("the journal's superblock is damaged")
        if not 0 < first < length <= len(blocks) or (start and not first <= start < length):
            raise Corrupt("the journal's bounds are wrong")
        if features & ~(_REVOKES | _WIDE | _ASYNC_COMMIT | _CHECKSUM_V2 | _CHECKSUM_V3):
            raise Corrupt("the journal uses an unsupported feature")
        self._features: int = features
        self._checked = bool(features & (_CHECKSUM_V2 | _CHECKSUM_V3))
        self._end = BLOCK - 4 * self._checked
        self._seed = crc32c(_WORD, uuid)
        self._blocks = blocks
        self._ring = [*blocks[start:length], *blocks[first:start]] if start else []
        self._copies: list[_Copy] = []
        self._revoked: dict[int, int] = {}
        self._revokes = 0
        self._used = 0

    def replay(self, gaps: Gaps) -> Replay:
        if (self._checked or self._checksum) and not _holds_its_checksum(self._superblock, 252, _WORD):
            gaps.add("the journal's superblock fails its checksum")
        try:
            while self._read_transaction():
                self._sequence += 1
            self._check_end()
        except Corrupt as problem:
            gaps.add(problem)
        found: Replay = {}
        for copy in reversed(self._copies):
            if copy.target in found or self._revoked.get(copy.target, -1) >= copy.sequence:
                continue
            if self._copy_is_sound(copy):
                found[copy.target] = (copy.source, copy.escaped)
            else:
                gaps.add("a block in the journal fails its checksum")
        return found

    def _read_transaction(self) -> bool:
        """Take in the next transaction, if it was committed."""
        copies: list[_Copy] = []
        revoked: list[int] = []
        sound = True
        position = self._used
        while position < len(self._ring):
            block = self._ring[position]
            position += 1
            data = self._read(block)
            magic, kind, sequence = _HEADER.unpack_from(data)
            if magic != MAGIC or sequence != self._sequence & _WORD:
                break
            sound = sound and self._is_sound(block, data, 16 if kind == _COMMIT else BLOCK - 4)
            if kind == _DESCRIPTOR:
                for target, flags, checksum in self._tags(data):
                    source = self._ring[position % len(self._ring)]
                    copies.append(_Copy(target, source, bool(flags & _ESCAPED), checksum, self._sequence))
                    position += 1
            elif kind == _REVOKE:
                revoked += self._revoke_records(data)
            elif kind == _COMMIT and sound:
                self._copies += copies
                self._revoked |= dict.fromkeys(revoked, self._sequence)
                self._used = position
                return True
            else:
                raise Corrupt("a transaction in the journal is damaged")
        return False

    def _check_end(self) -> None:
        """Damage looks just like the end of the log, except that later commits are left behind."""
        for block in self._fresh & set(self._blocks).difference(self._ring[: self._used]):
            magic, kind, sequence = _HEADER.unpack(self._image.read(block * BLOCK, _HEADER.size))
            if magic == MAGIC and kind == _COMMIT and (sequence - self._sequence) & _WORD < 1 << 31:
                raise Corrupt("the journal breaks off before its last commit")

    def _tags(self, data: bytes) -> Iterator[tuple[int, int, int]]:
        wide = bool(self._features & _WIDE)
        version3 = self._features & _CHECKSUM_V3
        size = 16 if version3 else 8 + 4 * wide + 2 * self._checked
        offset = _HEADER.size
        while offset + size <= self._end:
            low, checksum, flags = struct.unpack_from(">IHH", data, offset)
            high = int.from_bytes(data[offset + 8 : offset + 12]) if wide else 0
            if version3:
                checksum = int.from_bytes(data[offset + 12 : offset + 16])
            yield high << 32 | low, flags, checksum
            if flags & _LAST:
                return
            offset += size if flags & _SAME_UUID else size + 16

    def _revoke_records(self, data: bytes) -> tuple[int, ...]:
        end = int.from_bytes(data[12:16])
        if not 16 <= end <= self._end:
            raise Corrupt("a revoke record in the journal is damaged")
        size, code = (8, "Q") if self._features & _WIDE else (4, "I")
        count = (end - 16) // size
        self._revokes += count
        if self._revokes > MAX_REVOKES:
            raise Corrupt("the journal revokes too many blocks")
        return struct.unpack_from(f">{count}{code}", data, 16)

    def _is_sound(self, block: int, data: bytes, field: int) -> bool:
        return not self._checked or block not in self._fresh or _holds_its_checksum(data, field, self._seed)

    def _copy_is_sound(self, copy: _Copy) -> bool:
        if not self._checked or copy.source not in self._fresh:
            return True
        checksum = crc32c(self._seed, (copy.sequence & _WORD).to_bytes(4) + self._read(copy.source))
        return copy.checksum == checksum & (_WORD if self._features & _CHECKSUM_V3 else 0xFFFF)

    def _read(self, block: int) -> bytes:
        return self._image.read(block * BLOCK, BLOCK)


def _holds_its_checksum(data: bytes, field: int, seed: int) -> bool:
    return crc32c(seed, data[:field] + bytes(4) + data[field + 4 :]) == int.from_bytes(data[field : field + 4])
