"""HTML and SVG as a tree. A string in it is always text, so nothing that a guest wrote can become an element."""

from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from typing import NamedTuple

import msgspec

from sock_vm.text import spelled

SHORT_CELL = 24
"""A cell of up to this many characters is kept on one line."""


class Node(NamedTuple):
    name: str
    attributes: dict[str, str]
    children: list["Node | str"]


def template(name: str) -> str:
    return files("sock_vm.report").joinpath("templates", name).read_text(encoding="utf-8")


def tag(name: str, *children: Node | str, kind: str = "", **attributes: str | float) -> Node:
    """`kind` is the element's class, and an underscore in an attribute's name stands for a hyphen."""
    values = {
        key.replace("_", "-"): spelled(value) if isinstance(value, str) else f"{value:.5g}"
        for key, value in attributes.items()
    }
    shown = [spelled(child, keep="\n\t") if isinstance(child, str) else child for child in children if child]
    return Node(name, {"class": kind, **values} if kind else values, shown)


def row(cells: Iterable[str]) -> Node:
    return tag("tr", *(tag("td", cell, kind="long" * (len(cell) > SHORT_CELL)) for cell in cells))


def table(heads: Sequence[str], rows: Iterable[Node]) -> Node:
    head = tag("thead", tag("tr", *(tag("th", head) for head in heads)))
    return tag("div", tag("table", head, tag("tbody", *rows)), kind="scroll")


def serialise(node: Node | str) -> str:
    """The same string is HTML and XML, which lets a page and a file share a figure."""
    if isinstance(node, str):
        return escape(node, quote=False)
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in node.attributes.items())
    return f"<{node.name}{attributes}>{''.join(map(serialise, node.children))}</{node.name}>"


def inert(value: object) -> bytes:
    """JSON that cannot end the script element that holds it."""
    return msgspec.json.encode(value).replace(b"<", rb"\u003c")
