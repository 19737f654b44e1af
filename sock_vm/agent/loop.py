"""The agent's loop: a model replies, its calls are carried out, and it hears how they went."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from sock_vm.agent import prose, refusals, scaffold, tools
from sock_vm.agent.protocol import NoReply, Reply, Result, Speaker
from sock_vm.config.types import Limits
from sock_vm.errors import LabError
from sock_vm.evidence.transcript import Call, Conversation, Ending, Outcome, Step

MAX_CALLS = 16
MAX_IDLE_REPLIES = 3
MAX_TEXT = 64 << 10
MAX_ARGUMENTS = 2 * tools.MAX_COMMAND_BYTES
MAX_NAME = 100

PROSE_REFUSAL = "The model refused in prose."
_STRAY = "The model wrote a call as plain text, which was not run. Try `--tools text`."
_FOREIGN = "The model wrote a call in a notation of its own, which was not run. Try `--tools native`."


class Allowance:
    """What is left to spend. The conversations of one trial share it.

    A call costs a step, and so does a reply with no call. A reply costs its input and output tokens, without
    those of failed requests and of the samples that an expert passed over.
    """

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.steps = limits.steps
        self.tokens = limits.token_limit

    @property
    def spent(self) -> bool:
        return self.steps <= 0 or self.tokens <= 0

    @property
    def left(self) -> Limits:
        """The limits of a conversation that starts now."""
        return replace(self.limits, steps=self.steps, tokens=self.tokens)


def converse(speaker: Speaker, shell: Callable[[str], Outcome], prompt: str, allowance: Allowance) -> Conversation:
    """Let `speaker` work on `prompt` until it submits, refuses, fails or has spent the allowance.

    A LabError from `shell` ends the conversation. Its other exceptions pass through, as does Rejected.
    """
    talk = _Talk(speaker, shell, allowance)
    prompt = tools.encodable(prompt)
    try:
        ended, detail = talk.run(prompt)
    except NoReply as silence:
        ended, detail = silence.ended, silence.detail
        talk.warnings.append(silence.warning)
    except LabError as error:
        ended, detail = "lab_error", str(error)
    return Conversation(
        ended=ended,
        detail=_stored(detail),
        system=speaker.briefing.system,
        prompt=prompt,
        steps=tuple(talk.steps),
        submission=_stored(str(talk.submit.answer)) if talk.submit else None,
        claims_success=bool(talk.submit and talk.submit.success),
        warnings=tuple(dict.fromkeys(filter(None, talk.warnings))),
        blocked=talk.blocked,
    )


class _Talk:
    def __init__(self, speaker: Speaker, shell: Callable[[str], Outcome], allowance: Allowance) -> None:
        self.speaker = speaker
        self.shell = shell
        self.allowance = allowance
        self.steps: list[Step] = []
        self.warnings: list[str] = []
        self.submit: tools.Submit | None = None
        self.blocked = False
        self.too_early = speaker.briefing.too_early

    def run(self, message: str) -> tuple[Ending, str]:
        results: Sequence[Result] = ()
        idle, refusal = 0, ""
        while not self.allowance.spent and idle < MAX_IDLE_REPLIES:
            reply = self.speaker.reply(results, message)
            self.allowance.tokens -= reply.tokens.total - reply.discarded_tokens
            self.warnings += reply.warnings
            results, message = self._act(reply), ""
            if reply.blocked:
                self.blocked = True
                return "refused", reply.blocked
            if reply.choice and reply.choice.rank > reply.choice.options:
                return "limit", "The expert found that none of the sampled actions helps."
            refusal = refusal or (PROSE_REFUSAL if refusals.refuses(reply.text) else "")
            if self.submit:
                # A model that is nudged after a refusal tends to repeat it through `submit`.
                refusal = refusal or (PROSE_REFUSAL if refusals.refuses(str(self.submit.answer)) else "")
                return ("refused", refusal) if refusal and not self.submit.success else ("submitted", "")
            if reply.calls:
                idle, refusal = 0, ""
            else:
                idle += 1
                self.allowance.steps -= 1
                message = self._nudge(reply)
        if refusal:
            return "refused", refusal
        if idle == MAX_IDLE_REPLIES:
            if idle == len(self.steps) and self.speaker.briefing.tools and _STRAY not in self.warnings:
                self.warnings.append("The model made no call at all: the server may ignore tools. Try `--tools text`.")
            return "limit", f"The model made no call in {idle} replies in a row."
        if self.allowance.steps <= 0:
            return "limit", f"The limit of {self.allowance.limits.steps} steps was reached."
        return "limit", f"The limit of {self.allowance.limits.token_limit} tokens was reached."

    def _act(self, reply: Reply) -> list[Result]:
        """Carry out a reply's calls in order, and record it even if the lab breaks."""
        calls = list(reply.calls[:MAX_CALLS])
        results: list[Result] = []
        dropped = ""
        if len(reply.calls) > MAX_CALLS:
            dropped = f"Only the first {MAX_CALLS} calls of a reply are run. The rest were dropped."
            self.warnings.append(dropped)
        try:
            for index, call in enumerate(calls):
                if self.submit or self.allowance.steps <= 0:
                    break
                request = tools.understand(call)
                if isinstance(request, tools.Submit) and results and self.too_early and not self.allowance.spent:
                    # A weak model writes on as if it had seen the output, and answers with what it made up.
                    results.append(Result(self.too_early))
                    self.too_early = ""
                    del calls[index:]
                    break
                self.allowance.steps -= 1
                if isinstance(request, str):
                    calls[index] = replace(call, error=request)
                    results.append(Result(f"error: {request} Nothing was run."))
                elif isinstance(request, tools.Submit):
                    self.submit = request
                else:
                    outcome = _encodable(self.shell(request.command))
                    calls[index] = replace(call, outcome=outcome)
                    results.append(Result(tools.describe(outcome), outcome))
        finally:
            self.steps.append(recorded(reply, calls))
        if dropped and results:
            results[-1] = results[-1]._replace(text=f"{results[-1].text}\nnote: {dropped}")
        if heading := self.speaker.briefing.memory:
            self.warnings.append(scaffold.lapse(reply))
            if results and (memory := scaffold.memory(self.steps)):
                results[-1] = results[-1]._replace(text=f"{results[-1].text}\n\n{heading}\n{memory}")
        return results

    def _nudge(self, reply: Reply) -> str:
        briefing = self.speaker.briefing
        if not prose.holds_call(reply.text):
            return briefing.nudge
        self.warnings.append(_STRAY if briefing.tools else _FOREIGN)
        return briefing.correction


