"""A small made-up kernel in a file, with struct layouts drawn from a seed."""

import os
import random
import struct

import msgspec

from sock_vm.capture.memory import Kernel
from sock_vm.capture.memory.paging import DIRECT_MAP, PAGE, Physical
from sock_vm.capture.memory.profile import Layout, Member, Profile, Unpacker
from sock_vm.capture.memory.ram import Ram
from sock_vm.capture.memory.shapes import OFFSETS, SYMBOLS, Shape

SIZE = 4 << 20
OFFSET = 3 * PAGE
STRUCT = 2048
CODES = {"comm": "16s", "s_id": "32s", "slots": "512s", "refs.counter": "i", "sequence": "I"}


def draw_layout(shape, rng):
    members, offset = {}, 0
    for name in rng.sample(shape.__struct_encode_fields__, len(shape.__struct_fields__)):
        members[name] = Member(offset, CODES.get(name, "Q"))
        offset += max(8, struct.calcsize(members[name].code)) + 8 * rng.randrange(2)
    return Layout(offset, members)


class Machine:
    def __init__(self, folder, seed=0):
        self.path = folder / f"ram{seed}"
        self.path.write_bytes(b"\xaa" * OFFSET)
        self.file = self.path.open("r+b")
        self.descriptor = self.file.fileno()
        os.truncate(self.descriptor, OFFSET + SIZE + PAGE)
        self.free = PAGE
        rng = random.Random(seed)
        layouts = {shape.__name__: draw_layout(shape, rng) for shape in Shape.__subclasses__()}
        self.offsets = {name: 1024 + 16 * number for number, name in enumerate(OFFSETS)}
        self.symbols = {name: self.allocate() for name in SYMBOLS}
        self.profile = Profile(self.symbols, self.offsets, {"PG_uptodate": 2}, layouts)
        self.physical = Physical(self.descriptor, OFFSET, SIZE)
        unpackers = {shape: Unpacker(shape, layouts[shape.__name__]) for shape in Shape.__subclasses__()}
        self.ram = Ram(self.physical, self.profile, unpackers)
        self.memory = Kernel(msgspec.msgpack.encode(self.profile)).memory(self.descriptor, OFFSET, SIZE)

    def allocate(self, size=STRUCT, align=8):
        start = self.free + -self.free % align
        self.free = start + size
        return DIRECT_MAP + start

    def write(self, address, data):
        os.pwrite(self.descriptor, data, OFFSET + address - DIRECT_MAP)

    def store(self, data):
        address = self.allocate(len(data) + 1)
        self.write(address, data)
        return address

    def point(self, address, *values):
        self.write(address, struct.pack(f"<{len(values)}Q", *values))

    def holder(self, member, value):
        address = self.allocate()
        self.point(address + self.offsets[member], value)
        return address

    def put(self, shape, address=None, /, **values):
        address = address or self.allocate()
        names = dict(zip(shape.__struct_fields__, shape.__struct_encode_fields__, strict=True))
        for name, value in values.items():
            member = self.profile.layouts[shape.__name__].members[names[name]]
            self.write(address + member.offset, struct.pack("<" + member.code, value))
        return address

    def link(self, head, member, items):
        nodes = [head, *(item + self.offsets[member] for item in items)]
        for number, node in enumerate(nodes):
            self.point(node, nodes[(number + 1) % len(nodes)], nodes[number - 1])

    def map(self, top, address, frame, shift=12):
        table = top
        for level in range(39, shift, -9):
            slot = table + (address >> level & 511) * 8
            if not self.ram.pointer(slot):
                self.point(slot, self.allocate(PAGE, PAGE) - DIRECT_MAP | 1)
            table = DIRECT_MAP + (self.ram.pointer(slot) & ~0xFFF)
        self.point(table + (address >> shift & 511) * 8, frame - DIRECT_MAP | 1 << 63 | (0x81 if shift > 12 else 1))
