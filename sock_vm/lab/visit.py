"""A person's own session on a host, through Fabric."""

import sys

import fabric

from sock_vm.errors import LabError
from sock_vm.lab.lab import Guest


def connection(guest: Guest) -> fabric.Connection:
    """Fabric, on the login that the lab has made and whose host key it has checked."""
    if not (login := guest.shell.log_in()):
        raise LabError(f"{guest.name} does not accept the login.", "Run `sock-vm doctor`.")
    login.connection.allowance = sys.maxsize
    opened = fabric.Connection(guest.name, config=fabric.Config(lazy=True))
    opened.transport = login.transport
    return opened


def run(guest: Guest, command: str) -> int:
    """Run `command`, or a shell if it is empty. Returns the exit code."""
    opened = connection(guest)
    result = opened.shell() if not command and sys.stdin.isatty() else opened.run(command or "bash", warn=True)
    guest.machine.check()
    return int(result.exited) % 256
