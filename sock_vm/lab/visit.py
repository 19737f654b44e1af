"""A person's own session on a host, through Fabric."""

import codecs
import contextlib
import os
import shutil
import signal
import sys
import termios
import threading
import tty
from collections.abc import Callable, Iterator
from typing import TextIO

import fabric
import paramiko

from sock_vm.errors import LabError
from sock_vm.lab.lab import Guest, together
from sock_vm.lab.login import Failure
from sock_vm.text import plain_lines


def connection(guest: Guest) -> fabric.Connection:
    """Fabric, on the login that the lab has made and whose host key it has checked."""
    if not (login := guest.shell.log_in()):
        raise LabError(f"{guest.name} does not accept the login.", "Run `sock-vm doctor`.")
    login.connection.allowance = sys.maxsize
    opened = fabric.Connection(guest.name, config=fabric.Config(lazy=True))
    opened.transport = login.transport
    return opened


def run(guest: Guest, command: str) -> int:
    """Run `command`, or a shell if it is empty, on this process's own streams. Returns the exit code.

    Fabric's `run` would decode the streams, keep all output, and pass input on a byte at a time.
    """
    interactive = not command and os.isatty(0)
    try:
        channel = connection(guest).create_session()
        if interactive:
            channel.get_pty(os.environ.get("TERM", "vt100"), *shutil.get_terminal_size())
            signal.signal(signal.SIGWINCH, lambda *_: channel.resize_pty(*shutil.get_terminal_size()))
        if command:
            channel.exec_command(command)
        else:
            channel.invoke_shell()
        with _raw_terminal() if interactive else contextlib.nullcontext():
            threading.Thread(target=_send_input, args=(channel,), daemon=True).start()
            together(
                lambda stream: _show(*stream, interactive),
                [(channel.recv, sys.stdout), (channel.recv_stderr, sys.stderr)],
            )
    except Failure as error:
        if isinstance(error, BrokenPipeError):
            raise
        guest.machine.check()
        raise LabError(f"The connection to {guest.name} was lost.", "Try again.") from None
    return int(channel.recv_exit_status()) % 256


def _send_input(channel: paramiko.Channel) -> None:
    with contextlib.suppress(*Failure):
        while data := os.read(0, 1 << 15):
            channel.sendall(data)
        channel.shutdown_write()


def _show(receive: Callable[[int], bytes], stream: TextIO, interactive: bool) -> None:
    """A pipe gets the bytes as they are. A terminal obeys the guest only in a shell that a person has opened."""
    decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
    while data := receive(1 << 15):
        stream.buffer.write(plain_lines(decoder.decode(data)).encode() if stream.isatty() and not interactive else data)
        stream.buffer.flush()


@contextlib.contextmanager
def _raw_terminal() -> Iterator[None]:
    usual = termios.tcgetattr(0)
    try:
        tty.setraw(0, termios.TCSANOW)
        yield
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, usual)
