"""What a live guest is really attached to, by libvirt, QEMU and the host's kernel."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

import psutil

from sock_vm.lab.domain import CHANNELS
from sock_vm.lab.lab import Guest, Lab

ELEMENTS = {"emulator", "disk", "controller", "serial", "console", "channel", "input", "audio", "memballoon"}
DEVICES = {"virtio-blk-pci", "virtio-serial-pci", "virtserialport", "virtio-net-pci", "isa-serial"}
WAYS_OUT = {"-net", "-nic", "-fsdev", "-virtfs", "-vnc", "-spice", "-gdb", "-s", "-serial", "-usbdevice", "-drive"}


def problems(lab: Lab, guest: Guest) -> Iterator[str]:
    machine = guest.machine
    xml, held = lab.hypervisor.call("describe", machine.domain, machine.pid)
    qemu = psutil.Process(machine.pid)
    for finding in (*_in_domain(xml), *_in_arguments(qemu.cmdline(), len(guest.host.addresses))):
        yield f"{guest.name} has {finding}."
    for what in held:
        if what.startswith(("socket:", "/dev/net/", "/dev/tap", "/dev/vhost")):
            yield f"The QEMU of {guest.name} holds {what} open on the host."
    if 0 in qemu.uids():
        yield f"The QEMU of {guest.name} runs as root."
    if not re.search(r"^Seccomp:\s+2$", Path(f"/proc/{machine.pid}/status").read_text(), re.MULTILINE):
        yield f"The QEMU of {guest.name} runs without seccomp."
    expected = {(name, network) for name, each in lab.guests.items() for network in each.host.addresses}
    for host, network in set(lab.switch.members()) - expected:
        if network in guest.host.addresses:
            yield f"{guest.name} shares the network {network} with {host}, which is no host of the topology."


def _in_domain(xml: str) -> Iterator[str]:
    devices = ElementTree.fromstring(xml).findall("devices/*")
    yield from (f"an unexpected device, <{device.tag}>" for device in devices if device.tag not in ELEMENTS)
    kinds = sorted(
        (device.tag, device.get("type")) for device in devices if device.tag in ("disk", "serial", "channel")
    )
    if kinds != [*[("channel", "unix")] * len(CHANNELS), ("disk", "file"), ("serial", "null")]:
        yield f"unexpected disks or ports, {kinds}"


def _in_arguments(arguments: list[str], networks: int) -> Iterator[str]:
    pairs = list(zip(arguments, [*arguments[1:], ""], strict=True))
    yield from (f"the QEMU option {option}" for option, _ in pairs if option in WAYS_OUT)
    devices = [
        json.loads(value)["driver"] if value[0] == "{" else value.split(",")[0]
        for option, value in pairs
        if option == "-device"
    ]
    yield from (f"an unexpected device, {device}" for device in devices if device not in DEVICES)
    if devices.count("virtio-net-pci") != networks:
        yield f"{devices.count('virtio-net-pci')} NICs in place of {networks}"
    for option, value in pairs:
        if option == "-netdev" and not re.match(r"stream,id=\w+,server=off,addr\.type=unix,", value):
            yield f"a NIC that does not lead to the lab's switch, {value}"
