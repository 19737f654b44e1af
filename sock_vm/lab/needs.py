"""What the lab needs of this machine, and the command that installs each part."""

import ctypes.util
import glob
import importlib.util
import os
import platform
import shutil
import sys
from typing import NamedTuple

from sock_vm.errors import Error

QEMU = "qemu-system-x86_64"
SYSTEM_BINDING = "/usr/lib/python3/dist-packages/libvirt.py"


class Need(NamedTuple):
    name: str
    found: bool
    remedy: str


def which(program: str) -> str | None:
    """Debian keeps mke2fs out of an ordinary user's PATH."""
    return shutil.which(program, path=os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/sbin"]))


def worker_python() -> str | None:
    """An interpreter that has libvirt's binding. The system's will do, which spares a user from compiling it."""
    if importlib.util.find_spec("libvirt"):
        return sys.executable
    return "/usr/bin/python3" if os.path.exists(SYSTEM_BINDING) else None


def _program(name: str, package: str) -> Need:
    return Need(name, which(name) is not None, f"sudo apt install {package}")


def to_run() -> list[Need]:
    driver = glob.glob("/usr/lib*/**/libvirt/connection-driver/libvirt_driver_qemu.so") + glob.glob(
        "/usr/lib*/libvirt/connection-driver/libvirt_driver_qemu.so"
    )
    return [
        Need("Linux", platform.system() == "Linux", "run labs on a Debian or Ubuntu machine"),
        _program(QEMU, "qemu-system-x86"),
        _program("qemu-img", "qemu-utils"),
        Need("libvirt's QEMU driver", bool(driver), "sudo apt install libvirt-daemon libvirt-daemon-driver-qemu"),
        Need(
            "libvirt-python",
            worker_python() is not None,
            "sudo apt install python3-libvirt, or else sudo apt install libvirt-dev pkg-config gcc python3-dev "
            f"&& {sys.executable} -m pip install libvirt-python",
        ),
    ]


def to_build(conda: bool = False) -> list[Need]:
    keyring = os.path.exists("/usr/share/keyrings/debian-archive-keyring.gpg")
    needs = [
        Need("an x86-64 processor", platform.machine() == "x86_64", "build the image on one"),
        _program("mmdebstrap", "mmdebstrap"),
        _program("fakeroot", "fakeroot"),
        _program("mke2fs", "e2fsprogs"),
        Need("Debian's archive keys", keyring, "sudo apt install debian-archive-keyring"),
        Need("libseccomp", ctypes.util.find_library("seccomp") is not None, "sudo apt install libseccomp2"),
    ]
    if conda:
        found = importlib.util.find_spec("rattler") is not None
        needs.append(Need("py-rattler", found, f"{sys.executable} -m pip install 'py-rattler>=0.30,<0.31'"))
    return needs if os.geteuid() == 0 else [*needs, _program("newuidmap", "uidmap")]


def require(needs: list[Need]) -> None:
    if missing := [need for need in needs if not need.found]:
        names = ", ".join(need.name for need in missing)
        raise Error(f"This machine lacks {names}.", f"To get it: {'; '.join(need.remedy for need in missing)}")
