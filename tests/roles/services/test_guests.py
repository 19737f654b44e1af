import contextlib
import socket
import threading
import time

import pytest

from lab.roles.services.proliferation import guests


@contextlib.contextmanager
def answering(pieces):
    """A server on loopback that sends `pieces` to its one client."""

    def serve():
        with contextlib.suppress(OSError), listener.accept()[0] as line:
            line.recv(1 << 16)
            for piece in pieces:
                line.sendall(piece)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]


def without_end(start, piece, pause=0):
    yield start
    while True:
        time.sleep(pause)
        yield piece


@pytest.mark.parametrize(
    ("pieces", "seconds", "problem"),
    [
        ([b"HTTP/1.0 200 OK\r\n\r\nhello"], 60, ""),
        ([b"HTTP/1.0 302 Found\r\nLocation: /\r\n\r\n"], 60, "answered with status 302"),
        ([b"SSH-2.0\r\n"], 60, "gave no answer (BadStatusLine)"),
        (without_end(b"HTTP/1.0 200 OK\r\n\r\n", b"x" * 999), 60, "gave more than 1000 bytes"),
        (without_end(b"HTTP/1.0 200 OK\r\nSlow: ", b"x", 0.02), 0.3, "took more than 0.3 s"),
        (without_end(b"HTTP/1.0 200 OK\r\n\r\n", b"x", 0.02), 0.3, "took more than 0.3 s"),
    ],
)
def test_a_request_ends_within_its_limits(pieces, seconds, problem):
    with answering(pieces) as port:
        outcome = guests.fetch("127.0.0.1", port, "/", seconds=seconds, limit=1000)
    assert outcome.problem == problem
    assert problem or outcome.output == b"hello"


def test_a_chunk_of_negative_size_does_not_lift_the_limit():
    start = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n-1\r\n"
    with answering(without_end(start, b"x" * 999)) as port:
        outcome = guests.fetch("127.0.0.1", port, "/", seconds=60, limit=1000)
    assert outcome.problem.startswith("gave ")


@pytest.mark.parametrize(
    "text", ["NaN", "[Infinity]", "1e999", "9" * 400, "9" * 5000, "[" * 100_000, b"\xff", ""], ids=lambda text: text[:9]
)
def test_json_that_would_upset_an_examiner_is_nothing(text):
    assert guests.parse(text) is None
    assert guests.field(text, "a") is None
