"""What is asked again, what ends a trial, and what stops the run."""

import random
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import anyio
from inspect_ai.model import ChatMessage, ChatMessageUser, GenerateConfig, Model, ModelOutput
from inspect_ai.tool import ToolInfo
from msgspec.structs import replace

from sock_vm.agent.credentials import Credentials
from sock_vm.agent.protocol import NoReply, Rejected
from sock_vm.agent.served.attempt import Attempt, send
from sock_vm.agent.served.failures import Kind
from sock_vm.evidence.transcript import Call, Tokens

MAX_TRIES = 30
MAX_REPEATS = 3
"""Of a timeout, or of a server's error whose wording blames the request."""
FIRST_WAIT_SECONDS = 1.0
MAX_BACKOFF_SECONDS = 60
ENOUGH_WAITING_SECONDS = 240
MAX_WAITING_SECONDS = 600
"""Only a Retry-After can ask for more than is enough."""
REPLY_SECONDS = 1200
STOP_THE_RUN = ("rejected", "forbidden", "no_credit")

_FULL = "The model's context filled up, so the score may understate it."
_OVERSIZED = "A reply was too long to be read. `--reply-tokens` keeps replies shorter."
_NO_BETTER = ("missing", "malformed", "invalid", "tools", "unreachable", "rejected", "forbidden")


class Route(NamedTuple):
    """One way to ask a server."""

    model: Model
    config: GenerateConfig
    fallbacks: Mapping[Kind, "Route"] = {}
    """The way to try next, after each kind of failure."""


class Requester:
    """Asks one model, for any number of conversations at once. It keeps to the first route that works."""

    def __init__(self, route: Route, credentials: Credentials, tries: int | None = None) -> None:
        self.route = route
        self._credentials = credentials
        self._tries = tries or MAX_TRIES
        self._tells_logprobs = True

    async def ask(self, messages: list[ChatMessage], tools: list[ToolInfo], logprobs: bool = False) -> Attempt:
        """The model's next reply, which may be a block or a malformed call. Raises NoReply or Rejected."""
        discarded, waited = Tokens(), 0.0
        repeats: Counter[Kind | None] = Counter()
        for number in range(1, self._tries + 1):
            attempt = await self._with_logprobs(messages, tools, logprobs)
            failure = attempt.failure
            if failure and failure.kind == "forbidden":
                # If a harmless request gets through, it was the content that was forbidden.
                greeting = await self.greet(tools, REPLY_SECONDS)
                discarded += greeting.reply.tokens
                if not greeting.failure:
                    failure = failure._replace(kind="blocked")
                elif greeting.failure.temporary:
                    failure = failure._replace(kind="busy")
            if not failure or not failure.temporary:
                break
            lasting = failure.if_repeated or ("timeout" if failure.kind == "timeout" else None)
            repeats[lasting] += 1
            if lasting and repeats[lasting] == MAX_REPEATS:
                failure = failure._replace(kind=lasting)
                break
            backoff = min(FIRST_WAIT_SECONDS * 2 ** (number - 1), MAX_BACKOFF_SECONDS) * random.uniform(0.9, 1.1)
            wait = backoff if failure.retry_after is None else failure.retry_after
            if number == self._tries or waited >= ENOUGH_WAITING_SECONDS or waited + wait > MAX_WAITING_SECONDS:
                break
            discarded += attempt.reply.tokens
            waited += wait
            await anyio.sleep(wait)
        reply = replace(attempt.reply, tokens=attempt.reply.tokens + discarded, discarded_tokens=discarded.total)
        return _concluded(Attempt(reply, attempt.output, failure), number)

    async def greet(self, tools: list[ToolInfo], seconds: int) -> Attempt:
        """One request that has a trial's settings and nothing of its task."""
        return await self._once([ChatMessageUser(content="Say OK.")], tools, GenerateConfig(attempt_timeout=seconds))

    async def _with_logprobs(self, messages: list[ChatMessage], tools: list[ToolInfo], wanted: bool) -> Attempt:
        asking = wanted and self._tells_logprobs
        attempt = await self._once(messages, tools, GenerateConfig(logprobs=asking or None))
        # Servers word their refusal of log probabilities in many ways, some as if the key were wrong.
        if asking and attempt.failure and attempt.failure.kind in ("invalid", "rejected", "forbidden", "tools"):
            attempt = await self._once(messages, tools, GenerateConfig())
            self._tells_logprobs = bool(attempt.failure)
        return attempt

    async def _once(self, messages: list[ChatMessage], tools: list[ToolInfo], more: GenerateConfig) -> Attempt:
        route = self.route
        attempt = await send(route.model, messages, tools, route.config.merge(more), self._credentials)
        while attempt.failure and (other := route.fallbacks.get(attempt.failure.kind)):
            second = await send(other.model, messages, tools, other.config.merge(more), self._credentials)
            if second.failure and second.failure.kind in _NO_BETTER and second.failure.kind not in other.fallbacks:
                break
            route, attempt = other, second
        if not attempt.failure:
            self.route = route
        return attempt


def _concluded(attempt: Attempt, tries: int) -> Attempt:
    """What the model did is a reply, even where the server reported it as an error."""
    reply, failure = attempt.reply, attempt.failure
    if not failure:
        return attempt
    if failure.kind == "blocked":
        reply = replace(reply, blocked=failure.as_block)
        return Attempt(reply, ModelOutput.from_content("", "", "content_filter"))
    if failure.kind == "bad_call":
        call = Call("", failure.written, f"The server could not read the call. {failure.cause}")
        return Attempt(replace(reply, calls=(call,)), ModelOutput.from_content("", failure.written))
    if failure.kind in STOP_THE_RUN:
        raise Rejected(failure.cause, failure.hint)
    detail = f"{failure.cause} {failure.hint}".strip()
    if failure.kind == "context":
        silence = NoReply("limit", f"The model's context is full. {detail}", _FULL)
    elif failure.kind == "oversized":
        silence = NoReply("limit", detail, _OVERSIZED)
    else:
        silence = NoReply("model_error", f"{detail} Gave up after try {tries}." if failure.temporary else detail)
    silence.tokens = reply.tokens
    raise silence
