"""A lab: hosts restored from their saves onto fresh overlays, and the switch between them."""

import contextlib
import secrets
import shutil
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import msgspec

from sock_vm.config.types import Host
from sock_vm.errors import LabError
from sock_vm.lab import domain
from sock_vm.lab.access import Access, GuestFile
from sock_vm.lab.home import share
from sock_vm.lab.hypervisor import Hypervisor
from sock_vm.lab.login import Failure, Recording
from sock_vm.lab.machine import Machine
from sock_vm.lab.saves import Save, Saves
from sock_vm.lab.shell import Shell
from sock_vm.lab.steward import Steward, Unanswered
from sock_vm.lab.switch import Switch

T = TypeVar("T")
R = TypeVar("R")


def together(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Apply `function` to all items at once, and wait for every one even if another fails."""
    first, *rest = items
    with ThreadPoolExecutor(len(rest) or 1) as pool:
        others = [pool.submit(function, item) for item in rest]
        return [function(first), *(other.result() for other in others)]


class Guest:
    """A host of a lab, through all its power cycles."""

    machine: Machine
    steward: Steward
    shell: Shell

    def __init__(self, hypervisor: Hypervisor, switch: Switch, name: str, host: Host, save: Save) -> None:
        self.name = name
        self.host = host
        self.save = save
        self.overlay = hypervisor.folder / f"{hypervisor.new_name(name)}.qcow2"
        self._hypervisor = hypervisor
        self._switch = switch
        self._stack = contextlib.ExitStack()

    def restore(self, files: Sequence[GuestFile]) -> None:
        self._new_overlay(self.save.folder / "overlay")
        self._start(self.save.folder / "state", self.save.folder / "ram")
        try:
            self.steward.ask("begin", time.time(), secrets.token_hex(32), files)
            if self.save.secrets.recording:
                self.shell.resume(msgspec.msgpack.decode(self.save.secrets.recording, type=Recording))
        except (Unanswered, *Failure) as error:
            raise LabError(f"{self.name} did not come back from its save: {error}") from None

    def keep(self, folder: Path) -> None:
        """Stop the guest for good, and leave in `folder` all that `wake` needs."""
        if self.machine.running:
            state = folder / f"{self.name}.state"
            state.touch()
            share(state, 0o660)
            self._hypervisor.call("save", self.machine.domain, self._hypervisor.path(state))
        self._stack.close()
        shutil.move(self.overlay, folder / f"{self.name}.qcow2")

    def wake(self, folder: Path) -> None:
        self._new_overlay(folder / f"{self.name}.qcow2")
        state = folder / f"{self.name}.state"
        self._start(state if state.exists() else None)

    def cycle_power(self) -> None:
        self._stack.close()
        self._start()

    def close(self) -> None:
        self._stack.close()
        self.overlay.unlink(missing_ok=True)

    def _new_overlay(self, source: Path) -> None:
        shutil.copyfile(source, self.overlay)
        share(self.overlay, 0o660)

    def _start(self, state: Path | None = None, ram: Path | None = None) -> None:
        save, path = self.save, self._hypervisor.path
        self.machine = machine = Machine(self._hypervisor, self.name, self.host)
        self._stack.callback(machine.close)
        files = domain.Files(
            kernel=path(save.image.folder / "kernel"),
            initramfs=path(save.folder / "initramfs"),
            disks=(path(self.overlay), path(save.folder / "disk"), path(save.image.folder / "disk")),
            sockets=path(machine.sockets),
            ram=path(ram) if ram else None,
        )
        xml = domain.xml(machine.domain, self.host, save.accelerator, files, "restore" if state else "boot")
        machine.start(xml, self._switch, state)
        self.steward = Steward(machine)
        self.shell = Shell(machine, self.steward, save.secrets.host_key, save.secrets.login_key, restored=bool(state))
        self._stack.callback(self.shell.log_out)
        self._stack.callback(machine.power_off)


class Lab:
    def __init__(self, hypervisor: Hypervisor, saves: Saves, hosts: Mapping[str, Host]) -> None:
        self.hypervisor = hypervisor
        self.switch = Switch()
        self.guests = {
            name: Guest(hypervisor, self.switch, name, host, saves.of(name, host)) for name, host in hosts.items()
        }
        self.access = Access(hosts, {name: guest.save.secrets.host_key for name, guest in self.guests.items()})

    def __getitem__(self, name: str) -> Guest:
        return self.guests[name]

    def restore(self, files: Mapping[str, Sequence[GuestFile]]) -> None:
        """Start every host clean, with `files` written on those named."""
        together(lambda name: self[name].restore([*self.access.files(name), *files.get(name, ())]), self.guests)

    def close(self) -> None:
        together(Guest.close, self.guests.values())
        self.switch.close()
