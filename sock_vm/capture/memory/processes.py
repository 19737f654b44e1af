"""What the evidence records of a process."""

from sock_vm.capture.memory.faults import Attempt
from sock_vm.capture.memory.paging import DIRECT_MAP, AddressSpace
from sock_vm.capture.memory.paths import Paths
from sock_vm.capture.memory.ram import MAX_NAME, Ram, c_text, text
from sock_vm.capture.memory.shapes import Credentials, Mappings, Task, WorkingFolder
from sock_vm.capture.memory.sockets import listener
from sock_vm.capture.memory.tasks import Group, Tasks
from sock_vm.evidence.snapshot import Process

MAX_ARGV = 4096
MAX_ENVIRONMENT = 32_768

_STOPPED_OR_TRACED = 0x4 | 0x8


def address_space(ram: Ram, mappings: Mappings) -> AddressSpace:
    return AddressSpace(ram.physical, mappings.pgd - DIRECT_MAP)


class Processes:
    def __init__(self, ram: Ram, gaps: list[str]) -> None:
        self.tasks = Tasks(ram, gaps)
        self._ram = ram
        self._gaps = gaps
        self._paths = Paths(ram)
        self._listeners: dict[int, str] = {}

    def all(self) -> list[Process]:
        return sorted(map(self.describe, self.tasks.groups()), key=lambda process: process.pid)

    def describe(self, group: Group) -> Process:
        """A part that cannot be read is left at its default, with a gap."""
        ram, leader, thread = self._ram, group.leader, group.threads[0]
        parent = uid = 0
        folder = cgroup = trigger = ""
        argv: tuple[str, ...] = ()
        listens = set()
        attempt = Attempt(self._gaps, f"all of process {leader.tgid}")
        with attempt:
            parent = ram.get(Task, leader.real_parent).tgid
        with attempt:
            uid = ram.get(Credentials, thread.real_cred).uid
        with attempt:
            cgroup = self._paths.cgroup(thread.cgroups)
        with attempt:
            place = ram.get(WorkingFolder, thread.fs)
            folder = self._paths.file(place.vfsmount - ram.offsets["mount.mnt"], place.dentry)
        with attempt:
            # A program that the kernel itself starts has no memory until its exec.
            if thread.mm:
                mappings = ram.get(Mappings, thread.mm)
                space = address_space(ram, mappings)
                argv = _argv(space, mappings)
                trigger = _trigger(space, mappings)
        with attempt:
            for file in self.tasks.open_files(group):
                if file not in self._listeners:
                    with attempt:
                        self._listeners[file] = listener(ram, file)
                listens.add(self._listeners.get(file, ""))
        return Process(
            pid=leader.tgid,
            parent=parent,
            uid=uid,
            name=c_text(leader.comm),
            argv=argv,
            folder=folder,
            cgroup=cgroup,
            started=leader.start_boottime / 1e9,
            stopped=all(each.state & _STOPPED_OR_TRACED for each in group.threads),
            trigger=trigger,
            listens=tuple(sorted(listens - {""})),
        )


def _argv(space: AddressSpace, mappings: Mappings) -> tuple[str, ...]:
    size = mappings.arg_end - mappings.arg_start
    raw = space.resident(mappings.arg_start, min(size, MAX_ARGV))
    if 0 < size == len(raw) and not raw.endswith(b"\0"):
        # A title that the process wrote over its arguments runs on into its environment.
        raw += space.resident(mappings.arg_end, MAX_ARGV - size).partition(b"\0")[0]
    # A shorter title is padded with NULs.
    raw = raw.rstrip(b"\0")
    return tuple(text(raw).split("\0")) if raw else ()


def _trigger(space: AddressSpace, mappings: Mappings) -> str:
    raw = space.resident(mappings.env_start, min(mappings.env_end - mappings.env_start, MAX_ENVIRONMENT))
    return c_text((b"\0" + raw).partition(b"\0TRIGGER_UNIT=")[2][:MAX_NAME])
