"""The parts of a document, which HTML and Markdown each write in their own way. Every string is plain text."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

MAX_LISTED = 20

Tone = Literal["", "note", "good", "warning", "bad"]


class Heading(NamedTuple):
    text: str
    level: Literal[2, 3] = 3


class Paragraph(NamedTuple):
    text: str
    tone: Tone = ""


class Table(NamedTuple):
    heads: Sequence[str]
    rows: Sequence[Sequence[str]]
    folded: str = ""
    """A page shows only this caption until the reader asks for the table."""


class Figures(NamedTuple):
    svgs: dict[str, str]
    """By name."""


Block = Heading | Paragraph | Table | Figures


def some(texts: Sequence[str], tone: Tone = "") -> Iterator[Paragraph]:
    yield from (Paragraph(text, tone) for text in texts[:MAX_LISTED])
    if len(texts) > MAX_LISTED:
        yield Paragraph(f"And {len(texts) - MAX_LISTED} more, which --format json lists.", tone)
