"""From nothing to labs that restore at once: what `up` makes, and what every command with guests starts from."""

import contextlib
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec

from sock_vm.config.guest import AGENT_CODE
from sock_vm.config.types import Host, Topology
from sock_vm.errors import Error
from sock_vm.lab import accelerator, image, needs, sessions
from sock_vm.lab.home import Home, appearing, lab_user, share
from sock_vm.lab.hypervisor import Hypervisor
from sock_vm.lab.saves import Save, Saves, kept_labs

if TYPE_CHECKING:
    from sock_vm.capture.reader import Saved
    from sock_vm.lab.access import GuestFile
    from sock_vm.lab.lab import Lab

ALWAYS = ("/etc/crontab", "/etc/cron.d", "/etc/localtime", AGENT_CODE)
"""The paths that every snapshot holds, changed or not."""


@dataclass(frozen=True)
class Labs:
    hypervisor: Hypervisor
    saves: Saves
    accelerator: accelerator.Choice

    @contextlib.contextmanager
    def restored(self, hosts: Mapping[str, Host], files: Mapping[str, Sequence["GuestFile"]] = {}) -> Iterator["Lab"]:
        """A clean lab, with `files` written on the hosts named. Nothing of it is left afterwards."""
        with self._lab(hosts) as lab:
            lab.restore(files)
            yield lab

    def keep(self, lab: "Lab") -> None:
        """Put a lab away in place of the one kept before. It lies on the disk, so nothing runs unattended."""
        for earlier in kept_labs(self.hypervisor.home):
            shutil.rmtree(earlier)
        with appearing(self.saves.kept) as folder:
            for guest in lab.guests.values():
                guest.keep(folder)
            (folder / "hosts").write_bytes(msgspec.json.encode({name: each.host for name, each in lab.guests.items()}))

    @contextlib.contextmanager
    def kept(self) -> Iterator["Lab"]:
        from sock_vm.lab.lab import together

        if not self.saves.kept.exists():
            raise Error("The kept lab is from before a reboot or an upgrade.", "Remove it with `sock-vm down`.")
        with self._lab(msgspec.json.decode((self.saves.kept / "hosts").read_bytes(), type=dict[str, Host])) as lab:
            together(lambda guest: guest.wake(self.saves.kept), lab.guests.values())
            yield lab

    def _lab(self, hosts: Mapping[str, Host]) -> contextlib.AbstractContextManager["Lab"]:
        from sock_vm.lab.lab import Lab

        self.hypervisor.check()
        self.hypervisor.home.require_space()
        return contextlib.closing(Lab(self.hypervisor, self.saves, hosts))


def saved(save: Save) -> "Saved":
    from sock_vm.capture.reader import Saved

    return Saved(save.folder, save.image.folder / "disk", save.folder / "disk")


@contextlib.contextmanager
def opened(
    topologies: Iterable[Topology], progress: Callable[[str], None], recipe: str = "base", from_vagrant: bool = False
) -> Iterator[Labs]:
    """Makes whatever is missing. No guest outlives the block."""
    needs.require(needs.to_run())
    home = Home()
    home.create()
    home.require_space()
    sessions.sweep(home)
    with Hypervisor(home) as hypervisor:
        with home.building():
            built = image.locate(home, recipe)
            if not built.folder.exists():
                image.build(home, built, lambda step: progress(f"Building the image: {step}"))
            if not accelerator.known(home):
                progress("Trying a boot on KVM")
            choice = accelerator.choose(home, built)
            labs = Labs(hypervisor, Saves(home, built, choice.name), choice)
            if from_vagrant:
                from sock_vm.lab import vagrant

                progress("Copying the disks of Vagrant's machines")
                labs.saves.origins = vagrant.copy_disks(built, hypervisor.folder)
            hosts = {labs.saves.of(*host): host for topology in topologies for host in topology.hosts.items()}
            if missing := {save: host for save, host in hosts.items() if not save.ready}:
                progress(f"Booting and saving {', '.join(name for name, _ in missing.values())}, under {choice.name}")
                _save(labs, missing)
        try:
            yield labs
        finally:
            for save in hosts:
                if save.origin:
                    shutil.rmtree(save.folder)


def _save(labs: Labs, missing: Mapping[Save, tuple[str, Host]]) -> None:
    from sock_vm.capture.confined import Unreadable
    from sock_vm.capture.reader import Reader
    from sock_vm.lab import first_boot
    from sock_vm.lab.lab import together

    home = labs.hypervisor.home
    if len(sessions.find(home)) == 1:
        # No one else is using what older versions of this image left, and it runs to gigabytes.
        for old in {*home.saves.iterdir(), *home.images.iterdir()} - {labs.saves.folder, labs.saves.image.folder}:
            if old.name.rpartition("-")[0] == labs.saves.image.name:
                shutil.rmtree(old)
    labs.saves.folder.mkdir(exist_ok=True)
    share(labs.saves.folder, 0o750)

    def make(save: Save) -> None:
        if not save.folder.exists():
            first_boot.make(labs.hypervisor, *missing[save], save)
        try:
            reader.survey(
                saved(save), save.image.folder / "kernel", save.folder / "overlay", save.folder / "ram", ALWAYS
            )
        except Unreadable as error:
            shutil.rmtree(save.folder)
            raise Error(
                f"The clean {missing[save][0]} cannot be read from the host. {error}", "Run `sock-vm up` again."
            ) from None

    with contextlib.closing(Reader(lab_user())) as reader:
        together(make, missing)
    labs.hypervisor.keep_capabilities()
