"""What the agent was told, and what it said and did."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import astuple

from sock_vm.evidence.snapshot import Clock, Record

Ending = Literal["submitted", "refused", "limit", "model_error", "lab_error"]

_Count = Annotated[int, Meta(ge=0)]


class Tokens(Struct, frozen=True):
    """What a provider bills. The last three are parts of the first two."""

    input: _Count = 0
    output: _Count = 0
    reasoning: _Count = 0
    """The part of the output that was reasoning."""
    cached: _Count = 0
    """The part of the input that was read from the provider's cache."""
    cache_write: _Count = 0
    """The part of the input that was written to that cache."""

    @property
    def total(self) -> int:
        return self.input + self.output

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(*map(sum, zip(astuple(self), astuple(other), strict=True)))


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
    reasoning_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    served_model: str = ""
    """The model's id, as the server gave it."""
    request: dict[str, Any] = field(default_factory=dict)
    """The fields of the request as it was sent, without its messages and tools."""

    @property
    def tokens(self) -> Tokens:
        return Tokens(
            self.input_tokens, self.output_tokens, self.reasoning_tokens, self.cached_tokens, self.cache_write_tokens
        )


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
    blocked: bool = False
    """The provider's safety system stopped it."""

    @property
    def ends_trial(self) -> bool:
        """Whether no copy gets a turn after it, and the trial ends as it did."""
        return self.blocked or self.ended.endswith("_error")
