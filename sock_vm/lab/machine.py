"""One running guest."""

import contextlib
import os
import socket
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from sock_vm.config.types import Host
from sock_vm.errors import Error, LabError
from sock_vm.lab import domain
from sock_vm.lab.home import share
from sock_vm.lab.hypervisor import Hypervisor
from sock_vm.lab.switch import Switch

State = Literal["running", "off", "crashed", "disk_error"]
ENDINGS: dict[str, State] = {
    "power_off": "off",
    "stopped": "crashed",
    "shut_down": "crashed",
    "disk_error": "disk_error",
}


class Machine:
    """One life of a QEMU process. A power cycle makes another Machine on the same disk."""

    def __init__(self, hypervisor: Hypervisor, name: str, host: Host) -> None:
        self.hypervisor = hypervisor
        self.name = name
        self.host = host
        self.domain = hypervisor.new_name(name)
        self.channels: dict[str, socket.socket] = {}
        self.state: State = "off"
        self.boots = 0
        """How often the guest has rebooted itself."""
        self.pid = 0
        self.ram_address = 0
        self.memory = -1
        """A descriptor of QEMU's memory, in which the guest's RAM lies at `ram_address`."""
        self._gone = threading.Event()
        self._stopped = threading.Event()

    @property
    def sockets(self) -> Path:
        return self.hypervisor.folder / f"{self.domain}."

    def start(self, xml: str, switch: Switch, state: Path | None = None) -> None:
        """QEMU connects to sockets that are unlinked at once, so that nothing else ever can."""
        networks = {f"net{index}": joined for index, joined in enumerate(self.host.addresses.items())}
        self.hypervisor.listeners[self.domain] = self._hear
        with contextlib.ExitStack() as stack:
            listeners = {name: stack.enter_context(self._listen(name)) for name in (*domain.CHANNELS, *networks)}
            self.state = "running"
            saved = state and self.hypervisor.path(state)
            (self.pid, self.ram_address, _), (self.memory,) = self.hypervisor.call_for_fds(
                "start", self.domain, xml, saved
            )
            for name, listener in listeners.items():
                connection = listener.accept()[0]
                if name in networks:
                    network, address = networks[name]
                    switch.attach(self.name, network, domain.mac(address), connection)
                else:
                    self.channels[name] = connection

    def check(self) -> None:
        """Raise if the guest has stopped for a reason outside it."""
        self.hypervisor.check()
        if self.state == "disk_error":
            raise Error(
                f"The disk that holds {self.hypervisor.home.path} is full or failing.",
                "Free some space, then give the same command again.",
            )
        if self.state == "crashed":
            raise LabError(f"The QEMU process of {self.name} was killed or crashed.")

    @property
    def running(self) -> bool:
        if self._gone.is_set() and self.state == "running":
            # The process ends a moment before libvirt says why.
            self._stopped.wait(30)
        self.check()
        return self.state == "running"

    def await_stop(self, seconds: float = 5) -> None:
        """A socket closes a moment before libvirt says why."""
        if self.running:
            self._stopped.wait(seconds)
        self.check()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """While paused, QEMU has written the whole overlay out. A guest that is off is left as it is."""
        self._try("pause")
        try:
            yield
        finally:
            self._try("resume")

    def press_sync(self) -> None:
        keys = [(key, True) for key in ("alt", "sysrq", "s")] + [(key, False) for key in ("s", "sysrq", "alt")]
        events = [{"type": "key", "data": {"down": down, "key": {"type": "qcode", "data": key}}} for key, down in keys]
        self._try("qmp", "input-send-event", {"events": events})

    def schedule(self) -> tuple[float, float]:
        """Seconds that QEMU has spent on a host CPU, and that its busiest thread has spent waiting for one."""
        threads = [(0, 0)]
        with contextlib.suppress(OSError):
            for thread in os.listdir(f"/proc/{self.pid}/task"):
                with (
                    contextlib.suppress(OSError, ValueError),
                    open(f"/proc/{self.pid}/task/{thread}/schedstat") as file,
                ):
                    ran, waited, _ = map(int, file.read().split())
                    threads.append((ran, waited))
        return sum(ran for ran, _ in threads) / 1e9, max(threads)[1] / 1e9

    def power_off(self) -> None:
        if self.state == "running":
            self.state = "off"
        with contextlib.suppress(Error):
            self.hypervisor.call("kill", self.domain)
            if self.pid:
                self._gone.wait(30)

    def close(self) -> None:
        self.power_off()
        self.hypervisor.listeners.pop(self.domain, None)
        for channel in self.channels.values():
            channel.close()
        if self.memory >= 0:
            os.close(self.memory)
            self.memory = -1

    def _try(self, function: str, *arguments: object) -> None:
        try:
            if self.running:
                self.hypervisor.call(function, self.domain, *arguments)
        except LabError:
            self.await_stop()
            if self.running:
                raise

    def _hear(self, event: str) -> None:
        if event == "reboot":
            self.boots += 1
        if event in ("gone", "shut_down"):
            self._gone.set()
        if event in ENDINGS:
            self.state = ENDINGS[event] if self.state == "running" else self.state
            self._stopped.set()

    @contextlib.contextmanager
    def _listen(self, name: str) -> Iterator[socket.socket]:
        path = Path(f"{self.sockets}{name}")
        folder = os.open(path.parent, os.O_PATH)
        try:
            with socket.socket(socket.AF_UNIX) as listener:
                # A socket's path may have 107 bytes at most.
                listener.bind(f"/proc/self/fd/{folder}/{path.name}")
                share(path, 0o660)
                listener.listen(1)
                listener.settimeout(30)
                yield listener
        finally:
            os.close(folder)
            path.unlink(missing_ok=True)


class Patience:
    """A deadline that leaves out the time for which a busy host kept the guests off its CPUs."""

    MAX_STRETCH = 10

    def __init__(self, seconds: float, *machines: Machine) -> None:
        self._seconds = seconds
        self._start = time.monotonic()
        self._waited = {machine: machine.schedule()[1] for machine in machines}

    def __bool__(self) -> bool:
        passed = time.monotonic() - self._start
        if passed < self._seconds:
            return True
        starved = max((machine.schedule()[1] - before for machine, before in self._waited.items()), default=0)
        return passed < min(self._seconds + starved, self._seconds * self.MAX_STRETCH)
