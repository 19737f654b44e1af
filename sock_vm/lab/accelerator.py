"""KVM where a test boot proves that it works, and emulation otherwise."""

import os
import platform
import subprocess
from typing import NamedTuple

from sock_vm.errors import Error
from sock_vm.lab import needs
from sock_vm.lab.domain import Accelerator
from sock_vm.lab.home import Home, digest, lab_user
from sock_vm.lab.hypervisor import kvm_groups
from sock_vm.lab.image import Image

SECONDS = 10
GREETING = "the test boot works"


class Choice(NamedTuple):
    name: Accelerator
    reason: str


def known(home: Home) -> Choice | None:
    """The choice, unless it needs a test boot that has not been made on this machine as it is now."""
    forced = os.environ.get("SOCK_VM_ACCELERATOR", "").lower()
    if forced == "emulation":
        return Choice("emulation", "SOCK_VM_ACCELERATOR asks for it")
    if forced:
        raise Error(f"SOCK_VM_ACCELERATOR is {forced!r}.", "Set it to `emulation`, or unset it.")
    if not os.path.exists("/dev/kvm"):
        return Choice("emulation", "there is no /dev/kvm; turn virtualisation on, then `sudo modprobe kvm`")
    if lab_user() and not (kvm_groups() or os.stat("/dev/kvm").st_mode & 0o002):
        return Choice("emulation", "only root may open /dev/kvm; `chgrp kvm /dev/kvm && chmod 660 /dev/kvm` shares it")
    if not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return Choice("emulation", "you may not open /dev/kvm; `sudo adduser $USER kvm`, then log in again")
    if not (result := home.root / _result_name()).exists():
        return None
    if result.read_text() == "kvm":
        return Choice("kvm", "a test boot worked")
    return Choice("emulation", "/dev/kvm opens, but a test boot on it did not finish")


def choose(home: Home, image: Image) -> Choice:
    if not known(home):
        (home.root / _result_name()).write_text("kvm" if boots(home, image, "kvm") else "emulation")
    choice = known(home)
    assert choice
    return choice


def boots(home: Home, image: Image, accelerator: str, seconds: float = SECONDS) -> bool:
    """Whether the image's kernel reaches user space. The KVM device can open, and the guest still hang."""
    user = lab_user()
    folder = image.folder.relative_to(home.root)
    options = f"-accel {accelerator} -cpu max -m 256 -nodefaults -display none -serial stdio -no-reboot -sandbox on"
    files = ["-kernel", f"{folder}/kernel", "-initrd", f"{folder}/initramfs"]
    command_line = f"console=ttyS0 quiet panic=-1 cryptomgr.notests rdinit=/busybox -- echo {GREETING}"
    # Entering the folder as root first lets the lab's user read below it, wherever it lies.
    drop = (
        [f"--reuid={user[0]}", f"--regid={user[1]}", f"--groups={user[1]},{(kvm_groups() or user[1:])[0]}"]
        if user
        else []
    )
    qemu = [needs.which(needs.QEMU) or needs.QEMU, *options.split(), *files, "-append", command_line]
    output = subprocess.run(
        ["setpriv", *drop, "timeout", "--signal=KILL", str(seconds), *qemu],
        cwd=home.root,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    ).stdout
    return GREETING.encode() in output.splitlines()


def qemu_build() -> tuple[int, int]:
    status = os.stat(needs.which(needs.QEMU) or needs.QEMU)
    return status.st_size, status.st_mtime_ns


def _result_name() -> str:
    return "test-boot-" + digest([], platform.node(), platform.release(), qemu_build())[:12]
