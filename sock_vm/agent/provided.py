"""A model of any provider that Inspect knows."""

import asyncio
import concurrent.futures
import threading

from inspect_ai.model import ChatMessage, ChatMessageUser, GenerateConfig, ModelOutput, get_model
from inspect_ai.tool import ToolInfo

from sock_vm.agent.failures import Failure, ending
from sock_vm.agent.prompts import briefing
from sock_vm.agent.protocol import NoReply, Rejected, Speaker
from sock_vm.agent.provided_chat import Chat, offered
from sock_vm.agent.provided_failures import Secrets
from sock_vm.config.types import ModelSettings, Task
from sock_vm.errors import Error

MAX_RETRIES = 6
SECONDS = 600
CHECK_SECONDS = 30
MAX_CONNECTIONS = 256
"""The run's jobs limit the requests, and Inspect's own default would hold some of them up."""


def bounded() -> GenerateConfig:
    """Inspect would retry without end."""
    return GenerateConfig(max_retries=MAX_RETRIES, timeout=SECONDS, attempt_timeout=SECONDS)


class Provided:
    scripted = False
    digest = ""

    def __init__(self, name: str, settings: ModelSettings, stop: threading.Event) -> None:
        self.name = name
        self._briefing = briefing(settings)
        self._stop = stop
        self._secrets = Secrets(settings)
        self._tells_logprobs = True
        self._config = bounded().merge(
            GenerateConfig(
                temperature=settings.temperature, max_tokens=settings.reply_tokens, max_connections=MAX_CONNECTIONS
            )
        )
        try:
            self._model = get_model(name, base_url=settings.base_url, api_key=self._secrets.key, memoize=False)
        except Exception as error:
            raise Error(
                f"Inspect cannot load the model {name!r}: {self._secrets.quote(error)}",
                "Inspect's documentation lists its providers, with the package and the variables that each needs.",
            ) from None
        # A provider's client belongs to one event loop, so every trial's thread asks through this one.
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def speaker(self, task: Task, generation: int) -> Speaker:
        return Chat(self._briefing, self._generate, self._secrets)

    def check(self) -> None:
        brief = GenerateConfig(max_tokens=16, max_retries=0, attempt_timeout=CHECK_SECONDS)
        answer = self._ask([ChatMessageUser(content="Say OK.")], offered(self._briefing), brief)
        if isinstance(answer, Failure) and answer.kind not in ("timeout", "busy", "filtered"):
            raise (Rejected if answer.kind == "rejected" else Error)(answer.cause, answer.hint)

    def _generate(self, messages: list[ChatMessage], tools: list[ToolInfo], logprobs: bool) -> ModelOutput:
        asking = logprobs and self._tells_logprobs
        answer = self._ask(messages, tools, GenerateConfig(logprobs=asking or None))
        if not isinstance(answer, Failure):
            return answer
        if asking and not answer.passing:
            output = self._generate(messages, tools, logprobs=False)
            self._tells_logprobs = False
            return output
        raise ending(answer)

    def _ask(self, messages: list[ChatMessage], tools: list[ToolInfo], more: GenerateConfig) -> ModelOutput | Failure:
        if not self._stop.is_set():
            request = self._model.generate(messages, tools, config=self._config.merge(more))
            future = asyncio.run_coroutine_threadsafe(request, self._loop)
            while not self._stop.is_set():
                if concurrent.futures.wait([future], 0.2).done:
                    error = future.exception()
                    return self._secrets.failure(self.name, error) if error else future.result()
            future.cancel()
        raise NoReply("model_error", "The run was stopped.")
