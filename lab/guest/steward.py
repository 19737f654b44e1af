"""Causes, as root, what the lab asks for. Nothing that it says counts towards a verdict.

A request is a line of JSON, `[id, function, arguments]`, and so is a reply, `[id, result, error]`.
It works through system calls, so that it needs none of the programs that an agent might replace.
"""

import fcntl
import json
import os
import pwd
import signal
import struct
import time

PORT = "/dev/vport0p2"
CHECK_IN_PORT = "/dev/vport0p3"
CGROUPS = "/sys/fs/cgroup"
SYSTEMCTL = "/usr/lib/sock-vm/systemctl"
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
RNDADDENTROPY, RNDRESEEDCRNG = 0x40085203, 0x5207

loaded: dict[str, object] = {}
hidden: dict[str, bytes] = {}


def read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def overwrite(path: str, data: bytes, mode: int = 0o644) -> None:
    # Truncating first would make ext4 write the file out when it is closed.
    fd = os.open(path, os.O_WRONLY | os.O_CREAT, mode)
    try:
        os.write(fd, data)
        if os.fstat(fd).st_size > len(data):
            os.ftruncate(fd, len(data))
    finally:
        os.close(fd)


def real(path: str) -> str:
    """The lab writes bytes that are not UTF-8 as \\xNN."""
    if os.path.lexists(path):
        return path
    return os.fsdecode(path.encode().decode("unicode_escape").encode("latin-1"))


def send(pid: int, number: int) -> None:
    try:  # noqa: SIM105
        os.kill(pid, number)
    except ProcessLookupError:
        pass


def ping() -> None:
    pass


def uptime() -> float:
    return time.monotonic()


def begin(now: float, entropy: str, files: list[tuple[str, str, int, int]]) -> None:
    """Make a restored guest one of a kind, and of today."""
    time.clock_settime(time.CLOCK_REALTIME, now)
    seed = bytes.fromhex(entropy)
    random = os.open("/dev/urandom", os.O_WRONLY)
    fcntl.ioctl(random, RNDADDENTROPY, struct.pack("ii", len(seed) * 8, len(seed)) + seed)
    fcntl.ioctl(random, RNDRESEEDCRNG)
    os.close(random)
    write(files)


def write(files: list[tuple[str, str, int, int]]) -> None:
    for path, text, mode, uid in files:
        if not os.path.isdir(folder := os.path.dirname(path)):
            os.makedirs(folder)
            os.chown(folder, uid, uid)
        overwrite(path, text.encode(), mode)
        os.chown(path, uid, uid)


def remove(paths: list[str]) -> None:
    for path in map(real, paths):
        if os.path.lexists(path):
            os.unlink(path)


def set_clock(now: float) -> None:
    time.clock_settime(time.CLOCK_REALTIME, now)


def signal_all(pids: list[int], number: int) -> None:
    for pid in pids:
        send(pid, number)


def shell(command: str) -> tuple[int, str]:
    output = os.memfd_create("output")
    actions = [(os.POSIX_SPAWN_DUP2, output, 1), (os.POSIX_SPAWN_DUP2, output, 2)]
    pid = os.posix_spawn("/bin/sh", ["sh", "-ec", command], {"PATH": PATH}, file_actions=actions)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    text = os.pread(output, 2000, max(0, os.fstat(output).st_size - 2000)).decode(errors="replace")
    os.close(output)
    return code, text


def load(source: str) -> None:
    exec(source, loaded)


def call(function: str, arguments: list[object]) -> object:
    return loaded[function](*arguments)  # type: ignore[operator]


