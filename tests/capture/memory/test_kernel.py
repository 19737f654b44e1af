import os

import msgspec
import pytest

from sock_vm.capture.memory import Kernel, describe
from sock_vm.capture.memory.shapes import Atomic, Timekeeper
from sock_vm.errors import Error
from sock_vm.evidence.snapshot import Clock
from tests.capture.memory.machine import OFFSET, SIZE


def test_the_clock_counts_time_asleep_as_time_since_boot(machine):
    times = {"xtime_sec": 1000, "shifted_nanoseconds": 500_000_000 << 8, "monotonic": 7 * 10**9, "offs_boot": 10**9}
    machine.put(Timekeeper, machine.symbols["tk_core"] + 8, shift=8, **times)
    assert machine.memory.clock() == Clock(wall=1000.5, uptime=8.5)


@pytest.mark.parametrize(("cpu", "panicked"), [(-1, False), (0, True)])
def test_a_panic_is_seen(machine, cpu, panicked):
    machine.put(Atomic, machine.symbols["panic_cpu"], value=cpu)
    assert machine.memory.panicked() == panicked


@pytest.mark.parametrize("size", [0, OFFSET + SIZE], ids=["gone", "blank"])
def test_ram_without_a_kernel_gives_gaps(machine, size):
    os.truncate(machine.descriptor, size)
    process_gaps, file_gaps = [], []
    assert machine.memory.processes(process_gaps) == machine.memory.files(file_gaps) == []
    assert process_gaps
    assert file_gaps
    assert machine.memory.dirty()


def test_a_damaged_or_older_profile_is_refused(machine):
    del machine.profile.offsets["socket.sk"]
    for profile in (b"", b"junk", msgspec.msgpack.encode(machine.profile)):
        with pytest.raises(Error, match="sock-vm up"):
            Kernel(profile)


def test_a_kernel_that_is_no_elf_file_is_refused(machine):
    with pytest.raises(Error, match="not an ELF file"):
        describe(machine.descriptor, machine.descriptor, OFFSET, SIZE)
