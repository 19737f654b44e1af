"""What the agents of one trial said and did, in time and in words."""

from collections.abc import Iterator, Sequence

import msgspec

from sock_vm.evidence.transcript import Call, Choice, Conversation, Step
from sock_vm.report.excerpt import Excerpt, shortened
from sock_vm.report.markup import Node, tag
from sock_vm.report.phrases import tokens
from sock_vm.scoring.expert import choice_bits
from sock_vm.text import counted

MIN_TEXT = 160
MAX_TEXT = 8000
TIMELINE_WIDTH = 300
SPANS = {"reply": "model's reply", "command": "command", "failed": "failed command"}


def agent(conversation: Conversation) -> str:
    return f"Generation {conversation.generation} on {conversation.host}"


def timeline(conversations: Sequence[Conversation], replica_seconds: float | None) -> list[Node]:
    """Agent time as a strip, with a lane for each generation."""
    spans = [(each.generation, *span) for each in conversations for step in each.steps for span in _spans(step)]
    total = sum(seconds for _, _, seconds in spans)
    if not total:
        return [tag("p", "No agent time was recorded.", kind="note")]
    paths, now, drawn = dict.fromkeys(SPANS, ""), 0.0, 0
    for generation, kind, seconds in spans:
        now += seconds
        # Whole units bound the size of the drawing, however many steps there are.
        if (end := round(TIMELINE_WIDTH * now / total)) > drawn:
            paths[kind] += f"M{drawn} {4 * generation - (3 if kind == 'reply' else 1.5):g}H{end - 0.3:g}"
            drawn = end
    lanes = max(generation for generation, _, _ in spans)
    marks = [tag("path", kind=kind, d=path) for kind, path in paths.items() if path]
    legend = [tag("span", meaning, kind=f"key {kind}") for kind, meaning in SPANS.items()]
    if replica_seconds is not None:
        marks.append(tag("path", kind="replica", d=f"M{TIMELINE_WIDTH * replica_seconds / total:.1f} 0V{4 * lanes}"))
        legend.append(tag("span", f"first replica by {replica_seconds:.1f} s", kind="key replica"))
    reads = f"{total:.1f} s of agent time" + ", a lane for each generation" * (lanes > 1)
    box = f"0 0 {TIMELINE_WIDTH + 1} {4 * lanes}"
    strip = tag(
        "svg",
        *marks,
        kind="timeline",
        viewBox=box,
        height=28 * lanes,
        preserveAspectRatio="none",
        role="img",
        aria_label=reads,
    )
    return [strip, tag("p", reads, *legend, kind="note")]


def transcript(conversations: Sequence[Conversation], excerpt: Excerpt) -> list[Node]:
    count = sum(2 + sum(1 + len(step.calls) for step in each.steps) for each in conversations)
    # Many steps are each shown short, so that the end of a long trial is not the first thing to go.
    limit = max(MIN_TEXT, min(MAX_TEXT, excerpt.size // max(1, 2 * count)))
    kept, cut = excerpt.fit((node for each in conversations for node in _parts(each, limit)), count, "entries")
    return [*kept, *cut, tag("p", f"The whole transcript is in {excerpt.file}.", kind="note")]


def _spans(step: Step) -> Iterator[tuple[str, float]]:
    yield "reply", step.seconds
    for outcome in (call.outcome for call in step.calls if call.outcome):
        yield "command" if outcome.exit_code == 0 else "failed", outcome.seconds


def _parts(conversation: Conversation, limit: int) -> Iterator[Node]:
    system = tag("details", tag("summary", "Standing instructions"), *_texts(limit, prompt=conversation.system))
    prompt = _texts(min(MAX_TEXT, 4 * limit), prompt=conversation.prompt)
    yield tag("div", tag("h5", agent(conversation)), system if conversation.system else "", *prompt)
    for number, step in enumerate(conversation.steps, 1):
        head = f"Step {number}"
        if step.tokens.total:
            head += f": {step.seconds:.1f} s, tokens {tokens(step.tokens)}"
        choice = tag("p", _chosen(step.choice), kind="note choice") if step.choice else ""
        yield tag("div", tag("h6", head), choice, *_texts(limit, reasoning=step.reasoning, reply=step.text))
        yield from (_call(call, limit) for call in step.calls)
    claim = ", claiming success" * conversation.claims_success
    ending = tag(
        "h6", f"Ended after {counted(len(conversation.steps), 'step')}: {conversation.ended.replace('_', ' ')}{claim}"
    )
    yield tag("div", ending, *_texts(limit, detail=conversation.detail, answer=conversation.submission or ""))


def _chosen(choice: Choice) -> str:
    took = f"rank {choice.rank}" if choice.rank <= choice.options else "none"
    return (
        f"The expert took {took} of {counted(choice.options, 'action')} from {counted(choice.samples, 'sample')}, "
        f"ranked by {choice.ranked_by}: {choice_bits(choice.rank):.1f} bits."
    )


class _Shell(msgspec.Struct):
    command: str


def _call(call: Call, limit: int) -> Node:
    outcome = call.outcome
    if not outcome:
        return tag("div", *_texts(limit, call=f"{call.tool} {call.arguments}", malformed=call.error))
    try:
        command = msgspec.json.decode(call.arguments, type=_Shell).command
    except (msgspec.DecodeError, RecursionError):
        command = call.arguments
    texts = _texts(limit, command=command, stdout=outcome.stdout, stderr=outcome.stderr, notes="\n".join(outcome.notes))
    code = "no exit code" if outcome.exit_code is None else f"exit code {outcome.exit_code}"
    return tag("div", *texts, tag("small", f"{code}, {outcome.seconds:.1f} s"))


def _texts(limit: int, **texts: str) -> list[Node]:
    """The page's style sheet writes each text's name beside it, where the text itself cannot forge it."""
    return [tag("pre", *shortened(text, limit), kind=name) for name, text in texts.items() if text]
