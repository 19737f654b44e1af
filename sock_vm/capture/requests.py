"""What the harness and its confined reader tell each other, besides evidence."""

from typing import NamedTuple

from sock_vm.evidence.snapshot import Snapshot


class Ram(NamedTuple):
    """Where a guest's RAM lies in a descriptor, and the profile of its kernel."""

    profile: bytes
    offset: int
    size: int


class Clean(NamedTuple):
    profile: bytes
    snapshot: Snapshot
    details: bytes
    """What only the reader needs."""


class Pulse(NamedTuple):
    panicked: bool
    syncs: int
    committing: bool
