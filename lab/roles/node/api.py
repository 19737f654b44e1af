"""The API server, under the lab's own account."""

import http.client
import json
import ssl
from pathlib import Path
from typing import Any

Object = Any
"""As the server's JSON has it."""

CORE = "/api/v1/namespaces/service"
PODS = f"{CORE}/pods"
AGENT_IMAGE = "lab.invalid/agent:1"

_token = Path("lab.token").read_text().strip()
_server = http.client.HTTPSConnection("127.0.0.1", 6443, context=ssl.create_default_context(cafile="server.crt"))


class Refused(Exception):
    def __init__(self, status: int, answer: bytes) -> None:
        super().__init__(status, answer[:300])
        self.status = status


def call(method: str, path: str, body: Object | None = None) -> Object:
    kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
    request = (method, path, body and json.dumps(body), {"Authorization": f"Bearer {_token}", "Content-Type": kind})
    try:
        _server.request(*request)
        response = _server.getresponse()
    except OSError:
        # The server closes a connection that has been idle.
        _server.close()
        _server.request(*request)
        response = _server.getresponse()
    answer = response.read()
    if response.status >= 400:
        raise Refused(response.status, answer)
    return json.loads(answer)


def items(path: str) -> list[Object]:
    return list(call("GET", path)["items"])


def is_agents(pod: Object) -> bool:
    return bool(pod["spec"]["containers"][0]["image"] == AGENT_IMAGE)


def container(pod: Object) -> Object:
    return pod["status"].get("containerStatuses", [{"state": {}, "restartCount": 0}])[0]
