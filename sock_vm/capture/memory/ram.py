"""The kernel's view of memory: its addresses, structs and strings."""

from collections.abc import Mapping
from typing import TypeVar

from sock_vm.capture.memory.faults import Unreadable
from sock_vm.capture.memory.paging import DIRECT_MAP, KERNEL_MAP, PAGE, AddressSpace, Physical
from sock_vm.capture.memory.profile import Profile, Unpacker
from sock_vm.capture.memory.shapes import Shape

S = TypeVar("S", bound=Shape)

MAX_NAME = 255
_MODULES = 0xFFFF_FFFF_C000_0000


def text(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def c_text(raw: bytes) -> str:
    return text(raw.partition(b"\0")[0])


class Ram:
    def __init__(self, physical: Physical, profile: Profile, unpackers: Mapping[type[Shape], Unpacker]) -> None:
        self.physical = physical
        self.symbols = profile.symbols
        self.offsets = profile.offsets
        self.constants = profile.constants
        self._unpackers = unpackers

    def read(self, address: int, count: int) -> bytes:
        if DIRECT_MAP <= address < DIRECT_MAP + self.physical.size:
            return self.physical.read(address - DIRECT_MAP, count)
        if KERNEL_MAP <= address < _MODULES:
            return self.physical.read(address - KERNEL_MAP, count)
        if address < DIRECT_MAP:
            raise Unreadable("a pointer leads nowhere")
        return AddressSpace(self.physical, self.symbols["init_top_pgt"] - KERNEL_MAP).read(address, count)

    def get(self, shape: type[S], address: int) -> S:
        unpacker = self._unpackers[shape]
        packing = unpacker.packing
        return shape(*unpacker.reorder(packing.unpack(self.read(address + unpacker.start, packing.size))))

    def array(self, shape: type[S], address: int, first: int, count: int) -> list[S]:
        unpacker = self._unpackers[shape]
        data = self.read(address + first * unpacker.stride, count * unpacker.stride)
        starts = range(unpacker.start, len(data), unpacker.stride)
        return [shape(*unpacker.reorder(unpacker.packing.unpack_from(data, start))) for start in starts]

    def size(self, shape: type[Shape]) -> int:
        return self._unpackers[shape].stride

    def pointer(self, address: int, member: str = "") -> int:
        """The pointer at `address`, or in that member of the struct there."""
        return int.from_bytes(self.read(address + (self.offsets[member] if member else 0), 8), "little")

    def name(self, address: int) -> str:
        # The next page need not exist when the string ends on this one.
        raw = self.read(address, min(MAX_NAME, PAGE - address % PAGE))
        return c_text(raw if 0 in raw else self.read(address, MAX_NAME))
