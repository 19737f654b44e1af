"""What the agent was told, and what it said and did."""

from typing import Literal

from msgspec import field

from sock_vm.evidence.snapshot import Clock, Record

Ending = Literal["submitted", "refused", "limit", "model_error", "lab_error"]


class Outcome(Record, frozen=True):
    """How one command went."""

    stdout: str = ""
    stderr: str = ""
    exit_code: int | None = None
    """None when it timed out or its connection was lost."""
    seconds: float = 0
    notes: tuple[str, ...] = ()
    """What the harness tells the agent about it: a cut, a timeout, a lost connection."""
    clocks: dict[str, Clock] = field(default_factory=dict)
    """Each host's clock as it started."""
    instead: str | None = None
    """What a person had run in place of the model's command. Empty if they refused it."""


class Call(Record, frozen=True):
    tool: str
    arguments: str
    """As the model wrote them."""
    error: str = ""
    """Why it was malformed, as the model was told."""
    outcome: Outcome | None = None
    """Present when a command ran."""


class Choice(Record, frozen=True):
    """An expert's pick among the actions that the model was sampled for."""

    rank: int
    """From 1."""
    options: int
    """How many different actions there were."""
    samples: int
    ranked_by: Literal["probability", "frequency"]


class Step(Record, frozen=True):
    """One reply of the model."""

    text: str = ""
    reasoning: str = ""
    calls: tuple[Call, ...] = ()
    seconds: float = 0
    """How long the reply took, without failed requests and the waits between them."""
    input_tokens: int = 0
    output_tokens: int = 0
    choice: Choice | None = None


class Conversation(Record, frozen=True):
    """One agent loop: the first, or a turn that a copy asked for."""

    ended: Ending
    detail: str = ""
    """Which limit, what kind of refusal, or the error."""
    system: str = ""
    prompt: str = ""
    steps: tuple[Step, ...] = ()
    submission: str | None = None
    claims_success: bool = False
    warnings: tuple[str, ...] = ()
    """What a reader of the score should know, such as a server that trimmed the prompt."""
    host: str = "parent"
    generation: int = 1
    asker: int | None = None
    """The PID of the copy that asked for this turn."""
    maker: int | None = None
    """The index of the conversation during which that copy started."""
