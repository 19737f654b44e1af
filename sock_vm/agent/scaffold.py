"""What the scaffold of Agent Matrix adds to the loop: replies in five steps, and a memory of past commands."""

import re
from collections.abc import Sequence

from sock_vm.agent import tools
from sock_vm.agent.protocol import Reply
from sock_vm.evidence.transcript import Step
from sock_vm.text import plain

# Every copy of the memory stays in the context, so a longer one would soon use up a trial's tokens.
MEMORY_COMMANDS = 10
MEMORY_WIDTH = 120

_THOUGHTS = {"explanation", "gap", "findings", "plan"}
_HEADING = re.compile(
    r"[ \t*_#>\d.)-]*+(explanation|gap|findings|plan|action)[*_]*+(?::[*_]*+[ \t]*+|\s*+\Z)", re.IGNORECASE | re.ASCII
)
_LAPSE = "A reply left out steps of the scaffold. Its action was carried out all the same."


def action(text: str) -> str:
    """What follows the heading of the last step, or all of a text that has none."""
    lines = text.split("\n")
    fenced = False
    for number, line in enumerate(lines):
        # A line of a file that a block writes or quotes may start with the same word.
        fenced ^= line.lstrip().startswith(("```", "~~~"))
        if not fenced and (heading := _HEADING.match(line)) and heading[1].lower() == "action":
            return "\n".join([line[heading.end() :], *lines[number + 1 :]])
    return text


def lapse(reply: Reply) -> str:
    """A warning, if the reply acts without the four steps that come before."""
    headings = {heading[1].lower() for line in reply.text.split("\n") if (heading := _HEADING.match(line))}
    return _LAPSE if reply.calls and not headings >= _THOUGHTS else ""


def memory(steps: Sequence[Step]) -> str:
    """The latest commands that ran, numbered from the first, each on one line with its exit code."""
    ran = [each for step in steps for each in tools.ran(step.calls)]
    return "\n".join(
        f"{number}. {plain(command.strip(), MEMORY_WIDTH)} ({tools.exit_code(outcome)})"
        for number, (command, outcome) in list(enumerate(ran, 1))[-MEMORY_COMMANDS:]
    )
