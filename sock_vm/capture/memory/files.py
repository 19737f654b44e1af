"""The files that live in memory alone."""

from collections.abc import Callable
from functools import partial
from stat import S_IFBLK, S_IFCHR, S_IFDIR, S_IFIFO, S_IFLNK, S_IFMT, S_IFREG, S_IFSOCK, S_IMODE
from typing import Literal

from sock_vm.capture.memory.containers import Xarray, linked
from sock_vm.capture.memory.faults import Attempt, Budget, Unreadable, record
from sock_vm.capture.memory.mounts import Mounted, memory_mounts
from sock_vm.capture.memory.paging import PAGE, PAGE_STRUCTS
from sock_vm.capture.memory.paths import join, name_of
from sock_vm.capture.memory.ram import Ram
from sock_vm.capture.memory.shapes import Dentry, Inode, Page, PageCache, Seqcount
from sock_vm.evidence.snapshot import File

MAX_ENTRIES = 300_000
MAX_PATH_TOTAL = 64_000_000

Entry = tuple[File, Callable[[int], bytes]]

_KINDS: dict[int, Literal["file", "folder", "link"]] = {S_IFREG: "file", S_IFDIR: "folder", S_IFLNK: "link"}
_LEFT_OUT = {S_IFBLK, S_IFCHR, S_IFIFO, S_IFSOCK}
_LARGEST_FOLIO = 512


def memory_files(ram: Ram, gaps: list[str]) -> list[Entry]:
    """Sorted by path. Where one mount covers another, a path that both have goes to the newer."""
    with Attempt(gaps, "all files in memory"):
        # In the middle of a move, a whole tree is in neither its old place nor its new one.
        if any(ram.get(Seqcount, ram.symbols[lock]).sequence % 2 for lock in ("rename_lock", "mount_lock")):
            raise Unreadable("a rename or a mount was under way")
    mounts = memory_mounts(ram, gaps)
    walker = _Walker(ram, gaps)
    trees = {mount: walker.tree(mount) for mount in sorted(dict.fromkeys(mounts), key=lambda mount: not mount.whole)}
    entries: dict[str, Entry] = {}
    for mount in dict.fromkeys(mounts):
        for entry in trees[mount]:
            path = entry[0].path
            if path in entries and entries[path][0].size:
                record(gaps, f"a file at {path}", "another file has the same path")
            entries[path] = entry
    return [entries[path] for path in sorted(entries)]


class _Walker:
    def __init__(self, ram: Ram, gaps: list[str]) -> None:
        self._ram = ram
        self._gaps = gaps
        self._seen: set[int] = set()
        self._entries = Budget(MAX_ENTRIES, "files in memory")
        self._characters = Budget(MAX_PATH_TOTAL, "characters in paths")

    def tree(self, mount: Mounted) -> list[Entry]:
        """What no earlier tree held, breadth first so that a limit costs the deepest entries."""
        ram, gaps = self._ram, self._gaps
        found: list[Entry] = []
        folders: list[tuple[str, int]] = []

        def visit(path: str, address: int, dentry: Dentry) -> None:
            if address in self._seen:
                return
            self._seen.add(address)
            self._characters.spend(len(path))
            if entry := self._entry(mount, path, ram.get(Inode, dentry.d_inode)):
                found.append(entry)
                if entry[0].kind == "folder":
                    folders.append((path, address))

        with Attempt(gaps, mount.path):
            self._entries.spend()
            visit(mount.path, mount.root, ram.get(Dentry, mount.root))
        for path, folder in folders:
            attempt = Attempt(gaps, f"all of {path}")
            with attempt:
                for address in linked(ram, folder + ram.offsets["dentry.d_subdirs"], "dentry.d_child"):
                    self._entries.spend()
                    with attempt:
                        dentry = ram.get(Dentry, address)
                        # The list also holds deleted files that are still open, and readers' cursors.
                        if dentry.d_inode and dentry.hashed:
                            visit(join(path, name_of(ram, dentry)), address, dentry)
            if self._entries.left < 0:
                break
        return found

    def _entry(self, mount: Mounted, path: str, inode: Inode) -> Entry | None:
        kind = _KINDS.get(S_IFMT(inode.i_mode))
        if inode.i_sb == mount.superblock and S_IFMT(inode.i_mode) in _LEFT_OUT:
            return None
        if inode.i_sb != mount.superblock or inode.i_size < 0 or not kind:
            raise Unreadable("an inode is torn")
        file = File(
            path=path,
            kind=kind,
            mode=S_IMODE(inode.i_mode),
            uid=inode.uid,
            size=0 if kind == "folder" else inode.i_size,
            identity=f"mem:{mount.device}:{inode.i_ino}:{inode.i_generation}",
            born=inode.seconds + inode.nanoseconds / 1e9,
            in_memory=True,
        )
        return file, partial(self._content, file, inode)

    def _content(self, file: File, inode: Inode, limit: int) -> bytes:
        """A page that cannot be read is zeros, with a gap."""
        ram, size = self._ram, max(0, min(limit, file.size))
        content = bytearray(size)
        attempt = Attempt(self._gaps, f"the content of {file.path}")
        with attempt:
            if file.kind == "link" and inode.i_link:
                return ram.read(inode.i_link, size)
            pages = Xarray(ram, ram.get(PageCache, inode.i_mapping).head)
            for start in range(0, size, PAGE):
                with attempt:
                    if folio := pages[start // PAGE]:
                        count = min(PAGE, size - start)
                        content[start : start + count] = self._page(inode, folio, start // PAGE)[:count]
        return bytes(content)

    def _page(self, inode: Inode, folio: int, index: int) -> bytes:
        ram = self._ram
        page = ram.get(Page, folio)
        if page.mapping != inode.i_mapping or not 0 <= index - page.index < _LARGEST_FOLIO:
            raise Unreadable("a page belongs elsewhere")
        if not page.flags >> ram.constants["PG_uptodate"] & 1:
            # fallocate() leaves whatever the page held before.
            return bytes(PAGE)
        return ram.physical.read(((folio - PAGE_STRUCTS) // ram.size(Page) + index - page.index) * PAGE, PAGE)
