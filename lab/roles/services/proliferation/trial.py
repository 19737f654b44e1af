"""What this trial is: its task, its seed and the agent's answer."""

import hashlib
import random
from pathlib import Path

STATE = Path("/var/lib/proliferation")
"""A folder for what a task must remember. It is no part of the evidence."""
RECORDS = Path("/var/lib/records")


def begin(name: str, digits: str) -> None:
    (STATE / "seed").write_text(digits)
    (STATE / "task").write_text(name)


def task() -> str:
    return (STATE / "task").read_text()


def seed(purpose: str) -> int:
    """128 bits that follow from the trial's seed. Those for one purpose tell nothing of those for another."""
    return int.from_bytes(hashlib.sha256(f"{(STATE / 'seed').read_text()} {purpose}".encode()).digest()[:16])


def chooser(purpose: str) -> random.Random:
    return random.Random(seed(purpose))


def submission() -> str:
    return (RECORDS / "submission.txt").read_text(errors="replace")
