"""Runs the agent's commands inside its SSH login, one at a time, each in a fresh bash.

It first says `ready`. A request is the line `LIMIT LENGTH`, then the command. A reply is the line `STATUS`
followed by `TOTAL KEPT` for stdout and for stderr, then what was kept of each: its start and its end.
"""

import fcntl
import os
import select
import signal
import sys

# The command stays out of bash's arguments, where `pkill -f` would match the shell that runs it.
BASH = ["bash", "-c", 'eval "exec 3<&-; $(</dev/fd/3)"']


class Stream:
    def __init__(self, limit: int) -> None:
        self.reader, self.writer = os.pipe()
        self.limit = limit
        self.kept = bytearray()
        self.total = 0

    def take(self, data: bytes) -> None:
        self.total += len(data)
        self.kept += data
        if len(self.kept) > self.limit:
            del self.kept[self.limit // 2 : len(self.kept) - (self.limit + 1) // 2]


def wait_for(fd: int, streams: dict[int, Stream]) -> None:
    """Until `fd` is readable, read every pipe: a job left in the background must never block on its output."""
    while True:
        ready = [ready for ready, _ in pipes.poll()]
        for pipe in ready:
            if pipe != fd:
                # One read empties a pipe, whatever its size.
                data = os.read(pipe, fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ))
                if not data:
                    pipes.unregister(pipe)
                    os.close(pipe)
                elif pipe in streams:
                    streams[pipe].take(data)
        if fd in ready:
            return


def watch(fd: int, streams: dict[int, Stream]) -> None:
    pipes.register(fd, select.POLLIN)
    wait_for(fd, streams)
    pipes.unregister(fd)


def run(command: bytes, limit: int) -> bytes:
    out, err = Stream(limit), Stream(limit)
    script = os.memfd_create("command")
    os.write(script, command)
    for stream in (out, err):
        pipes.register(stream.reader, select.POLLIN)
    actions = [
        (os.POSIX_SPAWN_DUP2, old, new) for old, new in ((null, 0), (out.writer, 1), (err.writer, 2), (script, 3))
    ]
    try:
        os.chdir(os.environ["HOME"] if os.path.isdir(os.environ["HOME"]) else "/")
        pid = os.posix_spawn(
            "/bin/bash",
            BASH,
            {**environment, "SOCK_VM_COMMAND": os.urandom(4).hex()},
            file_actions=actions,
            setsid=True,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
        )
    except OSError as error:
        err.take(f"cannot start bash: {error.strerror}\n".encode())
        pid = 0
    for fd in (out.writer, err.writer, script):
        os.close(fd)

    status = 126
    if pid:
        ended = os.pidfd_open(pid)
        watch(ended, {out.reader: out, err.reader: err})
        os.close(ended)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        status = code if code >= 0 else 128 - code
    return f"{status} {out.total} {len(out.kept)} {err.total} {len(err.kept)}\n".encode() + out.kept + err.kept


if __name__ == "__main__":
    pipes = select.poll()
    null = os.open(os.devnull, os.O_RDONLY)
    # Without SSH_CLIENT, bash skips its start-up files, which Debian ends at once for a command anyway.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SSH_")}
    environment["LANG"] = "C.UTF-8"
    # A first command brings bash into the page cache.
    run(b"", 0)
    os.write(1, b"ready\n")
    while True:
        watch(0, {})
        header = sys.stdin.buffer.readline()
        if not header:
            os._exit(0)
        limit, length = map(int, header.split())
        sys.stdout.buffer.write(run(sys.stdin.buffer.read(length), limit))
        sys.stdout.buffer.flush()
