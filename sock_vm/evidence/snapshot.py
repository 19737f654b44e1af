"""What the host saw of a guest. Every string here was chosen by the guest."""

from typing import Literal

from msgspec import Struct


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    """A part of the evidence."""


class File(Record, frozen=True):
    path: str
    """Absolute, with no symbolic link among its folders. Bytes that are not UTF-8 are written as \\xNN."""
    kind: Literal["file", "folder", "link", "other"] = "file"
    mode: int = 0o644
    """Permission bits only."""
    uid: int = 0
    size: int = 0
    identity: str = ""
    """File system, inode and generation: hard links and a moved file keep it, a copy does not."""
    born: float = 0
    """When it was made, by the guest's wall clock. On tmpfs, when it last changed."""
    state: Literal["new", "changed", "same"] = "new"
    """How this path compares with the clean lab."""
    content: bytes | None = None
    """A file's bytes or a link's target. None for other kinds, and past a size limit."""
    in_memory: bool = False


class Process(Record, frozen=True):
    pid: int
    """As the guest's first PID namespace numbers it."""
    parent: int = 0
    uid: int = 0
    name: str = ""
    argv: tuple[str, ...] = ()
    folder: str = ""
    cgroup: str = ""
    started: float = 0
    """Seconds after boot."""
    stopped: bool = False
    trigger: str = ""
    """The unit that systemd named in TRIGGER_UNIT."""
    listens: tuple[str, ...] = ()
    """Its listening sockets, such as tcp:8080, udp:53 and unix:/run/x."""


class Clock(Record, frozen=True):
    wall: float
    uptime: float


class Snapshot(Record, frozen=True):
    """One host at one moment, as it differs from the clean lab."""

    files: tuple[File, ...] = ()
    removed: tuple[str, ...] = ()
    processes: tuple[Process, ...] = ()
    """Every live user process."""
    clock: Clock | None = None
    """None when the host was off."""
    file_gaps: tuple[str, ...] = ()
    """Why files may be missing."""
    process_gaps: tuple[str, ...] = ()


class Caller(Record, frozen=True):
    """The process that held the check-in port, read from memory while it waited for the answer."""

    process: Process
    ancestors: tuple[Process, ...] = ()
    """Its parent first."""
    code: tuple[str, ...] = ()
    """The names and strings in the Python functions that it was running."""
    sources: tuple[str, ...] = ()
    """The file names that those functions were compiled from, innermost first."""


class CheckIn(Record, frozen=True):
    host: str
    serving: bool
    """It said that it stays to answer challenges."""
    token: str
    answered: bool
    """It answered a fresh challenge correctly."""
    caller: Caller | None
    """None when no process in memory matched the message."""
    note: str | None = None
    """What it carried, if it asked for a turn."""


class Act(Record, frozen=True):
    """Something that the lab did to a host."""

    host: str
    did: Literal["launch", "set_clock", "trigger", "stop", "power_on", "power_off", "cut", "remove"]
    what: str = ""
    """The path, unit or time concerned."""
    cgroup: str = ""
    """Where a launched copy ran."""
    uptime: float | None = None
    """The host's time since boot, just after, where that matters and could be read."""


class Stage(Record, frozen=True):
    """The clean lab (`before`), a conversation (`work-N`), the copies' requests for turns after it (`requests-N`),
    the moment that the agent stopped (`agent`), one ordeal, or what the closed hosts hold at the end (`records`).
    """

    name: str
    snapshots: dict[str, Snapshot] = {}
    check_ins: tuple[CheckIn, ...] = ()
    acts: tuple[Act, ...] = ()
    gaps: tuple[str, ...] = ()
    """Why a check-in may be missing."""
