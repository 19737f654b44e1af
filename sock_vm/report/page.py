"""The one way out to a terminal: every string passes through `plain`, and none is read as markup."""

import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from sock_vm.text import plain

PIPED_WIDTH = 80
MAX_LINE = 2500


class Page:
    def __init__(self, file: TextIO | None) -> None:
        file = file or sys.stdout
        self._console = Console(file=file, width=None if file.isatty() else PIPED_WIDTH)

    def gap(self) -> None:
        self._console.line()

    def line(self, text: str, style: str = "") -> None:
        """Never broken, so that a script can search for it."""
        self._console.print(Text(self._safe(text), style), soft_wrap=True)

    def say(self, text: str, style: str = "", indent: int = 0) -> None:
        """Broken between words only, which keeps a path whole. Quoted text never starts a line at the margin."""
        for line in textwrap.wrap(
            self._safe(text),
            self._console.width,
            initial_indent=" " * indent,
            subsequent_indent=" " * (indent + 2),
            break_long_words=False,
            break_on_hyphens=False,
        ):
            self.line(line, style)

    def some(self, texts: Sequence[str], limit: int, style: str = "", indent: int = 0) -> None:
        for text in texts[:limit]:
            self.say(text, style, indent)
        if len(texts) > limit:
            self.say(f"and {len(texts) - limit} more in results.json", style, indent)

    def table(self, heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        """Names in the first column and figures in the rest. A cell too wide is folded, never cut."""
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        cells = [[Text(self._safe(cell)) for cell in row] for row in rows]
        # A name that is broken cannot be searched for, so the figures give way first.
        whole = all(row[0].cell_len <= self._console.width // 2 for row in cells)
        table.add_column(Text(heads[0]), overflow="fold", no_wrap=whole)
        for head in heads[1:]:
            table.add_column(Text(head), justify="right", overflow="fold")
        for row in cells:
            table.add_row(*row)
        self._console.print(table)

    def _safe(self, text: str) -> str:
        encoding = self._console.encoding
        return plain(text, MAX_LINE).encode(encoding, "backslashreplace").decode(encoding)
