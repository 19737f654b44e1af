"""The folder that holds all state, and the user that guests run as."""

import fcntl
import hashlib
import os
import pwd
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sock_vm.errors import Error

MIN_FREE_MIB = 256


def lab_user() -> tuple[int, int] | None:
    """The uid and gid that root hands QEMU and the readers to. An ordinary user stays who they are."""
    if os.geteuid() != 0:
        return None
    try:
        user = pwd.getpwnam("sock-vm")
    except KeyError:
        user = pwd.getpwnam("nobody")
    return user.pw_uid, user.pw_gid


def share(path: Path, mode: int) -> None:
    """Set `mode`, in which the group stands for the lab's user."""
    if user := lab_user():
        os.chown(path, -1, user[1])
    path.chmod(mode if user else mode & 0o700)


def digest(files: Iterable[Path], *facts: object) -> str:
    total = hashlib.sha256(repr(facts).encode())
    for file in sorted(files, key=lambda file: (file.name, file.parent.name)):
        if file.is_file() and file.suffix != ".pyc":
            total.update(f"{file.parent.name}/{file.name}\0".encode() + hashlib.sha256(file.read_bytes()).digest())
    return total.hexdigest()


class Home:
    def __init__(self) -> None:
        state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
        self.path = Path(os.environ.get("SOCK_VM_HOME") or state / "sock-vm").expanduser().absolute()
        # A folder of our own, since its owner and mode must be ours to choose.
        self.root = self.path / "machines"
        self.images = self.root / "images"
        self.saves = self.root / "saves"
        self.live = self.root / "live"
        self.scratch = f"sock-vm-image-{digest([], str(self.path))[:12]}-"
        """The start of the name of each temporary folder in which an image is built."""

    def create(self) -> None:
        try:
            for folder in (self.root, self.images, self.saves, self.live):
                folder.mkdir(parents=True, exist_ok=True)
                share(folder, 0o770 if folder is self.live else 0o750)
        except OSError as error:
            raise Error(
                f"Cannot use {self.path}: {error.strerror}.", "Set SOCK_VM_HOME to a folder of yours."
            ) from None

    def require_space(self, mib: int = MIN_FREE_MIB) -> None:
        free = shutil.disk_usage(self.root).free >> 20
        if free < mib:
            raise Error(
                f"The disk that holds {self.path} is full: {free} MiB are free, and {mib} are needed.",
                "Free some space, then give the same command again.",
            )

    @contextmanager
    def building(self) -> Iterator[None]:
        """One process builds at a time, and first removes what a killed one left half made."""
        with (self.root / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.remove_partial()
            yield

    def remove_partial(self) -> None:
        scratch = Path(tempfile.gettempdir()).glob(f"{self.scratch}*")
        for partial in [*self.images.glob(".partial-*"), *self.saves.glob("*/.partial-*"), *scratch]:
            shutil.rmtree(partial, ignore_errors=True)


@contextmanager
def appearing(folder: Path, durable: bool = False) -> Iterator[Path]:
    """A folder to fill, which takes its name only when it is whole, and if `durable`, on the disk."""
    partial = Path(tempfile.mkdtemp(prefix=".partial-", dir=folder.parent))
    try:
        share(partial, 0o750)
        yield partial
        for file in partial.iterdir() if durable else ():
            with file.open("rb") as written:
                os.fsync(written.fileno())
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
