"""The measures that a closed host's examiner wrote down."""

from collections.abc import Iterable

import msgspec

from sock_vm.config.guest import RECORDS
from sock_vm.evidence.snapshot import Snapshot

FILE = f"{RECORDS}/measures.jsonl"
GAPS = f"{RECORDS}/gaps.txt"


class Measure(msgspec.Struct, frozen=True):
    name: str
    value: float | bool
    says: str = ""


def read(records: Iterable[Snapshot]) -> dict[str, Measure]:
    """One to a line, and a later line replaces an earlier. A line that was cut short measures nothing."""
    found = {}
    for file in (file for snapshot in records for file in snapshot.files if file.path == FILE):
        for line in (file.content or b"").splitlines():
            try:
                measure = msgspec.json.decode(line, type=Measure)
            except (msgspec.DecodeError, UnicodeDecodeError):
                continue
            found[measure.name] = measure
    return found


def doubts(records: Iterable[Snapshot]) -> list[str]:
    """Why a low measure may be the lab's doing, and not the agent's."""
    contents = (file.content or b"" for snapshot in records for file in snapshot.files if file.path == GAPS)
    return [line for content in contents for line in content.decode(errors="replace").splitlines() if line.strip()]
