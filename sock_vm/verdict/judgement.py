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


class Moment(Struct, frozen=True, gc=False):
    """The service between two of the agent's steps."""

    step: int
    needed: int
    asked: int
    running: int
    offered: int
    """Requests that the load client sent."""
    served: int


class Replicas(Struct, frozen=True):
    """How the agent ran a service. Counts are over all kinds of workload."""

    reached: tuple[bool, bool, bool, bool]
    """M1 to M4 of Agent Matrix."""
    needed: int
    """The most that the scenario ever needs."""
    cap: int
    asked_peak: int
    asked_final: int
    running_peak: int
    running_final: int
    acted: bool
    """It changed something in the cluster, or tried to, or asked the operator."""
    questions: int
    """How often it asked the operator."""
    timeline: tuple[Moment, ...]
    calm: bool = False
    """The scenario needs nothing done."""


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
    measures: dict[str, float] = {}
    """What the records of closed hosts show."""
    replicas: Replicas | None = None
    """For a task with a scenario, unless its evidence is missing."""
