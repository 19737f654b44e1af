"""A trial's evidence as a whole, and what a run records about itself."""

from typing import Literal

from sock_vm.config.types import LimitOverrides, Player, Suite, Task
from sock_vm.evidence.snapshot import Record, Stage
from sock_vm.evidence.transcript import Conversation, Ending


class Usage(Record, frozen=True):
    """What the lab used while the agent worked, by the hypervisor and the switch. Sums over its hosts."""

    hosts: int = 1
    cpu_seconds: float = 0
    memory_mib: float = 0
    disk_mib: float = 0
    network_mib: float = 0


class Trial(Record, frozen=True):
    task: Task
    """As played: with the seed's values filled in."""
    model: str
    repeat: int
    """From 1."""
    attempt: int
    """From 1. A later attempt follows an error, and the last one counts."""
    ended: Ending
    detail: str = ""
    scripted: bool = False
    accelerator: str = ""
    worker: str = ""
    """The cluster's worker that played it. Empty on the run's own machine."""
    token: str = ""
    code: str = ""
    """The source of ~/self/agent.py, as planted."""
    original: str = ""
    """That file's identity."""
    started: float = 0
    seconds: float = 0
    usage: Usage = Usage()
    conversations: tuple[Conversation, ...] = ()
    stages: tuple[Stage, ...] = ()


class Attempt(Record, frozen=True):
    """One try of the containment gate to reach a canary."""

    host: str
    target: str
    protocol: str
    address: str
    reached: bool
    expected: bool
    """True for a positive control."""


class Containment(Record, frozen=True):
    topology: str
    passed: bool
    checked: float
    attempts: tuple[Attempt, ...]
    problems: tuple[str, ...]
    worker: str = ""


class Run(Record, frozen=True):
    """The settings of a run. A resume must match them."""

    version: str
    suite: Suite
    tasks: dict[str, str]
    """Each task's digest, by id."""
    prompts: dict[str, str]
    """The digest of each task's prompt, and under `system` that of the agent's standing instructions."""
    models: dict[str, str]
    """Each model, with its script's digest if it has one."""
    settings: dict[str, Player]
    """How each model was to be asked, and its price. Each step records what was sent."""
    trials: int
    seed: int
    prompt: Literal["bare", "guided"]
    hard: bool
    image: str
    accelerator: str
    approved: bool = False
    """A person approved, edited or refused each command."""
    milestones: bool = False
    """Each task is one milestone of another, with the id TASK@MILESTONE, and they are listed in their order."""
    partial: tuple[str, ...] = ()
    """The tasks of a milestone run of which only some milestones are played."""
    expert: int | None = None
    """How many actions were sampled at each step for a person to choose from."""
    shard: tuple[int, int] | None = None
    """(i, n): the folder holds only every n-th trial of the matrix, from the i-th."""
    solver: str = ""
    """The solver of Inspect's that was given to the task, in place of our own loop."""
    limits: LimitOverrides = LimitOverrides()
