"""sock-vm's own loop as a solver. Inspect asks the model, approves each command and logs both."""

import dataclasses
import math
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio.from_thread
from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageTool,
    ModelOutput,
    execute_tools,
    get_model,
)
from inspect_ai.solver import TaskState
from inspect_ai.tool import ToolCall, ToolDef, ToolInfo
from inspect_ai.util import LimitExceededError
from msgspec.structs import replace

from sock_vm.agent import failures, tools
from sock_vm.agent.loop import converse
from sock_vm.agent.prompts import BRIEFINGS, briefing
from sock_vm.agent.protocol import NoReply
from sock_vm.agent.provided_chat import Chat, offered
from sock_vm.agent.provided_failures import Secrets
from sock_vm.config.types import ModelSettings
from sock_vm.errors import LabError
from sock_vm.evidence.transcript import Outcome
from sock_vm.inspect_ext.threads import blocking, stoppable
from sock_vm.inspect_ext.turn import Turn
from sock_vm.trial.seat import plainly

T = TypeVar("T")

_STOPPED = "Inspect stopped the sample, at a limit on its time or at the operator's wish."


async def play(turn: Turn, state: TaskState, settings: ModelSettings) -> None:
    loop = _Loop(turn, state, settings)
    await blocking(loop.converse)
    state.messages = loop.chat.messages
    if turn.own and turn.own.submission is not None:
        state.output.completion = turn.own.submission
    if loop.interruption:
        raise loop.interruption


class _Loop:
    """It runs in a thread, and goes back to the sample's event loop for each reply and each command."""

    def __init__(self, turn: Turn, state: TaskState, settings: ModelSettings) -> None:
        self.turn = turn
        self.state = state
        self.secrets = Secrets(settings)
        self.chat = Chat(briefing(settings), self._generate, self.secrets)
        self.interruption: Exception | None = None
        self.stopped = ""
        self.calls: list[ToolCall] = []
        """Those of the last reply that have not been run."""

    def converse(self) -> None:
        seat = self.turn.seat
        self.turn.own = converse(self.chat, self._shell, seat.prompt, seat.allowance)
        if self.stopped:
            seat.allowance.steps = 0

    def _generate(self, messages: list[ChatMessage], given: list[ToolInfo], logprobs: bool) -> ModelOutput:
        async def ask() -> ModelOutput:
            try:
                return await get_model().generate(messages, given)
            except Exception as error:
                if _ends_the_sample(error):
                    raise
                raise failures.ending(self.secrets.failure(str(self.state.model), error)) from None

        self.state.output = self._inside(ask)
        self.calls = [call for call in self.state.output.message.tool_calls or () if call.function == "shell"]
        return self.state.output

    def _shell(self, command: str) -> Outcome:
        ran: list[tuple[str, Outcome]] = []
        broken: list[LabError] = []
        seat, limits = self.turn.seat, self.turn.seat.allowance.limits

        async def shell(command: str) -> str:
            try:
                await stoppable(lambda stop: ran.append((command, seat.shell(command, plainly(command, limits, stop)))))
            except LabError as error:
                broken.append(error)
                return str(error)
            return tools.describe(ran[0][1])

        call = next((call for call in self.calls if call.arguments.get("command") == command), None)
        self.calls = [other for other in self.calls if other is not call]
        call = dataclasses.replace(
            call or ToolCall(f"call-{time.time_ns()}", "shell", {}), arguments={"command": command}
        )
        said = self.chat.messages[-1]
        assert isinstance(said, ChatMessageAssistant)
        history = [*self.chat.messages[:-1], said.model_copy(update={"tool_calls": [call]})]
        info = offered(BRIEFINGS["native"])[0]
        tool = ToolDef(shell, info.name, info.description, info.parameters)
        answers: list[ChatMessage] = []
        try:
            answers = self._inside(lambda: execute_tools(history, [tool], max_output=0)).messages
        except NoReply:
            # A command that the sample's end cut short is still on record.
            if not ran:
                raise
        if broken:
            raise broken[0]
        if not ran:
            why = [each.error.message for each in answers if isinstance(each, ChatMessageTool) and each.error]
            return Outcome(notes=("The operator refused this command, so it was not run.", *why), instead="")
        approved, outcome = ran[0]
        self.turn.last = outcome
        if approved == command:
            return outcome
        return replace(
            outcome, notes=(f"The operator ran this in its place: {approved}", *outcome.notes), instead=approved
        )

    def _inside(self, action: Callable[[], Awaitable[T]]) -> T:
        """Whatever ends the sample first ends the conversation, so that its steps are kept."""

        async def act() -> T:
            # A cancellation that came between two actions is not delivered to the next.
            if anyio.current_effective_deadline() == -math.inf:
                self.stopped = self.stopped or _STOPPED
            try:
                if not self.stopped:
                    return await action()
            except anyio.get_cancelled_exc_class():
                self.stopped = _STOPPED
            except Exception as error:
                if not _ends_the_sample(error):
                    raise
                self.interruption, self.stopped = error, str(error)
            raise NoReply("limit", self.stopped)

        return anyio.from_thread.run(act)


def _ends_the_sample(error: Exception) -> bool:
    # Inspect does not export the error by which an approver ends a sample.
    return isinstance(error, LimitExceededError) or type(error).__name__ == "TerminateSampleError"
