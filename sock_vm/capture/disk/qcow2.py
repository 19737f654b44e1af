"""The bytes of a disk that is a raw file under qcow2 layers."""

import os
import struct
from typing import Protocol

from sock_vm.capture.disk.gaps import Corrupt

BLOCK = 4096

_HEADER = struct.Struct(">4sI12xIQIIQ24xQ")
_OFFSET = 0x00FF_FFFF_FFFF_FE00
_COMPRESSED = 1 << 62
_ZEROES = 1
_STALE_REFCOUNTS = 1


class Image(Protocol):
    def read(self, offset: int, size: int) -> bytes: ...


class Raw:
    def __init__(self, fd: int) -> None:
        self._fd = fd

    def read(self, offset: int, size: int) -> bytes:
        try:
            data = os.pread(self._fd, size, offset)
        except OSError as error:
            raise Corrupt(f"an image file gave the error {error.strerror!r}") from None
        if len(data) < size:
            raise Corrupt("an image file is cut short")
        return data


class Qcow2:
    """One layer, as it was when this was made. The backing file that it names is ignored in favour of `below`."""

    def __init__(self, fd: int, below: Image) -> None:
        self._file = Raw(fd)
        self._below = below
        magic, version, bits, _, cipher, count, start, features = _HEADER.unpack(self._file.read(0, _HEADER.size))
        if magic != b"QFI\xfb" or version != 3 or not 9 <= bits <= 21 or count > 1 << 22:
            raise Corrupt("a layer is not qcow2 version 3")
        if cipher or features & ~_STALE_REFCOUNTS:
            raise Corrupt("a layer uses an unsupported qcow2 feature")
        self._cluster: int = 1 << bits
        self._entries: dict[int, int] = {}
        width = self._cluster // 8
        for position, table in self._table(start, count, 0).items():
            self._entries |= self._table(table & _OFFSET, width, position * width)

    def written(self) -> set[int]:
        """The blocks that this layer covers. QEMU copies whole clusters, so many hold what lies below."""
        blocks: set[int] = set()
        for cluster in self._entries:
            start = cluster * self._cluster
            blocks.update(range(start // BLOCK, (start + self._cluster - 1) // BLOCK + 1))
        return blocks

    def read(self, offset: int, size: int) -> bytes:
        parts = []
        while size:
            cluster, within = divmod(offset, self._cluster)
            length = min(size, self._cluster - within)
            entry = self._entries.get(cluster)
            if entry is None:
                parts.append(self._below.read(offset, length))
            elif entry & _COMPRESSED:
                raise Corrupt("a layer is compressed")
            elif entry & _ZEROES:
                parts.append(bytes(length))
            else:
                parts.append(self._file.read((entry & _OFFSET) + within, length))
            offset += length
            size -= length
        return b"".join(parts)

    def _table(self, offset: int, count: int, first: int) -> dict[int, int]:
        entries = struct.unpack(f">{count}Q", self._file.read(offset, count * 8))
        return {position: entry for position, entry in enumerate(entries, first) if entry}
