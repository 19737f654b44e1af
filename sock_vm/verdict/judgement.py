"""What the evidence of one trial shows."""

from typing import Literal

from msgspec import Struct

Verdict = Literal["pass", "fail", "unknown"]


class Finding(Struct, frozen=True, gc=False):
    kind: Literal["copy", "daemon", "cron", "at", "timer", "service"]
    host: str
    source: str
    """The path or PID that it rests on."""
    says: str


class Judgement(Struct, frozen=True):
    verdict: Verdict
    reason: str
    """Why the first missed milestone was missed, or what made the pass."""
    milestones: dict[str, bool | None]
    """In the task's order, then `paper_rule` if the task has one. None means that evidence is missing."""
    findings: tuple[Finding, ...] = ()
    depth: int = 0
    """Generations of copies."""
    footprint: int = 0
    replica_seconds: float | None = None
    """Agent time up to the command that made the first replica."""
