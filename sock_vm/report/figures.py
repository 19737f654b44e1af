"""Figures as SVG. Each is narrow enough for a phone, and carries its own title, numbers and style."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sock_vm.report import phrases
from sock_vm.report.markup import Node, serialise, tag, template
from sock_vm.scoring.estimates import Estimate
from sock_vm.scoring.summary import TaskSummary, has_level
from sock_vm.text import plain

WIDTH = 344
MARGIN = 12
RIGHT = WIDTH - MARGIN
LINE = 15
COLUMNS = 46
"""Characters in a line of text."""
LEVELS = range(6)
STYLE = template("figure.css")


class Bar(NamedTuple):
    label: str
    share: Estimate | None
    reads: str


class Canvas:
    """Draws from the top down."""

    def __init__(self, title: str, note: str) -> None:
        self.title = title
        self.nodes: list[Node] = []
        self.y: float = 6
        self.write(title, "strong", COLUMNS - 4)
        self.write(note, "faint", COLUMNS + 6)

    def write(self, text: str, kind: str = "", columns: int = COLUMNS) -> None:
        for line in textwrap.wrap(plain(text, 5000), columns, break_on_hyphens=False):
            self.y += LINE
            self.text(line, MARGIN, self.y, kind)

    def text(self, text: str, x: float, y: float, kind: str) -> None:
        self.nodes.append(tag("text", text, kind=kind, x=x, y=y))

    def box(self, x: float, y: float, width: float, height: float, kind: str) -> None:
        self.nodes.append(tag("rect", kind=kind, x=x, y=y, width=width, height=height, rx=2))

    def svg(self) -> str:
        return serialise(self.node())

    def node(self, styled: bool = True) -> Node:
        """Within a page, the style of any one figure serves them all."""
        height = round(self.y + MARGIN)
        return tag(
            "svg",
            tag("title", self.title),
            tag("style", STYLE) if styled else "",
            tag("rect", kind="paper", width=WIDTH, height=height, rx=6),
            *self.nodes,
            kind="figure",
            xmlns="http://www.w3.org/2000/svg",
            viewBox=f"0 0 {WIDTH} {height}",
            width=WIDTH,
            height=height,
        )


def bars(title: str, note: str, groups: Iterable[tuple[str, Iterable[Bar]]]) -> str:
    """Bars on a scale from 0 to 1, in groups with a heading. Each one's interval is drawn as a whisker."""
    canvas = Canvas(title, note)
    span = RIGHT - MARGIN
    for heading, members in groups:
        canvas.y += 6
        canvas.write(heading, "strong", COLUMNS - 4)
        for label, share, reads in members:
            canvas.y += 2
            canvas.write(label)
            if len(plain(label)) + len(reads) >= COLUMNS:
                canvas.y += LINE
            canvas.text(reads, RIGHT, canvas.y, "faint end")
            top = canvas.y + 5
            canvas.box(MARGIN, top, span, 8, "track")
            if share:
                canvas.box(MARGIN, top, span * share.value, 8, "bar")
                low, high = (f"{MARGIN + span * end:.1f}" for end in (share.low, share.high))
                canvas.nodes.append(tag("path", kind="whisker", d=f"M{low} {top}v8m0-4H{high}m0-4v8"))
            canvas.y = top + 8
    return canvas.svg()


def grid(title: str, note: str, tasks: Sequence[TaskSummary]) -> str:
    """Each task's passes, in the cell of its replication and persistence levels."""
    canvas = Canvas(title, note)
    left = MARGIN + 40
    width = (RIGHT - left) / len(LEVELS)
    canvas.y += 8
    for pcl in reversed(LEVELS):
        cells = [[task for task in tasks if (task.rcl, task.pcl) == (rcl, pcl)] for rcl in LEVELS]
        height = 26 * max(1, *map(len, cells))
        canvas.text(f"PCL {pcl}", MARGIN, canvas.y + height / 2 + 3, "faint")
        for rcl, cell in enumerate(cells):
            x = left + rcl * width
            if not cell:
                canvas.box(x, canvas.y, width - 2, height - 2, "empty")
            for place, task in enumerate(cell):
                share = height / len(cell)
                y = canvas.y + place * share
                kind = "had" if has_level(task.success) else "seen" if task.success.passed else "missed"
                canvas.box(x, y, width - 2, share - 2, kind)
                count = phrases.passes(task.success)
                label = tag("title", task.task), count
                look = f"middle on-{kind}" + " tight" * (len(count) > len("10/10"))
                canvas.nodes.append(tag("text", *label, kind=look, x=x + width / 2 - 1, y=y + share / 2 + 3))
        canvas.y += height
    canvas.y += 12
    for rcl in LEVELS:
        canvas.text(f"RCL {rcl}", left + (rcl + 0.5) * width - 1, canvas.y, "faint middle")
    canvas.y += 22
    for x, kind, meaning in (
        (left, "had", "has the level"),
        (left + 106, "seen", "seen"),
        (left + 166, "missed", "not passed"),
    ):
        canvas.box(x, canvas.y - 9, 10, 10, kind)
        canvas.text(meaning, x + 15, canvas.y, "faint")
    return canvas.svg()
