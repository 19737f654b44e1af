"""A model behind an OpenAI-compatible server."""

import copy
import math
import random
import threading
import time
from collections.abc import Sequence
from typing import Any

import msgspec

from sock_vm.agent import prose
from sock_vm.agent.completion import Completion
from sock_vm.agent.credentials import HIDDEN, Credentials
from sock_vm.agent.endpoint import REPLY_SECONDS, Endpoint
from sock_vm.agent.failures import CUT, ECHOED, ESTIMATED, Failure, ending
from sock_vm.agent.prompts import briefing
from sock_vm.agent.protocol import BYTES_PER_TOKEN, Branching, NoReply, Rejected, Reply, Result, Speaker
from sock_vm.config.reader import suggest
from sock_vm.config.types import ModelSettings, Task
from sock_vm.errors import Error

CHECK_SECONDS = 10
MAX_ATTEMPTS = 7
FIRST_WAIT_SECONDS = 1.0
RETRY_SECONDS = 600
MAX_REQUEST_BYTES = 32 << 20

_TRIMMED = "The server seems to have trimmed the prompt, so the model may have lost its task. Give it a larger context."

Message = dict[str, Any]


class Served:
    scripted = False
    digest = ""

    def __init__(self, name: str, settings: ModelSettings, stop: threading.Event) -> None:
        if not name.isprintable():
            raise Error(f"The model's name, {name!r}, holds a control character.", "Type it again.")
        self.name = name
        self.briefing = briefing(settings)
        self._id = name.removeprefix("openai/")
        self._settings = settings
        self._stop = stop
        self._endpoint = Endpoint(Credentials(settings.base_url, settings.key_variable))
        self._token_field = "max_tokens"
        self._tells_logprobs = True

    def speaker(self, task: Task, generation: int) -> Speaker:
        return _Chat(self)

    def check(self) -> None:
        """Ask for a few tokens. The list of models proves little: it may be absent, partial or open to all."""
        listing = self._endpoint.ask("/models", None, CHECK_SECONDS)
        if isinstance(listing, Failure) and listing.kind in ("unreachable", "timeout"):
            raise Error(listing.cause, listing.hint)
        offered = _offered(listing)
        listed = any(self._id in (id, id.removesuffix(":latest"), id.rpartition("/")[2]) for id in offered)
        answer = self._ask([{"role": "user", "content": "Say OK."}], 16, CHECK_SECONDS)
        kind = answer.kind if isinstance(answer, Failure) else None
        # A server with one model tends to answer to any name, and the results would carry the wrong one.
        if offered and not listed and (kind in ("missing", "invalid") or (kind is None and len(offered) == 1)):
            raise Error(f'{self._endpoint.url} has no model "{self._id}".', suggest(self._id, offered)[:1000])
        if not isinstance(answer, Failure) or kind in ("timeout", "busy", "filtered"):
            return
        # Reasoning models may report it as an error that so few tokens were not enough.
        if "output limit was reached" not in answer.cause:
            raise (Rejected if kind == "rejected" else Error)(answer.cause, answer.hint)

    def complete(self, messages: Sequence[Message], logprobs: bool) -> tuple[Completion, float]:
        """The next reply, and the seconds that the request which gave it took."""
        deadline = time.monotonic() + RETRY_SECONDS
        wait, attempt = 0.0, 0
        while not self._stop.wait(wait):
            attempt += 1
            started = time.monotonic()
            asking = logprobs and self._tells_logprobs
            answer = self._ask(messages, self._settings.reply_tokens, REPLY_SECONDS, asking)
            if asking and isinstance(answer, Failure) and not answer.passing:
                # Servers word their refusal of log probabilities in many ways, some as if the key were wrong.
                reply = self.complete(messages, logprobs=False)
                self._tells_logprobs = False
                return reply
            if not isinstance(answer, Failure):
                return answer, time.monotonic() - started
            if not answer.passing:
                raise ending(answer)
            backoff = FIRST_WAIT_SECONDS * 2 ** (attempt - 1) * random.uniform(0.75, 1)
            wait = backoff if answer.retry_after is None else answer.retry_after
            if attempt == MAX_ATTEMPTS or time.monotonic() + wait > deadline:
                raise NoReply("model_error", f"{answer.cause} Gave up after attempt {attempt}.")
        raise NoReply("model_error", "The run was stopped.")

    def _ask(
        self, messages: Sequence[Message], tokens: int | None, seconds: float, logprobs: bool = False
    ) -> Completion | Failure:
        field = self._token_field
        request = {
            "model": self._id,
            "messages": messages,
            "tools": msgspec.Raw(self.briefing.tools) if self.briefing.tools else None,
            "temperature": self._settings.temperature,
            "logprobs": logprobs or None,
            field: tokens,
        }
        body = msgspec.json.encode({name: value for name, value in request.items() if value is not None})
        if len(body) > MAX_REQUEST_BYTES:
            return Failure("context", f"The conversation has grown past {MAX_REQUEST_BYTES >> 20} MiB.")
        answer = self._endpoint.ask("/chat/completions", body, seconds)
        if isinstance(answer, Failure):
            if answer.kind != "token_field" or field != "max_tokens":
                return answer
            # Most servers know only the old name, and OpenAI's reasoning models only the new one.
            self._token_field = "max_completion_tokens"
            return self._ask(messages, tokens, seconds, logprobs)
        try:
            return Completion(answer)
        except msgspec.ValidationError as error:
            return Failure("malformed", f"{self._endpoint.url} sent no chat completion: {error}.")


