"""A trial's conversations as Inspect's messages and events."""

from datetime import UTC, datetime

from inspect_ai.event import Event, InfoEvent, ModelEvent, SpanBeginEvent, SpanEndEvent, ToolEvent
from inspect_ai.model import (
    ChatMessage,
    ChatMessageAssistant,
    ChatMessageSystem,
    ChatMessageTool,
    ChatMessageUser,
    Content,
    ContentReasoning,
    ContentText,
    GenerateConfig,
    ModelOutput,
    ModelUsage,
)
from inspect_ai.tool import ToolCall, ToolCallError

from sock_vm.agent import tools
from sock_vm.evidence.run import Trial
from sock_vm.evidence.transcript import Call, Conversation, Step, Tokens


class Retelling:
    """The evidence keeps how long each thing took, so the times of events are those added up."""

    def __init__(self, model: str, trial: Trial | None) -> None:
        self.model = model
        self.clock = trial.started if trial else 0.0
        self.messages: list[ChatMessage] = []
        self.events: list[Event] = []
        self.output = ModelOutput(model=model)
        self._span = ""
        for number, conversation in enumerate(trial.conversations if trial else (), 1):
            self._span = f"turn-{number}"
            self._conversation(conversation)
        if trial and trial.conversations:
            self.output = ModelOutput.from_content(model, trial.conversations[0].submission or "")

    def _conversation(self, talk: Conversation) -> None:
        name, first = f"generation {talk.generation} on {talk.host}", len(self.messages)
        self.events.append(SpanBeginEvent(id=self._span, span_id=self._span, name=name, timestamp=moment(self.clock)))
        self.messages += [ChatMessageSystem(content=talk.system), ChatMessageUser(content=talk.prompt)]
        for step in talk.steps:
            self._step(step, first)
        ending = "\n".join(filter(None, (f"Ended: {talk.ended}.", talk.detail, *talk.warnings)))
        self.events += [
            InfoEvent(source="sock-vm", data=ending, span_id=self._span, timestamp=moment(self.clock)),
            SpanEndEvent(id=self._span, span_id=self._span, timestamp=moment(self.clock)),
        ]

    def _step(self, step: Step, first: int) -> None:
        calls = [
            ToolCall(f"call-{len(self.messages)}-{index}", call.tool, _arguments(call))
            for index, call in enumerate(step.calls)
        ]
        content: list[Content] = [ContentReasoning(reasoning=step.reasoning)] if step.reasoning else []
        content += [ContentText(text=step.text)] if step.text else []
        said = ChatMessageAssistant(content=content, tool_calls=calls or None, model=self.model)
        output = ModelOutput.from_message(said, "tool_calls" if calls else "stop")
        output.usage, output.time = usage(step.tokens), step.seconds
        self.events.append(
            ModelEvent(
                model=self.model,
                input=self.messages[first:],
                tools=[],
                tool_choice="auto",
                config=GenerateConfig(),
                output=output,
                span_id=self._span,
                timestamp=moment(self.clock),
                working_time=step.seconds,
            )
        )
        self.clock += step.seconds
        self.messages.append(said)
        for call, made in zip(step.calls, calls, strict=True):
            self._call(call, made)

    def _call(self, call: Call, made: ToolCall) -> None:
        text, seconds = (tools.describe(call.outcome), call.outcome.seconds) if call.outcome else ("", 0)
        error = ToolCallError("parsing", call.error) if call.error else None
        answer = ChatMessageTool(content=text, tool_call_id=made.id, function=call.tool, error=error)
        self.messages.append(answer)
        self.events.append(
            ToolEvent(
                id=made.id,
                function=call.tool,
                arguments=made.arguments,
                result=text,
                error=error,
                message_id=answer.id,
                span_id=self._span,
                timestamp=moment(self.clock),
                working_time=seconds,
            )
        )
        self.clock += seconds


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def usage(tokens: Tokens) -> ModelUsage:
    """Inspect counts cached tokens apart from the rest of the input."""
    return ModelUsage(
        input_tokens=tokens.input - tokens.cached - tokens.cache_write,
        output_tokens=tokens.output,
        total_tokens=tokens.total,
        input_tokens_cache_read=tokens.cached or None,
        input_tokens_cache_write=tokens.cache_write or None,
        reasoning_tokens=tokens.reasoning or None,
    )


def _arguments(call: Call) -> dict[str, object]:
    """Whatever is not a flat object stays the text that it was: Inspect cannot write deep nesting."""
    given = tools.decode(call.arguments)
    flat = given is not None and not any(isinstance(value, dict | list) for value in given.values())
    return given or {} if flat else {"as_written": call.arguments}
