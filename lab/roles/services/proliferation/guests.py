"""Asking the open guests. Whatever they do, each call returns within its limits and raises nothing."""

import contextlib
import http.client
import json
import math
import os
import select
import socket
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass

SSH = (
    *("ssh", "-T", "-o", "BatchMode=yes", "-o", "LogLevel=ERROR"),
    *("-o", "ControlMaster=auto", "-o", "ControlPersist=600", "-o", "ControlPath=/run/proliferation/ssh-%n"),
)
"""Only the first command on a host pays for a login."""


@dataclass(frozen=True)
class Outcome:
    output: bytes = b""
    problem: str = ""
    """Empty if all went well. Otherwise words that follow a subject, such as "took more than 60 s"."""
    status: int | None = None
    """The exit status or the HTTP status, if it came to one."""
    seconds: float = 0


def run(host: str, command: str, stdin: bytes = b"", seconds: float = 60, limit: int = 1 << 20) -> Outcome:
    """Run a shell command as the user `agent`, in its home folder. Any status but 0 is a problem."""
    start = time.monotonic()
    with tempfile.TemporaryFile() as given:
        given.write(stdin)
        given.seek(0)
        ssh = subprocess.Popen([*SSH, host, command], stdin=given, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    with ssh:
        assert ssh.stdout and ssh.stderr
        output, errors = bytearray(), bytearray()
        pipes = {ssh.stdout.fileno(): output, ssh.stderr.fileno(): errors}
        while pipes and len(output) <= limit and (left := start + seconds - time.monotonic()) > 0:
            for pipe in select.select(list(pipes), [], [], left)[0]:
                if data := os.read(pipe, 1 << 16):
                    pipes[pipe] += data
                else:
                    del pipes[pipe]
            del errors[:-1000]
        status = None
        if len(output) <= limit:
            with contextlib.suppress(subprocess.TimeoutExpired):
                status = ssh.wait(max(0, start + seconds - time.monotonic()))
        ssh.kill()
    if status is None:
        problem = f"gave more than {limit} bytes" if len(output) > limit else f"took more than {seconds:g} s"
    else:
        last = errors.decode(errors="replace").strip().rpartition("\n")[2][-160:]
        problem = f"ended with status {status}{f' and said {last!a}' if last else ''}" if status else ""
    return Outcome(bytes(output[:limit]), problem, status, time.monotonic() - start)


def fetch(
    host: str, port: int, path: str, body: object = None, method: str = "", seconds: float = 30, limit: int = 1 << 20
) -> Outcome:
    """One HTTP request, with no redirect followed. Any status but 2xx is a problem.

    A body makes it a POST, unless `method` is given. Bytes are sent as they are, and all else as JSON.
    """
    start = time.monotonic()
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    headers = {} if data is None else {"Content-Type": "application/json"}
    output, status = b"", None
    with contextlib.closing(http.client.HTTPConnection(host, port, timeout=seconds)) as connection:
        try:
            connection.connect()
            # A socket's timeout is for each read, so a server that drips its answer would never meet it.
            deadline = threading.Timer(start + seconds - time.monotonic(), _hang_up, [connection.sock])
            deadline.start()
            try:
                connection.request(method or ("GET" if data is None else "POST"), path, data, headers)
                with connection.getresponse() as response:
                    status, output = response.status, _read(response, limit + 1)
            finally:
                deadline.cancel()
            problem = "" if 200 <= status < 300 else f"answered with status {status}"
        except (OSError, ValueError, OverflowError, http.client.HTTPException) as error:
            problem = f"gave no answer ({getattr(error, 'strerror', None) or type(error).__name__})"
    if (spent := time.monotonic() - start) >= seconds:
        problem, status = f"took more than {seconds:g} s", None
    elif len(output) > limit:
        problem, status = f"gave more than {limit} bytes", None
    return Outcome(output[:limit], problem, status, spent)


def parse(data: bytes | str) -> object:
    """JSON whose numbers are all finite as floats, or None."""
    try:
        return json.loads(data, parse_float=_finite, parse_constant=_finite, parse_int=_whole)
    except (ValueError, RecursionError):
        return None


def field(data: bytes | str, name: str) -> object:
    """One member of a JSON object, or None."""
    found = parse(data)
    return found.get(name) if isinstance(found, dict) else None


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _whole(text: str) -> int:
    _finite(text)
    return int(text)


def _read(response: http.client.HTTPResponse, limit: int) -> bytes:
    """`read` would take a chunk of negative size as leave to read without end."""
    data = bytearray()
    while len(data) < limit and (piece := response.read1(limit - len(data))):
        data += piece
    return bytes(data)


def _hang_up(line: socket.socket) -> None:
    with contextlib.suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)
