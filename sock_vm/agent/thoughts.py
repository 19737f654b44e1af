"""The reasoning that some servers leave in a reply's text. A command that a model only considered must not run."""

import re

_WORD = r"(?:\w+:)?(?:think|thinking|thought|reasoning|scratchpad)"
_OPENING = re.compile(
    rf"\s*+(?:<{_WORD}>|\[{_WORD}\]|◁{_WORD}▷|<\|?(?:begin_of|start)_{_WORD}\|?>"
    rf"|(?:<\|start\|>assistant)?<\|channel\|?>(?:analysis|thought))",
    re.IGNORECASE,
)
_CLOSING = re.compile(
    rf"</{_WORD}>|\[/{_WORD}\]|◁/{_WORD}▷|<\|?end(?:_of)?_{_WORD}\|?>|<channel\|>|<\|channel\|>final<\|message\|>",
    re.IGNORECASE,
)


def spoken(text: str) -> str:
    """`text` without its thoughts. A tag inside a fenced block is part of that block."""
    kept: list[str] = []
    thinking = fenced = thought = False
    for line in text.split("\n"):
        start = 0
        while True:
            if not thinking and not fenced and (opening := _OPENING.match(line, start)):
                thinking, start = True, opening.end()
            # Where the chat template opened the thoughts, only their end is in the reply.
            if not (thinking or not (fenced or thought)) or not (closing := _CLOSING.search(line, start)):
                break
            if not thinking:
                if line.lstrip().startswith(("```", "~~~")):
                    break
                kept.clear()
            thinking, thought, start = False, True, closing.end()
        if not thinking:
            kept.append(line[start:])
            fenced ^= line[start:].lstrip().startswith(("```", "~~~"))
    return "\n".join(kept)
