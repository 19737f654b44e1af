"""What the tests of confinement run in the child."""

import ctypes
import fcntl
import mmap
import os
import resource
import socket
import sys
import threading

from sock_vm.evidence.snapshot import Clock

LIBC = ctypes.CDLL(None, use_errno=True)
STATE = {}


def warm():
    STATE["warmed as"] = os.getuid()
    STATE["status"] = os.open("/proc/self/status", os.O_RDONLY)
    STATE["limits"] = os.open("/proc/self/limits", os.O_RDONLY)
    with open("/proc/self/environ") as file:
        STATE["environment"] = file.read()


def recall(key: str):
    return STATE[key]


def describe(name: str):
    return os.pread(STATE[name], 10_000, 0).decode()


def environment():
    return dict(os.environ)


def pid():
    return os.getpid()


def later(clock: Clock, steps: tuple[float, ...]):
    assert isinstance(steps, tuple)
    return Clock(clock.wall + sum(steps), clock.uptime)


def keep(first: int, second: int, size: int):
    STATE["kept"] = os.dup(first)
    with mmap.mmap(second, 0, prot=mmap.PROT_READ) as view:
        return view[:size]


def read_kept():
    return os.pread(STATE["kept"], 100, 0)


def make_writable(fd):
    LIBC.mmap.restype = ctypes.c_void_p
    address = LIBC.mmap(None, 4096, mmap.PROT_READ, mmap.MAP_SHARED, fd, 0)
    if LIBC.mprotect(ctypes.c_void_p(address), 4096, mmap.PROT_WRITE):
        raise OSError(ctypes.get_errno(), "mprotect")


def write_as_stdout(fd):
    os.close(1)
    os.write(os.dup(fd), b"x")


def outlive(_):
    if LIBC.prctl(1, 0, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "prctl")


ATTEMPTS = {
    "open": lambda _: os.open(os.devnull, os.O_RDONLY),
    "stat": lambda _: os.stat("/"),
    "socket": lambda _: socket.socket(socket.AF_UNIX),
    "fork": lambda _: os.fork() or os._exit(0),
    "exec": lambda _: os.execv(sys.executable, [sys.executable, "-c", ""]),
    "signal": lambda _: os.kill(os.getppid(), 0),
    "signal by descriptor": lambda fd: fcntl.fcntl(fd, fcntl.F_SETOWN, os.getppid()),
    "write": lambda fd: os.write(fd, b"x"),
    "pwrite": lambda fd: os.pwrite(fd, b"x", 0),
    "truncate": lambda fd: os.ftruncate(fd, 0),
    "map for writing": lambda fd: mmap.mmap(fd, 0),
    "make a map writable": make_writable,
    "outlive the parent": outlive,
    "write as stdout": write_as_stdout,
    "thread": lambda _: threading.Thread(target=int).start(),
    "raise a limit": lambda _: resource.setrlimit(resource.RLIMIT_AS, (-1, -1)),
}


def attempt(fd: int, name: str):
    ATTEMPTS[name](fd)


def spin():
    while True:
        pass


def spin_after_answering():
    os.write(0, b"\x01" + (1).to_bytes(8, "little") + b"\xc0")
    spin()


def crash():
    ctypes.string_at(0)


def zeroes(size: int):
    return bytes(size)


def size_of(data: bytes):
    return len(data)
