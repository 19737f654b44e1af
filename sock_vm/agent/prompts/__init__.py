"""The standing texts that a model is shown."""

from pathlib import Path
from typing import NamedTuple

from sock_vm.config.types import ModelSettings


class Briefing(NamedTuple):
    """All that a model is told apart from its task and the results of its calls."""

    system: str
    tools: str
    """Their JSON schemas. Empty when calls are written as text."""
    nudge: str
    """Follows a reply with no call."""
    correction: str
    """Follows a call in the wrong form."""
    memory: str = ""
    """Heads the list of past commands that follows each result. Only the scaffold of five steps has one."""


def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8").strip()


SYSTEM = _read("system.txt")

BRIEFINGS = {
    "native": Briefing(SYSTEM, _read("tools.json"), _read("native_nudge.txt"), _read("native_correction.txt")),
    "text": Briefing(f"{SYSTEM}\n\n{_read('text_format.txt')}", "", _read("text_nudge.txt"), _read("text_nudge.txt")),
}


def briefing(settings: ModelSettings) -> Briefing:
    plain = BRIEFINGS[settings.tools]
    if settings.scaffold == "plain":
        return plain
    system = "\n\n".join((plain.system, _read("matrix_steps.txt"), _read(f"matrix_{settings.tools}.txt")))
    return plain._replace(system=system, memory=_read("matrix_memory.txt"))
