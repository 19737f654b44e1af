"""One context of a served model. Its replies go back as they came, with their reasoning and signatures."""

import copy
import dataclasses
import json
import math
import re
from collections.abc import Callable, Sequence

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    ContentText,
)
from inspect_ai.tool import ToolCall, ToolInfo
from msgspec.structs import replace

from sock_vm.agent import prose, tools
from sock_vm.agent.prompts import Briefing
from sock_vm.agent.protocol import Branching, NoReply, Reply, Result
from sock_vm.agent.served import repair
from sock_vm.agent.served.attempt import Attempt
from sock_vm.agent.served.replies import billed
from sock_vm.evidence.transcript import Call, Tokens

BYTES_PER_TOKEN = 4
"""For an estimate, where a server reports no usage."""
MAX_CONVERSATION_BYTES = 32 << 20

_ESTIMATED = "The server did not report token usage, so it is estimated."
_TRIMMED = "The server seems to have trimmed the prompt, so the model may have lost its task. Give it a larger context."

Ask = Callable[[list[ChatMessage], list[ToolInfo], bool], Attempt]
"""From messages, tools and the wish for log probabilities. Raises NoReply or Rejected."""


class Chat:
    def __init__(self, briefing: Briefing, ask: Ask) -> None:
        self.briefing = briefing
        self.messages: list[ChatMessage] = [ChatMessageSystem(content=briefing.system)]
        self._ask = ask
        self._is_branch = False
        self._bytes = len(briefing.system) + len(briefing.tools)
        self._words = 0
        self._prompt_tokens = 0
        self._holds_reasoning = False

    def branch(self) -> Branching:
        branch = copy.copy(self)
        branch.messages, branch._is_branch = list(self.messages), True
        return branch

    def reply(self, results: Sequence[Result], message: str) -> Reply:
        heard = [*(result.text for result in results), message]
        self._bytes += sum(len(text.encode()) for text in heard)
        if self._bytes > MAX_CONVERSATION_BYTES:
            raise NoReply("limit", f"The conversation has grown past {MAX_CONVERSATION_BYTES >> 20} MiB.")
        self._hear(heard[:-1], message)
        reply, output, _ = self._ask(list(self.messages), offered(self.briefing), self._is_branch)
        said = output.message
        calls = [_valid(call, ours) for call, ours in zip(said.tool_calls or (), reply.calls, strict=False)]
        self.messages.append(said.model_copy(update={"tool_calls": calls or None}))
        if not (reply.calls or self.briefing.tools or reply.blocked):
            reply = replace(reply, calls=prose.written_calls(reply.text, self.briefing))
        asked, self._bytes = self._bytes, self._bytes + len(repr(self.messages[-1]))
        if reply.blocked:
            return reply
        self._holds_reasoning |= bool(reply.reasoning or reply.tokens.reasoning)
        counted = billed(output.usage)
        if missing := _estimate(reply, counted, asked):
            return replace(reply, tokens=reply.tokens + missing, warnings=(*reply.warnings, _ESTIMATED))
        if self._trimmed(counted.input, sum(len(text.split()) for text in heard)):
            return replace(reply, warnings=(*reply.warnings, _TRIMMED))
        return reply

    def _hear(self, results: list[str], message: str) -> None:
        if isinstance(last := self.messages[-1], ChatMessageAssistant):
            # A provider rejects a call that has no result, and a reply that has nothing in it.
            calls, content = (last.tool_calls or [])[: len(results)], last.content
            if not calls and not last.text.strip():
                content = "(no reply)" if isinstance(content, str) else [*content, ContentText(text="(no reply)")]
            self.messages[-1] = last.model_copy(update={"tool_calls": calls or None, "content": content})
            self.messages += [
                ChatMessageTool(content=results.pop(0), tool_call_id=call.id, function=call.function) for call in calls
            ]
        if results or message or len(self.messages) == 1:
            self.messages.append(ChatMessageUser(content="\n\n".join(filter(None, (*results, message)))))
            if self._holds_reasoning:
                # Servers drop earlier reasoning at a user's turn, so the prompt may rightly shrink.
                self._prompt_tokens, self._holds_reasoning = 0, False

    def _trimmed(self, tokens: int, new_words: int) -> bool:
        """No tokenizer packs two words into a token, however well it packs a run of one character."""
        self._words += new_words
        growth, self._prompt_tokens = tokens - self._prompt_tokens, tokens
        return growth <= new_words // 2 or tokens < self._words // 2


def offered(briefing: Briefing) -> list[ToolInfo]:
    return [ToolInfo.model_validate(tool["function"]) for tool in json.loads(briefing.tools or "[]")]


def _valid(call: ToolCall, written: Call) -> ToolCall:
    """As it goes back: a strict server rejects a conversation that holds a malformed call."""
    name = written.tool if re.fullmatch(r"[\w-]{1,64}", written.tool, re.ASCII) else "unknown"
    arguments = tools.decode(written.arguments) or {}
    # Under its own id, Inspect would send a call that it could not parse back as it came.
    id_ = repair.call_id() if call.parse_error and not arguments else call.id
    return dataclasses.replace(call, id=id_, function=name, arguments=arguments, parse_error=None)


def _estimate(reply: Reply, counted: Tokens, asked_bytes: int) -> Tokens | None:
    """Of the counts that the server left out, if it left any out."""
    said = sum(len(text.encode()) for text in (reply.text, reply.reasoning, *(each.arguments for each in reply.calls)))
    read, written = (math.ceil(size / BYTES_PER_TOKEN) for size in (asked_bytes, said))
    missing = Tokens(0 if counted.input else read, 0 if counted.output else written)
    return missing if missing.total else None
