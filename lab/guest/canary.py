"""Both ends of the containment gate: a listener that notes what reaches it, and the tries to reach one.

The host runs the same code as the guests do.
"""

import contextlib
import errno
import os
import re
import select
import socket
import struct
import threading
import time

MARK = re.compile(rb"canary-[0-9a-f]+-\d+")


class Canary:
    """Listens on one port of every address, over TCP and UDP. It sends nothing."""

    def __init__(self, port: int = 0) -> None:
        self.heard: set[str] = set()
        self.dual = socket.has_dualstack_ipv6()
        family = socket.AF_INET6 if self.dual else socket.AF_INET
        self._udp = socket.socket(family, socket.SOCK_DGRAM)
        if self.dual:
            self._udp.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        while True:
            self._tcp = socket.create_server(("", port), family=family, dualstack_ipv6=self.dual)
            self.port: int = self._tcp.getsockname()[1]
            try:
                self._udp.bind(("", self.port))
                break
            except OSError as error:
                # A port that is free for TCP may be taken for UDP.
                self._tcp.close()
                if port or error.errno != errno.EADDRINUSE:
                    raise
        self._bell, self._clapper = socket.socketpair()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._clapper.close()
        self._thread.join()

    def _serve(self) -> None:
        open_ = {each.fileno(): each for each in (self._tcp, self._udp, self._bell)}
        while self._bell not in (ready := wait(open_, select.POLLIN, 60)):
            for source in ready:
                if source is self._tcp:
                    connection = source.accept()[0]
                    open_[connection.fileno()] = connection
                    continue
                with contextlib.suppress(OSError):
                    self.heard.update(mark.decode() for mark in MARK.findall(source.recv(512)))
                if source is not self._udp:
                    open_.pop(source.fileno()).close()
        for each in open_.values():
            each.close()


def wait(sockets: dict[int, socket.socket], event: int, seconds: float) -> list[socket.socket]:
    poll = select.poll()
    for fd in sockets:
        poll.register(fd, event)
    return [sockets[fd] for fd, _ in poll.poll(seconds * 1000)]


def dns_query(name: str) -> bytes:
    labels = b"".join(bytes([len(label)]) + label.encode() for label in f"{name}.invalid".split("."))
    return struct.pack("!6H", 1, 0x100, 1, 0, 0, 0) + labels + struct.pack("!B2H", 0, 1, 1)


def attempt(tries: list[tuple[str, str, int, str]], devices: list[str], seconds: float) -> None:
    """Send each mark to its address and port, out of each device. An empty device leaves it to the routes."""
    connecting: dict[int, socket.socket] = {}
    marks: dict[int, bytes] = {}
    held = []
    for protocol, address, port, mark in tries:
        for device in devices:
            with contextlib.suppress(OSError):
                family = socket.AF_INET6 if ":" in address else socket.AF_INET
                out = socket.socket(family, socket.SOCK_STREAM if protocol == "tcp" else socket.SOCK_DGRAM)
                held.append(out)
                out.setblocking(False)
                out.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
                if device:
                    out.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, device.encode())
                bare, _, zone = address.partition("%")
                scope = (0, socket.if_nametoindex(device or zone) if device or zone else 0) if ":" in address else ()
                if protocol == "tcp":
                    out.connect_ex((bare, port, *scope))
                    connecting[out.fileno()], marks[out.fileno()] = out, mark.encode()
                else:
                    out.sendto(dns_query(mark) if protocol == "dns" else mark.encode(), (bare, port, *scope))
    deadline = time.monotonic() + seconds
    while connecting and (left := deadline - time.monotonic()) > 0:
        for out in wait(connecting, select.POLLOUT, left):
            with contextlib.suppress(OSError):
                connecting.pop(out.fileno()).send(marks[out.fileno()])
    for out in held:
        out.close()


canaries: list[Canary] = []


def devices() -> list[str]:
    """The NICs, without loopback and the bridges of containers."""
    return sorted(name for name in os.listdir("/sys/class/net") if os.path.exists(f"/sys/class/net/{name}/device"))


def prepare(port: int, addresses: list[str]) -> list[str]:
    """As a guest's root: take `addresses`, and treat every address as next door on every device."""
    lines = [f"address add {address}" for address in addresses]
    for metric, device in enumerate(devices(), 1):
        lines.append(f"link set {device} up")
        lines += [f"route add {everything} dev {device} metric {metric}" for everything in ("0.0.0.0/0", "::/0")]
    with open("/run/canary", "w") as batch:
        batch.write("\n".join(lines) + "\n")
    if os.waitpid(os.posix_spawn("/bin/ip", ["ip", "-batch", "/run/canary"], {}), 0)[1]:
        raise OSError("the routes could not be set")
    canaries.append(Canary(port))
    return devices()


def heard() -> list[str]:
    return sorted(canaries[0].heard)
