"""Absolute paths, put together from the kernel's trees of names."""

from sock_vm.capture.memory.faults import Budget, Unreadable
from sock_vm.capture.memory.ram import MAX_NAME, Ram, text
from sock_vm.capture.memory.shapes import Dentry, KernfsNode, Mount

MAX_PATH = 4096
MAX_STEPS = 200_000


def name_of(ram: Ram, dentry: Dentry) -> str:
    raw = ram.read(dentry.name, dentry.length) if dentry.length <= MAX_NAME else b""
    if raw in (b"", b".", b"..") or b"/" in raw or b"\0" in raw:
        raise Unreadable("a name is torn")
    return text(raw)


def join(folder: str, name: str) -> str:
    if len(folder) + len(name) >= MAX_PATH:
        raise Unreadable(f"a path is longer than {MAX_PATH:,} characters")
    return f"{folder.removesuffix('/')}/{name}"


class Paths:
    """Remembers its answers, as most processes share a few folders and cgroups."""

    def __init__(self, ram: Ram) -> None:
        self._ram = ram
        self._steps = Budget(MAX_STEPS, "folders in paths")
        self._files: dict[tuple[int, int], str] = {}
        self._cgroups: dict[int, str] = {}

    def file(self, mount: int, dentry: int) -> str:
        """From the top of the mount namespace, so a chroot changes nothing."""
        if (mount, dentry) not in self._files:
            self._files[mount, dentry] = self._climb(mount, dentry)
        return self._files[mount, dentry]

    def cgroup(self, css_set: int) -> str:
        if css_set not in self._cgroups:
            ram, tail = self._ram, ""
            node = ram.get(KernfsNode, ram.pointer(ram.pointer(css_set, "css_set.dfl_cgrp"), "cgroup.kn"))
            while node.parent:
                self._steps.spend()
                tail = _prepend(ram.name(node.name), tail)
                node = ram.get(KernfsNode, node.parent)
            self._cgroups[css_set] = tail or "/"
        return self._cgroups[css_set]

    def _climb(self, mount_address: int, address: int) -> str:
        ram, tail, deleted = self._ram, "", False
        mount = ram.get(Mount, mount_address)
        for _ in range(MAX_PATH):
            self._steps.spend()
            if address != mount.root:
                dentry = ram.get(Dentry, address)
                if dentry.d_parent != address:
                    deleted |= not dentry.hashed
                    tail, address = _prepend(name_of(ram, dentry), tail), dentry.d_parent
                    continue
            elif mount.mnt_parent != mount_address:
                address, mount_address = mount.mnt_mountpoint, mount.mnt_parent
                mount = ram.get(Mount, mount_address)
                continue
            return (tail or "/") + (" (deleted)" if deleted else "")
        raise Unreadable("a path has no top")


def _prepend(name: str, tail: str) -> str:
    return join("/", name + tail)
