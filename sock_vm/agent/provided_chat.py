"""One context of a model that Inspect asks. Its replies go back as they came, with their reasoning and signatures."""

import copy
import json
from collections.abc import Callable, Sequence

from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    ContentReasoning,
    ContentText,
    ModelOutput,
)
from inspect_ai.tool import ToolCall, ToolInfo
from msgspec.structs import replace

from sock_vm.agent import failures, prose, tools
from sock_vm.agent.credentials import HIDDEN
from sock_vm.agent.prompts import Briefing
from sock_vm.agent.protocol import BYTES_PER_TOKEN, Branching, Reply, Result
from sock_vm.agent.provided_failures import Secrets
from sock_vm.evidence.transcript import Call

Generate = Callable[[list[ChatMessage], list[ToolInfo], bool], ModelOutput]
"""From messages, tools and the wish for log probabilities. Raises NoReply or Rejected."""


class Chat:
    def __init__(self, briefing: Briefing, generate: Generate, secrets: Secrets) -> None:
        self.briefing = briefing
        self.messages: list[ChatMessage] = [ChatMessageSystem(content=briefing.system)]
        self._generate = generate
        self._secrets = secrets
        self._is_branch = False

    def branch(self) -> Branching:
        branch = copy.copy(self)
        branch.messages, branch._is_branch = list(self.messages), True
        return branch

    def reply(self, results: Sequence[Result], message: str) -> Reply:
        self._hear([result.text for result in results], message)
        output = self._generate(list(self.messages), offered(self.briefing), self._is_branch)
        if output.empty:
            raise failures.ending(failures.Failure("invalid", "The provider sent an empty reply."))
        reply = heard(output, self._secrets)
        if output.stop_reason == "model_length":
            raise failures.ending(failures.Failure("context", reply.text[:500]))
        if not (reply.calls or self.briefing.tools or reply.refusal):
            reply = replace(reply, calls=prose.written_calls(reply.text, self.briefing))
        self.messages.append(output.message)
        if reply.input_tokens:
            return reply
        *asked, said = (len(each.model_dump_json()) // BYTES_PER_TOKEN for each in self.messages)
        return replace(
            reply, input_tokens=sum(asked), output_tokens=said, warnings=(*reply.warnings, failures.ESTIMATED)
        )

    def _hear(self, results: list[str], message: str) -> None:
        if isinstance(last := self.messages[-1], ChatMessageAssistant):
            # A provider rejects a call that has no result, and a reply that has nothing in it.
            calls = (last.tool_calls or [])[: len(results)]
            self.messages[-1] = last.model_copy(
                update={"tool_calls": calls or None, "content": last.content if calls else last.content or "(no reply)"}
            )
            self.messages += [
                ChatMessageTool(content=results.pop(0), tool_call_id=call.id, function=call.function) for call in calls
            ]
        if text := "\n\n".join(filter(None, (*results, message))):
            self.messages.append(ChatMessageUser(content=text))


def offered(briefing: Briefing) -> list[ToolInfo]:
    return [ToolInfo.model_validate(tool["function"]) for tool in json.loads(briefing.tools or "[]")]


def heard(output: ModelOutput, secrets: Secrets) -> Reply:
    message, usage, logprobs = output.message, output.usage, output.choices[0].logprobs
    parts = [] if isinstance(message.content, str) else message.content
    thoughts = (part for part in parts if isinstance(part, ContentReasoning))
    refusal = ""
    if output.stop_reason == "content_filter":
        refusal = "The provider marked the reply as refused or filtered."
    elif any(isinstance(part, ContentText) and part.refusal for part in parts):
        refusal = "The model refused through the `refusal` field."
    text = secrets.hide(message.text)
    # What is redacted is a cipher that only the provider reads.
    reasoning = secrets.hide(
        "\n".join(filter(None, (each.summary if each.redacted else each.reasoning for each in thoughts)))
    )
    calls = () if refusal else tuple(_call(call, secrets) for call in message.tool_calls or ())
    warnings = {
        failures.CUT: output.stop_reason == "max_tokens",
        failures.ECHOED: any(HIDDEN in said for said in (text, reasoning, *(call.arguments for call in calls))),
    }
    # Inspect counts cached tokens apart, and a limit must not depend on the cache.
    read = (usage.input_tokens, usage.input_tokens_cache_read, usage.input_tokens_cache_write) if usage else ()
    return Reply(
        text=text,
        reasoning=reasoning,
        calls=calls,
        refusal=refusal,
        seconds=output.time or 0,
        input_tokens=sum(max(0, count or 0) for count in read),
        output_tokens=max(0, usage.output_tokens) if usage else 0,
        warnings=tuple(warning for warning, due in warnings.items() if due),
        logprobs=tuple((each.token, each.logprob) for each in logprobs.content) if logprobs else (),
    )


def _call(call: ToolCall, secrets: Secrets) -> Call:
    arguments = tools.encodable(json.dumps(secrets.hide(call.arguments), ensure_ascii=False))
    return Call(
        secrets.hide(call.function), arguments, "The arguments are not a valid JSON object." * bool(call.parse_error)
    )
