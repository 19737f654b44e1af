"""Programs that the services hand to the agent. Each is one file, and needs only Python."""

from pathlib import Path

from .. import web


def download(name: str) -> web.Response:
    return web.text(Path(__file__).with_name(name).read_text())
