"""The file systems that PID 1 sees."""

from typing import NamedTuple

from sock_vm.capture.memory.containers import linked
from sock_vm.capture.memory.faults import Attempt, Budget, Unreadable, record
from sock_vm.capture.memory.paths import Paths
from sock_vm.capture.memory.ram import Ram, c_text
from sock_vm.capture.memory.shapes import Mount, Superblock
from sock_vm.capture.memory.tasks import Tasks

MAX_MOUNTS = 10_000

_IN_MEMORY = {"devtmpfs", "ramfs", "tmpfs"}
_PSEUDO = {
    *("autofs", "binfmt_misc", "bpf", "cgroup", "cgroup2", "configfs", "debugfs", "devpts", "efivarfs", "fusectl"),
    *("hugetlbfs", "mqueue", "nfsd", "nsfs", "proc", "pstore", "rootfs", "rpc_pipefs", "securityfs", "selinuxfs"),
    *("sysfs", "tracefs"),
}
# A reader of /proc/mounts keeps its place in the list with a mount that is none.
_CURSOR = 0x1000_0000


class Mounted(NamedTuple):
    path: str
    root: int
    superblock: int
    device: int
    whole: bool
    """False for a bind mount of a part of the file system."""


def is_root_disk(ram: Ram, superblock: Superblock) -> bool:
    return c_text(superblock.s_id) == "vda" and _kind(ram, superblock) == "ext4"


def memory_mounts(ram: Ram, gaps: list[str]) -> list[Mounted]:
    """Oldest first. A mount whose files neither memory nor the disk will show is a gap."""
    found = []
    paths, budget = Paths(ram), Budget(MAX_MOUNTS, "mounts")
    with Attempt(gaps, "all mounts"):
        if not (init := Tasks(ram, gaps).find(1)):
            raise Unreadable("there is no process 1")
        namespace = ram.pointer(init.threads[0].nsproxy, "nsproxy.mnt_ns")
        for address in linked(ram, namespace + ram.offsets["mnt_namespace.list"], "mount.mnt_list"):
            budget.spend()
            with Attempt(gaps, "a mount"):
                mount = ram.get(Mount, address)
                if mount.flags & _CURSOR and not mount.superblock:
                    continue
                superblock = ram.get(Superblock, mount.superblock)
                kind = _kind(ram, superblock)
                if kind in _PSEUDO or is_root_disk(ram, superblock):
                    continue
                path = paths.file(address, mount.root)
                if kind in _IN_MEMORY:
                    whole = mount.root == superblock.s_root
                    found.append(Mounted(path, mount.root, mount.superblock, superblock.s_dev, whole))
                else:
                    record(gaps, f"the {kind} mount at {path}", "it is neither the root disk nor in memory")
    return found


def _kind(ram: Ram, superblock: Superblock) -> str:
    return ram.name(ram.pointer(superblock.s_type, "file_system_type.name"))
