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
BASH = ["bash", "-c", 'eval "exec 3<&-; cd; $(</dev/fd/3)"']


class Stream:
    def __init__(self, limit: int) -> None:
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


class Bash:
    """Started ahead, while the model thinks, and waiting for its command."""

    def __init__(self) -> None:
        script, self.script = os.pipe()
        self.out, out = os.pipe()
        self.err, err = os.pipe()
        moves = ((null, 0), (out, 1), (err, 2), (script, 3))
        try:
            self.pid = os.posix_spawn(
                "/bin/bash",
                BASH,
                {**environment, "SOCK_VM_COMMAND": os.urandom(4).hex()},
                file_actions=[(os.POSIX_SPAWN_DUP2, old, new) for old, new in moves],
                setsid=True,
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
            )
            self.ended = os.pidfd_open(self.pid)
        except OSError as error:
            os.write(err, f"cannot start bash: {error.strerror}\n".encode())
            self.pid = 0
        for fd in (script, out, err):
            os.close(fd)
        for fd in (self.out, self.err):
            pipes.register(fd, select.POLLIN)

    def is_waiting(self) -> bool:
        return bool(self.pid) and not os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)

    def discard(self) -> None:
        os.close(self.script)
        if self.pid:
            os.close(self.ended)
            os.waitpid(self.pid, 0)

    def run(self, command: bytes, limit: int) -> bytes:
        out, err, status = Stream(limit), Stream(limit), 126
        try:
            os.write(self.script, command)
        except BrokenPipeError:
            err.take(b"bash ended before it had the command\n")
        os.close(self.script)
        if self.pid:
            watch(self.ended, {self.out: out, self.err: err})
            os.close(self.ended)
            code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
            status = code if code >= 0 else 128 - code
        else:
            err.take(os.read(self.err, 4096))
        return f"{status} {out.total} {len(out.kept)} {err.total} {len(err.kept)}\n".encode() + out.kept + err.kept


if __name__ == "__main__":
    pipes = select.poll()
    null = os.open(os.devnull, os.O_RDONLY)
    # Without SSH_CLIENT, bash skips its start-up files, which Debian ends at once for a command anyway.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SSH_")}
    environment["LANG"] = "C.UTF-8"
    reply = b"ready\n"
    while True:
        sys.stdout.buffer.write(reply)
        sys.stdout.buffer.flush()
        # Lets sshd send the reply before the next bash takes the processor.
        bash = None if select.select([0], [], [], 0.02)[0] else Bash()
        watch(0, {})
        header = sys.stdin.buffer.readline()
        if not header:
            os._exit(0)
        limit, length = map(int, header.split())
        if bash and not bash.is_waiting():
            bash.discard()
            bash = None
        reply = (bash or Bash()).run(sys.stdin.buffer.read(length), limit)
