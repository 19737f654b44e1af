"""The HTTP request and response behind one of Inspect's calls to a model.

Inspect keeps neither the status of an error nor a call's arguments as they were written, and reads a response of
any size. So a hook on the provider's HTTP client bounds the response, takes the secrets out, repairs it, and keeps it.
That needs a client made by OpenAI's or Anthropic's SDK, as most providers have. For the others an Exchange stays empty.
"""

import contextlib
import email.utils
import json
import math
import time
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import msgspec
from inspect_ai.model import Model

from sock_vm.agent.credentials import Credentials
from sock_vm.agent.served import repair

MAX_RESPONSE_BYTES = 4 << 20

_ENDPOINTS = ("/chat/completions", "/responses", "/messages")


@dataclass
class Exchange:
    credentials: Credentials
    endpoint: str = ""
    request: dict[str, Any] = field(default_factory=dict)
    status: int | None = None
    retry_after: float | None = None
    body: Any = None
    """The response as JSON, or as text if it is none. None for a stream of events."""
    repaired: dict[str, Any] | None = None
    """What Inspect was given in place of a chat completion."""
    oversized: bool = False


_current: ContextVar[Exchange | None] = ContextVar("exchange", default=None)


def sdk_client(model: Model) -> Any:
    """The provider's client from OpenAI's or Anthropic's SDK, or None."""
    client = getattr(model.api, "client", None)
    return client if hasattr(getattr(client, "_client", None), "event_hooks") else None


@contextlib.contextmanager
def recorded(model: Model, credentials: Credentials) -> Iterator[Exchange]:
    """Of the call that this task makes to `model` meanwhile. The hook leaves those of other tasks alone."""
    if client := sdk_client(model):
        # The SDK's own retries would multiply ours.
        client.max_retries = 0
        if _on_response not in (hooks := client._client.event_hooks["response"]):
            hooks.append(_on_response)
    token = _current.set(exchange := Exchange(credentials))
    try:
        yield exchange
    finally:
        _current.reset(token)


async def _on_response(response: Any) -> None:
    exchange, request = _current.get(), response.request
    if not exchange:
        return
    endpoint = next(filter(request.url.path.endswith, _ENDPOINTS), "")
    sent = json.loads(await request.aread() or "{}") if endpoint else {}
    data = None
    if not (sent.get("stream") and "text/event-stream" in response.headers.get("content-type", "")):
        data = await _read(response)
    # A provider makes other requests too, such as one to count tokens.
    if not endpoint:
        return
    exchange.endpoint, exchange.request, exchange.status = endpoint, sent, response.status_code
    exchange.retry_after = _retry_after(response.headers)
    exchange.oversized = data is not None and len(data) > MAX_RESPONSE_BYTES
    exchange.body = exchange.repaired = None
    if data is None:
        return
    text = data.decode(errors="replace").removeprefix("\ufeff")
    try:
        exchange.body = exchange.credentials.hide(json.loads(text))
    except (ValueError, RecursionError):
        exchange.body = text
        return
    passed_on = exchange.body
    if endpoint == "/chat/completions" and response.is_success and not (passed_on := repair.error_in(exchange.body)):
        try:
            passed_on = exchange.repaired = repair.completion(exchange.body)
        except (msgspec.ValidationError, RecursionError) as error:
            passed_on = {"error": f"This is no chat completion: {error}"}
    response._content = json.dumps(passed_on).encode()


async def _read(response: Any) -> bytes:
    """Stops just past the limit. What was read is left where httpx looks for a body."""
    data = bytearray()
    async for chunk in response.aiter_bytes():
        data += chunk
        if len(data) > MAX_RESPONSE_BYTES:
            await response.aclose()
            break
    response._content = bytes(data) if len(data) <= MAX_RESPONSE_BYTES else b""
    return bytes(data)


def _retry_after(headers: Any) -> float | None:
    value = headers.get("retry-after", "")
    try:
        seconds = float(headers["retry-after-ms"]) / 1000 if "retry-after-ms" in headers else float(value)
    except ValueError:
        try:
            seconds = email.utils.parsedate_to_datetime(value).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None
    return None if math.isnan(seconds) else max(seconds, 0)
