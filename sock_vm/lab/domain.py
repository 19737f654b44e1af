"""A host's description for libvirt."""

import ipaddress
import platform
import re
from dataclasses import dataclass
from functools import cache
from html import escape
from pathlib import Path
from string import Template
from typing import Literal

from sock_vm.config.types import Host
from sock_vm.lab import needs

Accelerator = Literal["kvm", "emulation"]

CHANNELS = ("to-login", "steward", "check-in", "from-login")
"""The virtio-serial ports, numbered from 1.

The login has one for each direction. When sshd polls two descriptors of one port, Linux can lose a wake-up.
"""

COMMAND_LINE = (
    # The host reads this kernel's memory, so it lies at known addresses and root cannot rewrite it.
    "nokaslr lockdown=integrity module.sig_enforce=1 "
    # The host flushes the disk with SysRq, whatever the guest has set.
    "sysrq_always_enabled "
    # The image has no policy for the other security modules, which would only slow each exec.
    "lsm=lockdown,yama noreplace-smp "
    "console=ttyS0 quiet net.ifnames=0 cryptomgr.notests no_timer_check"
)

CPUS = {
    # The memory reader knows four levels of page tables, and a guest gets no hypervisor of its own.
    "kvm": '<cpu mode="host-passthrough"><feature policy="disable" name="la57"/>'
    '<feature policy="disable" name="vmx"/><feature policy="disable" name="svm"/></cpu>',
    # Without RDRAND, a boot spends over a second on gathering entropy.
    "emulation": '<cpu mode="custom" check="none"><model>qemu64</model><feature policy="require" name="rdrand"/></cpu>',
}


@dataclass(frozen=True)
class Files:
    """Paths as QEMU sees them."""

    kernel: str
    initramfs: str
    disks: tuple[str, ...]
    """The overlay that takes the writes, what backs it, and last the raw image."""
    sockets: str
    """The start of the path of each socket that the host listens on."""
    ram: str | None = None
    console: str | None = None


def command_line(accelerator: Accelerator) -> str:
    # An emulator has no speculation to guard against, and reuses translated code only at the same address.
    return COMMAND_LINE if accelerator == "kvm" else f"{COMMAND_LINE} mitigations=off norandmaps {_clock()}"


@cache
def _clock() -> str:
    """An emulated guest reads the host's TSC. On a busy host it measures that rate wrongly, so it is told."""
    # On x86, Linux derives this figure from the TSC's rate, and doubles it.
    found = re.search(r"^bogomips\s*: (\S+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    if found and platform.machine() == "x86_64":
        return f"tsc_early_khz={round(float(found[1]) * 500)} tsc=reliable"
    return "clocksource=hpet"


def translated_mib(host: Host) -> int:
    """The emulator's cache of translated code. A host that needs two CPUs runs large programs."""
    return 96 if host.cpus == 1 else 512


def mac(address: str) -> str:
    return "52:54:" + ipaddress.IPv4Address(address).packed.hex(":")


def xml(
    name: str, host: Host, accelerator: Accelerator, files: Files, start: Literal["first", "restore", "boot"]
) -> str:
    """The first boot writes its memory through to a file, which each restore then maps copy-on-write."""
    memory = f"memory-backend-file,mem-path={files.ram},share={'on' if start == 'first' else 'off'}"
    backend = memory if files.ram else "memory-backend-ram"
    arguments = ["-object", f"{backend},id=ram,size={host.memory_mib}M", "-machine", "memory-backend=ram"]
    if start == "restore":
        arguments += ["-incoming", "defer"]
    for index, address in enumerate(host.addresses.values()):
        arguments += [
            "-netdev",
            f"stream,id=net{index},server=off,addr.type=unix,addr.path={files.sockets}net{index}",
            "-device",
            f"virtio-net-pci,netdev=net{index},mac={mac(address)},addr={0x10 + index:#x},romfile=",
        ]

    backing = "<backingStore/>"
    for index, disk in enumerate(reversed(files.disks[1:])):
        source = f'<format type="{"qcow2" if index else "raw"}"/><source file="{disk}"/>'
        backing = f'<backingStore type="file">{source}{backing}</backingStore>'
    channels = (
        f'<channel type="unix"><source mode="connect" path="{files.sockets}{channel}"/>'
        f'<target type="virtio" name="{channel}"/>'
        f'<address type="virtio-serial" controller="0" port="{port}"/></channel>'
        for port, channel in enumerate(CHANNELS, 1)
    )
    console = f'<serial type="file"><source path="{files.console}"/></serial>'
    kvm = accelerator == "kvm"
    return Template(Path(__file__).with_suffix(".xml").read_text()).substitute(
        type="kvm" if kvm else "qemu",
        name=name,
        memory_mib=host.memory_mib,
        cpus=host.cpus,
        kernel=files.kernel,
        initramfs=files.initramfs,
        command_line=command_line(accelerator),
        features="" if kvm else f'<tcg><tb-cache unit="MiB">{translated_mib(host)}</tb-cache></tcg>',
        cpu=CPUS[accelerator],
        emulator=escape(needs.which(needs.QEMU) or ""),
        overlay=files.disks[0],
        backing=backing,
        console=console if files.console else '<serial type="null"/>',
        channels="".join(channels),
        arguments="".join(f'<qemu:arg value="{argument}"/>' for argument in arguments),
    )
