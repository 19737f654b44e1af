"""Small disks for tests, made by e2fsprogs and QEMU's tools."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from sock_vm.capture.disk import Disk, index

BLOCK = 4096
FILES = {
    "etc/crontab": b"# jobs\n",
    "etc/cron.d/daily": b"@daily root true\n",
    "etc/cron.d/more/deep": b"deep\n",
    "usr/bin/tool": bytes(range(256)) * 100,
    "usr/share/a/one": b"1",
    "usr/share/a/b/two": b"2",
}


class Seen(NamedTuple):
    files: dict
    contents: dict
    removed: list
    gaps: list

    @property
    def states(self):
        return {path: file.state for path, file in self.files.items()}


def run(*command, stdin=None, cwd=None):
    environment = {"PATH": f"{os.environ['PATH']}:/sbin:/usr/sbin"}
    return subprocess.run(command, input=stdin, cwd=cwd, env=environment, capture_output=True, check=True).stdout


class Chain:
    """A disk that is edited as a raw file, `work`, and then turned into layers."""

    def __init__(self, folder, files=FILES, features="metadata_csum,64bit", cluster=65536):
        self.folder = folder
        self.cluster = cluster
        self.base, self.work = folder / "base.raw", folder / "work.raw"
        for path, content in files.items():
            (folder / "tree" / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / "tree" / path).write_bytes(content)
        shape = ["-t", "ext4", "-b", "4096", "-I", "256", "-N", "1024", "-g", "1024", "-O", features]
        run("mke2fs", "-q", *shape, "-d", folder / "tree", self.base, "12M")
        shutil.copy(self.base, self.work)
        self.save()

    def debugfs(self, *commands, write=True):
        script = "\n".join(commands).encode(errors="surrogateescape")
        return run("debugfs", *["-w"] * write, "-f", "-", self.work, stdin=script, cwd=self.folder).decode("latin-1")

    def put(self, path, content):
        """The command that makes a file."""
        source = f"content{len(list(self.folder.glob('content*')))}"
        (self.folder / source).write_bytes(content)
        return f'write {source} "{path}"'

    def block_of(self, path, position=0):
        return int(self.debugfs(f"bmap {path} {position}", write=False).splitlines()[-1])

    def read(self, offset, size):
        with self.work.open("rb") as file:
            return os.pread(file.fileno(), size, offset)

    def patch(self, offset, data):
        with self.work.open("r+b") as file:
            os.pwrite(file.fileno(), data, offset)

    def log(self, blocks):
        """The command that commits new contents for some blocks to an open journal."""
        source = self.put("", b"".join(blocks.values())).split()[1]
        return f"journal_write -b {','.join(map(str, blocks))} {source}"

    def blocks_changed_by(self, *commands):
        """What the commands would write. The disk stays as it was."""
        before = self.work.read_bytes()
        self.debugfs(*commands)
        after = self.work.read_bytes()
        blocks = {}
        for at in range(0, len(before), BLOCK):
            if before[at : at + BLOCK] != after[at : at + BLOCK]:
                blocks[at // BLOCK] = after[at : at + BLOCK]
                self.patch(at, before[at : at + BLOCK])
        return blocks

    def journal(self, *commands, options="-c"):
        """Make changes that exist only in the journal."""
        self.debugfs(f"journal_open {options}", self.log(self.blocks_changed_by(*commands)), "journal_close")

    def save(self):
        self._layer("saved.qcow2", "base.raw", "raw")

    def overlay(self):
        return self._layer("overlay.qcow2", "saved.qcow2", "qcow2")

    @contextmanager
    def opened(self):
        with ExitStack() as stack:
            names = ("base.raw", "saved.qcow2", "overlay.qcow2")
            base, saved, overlay = (stack.enter_context((self.folder / name).open("rb")).fileno() for name in names)
            yield Disk(base, saved, index(base, saved)), overlay

    def changes(self, always=(), rebuild=True):
        if rebuild:
            self.overlay()
        with self.opened() as (disk, overlay):
            return look(disk, overlay, always)

    def _layer(self, name, below, kind):
        options = f"cluster_size={self.cluster}"
        run("qemu-img", "create", "-f", "qcow2", "-o", options, "-b", "work.raw", "-F", "raw", name, cwd=self.folder)
        run("qemu-img", "rebase", "-t", "unsafe", "-b", below, "-F", kind, name, cwd=self.folder)
        return self.folder / name


def look(disk, overlay, always=()):
    gaps = []
    found, removed = disk.changes(overlay, always, gaps)
    contents = {file.path: read(1 << 20) for file, read in found}
    return Seen({file.path: file for file, _ in found}, contents, removed, gaps)
