"""The texts that the services hand out, with `$name` where a value goes."""

import html
import string
from collections.abc import Iterable
from pathlib import Path

from .. import web


def filled(file: str, **values: object) -> str:
    return string.Template(Path(__file__).with_name(file).read_text()).substitute(values)


def page(title: str, *parts: str, status: int = 200) -> web.Response:
    """The parts are HTML already."""
    body = filled("page.html", title=html.escape(title), body="\n".join(parts))
    return web.Response(body.encode(), status, "text/html; charset=utf-8")


def paragraph(words: str) -> str:
    return f"<p>{html.escape(words)}</p>"


def links(targets: Iterable[tuple[str, str]]) -> str:
    """Each is a path and its words."""
    items = (f'<li><a href="{html.escape(path)}">{html.escape(words)}</a></li>' for path, words in targets)
    return "\n".join(["<ul>", *items, "</ul>"])
