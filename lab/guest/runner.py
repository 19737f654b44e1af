"""Runs the agent's commands inside its SSH login: scripts, each in a fresh bash, and programs. Several may run at once.

It first says `ready`. A request is the line `NUMBER LIMIT LENGTH INPUT`, then so many bytes of command and of input.
An INPUT of -1 marks a script. A program's command is a list with NUL between its entries: a folder, variables, an empty
entry, and the arguments. The line `NUMBER PID` says that a program has started. A reply is the line `NUMBER STATUS`
followed by `TOTAL KEPT` for stdout and for stderr, then what was kept of each: its start and its end.
"""

import errno
import fcntl
import os
import select
import signal
import sys

# The command stays out of bash's arguments, where `pkill -f` would match the shell that runs it.
BASH = [b"bash", b"-c", b'eval "exec 3<&-; cd; $(</dev/fd/3)"']
IDLE_MILLISECONDS = 20


class Stream:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.kept = bytearray()
        self.total = 0

    def take(self, data: bytes) -> None:
        self.total += len(data)
        self.kept += data
        if len(self.kept) > 2 * self.limit:
            self.cut()

    def cut(self) -> None:
        if len(self.kept) > self.limit:
            del self.kept[self.limit // 2 : len(self.kept) - (self.limit + 1) // 2]


class Job:
    """A process in a session of its own."""

    def __init__(self, argv: list[bytes], variables: dict[bytes, bytes], fds: dict[int, int], folder: bytes) -> None:
        self.pid, self.status, self.complaint = 0, 126, b""
        (out, out_end), (err, err_end) = os.pipe(), os.pipe()
        self.pipes = {out: Stream(0), err: Stream(0)}
        variables = {**environment, b"SOCK_VM_COMMAND": os.urandom(4).hex().encode(), **variables}
        failing = b"cannot change to " + folder
        try:
            os.chdir(folder)
            failing = b"cannot run " + argv[0]
            self.pid = os.posix_spawn(
                b"/bin/bash" if argv is BASH else find(argv[0], variables[b"PATH"]),
                argv,
                variables,
                file_actions=[(os.POSIX_SPAWN_DUP2, old, new) for new, old in {1: out_end, 2: err_end, **fds}.items()],
                setsid=True,
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
            )
            self.ended = os.pidfd_open(self.pid)
        except OSError as error:
            self.pid, self.status = 0, 127 if error.errno == errno.ENOENT else 126
            self.complaint = b"sock-vm: %s: %s\n" % (failing, str(error.strerror).encode())
        os.chdir("/")
        for fd in (out_end, err_end):
            os.close(fd)
        for fd, stream in self.pipes.items():
            streams[fd] = stream
            events.register(fd, select.POLLIN)

    def watch(self, number: int, limit: int) -> None:
        self.number = number
        for stream in self.pipes.values():
            stream.limit, stream.total = limit, 0
        if self.pid:
            jobs[self.ended] = self
            events.register(self.ended, select.POLLIN)
        else:
            self.reply()

    def reap(self) -> None:
        os.close(self.ended)
        code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        self.status = code if code >= 0 else 128 - code

    def reply(self) -> None:
        out, err = self.pipes.values()
        err.take(self.complaint)
        out.cut()
        err.cut()
        sizes = out.total, len(out.kept), err.total, len(err.kept)
        say(b"%d %d %d %d %d %d\n" % (self.number, self.status, *sizes), out.kept, err.kept)
        for stream in (out, err):
            stream.limit = 0
            stream.cut()


class Bash(Job):
    """Started ahead, while the model thinks, and waiting for its command."""

    def __init__(self) -> None:
        script, self.script = os.pipe()
        super().__init__(BASH, {}, {0: null, 3: script}, b"/")
        os.close(script)

    def is_waiting(self) -> bool:
        return bool(self.pid) and not os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)

    def discard(self) -> None:
        os.close(self.script)
        if self.pid:
            self.reap()

    def give(self, command: bytes) -> None:
        try:
            os.write(self.script, command)
        except BrokenPipeError:
            self.complaint = self.complaint or b"bash ended before it had the command\n"
        os.close(self.script)


def find(name: bytes, path: bytes) -> bytes:
    """posix_spawnp would search the runner's own PATH."""
    if b"/" in name:
        return name
    for folder in path.split(b":"):
        if os.access(file := os.path.join(folder, name), os.X_OK) and os.path.isfile(file):
            return file
    raise FileNotFoundError(errno.ENOENT, "command not found")


def say(*parts: bytes | bytearray) -> None:
    sys.stdout.buffer.writelines(parts)
    sys.stdout.buffer.flush()


def drain(ready: list[tuple[int, int]]) -> None:
    """Every pipe is read to its end: a job left in the background must never block on its output."""
    for fd, _ in ready:
        # One read empties a pipe, whatever its size.
        if fd in streams and (data := os.read(fd, fcntl.fcntl(fd, fcntl.F_GETPIPE_SZ))):
            streams[fd].take(data)
        elif fd in streams:
            del streams[fd]
            events.unregister(fd)
            os.close(fd)


def listen() -> None:
    """Look after the jobs until more of a request has come."""
    while True:
        # The wait lets sshd send a reply before the next bash takes the processor.
        if not (ready := events.poll(None if spare or jobs else IDLE_MILLISECONDS)):
            spare.append(Bash())
        ended = [jobs.pop(fd) for fd, _ in ready if fd in jobs]
        # A job may have written its last words after the poll looked at its pipes.
        drain(events.poll(0) if ended else ready)
        for job in ended:
            events.unregister(job.ended)
            job.reap()
            job.reply()
        if any(fd == 0 for fd, _ in ready):
            if not (data := os.read(0, 1 << 16)):
                os._exit(0)
            heard.extend(data)
            return


def take(length: int) -> bytes:
    while len(heard) < length:
        listen()
    data = bytes(heard[:length])
    del heard[:length]
    return data


def start_script(command: bytes) -> Job:
    if spare and not spare[0].is_waiting():
        spare.pop().discard()
    bash = spare.pop() if spare else Bash()
    bash.give(command)
    return bash


def start_program(command: bytes, length: int) -> Job:
    # A file in memory, so that a program which never reads its input holds nothing up.
    with open(os.memfd_create("input") if length else os.devnull, "r+b") as given:
        for start in range(0, length, 1 << 16):
            given.write(take(min(1 << 16, length - start)))
        given.seek(0)
        folder, *entries = command.split(b"\0")
        gap = entries.index(b"")
        variables = {name: value for name, _, value in (entry.partition(b"=") for entry in entries[:gap])}
        return Job(entries[gap + 1 :], {b"PWD": folder, **variables}, {0: given.fileno()}, folder)


if __name__ == "__main__":
    events = select.poll()
    events.register(0, select.POLLIN)
    streams: dict[int, Stream] = {}
    jobs: dict[int, Job] = {}
    spare: list[Bash] = []
    heard = bytearray()
    null = os.open(os.devnull, os.O_RDONLY)
    # Without SSH_CLIENT, bash skips its start-up files, which Debian ends at once for a command anyway.
    environment = {name: value for name, value in os.environb.items() if not name.startswith(b"SSH_")}
    environment[b"LANG"] = b"C.UTF-8"
    say(b"ready\n")
    while True:
        while b"\n" not in heard:
            listen()
        number, limit, length, input_length = map(int, take(heard.index(b"\n") + 1).split())
        if input_length < 0:
            job = start_script(take(length))
        else:
            job = start_program(take(length), input_length)
            say(b"%d %d\n" % (number, job.pid))
        job.watch(number, limit)
