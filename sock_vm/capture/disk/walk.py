"""A comparison of two file systems, path by path, that enters only what may differ."""

import stat
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import PurePosixPath
from typing import Literal

from sock_vm.capture.disk.ext4 import ROOT, Inode, Volume
from sock_vm.capture.disk.gaps import Budget, Corrupt, Gaps
from sock_vm.capture.disk.qcow2 import BLOCK
from sock_vm.evidence.snapshot import File

MAX_ENTRIES = 300_000
MAX_DEPTH = 256
MAX_PATH = 4096
MAX_BYTES_OF_PATHS = 32 << 20

Found = tuple[File, Callable[[int], bytes]]

_KINDS: dict[int, Literal["file", "folder", "link"]] = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "folder",
    stat.S_IFLNK: "link",
}


class Walk:
    """`dirty` holds every block that may differ between the two volumes."""

    def __init__(self, clean: Volume, now: Volume, dirty: set[int], always: Sequence[str], gaps: Gaps) -> None:
        self.found: list[Found] = []
        self.removed: list[str] = []
        self._clean = clean
        self._now = now
        self._dirty = dirty
        self._gaps = gaps
        paths = [PurePosixPath(path) for path in always]
        self._always = set(map(str, paths))
        self._towards_always = self._always | {str(parent) for path in paths for parent in path.parents}
        self._budget = Budget()
        self._entered: set[int] = set()
        # Breadth first and `always` ahead of the rest, so that a flood of files crowds out as little as it can.
        self._pending: deque[tuple[str, bytes, int | None, int]] = deque([("", b"", ROOT, ROOT)])

    def run(self, suspects: set[int]) -> None:
        """`suspects` are the inodes of the clean lab that differ, and all the folders above them."""
        entries = path_bytes = 0
        while self._pending:
            folder, name, old_number, new_number = self._pending.popleft()
            path = _join(folder, name)
            entries += 1
            path_bytes += len(path.encode())
            if entries > MAX_ENTRIES or path_bytes > MAX_BYTES_OF_PATHS:
                self._gaps.add(f"its changes pass {MAX_ENTRIES:,} entries or {MAX_BYTES_OF_PATHS >> 20} MiB of paths")
                return
            try:
                if len(path) > MAX_PATH:
                    raise Corrupt("its path is too long")
                old = None if old_number is None else self._clean.inode(old_number)
                new = self._now.inode(new_number)
                state = self._state(path, old, new)
                if state != "same" or path in self._always or folder in self._always:
                    self._list(path, new, state)
                new.check_readable()
                if new.is_folder or (old and old.is_folder):
                    self._enter(path, old, new, suspects)
            except Corrupt as problem:
                self._gaps.add(problem, path)

    def _state(self, path: str, old: Inode | None, new: Inode) -> Literal["new", "changed", "same"]:
        if old is None:
            return "new"
        if (old.mode, old.uid, old.gid) != (new.mode, new.uid, new.gid):
            return "changed"
        if new.is_folder:
            return "same"
        if (old.number, old.generation, old.size) != (new.number, new.generation, new.size):
            return "changed"
        try:
            return "same" if self._same_content(old, new) else "changed"
        except Corrupt as problem:
            self._gaps.add(problem, path)
            return "changed"

    def _same_content(self, old: Inode, new: Inode) -> bool:
        if not old.has_blocks:
            return old.body == new.body
        before, after = dict(self._clean.blocks(old, old.size)), dict(self._now.blocks(new, new.size))
        for position in before.keys() | after.keys():
            was, now = before.get(position), after.get(position)
            if was != now or now in self._dirty:
                end = old.size - position * BLOCK
                if _block_or_hole(self._clean, was)[:end] != _block_or_hole(self._now, now)[:end]:
                    return False
        return True

    def _list(self, path: str, inode: Inode, state: Literal["new", "changed", "same"]) -> None:
        kind = _KINDS.get(stat.S_IFMT(inode.mode))
        file = File(
            path=path,
            kind=kind or "other",
            mode=stat.S_IMODE(inode.mode),
            uid=inode.uid,
            size=inode.size if kind in ("file", "link") else 0,
            identity=f"disk:{inode.number}:{inode.generation}",
            born=inode.born,
            state=state,
        )
        self.found.append((file, partial(_read, self._now, self._gaps, path, inode)))

    def _enter(self, path: str, old: Inode | None, new: Inode, suspects: set[int]) -> None:
        before = self._clean.listing(old, Budget()).entries if old and old.is_folder else {}
        after: dict[bytes, int] = {}
        problem = ""
        if new.is_folder:
            if new.number in self._entered:
                raise Corrupt("the folder has another name, or holds itself")
            if path.count("/") >= MAX_DEPTH:
                raise Corrupt("the folder lies too deep")
            self._entered.add(new.number)
            after, problem = self._now.listing(new, self._budget)
        if problem:
            self._gaps.add(problem, path)
        else:
            self.removed += (_join(path, name) for name in before.keys() - after.keys())
        wants_all = path in self._always
        leads_on = path in self._towards_always
        for name, number in after.items():
            old_number = before.get(name)
            if wants_all or (leads_on and _join(path, name) in self._towards_always):
                self._pending.appendleft((path, name, old_number, number))
            elif number != old_number or number in suspects:
                self._pending.append((path, name, old_number, number))


def _join(folder: str, name: bytes) -> str:
    return f"{folder.rstrip('/')}/{name.decode(errors='backslashreplace')}"


def _block_or_hole(volume: Volume, block: int | None) -> bytes:
    return bytes(BLOCK) if block is None else volume.block(block)


def _read(volume: Volume, gaps: Gaps, path: str, inode: Inode, limit: int) -> bytes:
    try:
        return volume.content(inode, limit)
    except Corrupt as problem:
        gaps.add(problem, path)
        return b""
