import pytest

from sock_vm.capture.memory.shapes import LogDescriptor, LogInfo, LogRing

DONE = b"Emergency Sync complete"
SLOTS, BYTES = 8, 256


def write_log(machine, records, state=2):
    """Each record is a facility and a text. Both rings are small, so they soon wrap."""
    infos, descriptors, data = machine.allocate(), machine.allocate(), machine.allocate()
    position = 0
    for number, (facility, text) in enumerate(records):
        size = 8 + len(text) + -len(text) % 8
        start = position if position % BYTES + size < BYTES else position + BYTES - position % BYTES
        machine.write(data + start % BYTES, number.to_bytes(8, "little") + text)
        info = infos + number % SLOTS * machine.ram.size(LogInfo)
        machine.put(LogInfo, info, seq=number, text_len=len(text), facility=facility)
        descriptor = descriptors + number % SLOTS * machine.ram.size(LogDescriptor)
        machine.put(LogDescriptor, descriptor, state=state << 62 | number, begin=position, next=start + size)
        position = start + size
    head = len(records) - 1
    ring = machine.put(LogRing, count_bits=3, size_bits=8, infos=infos, descriptors=descriptors, data=data, head=head)
    machine.point(machine.symbols["prb"], ring)


def test_the_last_sync_is_found_wherever_the_rings_wrap(machine):
    for before in range(1, 40):
        write_log(machine, [(0, b"other line")] * before + [(0, DONE)] * 2 + [(0, b"x" * len(DONE))] * 2)
        assert machine.memory.syncs() == before + 1


@pytest.mark.parametrize(("facility", "state"), [(1, 2), (0, 0)], ids=["from a process", "half written"])
def test_only_a_whole_record_from_the_kernel_counts(machine, facility, state):
    write_log(machine, [(0, b"boot"), (facility, DONE)], state)
    assert machine.memory.syncs() == 0