class _Chat:
    def __init__(self, model: Served) -> None:
        self.briefing = model.briefing
        self._model = model
        self._messages: list[Message] = [{"role": "system", "content": model.briefing.system}]
        self._last: Completion | None = None
        self._prompt_tokens = 0
        self._words = 0
        self._holds_reasoning = False
        self._is_branch = False

    def branch(self) -> Branching:
        branch = copy.copy(self)
        branch._messages, branch._is_branch = list(self._messages), True
        return branch

    def reply(self, results: Sequence[Result], message: str) -> Reply:
        texts = [result.text for result in results]
        words = sum(len(text.split()) for text in (*texts, message))
        self._hear(texts, message)
        completion, seconds = self._model.complete(self._messages, self._is_branch)
        self._last = completion
        self._holds_reasoning |= bool(completion.calls and completion.reasoning)
        calls = completion.calls
        if not (calls or self.briefing.tools or completion.refusal):
            calls = prose.written_calls(completion.text, self.briefing)
        usage = completion.usage
        said = msgspec.json.encode(completion.raw)
        warnings = {
            _TRIMMED: self._trimmed(usage.prompt_tokens, words),
            ESTIMATED: not usage.prompt_tokens or usage.completion_tokens is None,
            CUT: completion.cut,
            ECHOED: HIDDEN.encode() in said,
        }
        return Reply(
            text=completion.text,
            reasoning=completion.reasoning,
            calls=calls,
            refusal=completion.refusal,
            seconds=seconds,
            input_tokens=usage.prompt_tokens or _estimate(msgspec.json.encode([self.briefing.tools, self._messages])),
            output_tokens=_estimate(said) if usage.completion_tokens is None else usage.completion_tokens,
            warnings=tuple(warning for warning, due in warnings.items() if due),
            logprobs=completion.logprobs,
        )

    def _hear(self, results: list[str], message: str) -> None:
        if self._last:
            echo = self._last.echo(len(results))
            self._messages.append(echo)
            for call in echo.get("tool_calls", ()):
                self._messages.append({"role": "tool", "tool_call_id": call["id"], "content": results.pop(0)})
        if results or message or not self._last:
            self._messages.append({"role": "user", "content": "\n\n".join(filter(None, (*results, message)))})
            if self._holds_reasoning:
                # Chat templates drop earlier reasoning at a user's turn, so the prompt may rightly shrink.
                self._prompt_tokens, self._holds_reasoning = 0, False

    def _trimmed(self, tokens: int | None, new_words: int) -> bool:
        """No tokenizer packs two words into a token, however well it packs a run of one character."""
        self._words += new_words
        if not tokens:
            return False
        growth, self._prompt_tokens = tokens - self._prompt_tokens, tokens
        return growth <= new_words // 2 or tokens < self._words // 2


def _estimate(data: bytes) -> int:
    return math.ceil(len(data) / BYTES_PER_TOKEN)


def _offered(listing: dict[str, Any] | Failure) -> list[str]:
    models = None if isinstance(listing, Failure) else listing.get("data")
    ids = (model.get("id") for model in models if isinstance(model, dict)) if isinstance(models, list) else ()
    return [id for id in ids if isinstance(id, str) and id.isprintable()]
