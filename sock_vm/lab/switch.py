"""A lab's networks: Ethernet frames passed between QEMU's unix sockets, and nowhere else."""

import contextlib
import select
import socket
import threading
import time
from dataclasses import dataclass, field

MAX_FRAME = 65_550
MAX_QUEUE = 1 << 20
FRAMES_A_SECOND = 10_000


@dataclass(eq=False)
class Port:
    host: str
    network: str
    mac: bytes
    socket: socket.socket
    arriving: bytearray = field(default_factory=bytearray)
    leaving: bytearray = field(default_factory=bytearray)


class Switch:
    def __init__(self) -> None:
        self.bytes = 0
        self.cut: set[str] = set()
        """The hosts whose links are down."""
        self._ports: list[Port] = []
        self._bell, self._clapper = socket.socketpair()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def attach(self, host: str, network: str, mac: str, connection: socket.socket) -> None:
        connection.setblocking(False)
        self._ports.append(Port(host, network, bytes.fromhex(mac.replace(":", "")), connection))
        self._clapper.send(b".")

    def members(self) -> list[tuple[str, str]]:
        return sorted((port.host, port.network) for port in self._ports)

    def close(self) -> None:
        self._clapper.close()
        self._thread.join()
        for connection in (self._bell, *(port.socket for port in self._ports)):
            connection.close()

    def _serve(self) -> None:
        allowed = time.monotonic()
        while True:
            ports = {port.socket.fileno(): port for port in list(self._ports)}
            poll = select.poll()
            poll.register(self._bell, select.POLLIN)
            for fd, port in ports.items():
                poll.register(fd, select.POLLIN | (select.POLLOUT if port.leaving else 0))
            frames = 0
            for fd, events in poll.poll():
                if fd not in ports:
                    if not self._bell.recv(64):
                        return
                elif events != select.POLLOUT:
                    frames += self._read(ports[fd])
            for port in ports.values():
                if port.leaving:
                    with contextlib.suppress(OSError):
                        del port.leaving[: port.socket.send(port.leaving)]
            # A flood is slowed, and backs up in the guest that sends it.
            allowed = max(allowed, time.monotonic() - 0.1) + frames / FRAMES_A_SECOND
            time.sleep(max(0, allowed - time.monotonic()))

    def _read(self, port: Port) -> int:
        try:
            data = port.socket.recv(1 << 16)
        except OSError:
            data = b""
        port.arriving += data
        frames = 0
        while data and len(port.arriving) >= 4:
            end = 4 + int.from_bytes(port.arriving[:4])
            if end > 4 + MAX_FRAME:
                data = b""
            elif end > len(port.arriving):
                break
            else:
                self._forward(port, bytes(port.arriving[:end]))
                del port.arriving[:end]
                frames += 1
        if not data:
            self._ports.remove(port)
            port.socket.close()
        return frames

    def _forward(self, source: Port, frame: bytes) -> None:
        self.bytes += len(frame) - 4
        if source.host in self.cut:
            return
        peers = [port for port in self._ports if port.network == source.network and port is not source]
        for port in [port for port in peers if port.mac == frame[4:10]] or peers:
            if port.host not in self.cut and len(port.leaving) < MAX_QUEUE:
                port.leaving += frame
