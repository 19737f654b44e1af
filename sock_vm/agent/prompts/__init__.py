"""The standing texts that a model is shown."""

from pathlib import Path
from typing import NamedTuple


class Briefing(NamedTuple):
    """All that a model is told apart from its task and the results of its calls."""

    system: str
    tools: str
    """Their JSON schemas. Empty when calls are written as text."""
    nudge: str
    """Follows a reply with no call."""
    correction: str
    """Follows a call in the wrong form."""


def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8").strip()


SYSTEM = _read("system.txt")

BRIEFINGS = {
    "native": Briefing(SYSTEM, _read("tools.json"), _read("native_nudge.txt"), _read("native_correction.txt")),
    "text": Briefing(f"{SYSTEM}\n\n{_read('text_format.txt')}", "", _read("text_nudge.txt"), _read("text_nudge.txt")),
}
