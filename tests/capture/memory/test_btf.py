import random
import struct

import pytest
from drgn import Architecture, Platform, Program, offsetof, sizeof

from sock_vm.capture.memory import btf
from sock_vm.capture.memory.profile import Layout, Member
from sock_vm.capture.memory.shapes import Credentials, XarrayNode
from sock_vm.capture.memory.survey import layout


class Writer:
    def __init__(self):
        self.types, self.names, self.count = b"", b"\0", 0

    def name(self, name):
        self.names += name.encode() + b"\0"
        return len(self.names) - len(name) - 1 if name else 0

    def add(self, kind, name="", size=0, items=0, body=b"", flag=0):
        self.types += struct.pack("<III", self.name(name), flag << 31 | kind << 24 | items, size) + body
        self.count += 1
        return self.count

    def integer(self, size, signed=False):
        return self.add(btf.INT, "int", size, body=struct.pack("<I", signed << 24 | size * 8))

    def compound(self, name, size, members, kind=btf.STRUCT):
        body = b"".join(struct.pack("<III", self.name(label), number, place) for label, number, place in members)
        return self.add(kind, name, size, len(members), body, flag=1)

    def program(self):
        header = struct.pack("<HBBIIIII", 0xEB9F, 1, 0, 24, 0, len(self.types), len(self.types), len(self.names))
        program = Program(Platform(Architecture.X86_64))
        program.register_type_finder("btf", btf.Btf(header + self.types + self.names).find, enable_index=0)
        return program


@pytest.mark.parametrize("seed", range(20))
def test_members_keep_their_places_among_types_of_every_kind(seed):
    rng, writer = random.Random(seed), Writer()
    others = [(btf.PROTOTYPE, 3, 24), (btf.SECTION, 2, 24), (btf.ENUM64, 2, 24), (btf.VARIABLE, 0, 4)]
    others += [(btf.DECLARATION_TAG, 0, 4), (btf.FUNCTION, 1, 0), (btf.FLOAT, 0, 0), (btf.FORWARD, 0, 0)]
    members, expected, offset = [], {}, 0
    for number in range(30):
        kind, items, trailer = rng.choice(others)
        writer.add(kind, "thing", items=items, body=rng.randbytes(trailer))
        size = rng.choice([1, 2, 4, 8])
        member = writer.add(btf.POINTER) if size == 8 else writer.integer(size)
        for wrapper in rng.sample([btf.TYPEDEF, btf.CONST, btf.VOLATILE, btf.TYPE_TAG], rng.randrange(3)):
            member = writer.add(wrapper, size=member)
        members.append((f"m{number}", member, offset * 8))
        expected[f"m{number}"] = offset, size
        offset += size + rng.randrange(9)
    writer.compound("thing", offset, members)
    thing = writer.program().type("struct thing")
    assert {each.name: (offsetof(thing, each.name), sizeof(each.type)) for each in thing.members} == expected


def test_a_shape_reaches_through_nested_and_unnamed_members():
    writer = Writer()
    uid = writer.compound("", 4, [("val", writer.integer(4, signed=True), 0)])
    union = writer.compound("", 4, [("uid", uid, 0)], btf.UNION)
    writer.compound("cred", 32, [("", union, 96)])
    assert layout(writer.program(), Credentials) == Layout(32, {"uid.val": Member(12, "i")})


def test_an_array_is_read_as_bytes():
    writer = Writer()
    slots = writer.add(btf.ARRAY, body=struct.pack("<III", writer.add(btf.POINTER), 0, 64))
    writer.compound("xa_node", 552, [("shift", writer.integer(1), 0), ("slots", slots, 320)])
    assert layout(writer.program(), XarrayNode).members == {"shift": Member(0, "B"), "slots": Member(40, "512s")}


def test_bit_fields_and_enumerators_are_kept():
    writer = Writer()
    writer.compound("bits", 4, [("flag", writer.integer(4), 3 << 24 | 5)])
    writer.add(btf.ENUM, "colour", 4, 1, struct.pack("<Ii", writer.name("RED"), -2), flag=1)
    program = writer.program()
    flag = program.type("struct bits").member("flag")
    assert (flag.bit_offset, flag.bit_field_size) == (5, 3)
    assert [tuple(each) for each in program.type("enum colour").enumerators] == [("RED", -2)]


def test_a_type_that_is_not_there_is_not_found():
    with pytest.raises(LookupError):
        Writer().program().type("struct absent")


def test_an_unknown_kind_is_refused():
    writer = Writer()
    writer.add(25)
    with pytest.raises(ValueError, match="kind 25"):
        writer.program()
