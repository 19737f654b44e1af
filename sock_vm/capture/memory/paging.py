"""Physical RAM, and x86-64 address spaces on top of it."""

import os
from collections.abc import Iterator

from sock_vm.capture.memory.faults import NotResident, Unreadable

PAGE = 4096

# Fixed under nokaslr with four levels of paging.
DIRECT_MAP = 0xFFFF_8880_0000_0000
PAGE_STRUCTS = 0xFFFF_EA00_0000_0000
KERNEL_MAP = 0xFFFF_FFFF_8000_0000

_PRESENT = 0x01
_HUGE = 0x80
_FRAME = 0x000F_FFFF_FFFF_F000


class Physical:
    def __init__(self, descriptor: int, offset: int, size: int) -> None:
        self._descriptor = descriptor
        self._offset = offset
        self.size = size

    def read(self, address: int, count: int) -> bytes:
        # What lies around the RAM is QEMU's own memory.
        if not 0 <= address <= address + count <= self.size:
            raise Unreadable("an address lies outside RAM")
        try:
            data = os.pread(self._descriptor, count, self._offset + address)
        except OSError as error:
            raise Unreadable("RAM cannot be read") from error
        if len(data) != count:
            raise Unreadable("RAM cannot be read")
        return data


class AddressSpace:
    """What the page table at the physical address `top` maps."""

    def __init__(self, physical: Physical, top: int) -> None:
        self._physical = physical
        self._top = top
        self._frames: dict[int, int] = {}

    def read(self, address: int, count: int) -> bytes:
        return b"".join(self._pieces(address, count))

    def resident(self, address: int, count: int) -> bytes:
        """The bytes before the first page that is not mapped."""
        pieces = []
        try:
            for piece in self._pieces(address, count):
                pieces.append(piece)
        except NotResident:
            pass
        return b"".join(pieces)

    def _pieces(self, address: int, count: int) -> Iterator[bytes]:
        end = address + count
        while address < end:
            within = address % PAGE
            page = address - within
            if page not in self._frames:
                self._frames[page] = self._translate(page)
            yield self._physical.read(self._frames[page] + within, min(end - address, PAGE - within))
            address = page + PAGE

    def _translate(self, page: int) -> int:
        if page >> 47 not in (0, 0x1FFFF):
            raise NotResident("a pointer leads nowhere")
        table = self._top
        for shift in (39, 30, 21, 12):
            entry = int.from_bytes(self._physical.read(table + (page >> shift & 511) * 8, 8), "little")
            if not entry & _PRESENT:
                raise NotResident("a pointer leads nowhere")
            table = entry & _FRAME
            if entry & _HUGE and shift in (30, 21):
                return (table >> shift << shift) + page % (1 << shift)
        return table
