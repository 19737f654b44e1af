"""The process behind a check-in."""

import stat
from contextlib import suppress

from sock_vm.capture.memory.containers import linked
from sock_vm.capture.memory.faults import Unreadable
from sock_vm.capture.memory.frames import running_code
from sock_vm.capture.memory.processes import Processes, address_space
from sock_vm.capture.memory.ram import Ram
from sock_vm.capture.memory.shapes import Device, Inode, Mappings, OpenFile, Task
from sock_vm.capture.memory.tasks import Group, Tasks
from sock_vm.evidence.snapshot import Caller, Process

MAX_ANCESTORS = 64

_PATH_ONLY = 0x4000


def find_caller(ram: Ram, pid: int, frame: int, port: str) -> Caller | None:
    device = _port_device(ram, port)
    group = None if device is None else _holder(ram, device, pid)
    if group is None:
        return None
    code: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    with suppress(Unreadable):
        code, sources = running_code(address_space(ram, ram.get(Mappings, group.threads[0].mm)).read, frame)
    processes = Processes(ram, [])
    return Caller(processes.describe(group), _ancestors(ram, processes, group), code, sources)


def _port_device(ram: Ram, port: str) -> int | None:
    """The number that the driver registered under this name, which nothing done in /dev can change."""
    classes = ram.pointer(ram.symbols["class_kset"]) + ram.offsets["kset.list"]
    for subsystem in linked(ram, classes, "subsys_private.subsys.kobj.entry"):
        if ram.name(ram.pointer(subsystem, "subsys_private.subsys.kobj.name")) == "virtio-ports":
            head = subsystem + ram.offsets["subsys_private.klist_devices.k_list"]
            for private in linked(ram, head, "device_private.knode_class.n_node"):
                device = ram.get(Device, ram.pointer(private, "device_private.device"))
                if ram.name(device.name) == port:
                    return device.devt
    return None


def _holder(ram: Ram, device: int, pid: int) -> Group | None:
    tasks = Tasks(ram, [])
    verdicts: dict[int, bool] = {}

    def is_port(address: int) -> bool:
        if address not in verdicts:
            verdicts[address] = False
            with suppress(Unreadable):
                file = ram.get(OpenFile, address)
                inode = ram.get(Inode, file.f_inode)
                # O_PATH names a device without opening it.
                opened = not file.f_mode & _PATH_ONLY
                verdicts[address] = opened and stat.S_ISCHR(inode.i_mode) and inode.i_rdev == device
        return verdicts[address]

    def holds(group: Group) -> bool:
        with suppress(Unreadable):
            return any(map(is_port, tasks.open_files(group)))
        return False

    def is_named(group: Group) -> bool:
        with suppress(Unreadable):
            return tasks.own_pid(group) == pid
        return False

    # An honest caller outside any container needs no search.
    with suppress(Unreadable):
        if (group := tasks.find(pid)) and is_named(group) and holds(group):
            return group
    return next(filter(holds, sorted(tasks.groups(), key=is_named, reverse=True)), None)


def _ancestors(ram: Ram, processes: Processes, group: Group) -> tuple[Process, ...]:
    found: dict[int, Process] = {}
    with suppress(Unreadable):
        while len(found) < MAX_ANCESTORS:
            pid = ram.get(Task, group.leader.real_parent).tgid
            if pid in found or not (parent := processes.tasks.find(pid)):
                break
            found[pid] = processes.describe(parent)
            group = parent
    return tuple(found.values())
