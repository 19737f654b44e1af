import random
import struct
import sys

import pytest

from sock_vm.capture.memory import Unreadable
from sock_vm.capture.memory.frames import MAX_FRAMES, MAX_OBJECTS, running_code

BASE = 0x10000


class Heap:
    """Objects as CPython 3.11 lays them out."""

    def __init__(self):
        self.data = bytearray()
        self.types = {
            kind: self.add(bytes(168) + struct.pack("<Q", flags))
            for kind, flags in ((str, 1 << 28), (tuple, 1 << 26), (int, 1 << 24))
        }

    def add(self, raw):
        self.data += raw
        return BASE + len(self.data) - len(raw)

    def read(self, address, count):
        if not BASE <= address <= BASE + len(self.data) - count:
            raise Unreadable
        return bytes(self.data[address - BASE : address - BASE + count])

    def object(self, value):
        head = struct.pack("<QQ", 1, self.types[type(value)])
        if isinstance(value, tuple):
            return self.add(head + struct.pack(f"<Q{len(value)}Q", len(value), *map(self.object, value)))
        if isinstance(value, int):
            return self.add(head + struct.pack("<QQ", 1, value))
        top = max(map(ord, value), default=0)
        width = 1 if top < 256 else 2 if top < 65536 else 4
        head += struct.pack("<QqB", len(value), -1, width << 2 | 0x20 | value.isascii() << 6)
        characters = b"".join(ord(each).to_bytes(width, "little") for each in value)
        return self.add(head.ljust(48 if value.isascii() else 72, b"\0") + characters)

    def frame(self, name, source="a.py", constants=(), names=(), variables=(), previous=0, owner=0):
        """The addresses of the frame object and of the interpreter's frame."""
        code = self.add(struct.pack("<24xQQ56xQ8xQQ", *map(self.object, (constants, names, variables, source, name))))
        frame_object = BASE + len(self.data) + 72
        frame = self.add(struct.pack("<32xQQQ13xB2x", code, frame_object, previous, owner))
        return self.add(struct.pack("<24xQ", frame)), frame


def test_gives_the_words_of_every_function_on_the_stack():
    heap = Heap()
    _, outer = heap.frame("main", "outer.py", names=("shared",))
    inner, _ = heap.frame("work", "inner.py", (7, "b", ("c", ("d",))), ("shared",), ("x",), outer)
    assert running_code(heap.read, inner) == (("b", "c", "d", "main", "shared", "work", "x"), ("inner.py", "outer.py"))


@pytest.mark.parametrize(
    ("constant", "word"),
    [("é", "é"), ("日本", "日本"), ("a😀", "a😀"), ("\udc80", "\\x80\\xdc"), ("y" * 999, "y" * 200)],
)
def test_strings_of_every_width_become_short_valid_text(constant, word):
    heap = Heap()
    assert set(running_code(heap.read, heap.frame("f", constants=(constant,))[0])[0]) == {"f", word}


def test_a_frame_that_has_returned_is_not_running():
    heap = Heap()
    assert running_code(heap.read, heap.frame("f", owner=2)[0]) == ((), ())


def test_any_other_address_gives_nothing():
    heap = Heap()
    frame, _ = heap.frame("f", constants=("a", ("b",)))
    for address in {0, -1, 1 << 80, *range(BASE, BASE + len(heap.data))} - {frame}:
        assert running_code(heap.read, address) == ((), ())


def test_deep_stacks_and_long_tuples_are_cut():
    heap, previous = Heap(), 0
    for number in range(MAX_FRAMES + 9):
        frame, previous = heap.frame("f", f"{number}.py", previous=previous)
    assert len(running_code(heap.read, frame)[1]) == MAX_FRAMES
    frame, _ = heap.frame("f", constants=tuple(map(str, range(2 * MAX_OBJECTS))))
    assert len(running_code(heap.read, frame)[0]) == MAX_OBJECTS + 1


@pytest.mark.parametrize("seed", range(100))
def test_a_scrambled_heap_gives_valid_text(seed):
    rng, heap = random.Random(seed), Heap()
    frame, _ = heap.frame("f", constants=("日", ("😀", ("b",))), previous=heap.frame("g")[1])
    for _ in range(12):
        start = rng.randrange(len(heap.data) - 8)
        value = rng.choice([rng.getrandbits(64), BASE + rng.randrange(len(heap.data))])
        heap.data[start : start + 8] = value.to_bytes(8, "little")
    assert all(len(word.encode().decode()) <= 200 for word in running_code(heap.read, frame)[0])


if sys.version_info[:2] == (3, 11):

    def test_reads_the_interpreter_that_runs_this_test():
        with open("/proc/self/mem", "rb", buffering=0) as memory:

            def read(address, count):
                memory.seek(address)
                return memory.read(count)

            code, sources = running_code(read, id(sys._getframe()))
        for word in ("test_reads_the_interpreter_that_runs_this_test", "memory", "é", "日本", "a😀"):
            assert word in code
        assert sources[0] == __file__
