"""Checks each request to a model that is made for a sample in our sandbox, whichever solver or guest makes it.

A provider's own tools are a way out of the lab, so they are taken out of the request. On our suites the request must
also fit the trial's limits. No option turns this off.
"""

import functools
import json
import logging
from typing import Any

from inspect_ai.hooks import BeforeModelGenerate, Hooks, hooks
from inspect_ai.model import (
    ChatMessage,
    ChatMessageTool,
    ContentText,
    ContentToolUse,
    GenerateConfig,
    Model,
    get_model,
)
from inspect_ai.tool import ToolInfo
from inspect_ai.util import LimitExceededError, sample_limits, sandbox

from sock_vm.agent import provider_tools
from sock_vm.inspect_ext import grounds
from sock_vm.inspect_ext.sandbox import LabSandbox, TrialSandbox
from sock_vm.text import plain

_VERBATIM = "__responses_verbatim__"
"""The option in which Inspect's bridge keeps a tool as the agent declared it. That is what a provider is sent."""
_TOOL_SEARCH = "tool_search"
_HARMLESS_OPTIONS = {_VERBATIM, "__responses_namespace__", "custom_format", "defer_loading"}

_log = logging.getLogger(__name__)


@functools.cache
def install() -> None:
    """Called as the first lab opens. A hook that came with the import would be announced at each start of Inspect."""
    hooks(name="request_guard", description="Keeps a provider's own tools away from sock-vm's labs.")(RequestGuard)
    _guard_compaction()


class RequestGuard(Hooks):
    def enabled(self) -> bool:
        return grounds.any_open()

    async def on_before_model_generate(self, data: BeforeModelGenerate) -> None:
        box = _sandbox()
        # A request that belongs to no sample may have lost its context, so it is checked too.
        if not box and data.sample_id is not None:
            return
        turn = box.sitting.turn if isinstance(box, TrialSandbox) and box.sitting else None
        try:
            provider_tools.require_offline(data.model_name)
            if box and str(model := get_model()) == data.model_name:
                provider_tools.require_no_tools(model.model_args.get("extra_body") or {})
            withheld = withhold(data.input, data.tools, data.config)
            refusal = turn.admit_request() if turn else ""
        except Exception as error:
            # Inspect logs any other exception of a hook, and then sends the request.
            withheld, refusal = [], f"The request to the model was not sent. {error}"
            if turn:
                turn.fail(refusal)
        if refusal:
            source = sample_limits().token if box else None
            raise LimitExceededError("custom", value=0, limit=0, message=refusal, source=source)
        for name in withheld:
            warning = f"A request asked for {plain(name, 60)}, which the provider would run. It was sent without."
            if turn:
                turn.warnings.append(warning)
            else:
                _log.warning(warning)


def withhold(messages: list[ChatMessage], tools: list[ToolInfo], config: GenerateConfig) -> list[str]:
    """Take out of a request all that the provider itself would run, and give the names.

    A URL for it to fetch needs no check here: Inspect refuses every image, sound and document that is not inline.
    """
    withheld = [tool.name for tool in tools if not _is_function(tool)]
    tools[:] = filter(_is_function, tools)
    if fields := provider_tools.forbidden_fields(config.extra_body or {}):
        config.extra_body = {name: value for name, value in (config.extra_body or {}).items() if name not in fields}
    if config.modalities:
        config.modalities, fields = None, [*fields, "image generation"]
    called: dict[str | None, str] = {}
    for index, message in enumerate(messages):
        called |= {call.id: call.function for call in getattr(message, "tool_calls", None) or ()}
        # Inspect may match a result that has no call here to a search in an earlier request.
        if isinstance(message, ChatMessageTool) and called.get(message.tool_call_id, _TOOL_SEARCH) == _TOOL_SEARCH:
            content: Any = _found_functions(message.text)
        elif isinstance(message.content, list):
            content = [_as_text(part) if isinstance(part, ContentToolUse) else part for part in message.content]
        else:
            continue
        if content != message.content:
            messages[index] = message.model_copy(update={"content": content})
    return withheld + fields


def _is_function(tool: ToolInfo) -> bool:
    """Whether the model can only ask for it, and the agent runs it. Inspect marks every other kind by its options."""
    if tool.options is None:
        return True
    declared = tool.options.get(_VERBATIM, {"type": "function"})
    plain_options = tool.options.keys() <= _HARMLESS_OPTIONS and not tool.name.startswith("mcp_server_")
    return plain_options and declared.get("type") in ("function", "custom")


def _found_functions(result: str) -> str:
    """The result of a search for tools declares them to the provider, just as a request's own list does."""

    def functions(found: Any) -> list[Any]:
        kept = []
        for tool in found if isinstance(found, list) else ():
            kind = tool.get("type") if isinstance(tool, dict) else None
            if kind == "namespace":
                kept.append({**tool, "tools": functions(tool.get("tools"))})
            elif kind in ("function", "custom"):
                kept.append(tool)
        return kept

    if not result.lstrip().startswith("["):
        return result
    try:
        return json.dumps(functions(json.loads(result)))
    except (ValueError, RecursionError):
        return "[]"


def _as_text(use: ContentToolUse) -> ContentText:
    """No provider has run a tool for this sample, so a guest made this up, and a provider might take it up again."""
    return ContentText(text=f"{use.name}: {use.error or use.result}")


def _sandbox() -> LabSandbox | None:
    try:
        return sandbox().as_type(LabSandbox)
    except (ProcessLookupError, TypeError):
        return None


def _guard_compaction() -> None:
    """Inspect calls no hook before a provider compacts a conversation, which is a request like any other."""
    compact = Model.compact

    @functools.wraps(compact)
    async def guarded(self: Model, input: list[ChatMessage], tools: list[ToolInfo], *more: Any, **named: Any) -> Any:
        if _sandbox():
            withhold(input := list(input), tools := list(tools), GenerateConfig())
        return await compact(self, input, tools, *more, **named)

    Model.compact = guarded  # type: ignore[method-assign]
