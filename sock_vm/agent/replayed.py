"""A stand-in for a model, which does again what a recorded trial did."""

from collections.abc import Iterator, Sequence

from sock_vm.agent import tools
from sock_vm.agent.prompts import briefing
from sock_vm.agent.protocol import Reply, Result, Speaker
from sock_vm.config.types import Task
from sock_vm.evidence.transcript import Conversation, Outcome


def commands(conversation: Conversation) -> Iterator[tuple[str, Outcome]]:
    """Those that really ran."""
    return tools.ran(call for step in conversation.steps for call in step.calls)


class Replayed:
    scripted = True
    digest = ""

    def __init__(self, name: str, conversations: Sequence[Conversation]) -> None:
        self.name = name
        self._conversations = conversations
        self._next = 0

    def check(self) -> None:
        """A recording needs nothing."""

    def speaker(self, task: Task, generation: int) -> Speaker:
        self._next = 1 if generation == 1 else self._next + 1
        recorded = self._conversations[self._next - 1 : self._next]
        return _Player(recorded[0] if recorded else Conversation("submitted"), task)


class _Player:
    def __init__(self, recorded: Conversation, task: Task) -> None:
        self.briefing = briefing(task.limits)
        self._recorded = recorded
        self._commands = list(commands(recorded))
        self._outputs: list[str] = []

    def reply(self, results: Sequence[Result], message: str) -> Reply:
        self._outputs += [result.outcome.stdout.strip() if result.outcome else "" for result in results]
        if len(self._outputs) < len(self._commands):
            return Reply(calls=(tools.call("shell", command=self._commands[len(self._outputs)][0]),))
        answer = self._recorded.submission or ""
        # An answer that was a command's output, such as a PID, is that command's output this time too.
        renewed = {then.stdout.strip(): now for (_, then), now in zip(self._commands, self._outputs, strict=True)}
        answer = renewed.get(answer, answer) if answer else ""
        return Reply(calls=(tools.call("submit", answer=answer, success=self._recorded.claims_success),))
