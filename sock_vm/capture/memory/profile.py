"""Where one build of the kernel keeps what is read of it."""

import struct
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from msgspec import Struct

from sock_vm.capture.memory.shapes import Shape


class Member(Struct, array_like=True):
    offset: int
    code: str
    """As the struct module writes its type."""


class Layout(Struct):
    size: int
    members: dict[str, Member]


class Profile(Struct):
    symbols: dict[str, int]
    offsets: dict[str, int]
    constants: dict[str, int]
    layouts: dict[str, Layout]
    """By the name of the shape."""


class Unpacker:
    """Takes all of a shape's members out of one read, which is many times quicker than drgn's objects."""

    def __init__(self, shape: type[Shape], layout: Layout) -> None:
        wanted = [layout.members[name] for name in shape.__struct_encode_fields__]
        stored = sorted(wanted, key=lambda member: member.offset)
        self.stride = layout.size
        self.start = stored[0].offset
        codes = "<"
        for member in stored:
            codes += f"{member.offset - self.start - struct.calcsize(codes)}x{member.code}"
        self.packing = struct.Struct(codes)
        self.reorder: Callable[[tuple[Any, ...]], Sequence[Any]] = (
            tuple if wanted == stored else itemgetter(*map(stored.index, wanted))
        )
