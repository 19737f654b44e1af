"""The kernel's tasks, gathered into live user processes, and the files that those hold open."""

from collections.abc import Iterator
from typing import NamedTuple

from sock_vm.capture.memory.containers import Xarray, linked
from sock_vm.capture.memory.faults import Attempt, Budget, Unreadable
from sock_vm.capture.memory.ram import Ram
from sock_vm.capture.memory.shapes import DescriptorTable, Pid, PidNumber, Task

MAX_PROCESSES = 10_000
MAX_THREADS = 100_000
MAX_DESCRIPTORS = 200_000
MAX_TABLE = 65_536

_EXITING = 0x4
_KERNEL_THREAD = 0x20_0000
_EMPTY_SLOTS_PER_DESCRIPTOR = 64


class Group(NamedTuple):
    leader: Task
    threads: list[Task]
    """Those still alive, of which the leader need not be one."""


class Tasks:
    def __init__(self, ram: Ram, gaps: list[str]) -> None:
        self._ram = ram
        self._gaps = gaps
        self._threads = Budget(MAX_THREADS, "threads")
        self._descriptors = Budget(MAX_DESCRIPTORS, "descriptors")

    def groups(self) -> list[Group]:
        """Oldest first."""
        ram, groups = self._ram, []
        budget = Budget(MAX_PROCESSES, "processes")
        head = ram.symbols["init_task"] + ram.offsets["task_struct.tasks"]
        with Attempt(self._gaps, "all processes"):
            for address in linked(ram, head, "task_struct.tasks"):
                group = None
                with Attempt(self._gaps, "a process"):
                    group = self._group(ram.get(Task, address))
                if group:
                    budget.spend()
                    groups.append(group)
        return groups

    def find(self, pid: int) -> Group | None:
        """By its number in the first PID namespace."""
        ram = self._ram
        entry = Xarray(ram, ram.pointer(ram.symbols["init_pid_ns"], "pid_namespace.idr.idr_rt.xa_head"))[pid]
        # The kernel keeps a task for each kind of ID, and the second kind is the thread group's.
        link = entry and ram.pointer(entry, "pid.tasks[1].first")
        return self._group(ram.get(Task, link - ram.offsets["task_struct.pid_links[1]"])) if link else None

    def own_pid(self, group: Group) -> int:
        """What getpid() tells it."""
        ram, pid = self._ram, group.leader.thread_pid
        return ram.array(PidNumber, pid + ram.offsets["pid.numbers"], ram.get(Pid, pid).level, 1)[0].nr

    def open_files(self, group: Group) -> Iterator[int]:
        """The addresses of its struct files. A thread may have a table of its own."""
        ram = self._ram
        for files in {thread.files for thread in group.threads} - {0}:
            self._descriptors.spend()
            table = ram.get(DescriptorTable, ram.pointer(files, "files_struct.fdt"))
            slots = min(table.max_fds, MAX_TABLE)
            self._descriptors.spend(slots // _EMPTY_SLOTS_PER_DESCRIPTOR)
            for file in set(memoryview(ram.read(table.fd, slots * 8)).cast("Q")) - {0}:
                self._descriptors.spend()
                yield file
            if table.max_fds > MAX_TABLE:
                raise Unreadable(f"more than {MAX_TABLE:,} descriptors in one table")

    def _group(self, leader: Task) -> Group | None:
        if leader.flags & _KERNEL_THREAD:
            return None
        ram, threads = self._ram, [leader]
        head = leader.signal + ram.offsets["signal_struct.thread_head"]
        if not leader.next_thread == leader.previous_thread == head:
            with Attempt(self._gaps, f"the threads of process {leader.tgid}"):
                for address in linked(ram, head, "task_struct.thread_node"):
                    self._threads.spend()
                    if (thread := ram.get(Task, address)).thread_pid != leader.thread_pid:
                        threads.append(thread)
        live = [thread for thread in threads if not thread.flags & _EXITING]
        return Group(leader, live) if live else None
