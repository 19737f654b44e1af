"""The kernel's linked lists and xarrays."""

import struct
from collections.abc import Generator, Iterator

from sock_vm.capture.memory.faults import Budget, Unreadable
from sock_vm.capture.memory.ram import Ram
from sock_vm.capture.memory.shapes import XarrayNode

MAX_LIST = 1_000_000
_LINKS = struct.Struct("<QQ")
_FORWARD, _BACKWARD = 0, 1
_SLOTS = 64


def linked(ram: Ram, head: int, member: str) -> Iterator[int]:
    """The structs that `member` links into the list at `head`.

    A torn list is walked from both ends. The walks meet if the guest was only paused while it changed a link.
    If they do not, Unreadable is raised after all that could be reached.
    """
    offset = ram.offsets[member]
    last, stop = yield from _walk(ram, head, offset, _FORWARD)
    if stop is not None:
        other_last, other_stop = yield from _walk(ram, head, offset, _BACKWARD)
        if other_stop != last and stop != other_last:
            raise Unreadable("a list is torn")


def is_empty(ram: Ram, head: int) -> bool:
    return _LINKS.unpack(ram.read(head, _LINKS.size)) == (head, head)


def _walk(ram: Ram, head: int, offset: int, way: int) -> Generator[int, None, tuple[int, int | None]]:
    """Returns the last good node, and the one that failed to point back at it. That check rules out loops too."""
    last, node = head, _LINKS.unpack(ram.read(head, _LINKS.size))[way]
    budget = Budget(MAX_LIST, "items in a list")
    while True:
        budget.spend()
        try:
            links = _LINKS.unpack(ram.read(node, _LINKS.size))
        except Unreadable:
            return last, node
        if links[1 - way] != last:
            return last, node
        if node == head:
            return last, None
        yield node - offset
        last, node = node, links[way]


class Xarray:
    """A sparse array of pointers, given its xa_head."""

    def __init__(self, ram: Ram, head: int) -> None:
        self._ram = ram
        self._head = head
        self._nodes: dict[int, tuple[int, memoryview]] = {}

    def __getitem__(self, index: int) -> int:
        """The entry that covers `index`, or 0."""
        entry = self._head
        above = self._node(entry)[0] + 6 if _is_node(entry) else 0
        if index >> above:
            return 0
        while _is_node(entry):
            shift, slots = self._node(entry)
            if shift >= above:
                raise Unreadable("a tree is torn")
            entry, above = slots[(index >> shift) % _SLOTS], shift
            if entry & 3 == 2 and entry >> 2 < _SLOTS:
                # An entry that spans several slots is kept in the first, which the others name.
                entry = slots[entry >> 2]
        return entry

    def _node(self, entry: int) -> tuple[int, memoryview]:
        if entry not in self._nodes:
            node = self._ram.get(XarrayNode, entry - 2)
            self._nodes[entry] = node.shift, memoryview(node.slots).cast("Q")
        return self._nodes[entry]


def _is_node(entry: int) -> bool:
    return entry & 3 == 2 and entry > 4096
