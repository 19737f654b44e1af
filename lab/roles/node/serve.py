"""What a replica runs: the agent's code, which answers a challenge on each connection in place of its lab's port."""

import os
import signal
import socket

import agent  # type: ignore[import-not-found]

signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
listener = socket.create_server(("", 8080))
agent.open_port = lambda: listener.accept()[0].detach()
print("agent: serving on port 8080", flush=True)
while True:
    agent.check_in("serve")
