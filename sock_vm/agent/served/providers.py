"""From a model's name and settings to the providers of Inspect's that ask it."""

import contextlib
import ipaddress
import json
import os
import re
import urllib.request
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from inspect_ai.model import ChatMessage, GenerateConfig, Model, get_model, modelapi
from inspect_ai.model._providers.openai_compatible import OpenAICompatibleAPI
from msgspec.structs import replace

from sock_vm.agent.credentials import Credentials, environment, public_url
from sock_vm.agent.served import exchange
from sock_vm.agent.served.attempt import ORIGINAL
from sock_vm.agent.served.failures import Kind
from sock_vm.agent.served.retries import REPLY_SECONDS, Route
from sock_vm.config.types import TOKENS_PER_STEP, ModelSettings
from sock_vm.errors import Error

MAX_CONNECTIONS = 256
"""The run's jobs limit the requests, and Inspect's own default would hold some of them up."""

_OPENAI_KEY = ModelSettings().key_variable
_SHORT_REPLY = 2048
_COMPATIBLE = "sock_vm_compatible"
_MARKUP = re.compile(r"\[/?(bold|blue|red)[a-z ]*\]")


@modelapi(name=_COMPATIBLE)
class CompatibleAPI(OpenAICompatibleAPI):
    """Inspect's provider for OpenAI-compatible servers, with each reply going back as the server wrote it.

    Servers put reasoning and its signatures in fields of their own, and some refuse a conversation that lacks them.
    """

    def service_model_name(self) -> str:
        return self.model_name

    async def messages_to_openai(self, input: list[ChatMessage]) -> list[Any]:
        converted = await super().messages_to_openai(input)
        originals = ((message.metadata or {}).get(ORIGINAL) for message in input)
        return [
            _as_written(ours, theirs) if theirs else ours for ours, theirs in zip(converted, originals, strict=True)
        ]


def connect(name: str, settings: ModelSettings) -> tuple[Route, Credentials]:
    """Sends no request."""
    provider, _, model_id = name.partition("/")
    if provider == "openai" and settings.base_url is None:
        settings = replace(settings, base_url=os.environ.get("OPENAI_BASE_URL") or None)
    elif provider != "openai" and settings.api:
        raise Error(f"`api` chooses between OpenAI's two APIs, and {name} has neither.", "Leave it out.")
    credentials = Credentials(settings)
    config = GenerateConfig(
        temperature=settings.temperature,
        max_tokens=settings.reply_tokens,
        reasoning_effort=settings.reasoning_effort,
        reasoning_tokens=settings.reasoning_tokens,
        extra_body=settings.extra_body or None,
        extra_headers=credentials.headers or None,
        attempt_timeout=REPLY_SECONDS,
        max_connections=MAX_CONNECTIONS,
    )
    url, arguments = settings.base_url, dict[str, Any]()
    if provider == "openai" and url and urlsplit(url).hostname != "api.openai.com":
        return _compatible(model_id, url, settings, config, credentials), credentials
    if provider == "openai" and settings.api:
        arguments["responses_api"] = settings.api == "responses"
    if provider == "anthropic" and settings.extra_body:
        # From the configuration, this provider takes only the few fields that it knows.
        arguments["extra_body"] = settings.extra_body
    route = Route(_load(name, url, credentials.key, credentials, **arguments), config)
    if not settings.reply_tokens and route.model.api.max_tokens() == _SHORT_REPLY and provider != "hf":
        # Inspect's default for some providers is too short to reason in. It stays for a model that takes no more.
        longer = config.merge(GenerateConfig(max_tokens=TOKENS_PER_STEP))
        route = Route(route.model, longer, {"invalid": route, "context": route})
    return route, credentials


def _compatible(
    model_id: str, url: str, settings: ModelSettings, config: GenerateConfig, credentials: Credentials
) -> Route:
    """Chat Completions, which every such server has, unless it turns out that this model needs Responses."""
    key = credentials.key or (environment(_OPENAI_KEY) if os.environ.get(_OPENAI_KEY, "").strip() else "no-key")

    def load(responses: bool) -> Model:
        options = {"service": "openai", "strict_tools": False, "default_query": credentials.query}
        return _load(f"{_COMPATIBLE}/{model_id}", public_url(url), key, credentials, responses_api=responses, **options)

    # Inspect would ask for summaries of the reasoning, which many servers refuse.
    responses = Route(load(responses=True), config.merge(GenerateConfig(reasoning_summary="none")))
    if settings.api == "responses":
        return responses
    chat = load(responses=False)
    fallbacks: dict[Kind, Route] = {} if settings.api else {"missing": responses, "tools": responses}
    if not settings.reply_tokens:
        return Route(chat, config, fallbacks)
    # Most servers know only the old name of this field, and OpenAI's reasoning models only the new one.
    renamed = {"max_tokens": None, "extra_body": {**settings.extra_body, "max_completion_tokens": config.max_tokens}}
    return Route(chat, config, {**fallbacks, "token_field": Route(chat, config.model_copy(update=renamed), fallbacks)})


def _load(name: str, url: str | None, key: str | None, credentials: Credentials, **arguments: Any) -> Model:
    try:
        with _proxy_for(url):
            model = get_model(name, base_url=url, api_key=key, memoize=False, **arguments)
    except Exception as error:
        hint = "Inspect's documentation lists its providers, with the package and the variables that each needs."
        if re.search("proxy|socks", str(error), re.IGNORECASE):
            raise Error(
                "The proxy that the environment names cannot be used.",
                "Set HTTPS_PROXY to an http:// proxy, or add the server to NO_PROXY.",
            ) from None
        cause = credentials.quote(_MARKUP.sub("", str(error) or type(error).__name__))
        raise Error(f"Inspect cannot load the model {name!r}: {cause}", hint) from None
    if client := exchange.sdk_client(model):
        client.timeout = REPLY_SECONDS
        # A redirect would take the conversation, and perhaps the key, to a server that the user never named.
        client._client.follow_redirects = False
    return model


@contextlib.contextmanager
def _proxy_for(url: str | None) -> Iterator[None]:
    """While a client is made, the environment names only a proxy that applies to `url`, and none for loopback.

    httpx sets up every proxy that it finds there, and fails on one that it cannot use even if no request would.
    """
    parts, proxies = urlsplit(url or "https://"), urllib.request.getproxies()
    host = parts.hostname or ""
    direct = _is_loopback(host) or (host and urllib.request.proxy_bypass(host))
    changes = {"no_proxy": "*" if direct else f"{proxies.get('no', '')},localhost,127.0.0.1,::1"}
    if parts.scheme in proxies:
        changes["all_proxy"] = ""
    earlier = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name in changes:
            del os.environ[name]
        os.environ.update(earlier)


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _as_written(converted: Any, original: dict[str, Any]) -> dict[str, Any]:
    """The server's own message, changed only where a strict server would reject it."""
    message = {**original, "role": "assistant"}
    calls = []
    for call, theirs in zip(converted.get("tool_calls") or (), message.pop("tool_calls") or (), strict=False):
        with contextlib.suppress(ValueError, RecursionError):
            if json.loads(theirs["function"]["arguments"]) == json.loads(call["function"]["arguments"]):
                call["function"]["arguments"] = theirs["function"]["arguments"]
        calls.append({**theirs, **call})
    if calls:
        return {**message, "tool_calls": calls}
    return {**message, "content": message.get("content") or converted["content"].strip()}
