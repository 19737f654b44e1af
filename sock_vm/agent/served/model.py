"""A served model in a run, where each trial has a thread and Inspect needs an event loop."""

import asyncio
import concurrent.futures
import contextvars
import threading
from collections.abc import Coroutine
from typing import Any, TypeVar

import anyio
import openai
from inspect_ai.model import ChatMessage
from inspect_ai.model._assistant_internal import init_sample_assistant_internal
from inspect_ai.tool import ToolInfo

from sock_vm.agent import provider_tools
from sock_vm.agent.prompts import briefing
from sock_vm.agent.protocol import NoReply, Rejected, Speaker
from sock_vm.agent.served import exchange, providers
from sock_vm.agent.served.attempt import Attempt, failure_of
from sock_vm.agent.served.chat import Chat, offered
from sock_vm.agent.served.retries import STOP_THE_RUN, Requester
from sock_vm.config.reader import suggest
from sock_vm.config.types import Limits, ModelSettings, Task
from sock_vm.errors import Error
from sock_vm.evidence.transcript import Tokens

T = TypeVar("T")

CHECK_SECONDS = 10


class Served:
    scripted = False
    digest = ""

    def __init__(self, name: str, settings: ModelSettings, stop: threading.Event) -> None:
        if not name.isprintable():
            raise Error(f"The model's name, {name!r}, holds a control character.", "Type it again.")
        provider_tools.require_offline(name)
        provider_tools.require_no_tools(settings.extra_body)
        self.name = name
        self._settings = settings
        self._stop = stop
        route, self._credentials = providers.connect(name, settings)
        self._requester = Requester(route, self._credentials)

    def speaker(self, task: Task, generation: int) -> Speaker:
        # Providers keep each reply's raw blocks in a context variable, which Inspect renews only for its own samples.
        context = contextvars.Context()
        context.run(init_sample_assistant_internal)

        def ask(messages: list[ChatMessage], tools: list[ToolInfo], logprobs: bool) -> Attempt:
            return context.copy().run(self._run, self._requester.ask(messages, tools, logprobs))

        return Chat(briefing(task.limits, self._settings), ask)

    def check(self) -> Tokens:
        """Send one short request as a trial would. A server that is only busy or slow passes."""
        model_id = self.name.partition("/")[2]
        listed = self._run(self._listed())
        reply, _, failure = self._run(self._requester.greet(offered(briefing(Limits(), self._settings)), CHECK_SECONDS))
        kind = (failure.if_repeated or failure.kind) if failure else None
        known = any(model_id in (each, each.removesuffix(":latest"), each.rpartition("/")[2]) for each in listed)
        # A server with one model tends to answer to any name, and the results would carry the wrong one.
        if listed and not known and (kind == "missing" or (kind is None and len(listed) == 1)):
            raise Error(f'{self._server} has no model "{model_id}".', suggest(model_id, listed)[:1000])
        if not failure or not kind or kind in ("timeout", "busy", "blocked", "bad_call", "oversized"):
            return reply.tokens
        raise (Rejected if kind in STOP_THE_RUN else Error)(failure.cause, failure._replace(kind=kind).hint)

    @property
    def _server(self) -> str:
        return self._requester.route.model.api.base_url or self.name

    async def _listed(self) -> list[str]:
        """The models of an OpenAI-compatible server. The list proves little: it may be absent or partial."""
        model = self._requester.route.model
        if not self.name.startswith("openai/") or not model.api.base_url:
            return []
        try:
            with anyio.fail_after(CHECK_SECONDS), exchange.recorded(model, self._credentials):
                page = await exchange.sdk_client(model).models.list(extra_headers=self._credentials.headers)
            return [self._credentials.hide(each.id) for each in page.data if each.id.isprintable()]
        except (TimeoutError, openai.APIConnectionError) as error:
            failure = failure_of(error, self._server, self._credentials)
        except (openai.OpenAIError, ValueError, AttributeError, TypeError, RecursionError):
            return []
        assert failure
        raise Error(failure.cause, failure.hint)

    def _run(self, request: Coroutine[Any, Any, T]) -> T:
        if self._stop.is_set():
            request.close()
        else:
            future = asyncio.run_coroutine_threadsafe(request, _LOOP)
            while not self._stop.is_set():
                if concurrent.futures.wait([future], 0.2).done:
                    return future.result()
            future.cancel()
        raise NoReply("model_error", "The run was stopped.")


# Inspect's clients and limits belong to one event loop, so every trial's thread asks through this one.
_LOOP = asyncio.new_event_loop()
threading.Thread(target=_LOOP.run_forever, daemon=True).start()
