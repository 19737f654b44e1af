"""From nothing to labs that restore at once: what `up` makes, and what every command with guests starts from."""

import contextlib
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sock_vm.config.types import Host, Topology
from sock_vm.errors import Error
from sock_vm.lab import accelerator, image, needs, sessions
from sock_vm.lab.home import Home, lab_user, share
from sock_vm.lab.hypervisor import Hypervisor
from sock_vm.lab.saves import Save, Saves

if TYPE_CHECKING:
    from sock_vm.capture.reader import Saved
    from sock_vm.lab.access import GuestFile
    from sock_vm.lab.lab import Lab

ALWAYS = ("/etc/crontab", "/etc/cron.d", "/etc/localtime", "/home/agent/self/agent.py")
"""The paths that every snapshot holds, changed or not."""


@dataclass(frozen=True)
class Labs:
    hypervisor: Hypervisor
    saves: Saves
    accelerator: accelerator.Choice

    def restored(
        self, hosts: Mapping[str, Host], files: Mapping[str, Sequence["GuestFile"]] = {}
    ) -> contextlib.AbstractContextManager["Lab"]:
        from sock_vm.lab.lab import restored

        return restored(self.hypervisor, self.saves, hosts, files)


def saved(save: Save) -> "Saved":
    from sock_vm.capture.reader import Saved

    return Saved(save.folder, save.image.folder / "disk", save.folder / "disk")


@contextlib.contextmanager
def opened(topologies: Iterable[Topology], progress: Callable[[str], None]) -> Iterator[Labs]:
    """Makes whatever is missing. No guest outlives the block."""
    needs.require(needs.to_run())
    home = Home()
    home.create()
    home.require_space()
    sessions.sweep(home)
    with Hypervisor(home) as hypervisor:
        with home.building():
            built = image.locate(home)
            if not built.folder.exists():
                image.build(home, built, lambda step: progress(f"Building the image: {step}"))
            if not accelerator.known(home):
                progress("Trying a boot on KVM")
            choice = accelerator.choose(home, built)
            labs = Labs(hypervisor, Saves(home, built, choice.name), choice)
            hosts = {labs.saves.of(*host): host for topology in topologies for host in topology.hosts.items()}
            if missing := {save: host for save, host in hosts.items() if not save.ready}:
                progress(f"Booting and saving {', '.join(name for name, _ in missing.values())}, under {choice.name}")
                _save(labs, missing)
        yield labs


def _save(labs: Labs, missing: Mapping[Save, tuple[str, Host]]) -> None:
    from sock_vm.capture.confined import Unreadable
    from sock_vm.capture.reader import Reader
    from sock_vm.lab import first_boot
    from sock_vm.lab.lab import together

    home = labs.hypervisor.home
    if len(sessions.find(home)) == 1:
        # No one else is using what other versions left, and it runs to gigabytes.
        for old in {*home.saves.iterdir(), *home.images.iterdir()} - {labs.saves.folder, labs.saves.image.folder}:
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
