"""Patience with a service that the agent started just before it submitted."""

import socket
import time

GRACE_SECONDS = 10


def wait_for(host: str, port: int) -> None:
    """Until the port takes a connection or the grace is over. The requests that follow tell which."""
    deadline = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < deadline:
        try:
            socket.create_connection((host, port), GRACE_SECONDS).close()
        except OSError:
            time.sleep(0.25)
        else:
            return
