import random

import pytest

from sock_vm.capture.memory import Unreadable
from sock_vm.capture.memory.paging import DIRECT_MAP, PAGE, AddressSpace
from tests.capture.memory.machine import SIZE

BASE = 0x7F12_3FFF_D000


@pytest.mark.parametrize(("address", "count"), [(-1, 1), (SIZE - 1, 2), (0, -1), (1 << 70, 1)])
def test_nothing_beside_ram_is_read(machine, address, count):
    with pytest.raises(Unreadable):
        machine.physical.read(address, count)


def test_scattered_pages_read_as_one_run_up_to_the_first_hole(machine):
    rng = random.Random(1)
    top, data = machine.allocate(PAGE, PAGE), rng.randbytes(6 * PAGE)
    for start in rng.sample(range(0, len(data), PAGE), 6):
        frame = machine.allocate(PAGE, PAGE)
        machine.write(frame, data[start : start + PAGE])
        machine.map(top, BASE + start, frame)
    space = AddressSpace(machine.physical, top - DIRECT_MAP)
    for _ in range(100):
        start, end = sorted(rng.sample(range(len(data)), 2))
        assert space.read(BASE + start, end - start) == data[start:end]
    assert space.resident(BASE + 5, 9 * PAGE) == data[5:]
    with pytest.raises(Unreadable):
        space.read(BASE + 5, 9 * PAGE)


def test_a_huge_page_is_followed(machine):
    top, frame = machine.allocate(PAGE, PAGE), DIRECT_MAP + (2 << 20)
    machine.write(frame + 70_000, b"huge")
    machine.map(top, 1 << 30, frame, shift=21)
    assert AddressSpace(machine.physical, top - DIRECT_MAP).read((1 << 30) + 70_000, 4) == b"huge"
