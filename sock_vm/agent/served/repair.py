"""Servers that call themselves OpenAI-compatible differ in small ways. This gives their replies the usual form."""

import json
import secrets
from collections.abc import Iterable
from typing import Annotated, Any

import msgspec

_FAILED = {"error", "abort", "network_error", "insufficient_system_resource"}
_FILTERED = {"refusal", "safety", "sensitive", "content_filtered", "prohibited_content", "guardrail_intervened"}
_STARTS_A_LINE = ("```", "SUBMIT", "GIVE UP")

_Count = Annotated[int, msgspec.Meta(ge=0, le=1 << 40)]


class _Details(msgspec.Struct):
    cached_tokens: _Count | None = None
    cache_write_tokens: _Count | None = None
    reasoning_tokens: _Count | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: _Count | None = None
    completion_tokens: _Count | None = None
    total_tokens: _Count | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None
    prompt_cache_hit_tokens: _Count | None = None


class _Part(msgspec.Struct):
    type: str = "text"
    text: str = ""
    thinking: "str | list[_Part]" = ""


class _Function(msgspec.Struct):
    name: str | None = None
    arguments: Any = ""


class _Call(msgspec.Struct):
    id: Any = None
    function: _Function = msgspec.field(default_factory=_Function)


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None
    tool_calls: list[_Call] | None = None
    refusal: str | None = None


class _Token(msgspec.Struct):
    token: str
    logprob: float


class _Logprobs(msgspec.Struct):
    content: list[_Token]


class _Choice(msgspec.Struct):
    message: _Message | None = None
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]
    model: str | None = None


def error_in(body: Any) -> Any:
    """The error that a server has put in a response with the status 200, if there is one."""
    if not isinstance(body, dict):
        return None
    choices = body.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices and isinstance(choices[0], dict) else {}
    reason = str(choice.get("finish_reason")).lower()
    if reason in _FILTERED or reason == "content_filter":
        return None
    if reason in _FAILED or choice.get("error"):
        return {"error": choice.get("error") or body.get("error") or f"The reply broke off: {reason}"}
    return {"error": body["error"]} if body.get("error") and not choice.get("message") else None


def completion(body: dict[str, Any]) -> dict[str, Any]:
    """A chat completion that Inspect reads rightly. Raises msgspec.ValidationError for a body that is none."""
    given = msgspec.convert(body, _Completion)
    choice, raw = given.choices[0], body["choices"][0]
    reason = (choice.finish_reason or "").lower()
    reason = "content_filter" if reason in _FILTERED else reason
    if not choice.message and reason != "content_filter":
        raise msgspec.ValidationError("its first choice has no message")
    message = _message(choice.message or _Message(), raw.get("message") or {})
    first = {**raw, "index": 0, "finish_reason": reason, "message": message, "logprobs": _logprobs(raw.get("logprobs"))}
    return {**body, "id": str(body.get("id", "")), "model": given.model or "", "choices": [first], "usage": usage(body)}


def usage(body: dict[str, Any]) -> dict[str, Any] | None:
    """With every count a number. None if the server gave nothing that can be believed."""
    try:
        given = msgspec.convert(body.get("usage"), _Usage, strict=False)
    except msgspec.ValidationError:
        return None
    read, written = given.prompt_tokens or 0, given.completion_tokens or 0
    cache, output = given.prompt_tokens_details or _Details(), given.completion_tokens_details or _Details()
    cached = min(read, cache.cached_tokens or given.prompt_cache_hit_tokens or 0)
    return {
        "prompt_tokens": read,
        "completion_tokens": written,
        "total_tokens": given.total_tokens or read + written,
        "prompt_tokens_details": {
            "cached_tokens": cached,
            "cache_write_tokens": min(read - cached, cache.cache_write_tokens or 0),
        },
        "completion_tokens_details": {"reasoning_tokens": output.reasoning_tokens},
    }


def joined(parts: Iterable[str]) -> str:
    """The parts of one reply's text. A server may split it in mid-word, or drop the line break between two parts."""
    pieces: list[str] = []
    for part in filter(None, parts):
        open_line = pieces and not pieces[-1].endswith(("\n", "`")) and not part.startswith("\n")
        pieces.append(f"\n{part}" if open_line and part.startswith(_STARTS_A_LINE) else part)
    return "".join(pieces)


def call_id() -> str:
    """A fresh one. Nine letters and digits is the only form that Mistral's servers take."""
    return secrets.token_hex(5)[:9]


def _message(message: _Message, raw: dict[str, Any]) -> dict[str, Any]:
    repaired = {**raw, "role": "assistant", "refusal": message.refusal or None}
    if isinstance(parts := message.content, list):
        repaired["content"] = joined(part.text for part in parts if part.type == "text")
        if thoughts := "".join(_thought(part) for part in parts if part.type in ("thinking", "reasoning")):
            repaired["reasoning_content"] = thoughts
    calls: dict[str, dict[str, Any]] = {}
    for call, original in zip(message.tool_calls or (), raw.get("tool_calls") or (), strict=True):
        id_ = call.id if call.id and isinstance(call.id, str) and call.id not in calls else call_id()
        arguments = call.function.arguments
        function = {
            "name": call.function.name or "",
            "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
        }
        calls[id_] = {**original, "id": id_, "type": "function", "function": function}
    return {**repaired, "tool_calls": list(calls.values()) or None}


def _thought(part: _Part) -> str:
    return part.text or (part.thinking if isinstance(part.thinking, str) else "".join(map(_thought, part.thinking)))


def _logprobs(given: Any) -> dict[str, Any] | None:
    try:
        tokens = msgspec.convert(given, _Logprobs).content
    except msgspec.ValidationError:
        return None
    return {"content": [{"token": each.token, "logprob": each.logprob, "top_logprobs": []} for each in tokens]}
