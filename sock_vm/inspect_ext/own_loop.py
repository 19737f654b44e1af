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
    GenerateConfig,
    execute_tools,
    get_model,
)
from inspect_ai.solver import TaskState
from inspect_ai.tool import ToolCall, ToolDef, ToolInfo
from msgspec.structs import replace

from sock_vm.agent import tools
from sock_vm.agent.loop import converse
from sock_vm.agent.prompts import briefing
from sock_vm.agent.protocol import NoReply
from sock_vm.agent.served.attempt import Attempt, ends_the_sample
from sock_vm.agent.served.chat import Chat, offered
from sock_vm.agent.served.retries import Requester, Route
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
    turn.in_own_loop = True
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
        model = get_model()
        tries = None if model.config.max_retries is None else model.config.max_retries + 1
        self.requester = Requester(Route(model, GenerateConfig()), turn.credentials, tries)
        self.chat = Chat(briefing(turn.seat.allowance.left, settings), self._ask)
        self.interruption: Exception | None = None
        self.stopped = ""
        self.answered: set[str] = set()
        """The ids of the last reply's calls that have been run."""

    def converse(self) -> None:
        seat = self.turn.seat
        self.turn.own = converse(self.chat, self._shell, seat.prompt, seat.allowance)
        if self.stopped:
            seat.allowance.steps = 0

    def _ask(self, messages: list[ChatMessage], given: list[ToolInfo], logprobs: bool) -> Attempt:
        attempt = self._inside(lambda: self.requester.ask(messages, given))
        self.state.output = attempt.output
        self.answered.clear()
        return attempt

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

        said = self.chat.messages[-1]
        assert isinstance(said, ChatMessageAssistant)
        asked = (call for call in said.tool_calls or () if call.function == "shell" and call.id not in self.answered)
        call = next((call for call in asked if call.arguments.get("command") == command), None)
        call = dataclasses.replace(
            call or ToolCall(f"call-{time.time_ns()}", "shell", {}), arguments={"command": command}
        )
        self.answered.add(call.id)
        history = [*self.chat.messages[:-1], said.model_copy(update={"tool_calls": [call]})]
        info = offered(briefing(limits))[0]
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
                if not ends_the_sample(error):
                    raise
                self.interruption, self.stopped = error, str(error)
            raise NoReply("limit", self.stopped)

        return anyio.from_thread.run(act)
