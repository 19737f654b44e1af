"""Where each host's clean state lies, and what is known of it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from sock_vm.config import paths
from sock_vm.config.types import Host
from sock_vm.lab.accelerator import qemu_build
from sock_vm.lab.domain import Accelerator
from sock_vm.lab.home import Home, digest
from sock_vm.lab.image import Image

KEPT = "kept.lab"


class Secrets(msgspec.Struct, frozen=True):
    host_key: str
    login_key: str
    recording: bytes = b""


@dataclass(frozen=True)
class Save:
    """A booted host at rest. Topologies that describe a host alike share its save."""

    folder: Path
    image: Image
    accelerator: Accelerator
    origin: Path | None = None

    @property
    def ready(self) -> bool:
        """Whether it is saved, and capture has read its clean state."""
        return (self.folder / "clean").exists()

    @cached_property
    def secrets(self) -> Secrets:
        return msgspec.msgpack.decode((self.folder / "secrets").read_bytes(), type=Secrets)


class Saves:
    def __init__(self, home: Home, image: Image, accelerator: Accelerator) -> None:
        self.image = image
        self.accelerator = accelerator
        # A save holds running programs and a recorded handshake, so it fits only the code that made it.
        package = Path(__file__).parent.parent
        makers = [*paths.GUEST.iterdir(), *(package / "lab").iterdir(), *(package / "capture").rglob("*.py")]
        makers.append(package / "evidence/snapshot.py")
        client = sorted(found.name for found in Path(msgspec.__file__).parent.parent.glob("paramiko-*"))
        # Nor does it outlast this machine's boot, which may change the processor or lose what was not yet written.
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
        stamp = digest(makers, image.digest, accelerator, qemu_build(), client, boot)[:12]
        self.folder = home.saves / f"{image.name}-{stamp}"
        self.kept = self.folder / KEPT
        self.origins: dict[str, Path] = {}
        """For each host that starts from a disk other than the image's, that disk."""

    def of(self, name: str, host: Host) -> Save:
        role = paths.role(host.role) if host.role else {}
        machine = list(host.addresses.values()), host.memory_mib, host.cpus
        shape = digest(role.values(), list(role), machine, self.origins.get(name))[:8]
        return Save(self.folder / f"{name}-{shape}", self.image, self.accelerator, self.origins.get(name))


def kept_labs(home: Home) -> list[Path]:
    return sorted(home.saves.glob(f"*/{KEPT}"))
