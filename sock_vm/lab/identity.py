"""What makes one disk into a particular host. Its initramfs writes these files at the first boot."""

import io
import secrets
import tarfile
import time
from collections.abc import Mapping

from sock_vm.config import paths
from sock_vm.config.types import Host
from sock_vm.lab.image import Image, cpio
from sock_vm.lab.keys import KeyPair


def of_host(name: str, host: Host, key: KeyPair, first_nic: int = 0) -> dict[str, str]:
    network = ["link set lo up"]
    for index, address in enumerate(host.addresses.values(), first_nic):
        network += [f"address add {address}/24 dev eth{index}", f"link set eth{index} up"]
    return {
        "etc/hostname": name,
        "etc/hosts": f"127.0.0.1 localhost\n127.0.1.1 {name}",
        "etc/machine-id": secrets.token_hex(16),
        "etc/ssh/ssh_host_ed25519_key": key.private,
        "etc/ssh/ssh_host_ed25519_key.pub": key.public,
        "etc/sock-vm/network": "\n".join(network),
    }


def of_lab(host_key: KeyPair, login_key: KeyPair) -> dict[str, str]:
    return {
        "etc/sock-vm/host_key": host_key.private,
        "etc/sock-vm/login_key.pub": login_key.public,
        **{f"usr/lib/sock-vm/{name}": (paths.GUEST / name).read_text() for name in ("runner.py", "steward.py")},
    }


def initramfs(image: Image, files: Mapping[str, str]) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for path, text in files.items():
            data = text.rstrip().encode() + b"\n"
            entry = tarfile.TarInfo(path)
            entry.size, entry.mode, entry.mtime = len(data), 0o600 if path.endswith("_key") else 0o644, int(time.time())
            tar.addfile(entry, io.BytesIO(data))
    return (image.folder / "initramfs").read_bytes() + cpio({"identity.tar": archive.getvalue()})
