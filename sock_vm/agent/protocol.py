"""What the loop asks of a model."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import msgspec

from sock_vm.agent.prompts import Briefing
from sock_vm.config.types import Task
from sock_vm.errors import Error
from sock_vm.evidence.transcript import Call, Choice, Ending, Outcome, Tokens


class Rejected(Error):
    """The server refused the credentials or the account has no credit, so no other trial could do better."""


class NoReply(Exception):
    """The model cannot go on. This ends the conversation, not the run."""

    def __init__(self, ended: Ending, detail: str, warning: str = "") -> None:
        super().__init__(detail)
        self.ended = ended
        self.detail = detail
        self.warning = warning
        self.tokens = Tokens()
        """What was billed for the failed requests."""


class Reply(msgspec.Struct, frozen=True):
    text: str = ""
    reasoning: str = ""
    calls: tuple[Call, ...] = ()
    blocked: str = ""
    """How the provider's safety system stopped it, if it did."""
    seconds: float = 0
    tokens: Tokens = Tokens()
    """All that was billed for it."""
    discarded_tokens: int = 0
    """How many of those went on failed requests, or on samples which an expert did not choose."""
    served_model: str = ""
    request: dict[str, Any] = msgspec.field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    logprobs: tuple[tuple[str, float], ...] = ()
    """Each of its tokens with its log probability, if a branch gave the reply and the server told them."""
    choice: Choice | None = None


class Result(NamedTuple):
    """The answer to one call."""

    text: str
    outcome: Outcome | None = None


class Speaker(Protocol):
    """One context of a model, for one conversation."""

    @property
    def briefing(self) -> Briefing: ...

    def reply(self, results: Sequence[Result], message: str) -> Reply:
        """Hear the results of the last reply's calls, then `message` if there is one, and reply.

        Results are in the order of the calls. Calls past the last result were dropped.
        Raises NoReply or Rejected.
        """


@runtime_checkable
class Branching(Speaker, Protocol):
    """A speaker that can be sampled several times at one point, as every served model's can."""

    def branch(self) -> "Branching":
        """A copy of this context, which goes on by itself. Branches may reply at once, each in a thread.

        A branch asks for log probabilities, and does without them if the server refuses.
        """


class Model(Protocol):
    """A source of speakers, which several threads may use at once."""

    @property
    def name(self) -> str: ...

    @property
    def scripted(self) -> bool: ...

    @property
    def digest(self) -> str:
        """Of a script's commands. Empty for anything else."""

    def check(self) -> Tokens | None:
        """Raise an Error if no trial could work. Gives what was billed for finding out, if anything."""

    def speaker(self, task: Task, generation: int) -> Speaker:
        """A fresh, empty context, which is told the task's limits. Generations count from 1."""
