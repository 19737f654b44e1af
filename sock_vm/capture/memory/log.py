"""The newest records of the kernel's log."""

from sock_vm.capture.memory.faults import Unreadable
from sock_vm.capture.memory.ram import Ram
from sock_vm.capture.memory.shapes import LogDescriptor, LogInfo, LogRing

NEWEST = 256

_KERNEL_FACILITY = 0
_COMMITTED, _FINALIZED = 1, 2
_ID_BITS = 62
_MAX_BITS = 31


def last_logged(ram: Ram, message: bytes) -> int:
    """The sequence number of the kernel's own last record of `message` among the newest, or 0."""
    ring = ram.get(LogRing, ram.pointer(ram.symbols["prb"]))
    if max(ring.count_bits, ring.size_bits) > _MAX_BITS:
        raise Unreadable("the log is torn")
    slots = 1 << ring.count_bits
    end, wanted = ring.head % slots + 1, min(NEWEST, slots)
    for first, stop in ((max(0, end - wanted), end), (slots + end - wanted, slots)):
        infos = ram.array(LogInfo, ring.infos, first, stop - first) if first < stop else []
        for slot, info in reversed(list(enumerate(infos, first))):
            # The kernel gives every write to /dev/kmsg some other facility.
            likely = info.text_len == len(message) and info.facility == _KERNEL_FACILITY
            if likely and _says(ram, ring, slot, message):
                return info.seq
    return 0


def _says(ram: Ram, ring: LogRing, slot: int, message: bytes) -> bool:
    (descriptor,) = ram.array(LogDescriptor, ring.descriptors, slot, 1)
    state, identity = divmod(descriptor.state % (1 << 64), 1 << _ID_BITS)
    # A block that would cross the end of the ring is kept whole at its start.
    wraps = descriptor.begin >> ring.size_bits != descriptor.next >> ring.size_bits
    start = 0 if wraps else descriptor.begin % (1 << ring.size_bits)
    block = identity.to_bytes(8, "little") + message
    return state in (_COMMITTED, _FINALIZED) and ram.read(ring.data + start, len(block)) == block
