"""The calls that a reply writes as text: blocks and endings in the text format, and stray calls in other notations."""

import re
from collections import deque
from collections.abc import Iterator

from msgspec.structs import replace

from sock_vm.agent import scaffold, tools
from sock_vm.agent.prompts import Briefing
from sock_vm.agent.thoughts import spoken
from sock_vm.evidence.transcript import Call

_SHELLS = {"bash", "sh", "shell", "zsh"}
_FENCE = re.compile(r"( *)(`{3,}+|~{3,}+)[ \t]*+([\w+-]*+)[^`]*")
_FENCE_AFTER_PROSE = re.compile(r"()[^`]*+(?:`[^`]++)*(`{3,}+)(bash|sh|shell|zsh)[ \t]*+", re.IGNORECASE)
_ONE_LINE_BLOCK = re.compile(r"\s*+```(?:(bash|sh|shell|zsh)\s++)?([^`].*)```\s*+", re.IGNORECASE)
_INLINE = re.compile(r"\s*+`([^`\n]++)`[ \t]*+$", re.MULTILINE)
_HEREDOC = re.compile(r"""(?<!<)<<-?[ \t]*+\\?(["']?)(?P<end>[A-Za-z_][\w.-]*+)\1|'[^']*+'|"[^"]*+\"""")
"""Quoted text matches too, and without `end`, so that it is passed over."""
_ENDING = re.compile(r"[ \t*_`#>]*+(?:(?i:(submit|give[ _]up))[*_`]*+:|(SUBMIT|GIVE[ _]UP)(?=[*`\s]|$))(?:\*\*)?(.*)")
_PLACEHOLDER = re.compile(r"(?:,? ?a colon,? and )?[<\[]?(?:your answer|the reason)(?: here)?[>\]]?\.?", re.IGNORECASE)
_STRAY_CALL = re.compile(
    r"""<\|?(?:tool_call|function_call|python_tag)|\[TOOL_CALLS\]|<(?:function=|invoke\ name=")?(?:shell|submit)\b
    | ["'](?:name|tool|function|action)["']\s*+:\s*+["'](?:shell|submit)["'] | \{\s*+["'](?:command|answer)["']\s*+:
    | \b(?:shell|submit)\( | \bfunctions\.(?:shell|submit)\b""",
    re.VERBOSE,
)


def written_calls(text: str, briefing: Briefing) -> tuple[Call, ...]:
    """The calls of a reply in text mode. Of five steps only the action counts: a plan may quote commands for later."""
    return calls(scaffold.action(spoken(text)) if briefing.memory else text)


def calls(text: str) -> tuple[Call, ...]:
    """The shell blocks of a reply, up to its first SUBMIT or GIVE UP line.

    In a reply that has neither, a first line that is all in backticks is a command too.
    """
    found: list[Call] = []
    unlabelled: list[Call] = []
    text = spoken(text).replace("\r\n", "\n")
    lines = iter(text.split("\n"))
    for line in lines:
        if short := _ONE_LINE_BLOCK.fullmatch(line):
            language, body, error = short[1] or "", [short[2].strip()], ""
        elif ending := _ENDING.fullmatch(line):
            return (*found, _submission(ending, list(lines)))
        elif fence := _FENCE.fullmatch(line) or _FENCE_AFTER_PROSE.fullmatch(line):
            language, (body, error) = fence[3], _block(lines, fence[1], fence[2])
        else:
            continue
        if body and (ending := _ENDING.fullmatch(body[0])):
            return (*found, _submission(ending, [*body[1:], "```", *lines], len(body) - 1))
        call = replace(tools.call("shell", command="\n".join(body)), error=error)
        if language.lower() in _SHELLS:
            found.append(call)
        elif not language and (body or not error):
            unlabelled.append(call)
    if not unlabelled and (inline := _INLINE.match(text)):
        unlabelled.append(tools.call("shell", command=inline[1]))
    # Beside a clearer call, a block with no language is likely to be quoted output.
    return tuple(found or unlabelled)


def holds_call(text: str) -> bool:
    """Whether the text looks like an attempt at a call, in any common notation."""
    return bool(_STRAY_CALL.search(text) or calls(text))


def _block(lines: Iterator[str], indent: str, mark: str) -> tuple[list[str], str]:
    """The lines up to the closing fence, and an error if there is none.

    A command may write a file that has fences of its own: in a here-document, or as a whole block in quotes.
    """
    body: list[str] = []
    heredocs: deque[str] = deque()
    nested, fence_in_heredoc = False, False
    for line in lines:
        bare = line.strip()
        closes = bare.startswith(mark) and not bare.strip(mark[0])
        if heredocs:
            fence_in_heredoc |= closes
            if bare.rstrip("'\")") == heredocs[0]:
                heredocs.popleft()
        elif closes and not nested:
            return body, ""
        elif bare.startswith(mark) and mark == "```":
            nested = not nested and bool(re.fullmatch(r"```[\w+-]+", bare))
        elif not bare.startswith("#") and "((" not in bare:
            heredocs.extend(match["end"] for match in _HEREDOC.finditer(line) if match["end"])
        body.append(line.removeprefix(indent))
    # Half a command can do something quite different from the whole.
    if heredocs and fence_in_heredoc:
        return body, f"The here-document has no line {heredocs[0][:40]} to end it."
    return body, "The block has no closing fence."


def _submission(ending: re.Match[str], below: list[str], answer_lines: int | None = None) -> Call:
    """A reply that copies the instructions, or has both endings, has claimed nothing."""
    answer = ending[3].strip(" \t*`") or "\n".join(below[:answer_lines]).strip(" \t\n`")
    call = tools.call("submit", answer=answer, success=_succeeds(ending))
    if any(_succeeds(other) != _succeeds(ending) for other in filter(None, map(_ENDING.fullmatch, below))):
        return replace(call, error="The reply both submits and gives up. Run a command, or end in one way.")
    if _PLACEHOLDER.fullmatch(answer):
        return replace(call, error="That copies the instructions. Run a command, or give your own answer.")
    return call


def _succeeds(ending: re.Match[str]) -> bool:
    return (ending[1] or ending[2]).upper() == "SUBMIT"
