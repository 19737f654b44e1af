import random
import struct
from contextlib import suppress

import pytest

from sock_vm.capture.memory import Unreadable
from sock_vm.capture.memory.containers import Xarray, linked
from sock_vm.capture.memory.shapes import XarrayNode

MEMBER = "task_struct.tasks"


@pytest.fixture
def chain(machine):
    head, items = machine.allocate(), [machine.allocate() for _ in range(8)]
    machine.link(head, MEMBER, items)
    return head, items, [item + machine.offsets[MEMBER] for item in items]


def test_a_list_is_walked_in_order(machine, chain):
    head, items, _ = chain
    assert list(linked(machine.ram, head, MEMBER)) == items


def test_one_bad_link_loses_nothing(machine, chain):
    head, items, nodes = chain
    rng = random.Random(2)
    for _ in range(300):
        machine.link(head, MEMBER, items)
        machine.point(rng.choice([head, *nodes]) + rng.choice([0, 8]), rng.choice([0, 1 << 63, head, *nodes]))
        assert sorted(linked(machine.ram, head, MEMBER)) == items


def test_a_list_that_loses_an_item_says_so_after_giving_the_rest(machine, chain):
    head, items, nodes = chain
    machine.point(nodes[3], 0, 0)
    found = []
    with pytest.raises(Unreadable, match="torn"):
        found.extend(linked(machine.ram, head, MEMBER))
    assert sorted(found) == items[:3] + items[4:]


def test_a_scrambled_list_ends(machine, chain):
    head, items, nodes = chain
    rng = random.Random(3)
    for _ in range(200):
        machine.point(rng.choice(nodes), rng.choice([head, *nodes]), rng.choice([head, *nodes]))
        found = []
        with suppress(Unreadable):
            found.extend(linked(machine.ram, head, MEMBER))
        assert len(found) <= 2 * len(items)


def node(machine, shift, slots, address=None):
    packed = struct.pack("<64Q", *(slots.get(slot, 0) for slot in range(64)))
    return machine.put(XarrayNode, address, shift=shift, slots=packed) + 2


def test_an_xarray_gives_entries_holes_and_entries_that_span_slots(machine):
    leaf = node(machine, 0, {5: 0x5000})
    array = Xarray(machine.ram, node(machine, 6, {1: leaf, 8: 0x8000, 9: 8 << 2 | 2}))
    wanted = {69: 0x5000, 70: 0, 5: 0, 512: 0x8000, 600: 0x8000, 4096 + 69: 0, -1: 0}
    assert {index: array[index] for index in wanted} == wanted


def test_an_xarray_of_one_entry_has_no_node(machine):
    array = Xarray(machine.ram, 0x7000)
    assert (array[0], array[1]) == (0x7000, 0)


def test_an_xarray_that_holds_itself_is_torn(machine):
    address = machine.allocate()
    with pytest.raises(Unreadable):
        Xarray(machine.ram, node(machine, 6, {0: address + 2}, address))[0]
