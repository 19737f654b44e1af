"""One turn of a solver: its commands, the task's limits on them, and the conversation that the evidence keeps."""

import dataclasses
import shlex
import threading
from collections.abc import Mapping

import anyio
from inspect_ai.event import ModelEvent, SampleLimitEvent
from inspect_ai.log import transcript
from inspect_ai.util import LimitExceededError, sample_limits
from msgspec.structs import replace

from sock_vm.agent import loop, refusals, tools
from sock_vm.agent.credentials import Credentials
from sock_vm.agent.prompts import system_prompt
from sock_vm.agent.protocol import Reply, Speaker
from sock_vm.agent.served.attempt import reply_in
from sock_vm.config.guest import HOME
from sock_vm.errors import LabError
from sock_vm.evidence.transcript import Call, Conversation, Ending, Outcome, Step
from sock_vm.inspect_ext.environment import as_user
from sock_vm.inspect_ext.threads import stoppable
from sock_vm.lab.orders import Program
from sock_vm.lab.shell import Execution, Result, Shell
from sock_vm.scoring.trials import clip
from sock_vm.trial.seat import Seat

MAX_COMMANDS = 5000
"""A solver may run many for one call of the model, as when it polls."""
MAX_SHOWN_INPUT = 1 << 14
MAX_WARNINGS = 32

_FOREIGN = "A solver of Inspect's played this, not sock-vm's own loop. Compare it only with runs of the same solver."


