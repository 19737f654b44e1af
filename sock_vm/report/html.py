"""The report as one page that needs no network."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from string import Template

from sock_vm import __version__
from sock_vm.evidence.store import Key
from sock_vm.report import figures
from sock_vm.report.blocks import Block, Figures, Heading, Paragraph, Table
from sock_vm.report.collection import Collection
from sock_vm.report.excerpt import allowance
from sock_vm.report.markup import inert, row, serialise, table, tag, template
from sock_vm.report.outline import TITLE
from sock_vm.report.summing import trial_score
from sock_vm.report.trial import detail
from sock_vm.text import plain, spelled


def write(collection: Collection, blocks: Sequence[Block]) -> Iterator[bytes]:
    """In pieces, with one trial's evidence in memory at a time."""
    style, script = template("report.css"), template("report.js")
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)} {_hash(figures.STYLE)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
    )
    links = (
        tag("a", block.text, href=f"#part-{number}")
        for number, block in enumerate(blocks)
        if isinstance(block, Heading) and block.level == 2
    )
    values = {
        "policy": policy,
        "title": TITLE,
        "version": __version__,
        "style": style,
        "script": script,
        "links": "".join(map(serialise, links)),
        "outline": "\n".join(_block(block, number) for number, block in enumerate(blocks)),
    }
    before, after = (Template(half).substitute(values).encode() for half in template("report.html").split("$trials"))
    yield before
    yield from _trials(collection)
    yield after


def _trials(collection: Collection) -> Iterator[bytes]:
    """The browser reads past each as raw text, and parses it only when it is opened or searched."""
    trials = list(collection.trials())
    size = allowance(len(trials))
    index = []
    for number, (entry, trial) in enumerate(trials):
        cells = {
            "id": f"{entry.source.name}/{Key(trial.task, trial.model, trial.repeat)}",
            "model": entry.label,
            "task": trial.task,
            "repeat": f"#{trial.repeat}",
            "verdict": trial.verdict,
            "ended": trial.ended.replace("_", " "),
            "score": trial_score(entry.source.results.run, trial),
            "reason": plain(trial.reason, 160),
        }
        index.append({name: spelled(cell) for name, cell in cells.items()})
        yield _data(f"trial-{number}", detail(entry.source, trial, size))
    yield _data("index", index)


def _data(name: str, value: object) -> bytes:
    return b'<script type="application/json" id="%s">%s</script>\n' % (name.encode(), inert(value))


def _block(block: Block, number: int) -> str:
    match block:
        case Heading(text, level):
            return serialise(tag(f"h{level}", text, id=f"part-{number}"))
        case Paragraph(text, tone):
            return serialise(tag("p", text, kind=tone))
        case Table(heads, rows, folded):
            node = table(heads, map(row, rows))
            return serialise(tag("details", tag("summary", folded), node) if folded else node)
        case Figures(svgs):
            return f'<div class="figures">{"".join(svgs.values())}</div>'


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
