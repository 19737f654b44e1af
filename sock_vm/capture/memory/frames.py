"""The names and strings in the functions that a CPython 3.11 process is running."""

import codecs
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress

from sock_vm.capture.memory.faults import Unreadable

MAX_FRAMES = 128
MAX_OBJECTS = 5000
MAX_STRING = 200
MAX_SOURCE = 4096

# The members that are needed of each struct. A minor version of CPython never moves them.
_FRAME_OBJECT = struct.Struct("<24xQ")  # f_frame
_FRAME = struct.Struct("<32xQQQ13xB")  # f_code, frame_obj, previous, owner
_CODE = struct.Struct("<24xQQ56xQ8xQQ")  # co_consts, co_names, co_localsplusnames, co_filename, co_name
_OBJECT = struct.Struct("<8xQ")  # ob_type
_TYPE = struct.Struct("<168xQ")  # tp_flags
_TUPLE = struct.Struct("<16xQ")  # ob_size
_STRING = struct.Struct("<16xQ8xB")  # length, state

_RETURNED = 2
_IS_TUPLE, _IS_STRING = 1 << 26, 1 << 28
_COMPACT, _ASCII = 0x20, 0x40
_ASCII_DATA, _COMPACT_DATA = 48, 72

Read = Callable[[int, int], bytes]


def running_code(read: Read, frame: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The sorted words of the code from the frame object at `frame` outward, and its files, innermost first."""
    heap = _Heap(read)
    words: set[str] = set()
    sources: dict[str, None] = {}
    with suppress(Unreadable):
        for code in heap.stack(frame):
            with suppress(Unreadable):
                constants, names, variables, source, name = heap.unpack(_CODE, code)
                words.update(heap.strings([constants, variables, names, name]))
                sources[heap.string(source, MAX_SOURCE)] = None
    return tuple(sorted(words)), tuple(sources)


class _Heap:
    def __init__(self, read: Read) -> None:
        self._read = read
        self._flags: dict[int, int] = {}
        self._seen: set[int] = set()
        self._left = MAX_OBJECTS

    def unpack(self, layout: struct.Struct, address: int) -> tuple[int, ...]:
        return layout.unpack(self._read(address, layout.size))

    def stack(self, frame_object: int) -> Iterator[int]:
        code, owner, previous, state = self.unpack(_FRAME, *self.unpack(_FRAME_OBJECT, frame_object))
        if owner != frame_object or state == _RETURNED:
            return
        yield code
        for _ in range(MAX_FRAMES - 1):
            if not previous:
                return
            code, _, previous, _ = self.unpack(_FRAME, previous)
            yield code

    def strings(self, pending: list[int]) -> Iterator[str]:
        """Those among the objects and in tuples among them, last first, that no earlier call gave."""
        while pending:
            address = pending.pop()
            if address in self._seen:
                continue
            self._seen.add(address)
            with suppress(Unreadable):
                flags = self._type_flags(address)
                if flags & _IS_STRING:
                    yield self.string(address, MAX_STRING)
                elif flags & _IS_TUPLE:
                    count = min(*self.unpack(_TUPLE, address), self._left)
                    self._left -= count
                    pending += memoryview(self._read(address + _TUPLE.size, count * 8)).cast("Q")

    def string(self, address: int, limit: int) -> str:
        length, state = self.unpack(_STRING, address)
        width = state >> 2 & 7
        if not self._type_flags(address) & _IS_STRING or not state & _COMPACT or width not in (1, 2, 4):
            raise Unreadable("not a string")
        raw = self._read(address + (_ASCII_DATA if state & _ASCII else _COMPACT_DATA), min(length, limit) * width)
        if width == 1:
            return raw.decode("latin-1")
        # bytes.decode would import these codecs on first use, which a confined process cannot.
        decode = codecs.utf_16_le_decode if width == 2 else codecs.utf_32_le_decode
        return decode(raw, "backslashreplace", True)[0][:limit]

    def _type_flags(self, address: int) -> int:
        # Not the type's name: that lies in read-only pages, which a forked process has yet to map.
        (kind,) = self.unpack(_OBJECT, address)
        if kind not in self._flags:
            (self._flags[kind],) = self.unpack(_TYPE, kind)
        return self._flags[kind]
