"""A chat completion: what it says, and the form in which it goes back to the server."""

import json
import re
import secrets
from typing import Annotated, Any

import msgspec

from sock_vm.agent import tools
from sock_vm.evidence.transcript import Call

_Tokens = Annotated[int, msgspec.Meta(ge=0, le=1 << 40)]


class Usage(msgspec.Struct):
    prompt_tokens: _Tokens | None = None
    completion_tokens: _Tokens | None = None


class _Token(msgspec.Struct):
    token: str
    logprob: float


class _Logprobs(msgspec.Struct):
    content: list[_Token]


class _Function(msgspec.Struct):
    name: str | None = None
    arguments: Any = ""


class _ToolCall(msgspec.Struct):
    function: _Function = msgspec.field(default_factory=_Function)


class _Part(msgspec.Struct):
    type: str = "text"
    text: str = ""


class _Message(msgspec.Struct):
    content: str | list[_Part] | None = None
    tool_calls: list[_ToolCall] | None = None
    refusal: str | None = None
    reasoning_content: Any = None
    reasoning: Any = None


class _Choice(msgspec.Struct):
    message: _Message | None = None
    finish_reason: str | None = None


class _Body(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]


class Completion:
    """Raises msgspec.ValidationError for a body that is none."""

    def __init__(self, body: dict[str, Any]) -> None:
        choice = msgspec.convert(body, _Body).choices[0]
        filtered = choice.finish_reason == "content_filter"
        if choice.finish_reason == "error" or not (choice.message or filtered):
            raise msgspec.ValidationError("its first choice is empty or failed")
        message = choice.message or _Message()
        self.raw: dict[str, Any] = body["choices"][0].get("message") or {}
        self.cut = choice.finish_reason == "length"
        content = message.content or ""
        text = content if isinstance(content, str) else "\n".join(part.text for part in content if part.type == "text")
        self.text = text or message.refusal or ""
        thoughts = message.reasoning_content or message.reasoning
        self.reasoning = thoughts if isinstance(thoughts, str) else ""
        self.refusal = ""
        if filtered or choice.finish_reason == "refusal":
            self.refusal = "The server's content filter stopped the reply."
        elif message.refusal:
            self.refusal = "The model refused through the `refusal` field."
        self.calls = () if self.refusal else tuple(_call(call.function) for call in message.tool_calls or ())
        try:
            self.usage = msgspec.convert(body.get("usage"), Usage, strict=False)
        except msgspec.ValidationError:
            self.usage = Usage()
        try:
            tokens = msgspec.convert(body["choices"][0].get("logprobs"), _Logprobs).content
        except msgspec.ValidationError:
            tokens = []
        self.logprobs = tuple((each.token, each.logprob) for each in tokens)

    def echo(self, answered: int) -> dict[str, Any]:
        """The message with its first `answered` calls, changed only where a strict server would reject it."""
        message = {**self.raw, "role": "assistant"}
        originals = message.pop("tool_calls", None) or ()
        calls: dict[str, dict[str, Any]] = {}
        for call, original in zip(self.calls[:answered], originals, strict=False):
            id = original.get("id")
            if not id or not isinstance(id, str) or id in calls:
                # Nine letters and digits is the only form that Mistral's servers take.
                id = secrets.token_hex(5)[:9]
            name = call.tool if re.fullmatch(r"[\w-]{1,64}", call.tool, re.ASCII) else "unknown"
            function = {**original.get("function", {}), "name": name, "arguments": _valid(call.arguments)}
            calls[id] = {**original, "id": id, "type": "function", "function": function}
        if calls:
            message["tool_calls"] = list(calls.values())
        elif not message.get("content"):
            message["content"] = self.text or "(no reply)"
        return message


def _call(function: _Function) -> Call:
    arguments = function.arguments
    return Call(function.name or "", arguments if isinstance(arguments, str) else json.dumps(arguments))


def _valid(arguments: str) -> str:
    try:
        msgspec.json.decode(arguments, type=dict)
    except (msgspec.DecodeError, RecursionError):
        return msgspec.json.encode(tools.decode(arguments) or {}).decode()
    return arguments
