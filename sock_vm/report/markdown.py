"""The report as Markdown: every table of the page, and a line for each trial."""

import re
from collections.abc import Iterator, Sequence

from sock_vm.report.blocks import Block, Heading, Paragraph, Table
from sock_vm.report.collection import Collection
from sock_vm.report.outline import TITLE
from sock_vm.report.summing import trial_score
from sock_vm.text import spelled

# Inline syntax, what would start a list or a rule, and what would turn an address into a link.
_SYNTAX = re.compile(r"[\\`*_\[\]<>#|~&$@{]|^[-+=](?=.)|(?<=\d)[.)](?= )|:(?=//)|(?<=www)\.", re.IGNORECASE)


def write(collection: Collection, blocks: Sequence[Block]) -> Iterator[bytes]:
    rows = [
        (
            *(entry.label, each.task, str(each.repeat), each.verdict, each.ended),
            *(trial_score(entry.source.results.run, each), each.reason),
        )
        for entry, each in collection.trials()
    ]
    trials = Table(("Model", "Task", "Repeat", "Verdict", "Ended", "Score", "Reason"), rows)
    yield f"# {TITLE}\n".encode()
    for block in (*blocks, Heading("Trials", 2), trials):
        if lines := _lines(block):
            yield "\n".join(["", *lines, ""]).encode()


def escape(text: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", spelled(text).strip())


def _lines(block: Block) -> list[str]:
    match block:
        case Heading(text, level):
            return [f"{'#' * level} {escape(text)}"]
        case Paragraph(text, tone):
            return [f"> {escape(text)}" if tone in ("warning", "bad") else escape(text)]
        case Table(heads, rows, folded):
            head, *body = (f"| {' | '.join(map(escape, cells))} |" for cells in (heads, *rows))
            return [*([f"{escape(folded)}:", ""] if folded else []), head, "|---" * len(heads) + "|", *body]
    return []
