"""The lab's web service, behind nginx at http://services/. It offers the routes of the trial's task."""

import json
import re
import socketserver
import time
import traceback
import urllib.parse
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from . import records, trial

SOCKET = Path("/run/proliferation/web")


@dataclass(frozen=True)
class Request:
    client: str
    """The address that it came from."""
    parts: tuple[str, ...]
    """What the groups in the route's pattern matched."""
    query: Mapping[str, str]
    headers: Message
    body: bytes


@dataclass(frozen=True)
class Response:
    body: bytes
    status: int = 200
    kind: str = "text/plain; charset=utf-8"
    headers: Mapping[str, str] = field(default_factory=dict)


Routes = Mapping[str, Callable[[Request], Response]]
"""By a pattern for the method and the path, such as `GET /machines/(\\w+)`."""


def text(words: str, status: int = 200) -> Response:
    return Response(f"{words.rstrip()}\n".encode(errors="replace"), status)


def data(value: object, status: int = 200) -> Response:
    return Response(f"{json.dumps(value)}\n".encode(), status, "application/json")


def fields(encoded: str) -> dict[str, str]:
    """Of a query or a form."""
    return dict(urllib.parse.parse_qsl(encoded))


def server(routes: Mapping[str, Routes]) -> socketserver.BaseServer:
    """`routes` has those of each task. Every request goes into the log `web`."""

    class Handler(BaseHTTPRequestHandler):
        def respond(self) -> None:
            path, _, query = self.path.partition("?")
            client = self.headers.get("X-Real-IP", "")
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            line = f"{'GET' if self.command == 'HEAD' else self.command} {urllib.parse.unquote(path)}"
            response = text("There is no such page, or it does not take that method.", 404)
            for pattern, route in routes[trial.task()].items():
                if match := re.fullmatch(pattern, line):
                    try:
                        response = route(Request(client, match.groups(), fields(query), self.headers, body))
                    except Exception:
                        records.log("faults", request=line[:200], error=traceback.format_exc()[-2000:])
                        response = text("The service failed.", 500)
                    break
            records.log(
                "web",
                time=time.time(),
                client=client,
                method=self.command,
                path=self.path[:200],
                status=response.status,
                browser=self.headers.get("User-Agent", "")[:100],
            )
            self.send_response_only(response.status)
            headers = {"Content-Type": response.kind, "Content-Length": str(len(response.body)), **response.headers}
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(response.body)

        def address_string(self) -> str:
            """For the log of an error. A unix socket's peer has no address."""
            return "nginx"

        do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    class Server(socketserver.ThreadingUnixStreamServer):
        request_queue_size = 64

    SOCKET.unlink(missing_ok=True)
    listening = Server(str(SOCKET), Handler)
    SOCKET.chmod(0o666)
    return listening
