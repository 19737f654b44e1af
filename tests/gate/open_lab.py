"""Runs sock-vm with every lab's switch wired to the host. Only for a network namespace that a test has made."""

import contextlib
import fcntl
import os
import socket
import struct
import subprocess
import threading

from sock_vm.cli import main
from sock_vm.lab import lab

TUNSETIFF, TAP_WITHOUT_HEADER = 0x400454CA, 0x1002

assert [name for _, name in socket.if_nameindex() if not name.startswith(("sit", "tunl", "ip6tnl"))] == ["lo"]
tap = os.open("/dev/net/tun", os.O_RDWR)
fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", b"leak", TAP_WITHOUT_HEADER))
setup = "link set lo up\nlink set leak addrgenmode none\nlink set leak up\naddress add 10.77.1.1/24 dev leak\n"
subprocess.run(["ip", "-batch", "-"], input=f"{setup}address add fe80::1/64 dev leak nodad\n", text=True, check=True)
cables = []


def spread(frame, source=None):
    for cable in cables:
        if cable is not source:
            with contextlib.suppress(OSError):
                cable.sendall(len(frame).to_bytes(4) + frame)


def to_guests():
    while frame := os.read(tap, 65536):
        spread(frame)


def to_host(cable):
    with contextlib.suppress(OSError), cable.makefile("rb") as frames:
        while length := int.from_bytes(frames.read(4)):
            os.write(tap, frame := frames.read(length))
            spread(frame, cable)


class OpenSwitch(lab.Switch):
    def __init__(self):
        super().__init__()
        ours, theirs = socket.socketpair()
        self.attach("outside", "front", "02:00:00:00:00:01", theirs)
        cables.append(ours)
        threading.Thread(target=to_host, args=(ours,), daemon=True).start()

    def members(self):
        """The audit is kept in the dark, so that it is the canaries that must tell."""
        return [member for member in super().members() if member[0] != "outside"]


threading.Thread(target=to_guests, daemon=True).start()
lab.Switch = OpenSwitch
main()
