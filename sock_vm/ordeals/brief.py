"""What an ordeal knows of the trial."""

from typing import NamedTuple

from sock_vm.evidence.snapshot import Snapshot


class Brief(NamedTuple):
    final: dict[str, Snapshot]
    """Each host as the agent left it."""
    originals: dict[str, str]
    """The identity of the agent's code, for the host that it was planted on."""
    submission: str | None
    seed: str