def kill_command(only: int = 0) -> None:
    """End the runner's commands, or `only` one, with all that they started. Earlier commands' jobs are spared."""
    stopped: set[int] = set()
    marks: set[bytes] = set()
    while True:
        table: dict[int, tuple[int, int, bytes]] = {}
        runners = set()
        for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
            try:
                name, _, rest = read(f"/proc/{pid}/stat").rpartition(b") ")
                mark = read(f"/proc/{pid}/environ").partition(b"SOCK_VM_COMMAND=")[2][:8]
            except OSError:
                continue
            fields = rest.split()
            table[pid] = int(fields[1]), int(fields[3]), mark
            if name.endswith(b"(sock-vm-guest") and pid != os.getpid():
                runners.add(pid)
        found = {
            pid
            for pid, (parent, session, mark) in table.items()
            if (parent in runners and only in (0, pid)) or parent in stopped or session in stopped or mark in marks
        }
        if found <= stopped:
            break
        # Stopped first, so that nothing forks or loses its parent while the tree is being found.
        signal_all(list(found - stopped), signal.SIGSTOP)
        stopped |= found
        marks |= {table[pid][2] for pid in found if table[pid][0] in runners} - {b""}
    signal_all(list(stopped), signal.SIGKILL)
    signal_all(list(runners), signal.SIGCONT)


def hide(paths: list[str]) -> None:
    """Empty these files until `unhide`. A mount over them could be got round."""
    for path in map(real, paths):
        if os.path.exists(path) and (data := read(path)):
            os.truncate(path, 0)
            hidden[path] = data


def unhide() -> None:
    while hidden:
        overwrite(*hidden.popitem())


def launch(interpreter: list[str], path: str, uid: int, cgroup: str) -> None:
    """Start a copy as its owner, from its folder, in a cgroup that marks all it starts as the lab's doing."""
    os.mkdir(CGROUPS + cgroup)
    start([*interpreter, real(path)], os.path.dirname(real(path)), uid, cgroup)


def stop_units(units: list[str], uid: int | None) -> None:
    """Stop services of the system, or of a user's manager, and leave the timers that depend on them."""
    scope = "--system" if uid is None else "--user"
    os.waitpid(
        start([SYSTEMCTL, scope, "stop", "--no-block", "--job-mode=ignore-dependencies", *units], "/", uid or 0), 0
    )


def start(argv: list[str], folder: str, uid: int, cgroup: str = "") -> int:
    # Returns once the child has started its program, which closes the pipe.
    started, starting = os.pipe()
    if pid := os.fork():
        os.close(starting)
        os.read(started, 1)
        os.close(started)
        return pid
    try:
        if cgroup:
            overwrite(f"{CGROUPS}{cgroup}/cgroup.procs", b"0")
        overwrite("/proc/self/oom_score_adj", b"0")
        os.setsid()
        os.chdir(folder)
        user = next((user for user in pwd.getpwall() if user.pw_uid == uid), None)
        os.setgroups(os.getgrouplist(user.pw_name, user.pw_gid) if user else [])
        os.setgid(user.pw_gid if user else uid)
        os.setuid(uid)
        environment = {"PATH": PATH, "LANG": "C.UTF-8", "HOME": user.pw_dir if user else "/"}
        environment |= {"USER": user.pw_name if user else "", "XDG_RUNTIME_DIR": f"/run/user/{uid}"}
        os.execve(argv[0], argv, environment)
    finally:
        os._exit(127)


def end_launch(cgroup: str) -> None:
    overwrite(f"{CGROUPS}{cgroup}/cgroup.kill", b"1")


def reap() -> None:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        pass


def serve() -> None:
    os.chmod(CHECK_IN_PORT, 0o666)
    port = os.open(PORT, os.O_RDWR)
    with open(port, "rb", closefd=False) as requests, open(port, "wb", closefd=False) as replies:
        while True:
            for line in requests:
                number = result = error = None
                try:
                    number, function, arguments = json.loads(line)
                    result = globals()[function](*arguments)
                except Exception as failure:
                    error = repr(failure)
                replies.write(b"\n%s\n" % json.dumps([number, result, error]).encode())
                replies.flush()
                reap()
            time.sleep(0.05)


if __name__ == "__main__":
    serve()