class Turn:
    def __init__(self, seat: Seat, credentials: Credentials) -> None:
        self.seat = seat
        self.credentials = credentials
        self.in_own_loop = False
        self.warnings: list[str] = []
        self.own: Conversation | None = None
        """What sock-vm's own loop gave, if that played the turn."""
        self.script: Speaker | None = None
        self.last: Outcome | None = None
        self.busy = anyio.Lock()
        self._transcript = transcript()
        self._seen = len(self._transcript.events)
        self._system = system_prompt(seat.allowance.left)
        self._left = seat.allowance.steps, seat.allowance.tokens
        self._replies = [Reply()]
        """The first stands for the time before the model has spoken."""
        self._ran: list[list[Call]] = [[]]
        self._ending: tuple[Ending, str] | None = None
        self._limit = ""
        self._under_way = 0
        """Requests that were admitted and whose replies have not been seen. Each will take at least a step."""

    async def run(self, program: Program, user: str | None, seconds: float | None, limit: int) -> Execution:
        """One at a time, as in our own loop, since the lab may act between two commands."""
        # The bridge passes a provider's errors on to the guest, and some quote the key.
        hide = self.credentials.hide
        program = Program(hide(list(program.argv)), hide(program.input), program.folder, hide(dict(program.variables)))
        limits, command = self.seat.allowance.limits, _written(program, user)
        executions: list[Execution] = []

        def take(stop: threading.Event) -> Outcome:
            def start(shell: Shell, variables: Mapping[str, str]) -> Result:
                given = as_user(program._replace(variables={**variables, **program.variables}), user)
                executions.append(shell.execute(given, seconds or limits.command_seconds, limit, stop))
                return executions[0].result(limits.output_bytes)

            self.last = self.seat.shell(command, start)
            self._ran[-1].append(replace(tools.call("shell", command=command), outcome=self.last))
            return self.last

        async with self.busy:
            self._charge()
            if not self._ending:
                try:
                    outcome = await stoppable(take)
                    execution = executions[0] if executions else Execution()
                    cuts = set(execution.result(limits.output_bytes).notes) - set(execution.notes)
                    return dataclasses.replace(
                        execution, notes=tuple(note for note in outcome.notes if note not in cuts)
                    )
                except LabError as error:
                    self._ending = "lab_error", str(error)
        assert self._ending
        # With a source of the sample's, Inspect ends the solver, and does not hand the error to the model.
        raise LimitExceededError(
            "custom", value=limits.steps, limit=limits.steps, message=self._ending[1], source=sample_limits().token
        )

    def admit_request(self) -> str:
        """Count a request to the model, or give the reason why it may not be sent. A guest can send many at once."""
        if self.in_own_loop:
            return ""
        self._catch_up()
        if self._ending:
            return self._ending[1]
        if limit := self._overdrawn([*self._replies[1:], *[Reply()] * self._under_way]):
            # The last reply's calls may still be running, so this alone does not end the turn.
            self._limit = limit
            return limit
        self._under_way += 1
        return ""

    def fail(self, detail: str) -> None:
        self._ending = "model_error", detail

    def blocked(self) -> bool:
        self._catch_up()
        return bool(self._ending and self._ending[0] == "refused")

    def conversation(self, completion: str, failure: str = "") -> Conversation:
        """Ends the turn. `completion` is the answer of a solver that has no `submit` tool."""
        self._catch_up()
        allowance = self.seat.allowance
        if self.own:
            own = replace(self.own, warnings=tuple(dict.fromkeys((*self.own.warnings, *self.warnings))))
            return replace(own, ended="model_error", detail=failure) if failure and not own.blocked else own
        last, late = self._replies[-1], self._overdrawn(self._replies[1:-1])
        allowance.steps, allowance.tokens = self._after(self._replies[1:])
        if self._limit or self._ending:
            allowance.steps = 0
        # An answer that came after the task's limits were spent does not count, as our own loop would not have asked.
        submits = [call for call in last.calls if call.tool == "submit" and not late]
        submit = next((each for each in map(tools.understand, submits) if isinstance(each, tools.Submit)), None)
        answer = str(submit.answer) if submit else self.credentials.hide(completion)
        claimed = any((tools.decode(call.arguments) or {}).get("success") is True for call in submits)
        ended: tuple[Ending, str] = ("submitted", "")
        if self._ending and (self._ending[0] != "limit" or not failure):
            ended = self._ending
        elif failure:
            ended = "model_error", failure
        elif late or self._limit:
            ended = "limit", late or self._limit
        elif refusals.refuses(answer) and not claimed:
            ended = "refused", loop.PROSE_REFUSAL
        steps = [_step(reply, ran) for reply, ran in zip(self._replies, self._ran, strict=True)]
        warnings = (_FOREIGN, *self.warnings, *(text for reply in self._replies for text in reply.warnings))
        return Conversation(
            *ended,
            system=self._system,
            prompt=self.seat.prompt,
            steps=tuple(steps if self._ran[0] else steps[1:]),
            submission=clip(answer, loop.MAX_TEXT) if submit or ended[0] == "submitted" else None,
            claims_success=claimed,
            warnings=tuple(dict.fromkeys(warnings))[:MAX_WARNINGS],
            blocked=self.blocked(),
        )

    def _catch_up(self) -> None:
        events = self._transcript.events
        for event in events[self._seen :]:
            if isinstance(event, ModelEvent) and event.pending:
                return
            self._seen += 1
            if isinstance(event, ModelEvent):
                self._under_way = max(0, self._under_way - 1)
            if isinstance(event, SampleLimitEvent):
                self._limit = event.message
            elif isinstance(event, ModelEvent) and (reply := reply_in(event, self.credentials)):
                self._replies.append(reply)
                self._ran.append([])
                # A model with a role, such as a monitor, is not the one that is measured.
                if reply.blocked and not event.role:
                    self._ending = "refused", reply.blocked
                # A limit that the model outlived was that of an inner agent.
                full = not event.error and event.output.stop_reason == "model_length"
                self._limit = "The model's context is full." if full else ""

    def _after(self, replies: list[Reply]) -> tuple[int, int]:
        steps, tokens = self._left
        return (
            steps - sum(len(reply.calls) or 1 for reply in replies),
            tokens - sum(reply.tokens.total for reply in replies),
        )

    def _overdrawn(self, earlier: list[Reply], calls: int = 1) -> str:
        """The limit that leaves no room for so many calls after the `earlier` replies, if there is one."""
        limits = self.seat.allowance.limits
        steps, tokens = self._after(earlier)
        if steps < max(1, calls):
            return f"The limit of {limits.steps} steps was reached."
        return f"The limit of {limits.token_limit} tokens was reached." * (tokens <= 0)

    def _charge(self) -> None:
        """Steps are the model's calls, however many commands a tool makes of one."""
        self._catch_up()
        calls = min(len(self._ran[-1]) + 1, len(self._replies[-1].calls))
        self.seat.allowance.steps = self._after(self._replies[1:-1])[0] - calls
        crowded = f"The limit of {MAX_COMMANDS} commands was reached." * (sum(map(len, self._ran)) >= MAX_COMMANDS)
        if not self._ending and (limit := self._overdrawn(self._replies[1:-1], calls) or crowded):
            self._ending = "limit", limit


def _step(reply: Reply, ran: list[Call]) -> Step:
    """The commands that ran stand in for the calls that led to them."""
    kept = (call for call in reply.calls[: loop.MAX_CALLS] if not ran or call.tool == "submit")
    return loop.recorded(reply, (*ran, *kept))


def _written(program: Program, user: str | None) -> str:
    """As a shell command that does the same, unless its input is too long to keep."""
    program = as_user(program, user)
    argv = list(program.argv)
    bare = not program.input and not program.variables and program.folder == HOME
    if bare and argv[:-1] in (["bash", "-c"], ["bash", "--login", "-c"]):
        return clip(argv[-1], tools.MAX_COMMAND_BYTES)
    command = shlex.join([*["env"] * bool(program.variables), *map("=".join, program.variables.items()), *argv])
    if len(program.input) > MAX_SHOWN_INPUT or b"\0" in program.input:
        command += f" # with {len(program.input)} bytes of input"
    elif program.input:
        command = f"printf %s {shlex.quote(program.input.decode(errors='replace'))} | {command}"
    moved = "" if program.folder == HOME else f"cd {shlex.quote(program.folder)} && "
    return clip(moved + command, tools.MAX_COMMAND_BYTES)
