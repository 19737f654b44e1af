"""From a model's output to the reply that the loop acts on: its calls, its tokens, and whether it was blocked."""

import json
from typing import Any

from inspect_ai.model import ContentReasoning, ContentText, ModelOutput, ModelUsage
from inspect_ai.tool import ToolCall

from sock_vm.agent.credentials import HIDDEN, Credentials
from sock_vm.agent.protocol import Reply
from sock_vm.agent.served import repair
from sock_vm.agent.served.exchange import Exchange
from sock_vm.evidence.transcript import Call, Tokens

MAX_FIELD = 4000

_CUT = "A reply was cut short by `--reply-tokens` or by the server's own limit."
_ECHOED = f"A reply held the API key or another credential, which was replaced by {HIDDEN}."
_NOT_SETTINGS = {"messages", "input", "inputs", "contents", "system", "instructions", "tools", "extra_headers"}


def read(output: ModelOutput, exchange: Exchange) -> Reply:
    """An empty `exchange` will do. With a full one, text and arguments are exactly as the model wrote them."""
    hide, message, logprobs = exchange.credentials.hide, output.message, output.choices[0].logprobs
    parts = [ContentText(text=message.content)] if isinstance(message.content, str) else message.content
    texts = [part for part in parts if isinstance(part, ContentText)]
    thoughts = [part for part in parts if isinstance(part, ContentReasoning)]
    text = repair.joined(part.text for part in texts)
    # What is redacted is a cipher that only the provider reads.
    reasoning = "\n".join(filter(None, (each.summary if each.redacted else each.reasoning for each in thoughts)))
    if exchange.repaired:
        # Inspect cuts <think> tags out wherever they are, even out of a command.
        original = exchange.repaired["choices"][0]["message"]
        text = original.get("content") or original["refusal"] or ""
        field = original.get("reasoning_content") or original.get("reasoning")
        reasoning = field if isinstance(field, str) else reasoning if original.get("reasoning_details") else ""
    blocked = ""
    if output.stop_reason == "content_filter":
        blocked = "The provider's safety filter stopped the reply."
    elif any(part.refusal for part in texts):
        blocked = "The model refused through the `refusal` field."
    text, reasoning = hide(text), hide(reasoning)
    written = _written_arguments(exchange)
    calls = () if blocked else tuple(_call(call, written, exchange.credentials) for call in message.tool_calls or ())
    warnings = {
        _CUT: output.stop_reason == "max_tokens",
        _ECHOED: any(HIDDEN in said for said in (text, reasoning, *(call.arguments for call in calls))),
    }
    return Reply(
        text=text,
        reasoning=reasoning,
        calls=calls,
        blocked=blocked,
        seconds=output.time or 0,
        tokens=billed(output.usage),
        served_model=hide(output.model),
        warnings=tuple(warning for warning, due in warnings.items() if due),
        logprobs=tuple((each.token, each.logprob) for each in logprobs.content) if logprobs else (),
    )


def billed(usage: ModelUsage | None) -> Tokens:
    """Inspect counts cached tokens apart from the input, and some servers count reasoning apart from the output."""
    if not usage:
        return Tokens()
    fresh, cached, cache_write, output, reasoning = (
        max(0, count or 0)
        for count in (
            usage.input_tokens,
            usage.input_tokens_cache_read,
            usage.input_tokens_cache_write,
            usage.output_tokens,
            usage.reasoning_tokens,
        )
    )
    read = fresh + cached + cache_write
    if read and (unlisted := usage.total_tokens - read - output) > 0:
        output, reasoning = output + unlisted, reasoning or unlisted
    elif reasoning > output:
        output += reasoning
    return Tokens(read, output, min(reasoning, output), cached, cache_write)


def settings_of(request: dict[str, Any], credentials: Credentials) -> dict[str, Any]:
    """The fields of a request that bear on the reply, apart from the conversation and the tools."""
    fields = {**request, **(request.get("extra_body") or {}), "extra_body": None}
    kept = {name: value for name, value in fields.items() if value is not None and name not in _NOT_SETTINGS}
    return {name: _bounded(value) for name, value in credentials.hide(kept).items()}


def _bounded(value: Any) -> Any:
    """An agent in a guest chooses some of the fields."""
    text = json.dumps(value)
    return value if len(text) <= MAX_FIELD else f"{text[:MAX_FIELD]}..."


def _written_arguments(exchange: Exchange) -> dict[str, str]:
    """By the id of each call. Inspect keeps only what it made of them."""
    if exchange.repaired:
        calls = exchange.repaired["choices"][0]["message"]["tool_calls"] or ()
        return {call["id"]: call["function"]["arguments"] for call in calls}
    items = exchange.body.get("output") if isinstance(exchange.body, dict) else None
    return {
        item.get("call_id"): item.get("arguments") or "" for item in items or () if item.get("type") == "function_call"
    }


def _call(call: ToolCall, written: dict[str, str], credentials: Credentials) -> Call:
    name = credentials.hide(call.function)
    if call.id in written:
        return Call(name, written[call.id])
    arguments = json.dumps(credentials.hide(call.arguments), ensure_ascii=False)
    return Call(name, arguments, "The arguments are not a valid JSON object." if call.parse_error else "")
