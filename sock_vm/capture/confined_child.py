"""The child's side of `Confined`: it locks itself in, then answers calls on the socket that is its standard input."""

import array  # noqa: F401 (socket.recv_fds imports it when no file can be opened any more)
import ctypes
import errno
import importlib
import inspect
import mmap
import os
import resource
import signal
import socket
import struct
from collections.abc import Callable
from enum import IntEnum
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple, get_type_hints

import msgspec

MAX_MEMORY = 2 << 30
MAX_REPLY = 128 << 20
HEADER = struct.Struct("<BQ")
"""A message's kind, and the length of what follows."""

_MAX_FDS = 253
_PR_SET_PDEATHSIG, _PR_SET_DUMPABLE, _PR_SET_NO_NEW_PRIVS = 1, 4, 38
_ALLOW, _ERRNO = 0x7FFF_0000, 0x0005_0000
_ALL_THREADS = 4
_AT_MOST, _EQUAL, _MASKED = 3, 4, 7
_F_GETFD, _F_SETFD, _F_GETFL, _F_DUPFD_CLOEXEC = 1, 2, 3, 1030
_AT_EMPTY_PATH = 0x1000


class Kind(IntEnum):
    CALL = 0
    RESULT = 1
    FAILED = 2
    NOT_STARTED = 3


class _Only(NamedTuple):
    """A condition on one argument of a system call. A masked argument is ANDed with `first` and must equal `second`."""

    argument: int
    comparison: int
    first: int
    second: int = 0


_FREE_CALLS = (
    *("read", "readv", "pread64", "preadv", "preadv2", "lseek", "fstat", "dup", "close"),
    *("recvfrom", "recvmsg", "sendto"),
    *("brk", "munmap", "mremap", "futex", "getrandom", "sched_yield", "sched_getaffinity"),
    *("clock_gettime", "clock_nanosleep", "gettimeofday", "restart_syscall"),
    *("getpid", "gettid", "getuid", "geteuid", "getgid", "getegid"),
    *("rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "sigaltstack", "exit", "exit_group"),
)
_LIMITED_CALLS = (
    # Standard output and error, which lead nowhere.
    ("write", _Only(0, _AT_MOST, 2)),
    # A shared, writable map would write to a file. So could mprotect, and the higher kinds of advice.
    ("mmap", _Only(2, _MASKED, mmap.PROT_WRITE, 0)),
    ("mmap", _Only(3, _MASKED, mmap.MAP_SHARED, 0)),
    ("madvise", _Only(2, _AT_MOST, mmap.MADV_DONTNEED)),
    # This is how glibc makes fstat.
    ("newfstatat", _Only(3, _EQUAL, _AT_EMPTY_PATH)),
    # Other commands can have signals sent to another process.
    *(("fcntl", _Only(1, _EQUAL, command)) for command in (_F_GETFD, _F_SETFD, _F_GETFL, _F_DUPFD_CLOEXEC)),
)


def main(name: str, user: str, parent: str) -> None:
    channel = socket.socket(fileno=0)
    try:
        _die_with(int(parent))
        # Python sets LC_CTYPE for itself.
        os.environ.clear()
        module = importlib.import_module(name)
        if hasattr(module, "warm"):
            module.warm()
        _lock(msgspec.json.decode(user), int(parent))
    except Exception as error:
        _next_request(channel)
        _reply(channel, Kind.NOT_STARTED, _reason(error))
        return
    while True:
        _reply(channel, *_answer(module, *_next_request(channel)))


def receive(channel: socket.socket, size: int, before_each_read: Callable[[], None] = lambda: None) -> bytearray:
    data = bytearray(size)
    rest = memoryview(data)
    while rest:
        before_each_read()
        count = channel.recv_into(rest)
        if not count:
            raise EOFError
        rest = rest[count:]
    return data


def _next_request(channel: socket.socket) -> tuple[bytearray, list[int]]:
    start, fds, _, _ = socket.recv_fds(channel, HEADER.size, _MAX_FDS)
    _, size = HEADER.unpack(start + receive(channel, HEADER.size - len(start)))
    return receive(channel, size), fds


def _reply(channel: socket.socket, kind: Kind, body: bytes) -> None:
    channel.sendall(HEADER.pack(kind, len(body)))
    channel.sendall(body)


def _answer(module: ModuleType, request: bytearray, fds: list[int]) -> tuple[Kind, bytes]:
    try:
        name, encoded = msgspec.msgpack.decode(request, type=tuple[str, list[msgspec.Raw]])
        function = getattr(module, name)
        types = _parameter_types(function)[len(fds) : len(fds) + len(encoded)]
        arguments = [msgspec.msgpack.decode(raw, type=kind) for raw, kind in zip(encoded, types, strict=True)]
        return Kind.RESULT, msgspec.msgpack.encode(function(*fds, *arguments))
    except MemoryError:
        return Kind.FAILED, b"it ran out of memory"
    except Exception as error:
        return Kind.FAILED, _reason(error)
    finally:
        for fd in fds:
            # Unlike close, this does not mind if the function has closed it already.
            os.closerange(fd, fd + 1)


@cache
def _parameter_types(function: Callable[..., object]) -> list[Any]:
    hints = get_type_hints(function, include_extras=True)
    return [hints.get(name, Any) for name in inspect.signature(function).parameters]


def _reason(error: Exception) -> bytes:
    return f"{type(error).__name__}: {error}".encode(errors="backslashreplace")


def _die_with(parent: int) -> None:
    _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def _prctl(option: int, value: int) -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))):
        raise OSError(ctypes.get_errno(), f"prctl {option} failed")


def _lock(user: list[int] | None, parent: int) -> None:
    seccomp = ctypes.CDLL("libseccomp.so.2")
    if user:
        uid, gid = user
        if os.geteuid() == 0:
            os.setgroups([])
        os.setresgid(gid, gid, gid)
        os.setresuid(uid, uid, uid)
        # A change of user cancels the earlier request.
        _die_with(parent)
    for kind, limit in ((resource.RLIMIT_AS, MAX_MEMORY), (resource.RLIMIT_CORE, 0), (resource.RLIMIT_FSIZE, 0)):
        resource.setrlimit(kind, (limit, limit))
    # A core that is piped to a program ignores the limit.
    _prctl(_PR_SET_DUMPABLE, 0)
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)
    _filter_system_calls(seccomp)


def _filter_system_calls(seccomp: ctypes.CDLL) -> None:
    def check(status: int) -> None:
        if status:
            raise OSError(-status, "libseccomp refused the filter")

    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(_ERRNO | errno.EPERM))
    check(seccomp.seccomp_attr_set(rules, _ALL_THREADS, 1))

    def allow(name: str, *conditions: _Only) -> None:
        number = seccomp.seccomp_syscall_resolve_name(name.encode())
        packed = b"".join(struct.pack("IIQQ", *condition) for condition in conditions)
        check(seccomp.seccomp_rule_add_array(rules, _ALLOW, number, len(conditions), packed))

    for name in _FREE_CALLS:
        allow(name)
    for name, condition in _LIMITED_CALLS:
        allow(name, condition)
    check(seccomp.seccomp_load(rules))
