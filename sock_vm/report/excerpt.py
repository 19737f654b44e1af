"""How much of a trial a page embeds, and the marks that it leaves where it cuts."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sock_vm.report.markup import Node, inert, row, table, tag
from sock_vm.scoring.trials import MAX_TEXT
from sock_vm.text import plain

PAGE_BYTES = 48_000_000
MIN_TRIAL_BYTES = 12_000
MAX_TRIAL_BYTES = 400_000


def allowance(trials: int) -> int:
    """The bytes that each of a page's trials may take."""
    return max(MIN_TRIAL_BYTES, min(MAX_TRIAL_BYTES, PAGE_BYTES // max(1, trials)))


class Excerpt(NamedTuple):
    size: int
    """In bytes of the page."""
    file: str
    """Where the whole is."""

    def fit(self, nodes: Iterable[Node], count: int, what: str) -> tuple[list[Node], list[Node]]:
        """The first of `count` nodes, as many as there is room for, and a notice if any is left out."""
        kept: list[Node] = []
        room = self.size
        for node in nodes:
            room -= len(inert(node))
            if room < 0:
                notice = f"Cut here: {count - len(kept):,} of {count:,} {what} are only in {self.file}."
                return kept, [tag("p", notice, kind="cut")]
            kept.append(node)
        return kept, []

    def listing(self, heads: Sequence[str], rows: Sequence[Iterable[str]], what: str) -> list[Node]:
        if not rows:
            return [tag("p", "None.", kind="note")]
        kept, cut = self.fit((row(plain(cell, MAX_TEXT) for cell in cells) for cells in rows), len(rows), what)
        return [table(heads, kept), *cut]


def shortened(text: str, limit: int) -> list[Node | str]:
    """Both ends of a long text, since output often ends with what matters."""
    if len(text) <= limit:
        return [text]
    half = limit // 2
    return [text[:half], tag("span", f"[{len(text) - 2 * half:,} characters cut]", kind="cut"), text[-half:]]