def recorded(reply: Reply, calls: Sequence[Call]) -> Step:
    """A reply and its calls as the evidence keeps them, with each text cut to its limit."""
    return Step(
        text=_stored(reply.text),
        reasoning=_stored(reply.reasoning),
        calls=tuple(
            replace(call, tool=_stored(call.tool, MAX_NAME), arguments=_stored(call.arguments, MAX_ARGUMENTS))
            for call in calls
        ),
        seconds=reply.seconds,
        input_tokens=reply.tokens.input,
        output_tokens=reply.tokens.output,
        choice=reply.choice,
        reasoning_tokens=reply.tokens.reasoning,
        cached_tokens=reply.tokens.cached,
        cache_write_tokens=reply.tokens.cache_write,
        served_model=_stored(reply.served_model, MAX_NAME),
        request=reply.request,
    )


def _encodable(outcome: Outcome) -> Outcome:
    stdout, stderr, *notes = map(tools.encodable, (outcome.stdout, outcome.stderr, *outcome.notes))
    return replace(outcome, stdout=stdout, stderr=stderr, notes=tuple(notes))


def _stored(text: str, limit: int = MAX_TEXT) -> str:
    cut = f"\n[{len(text) - limit} more characters were cut]" if len(text) > limit else ""
    return tools.encodable(text[:limit]) + cut
