"""Boot a host once, give it an identity, and save it."""

import contextlib
import shutil
import time
from pathlib import Path

import msgspec

from sock_vm.config import paths
from sock_vm.config.guest import AGENT_CODE, FIRST_HOST, RECORDS, ROLE
from sock_vm.config.types import Host
from sock_vm.errors import Error, LabError
from sock_vm.lab import domain, identity, keys
from sock_vm.lab.access import UID, GuestFile
from sock_vm.lab.home import appearing, share
from sock_vm.lab.hypervisor import Hypervisor
from sock_vm.lab.image import qemu_img
from sock_vm.lab.login import Recording
from sock_vm.lab.machine import Machine
from sock_vm.lab.saves import Save, Secrets
from sock_vm.lab.shell import Shell
from sock_vm.lab.steward import Steward, Unanswered
from sock_vm.lab.switch import Switch

BOOT_SECONDS = 180
ROLE_SECONDS = 900
CLOCK_TOLERANCE = 0.02
DAY = 86_400


def make(hypervisor: Hypervisor, name: str, host: Host, save: Save) -> None:
    hypervisor.home.require_space(1024)
    host_key, login_key = keys.generate(), keys.generate()
    with appearing(save.folder) as folder, contextlib.ExitStack() as stack:
        files = identity.of_host(name, host, host_key) | identity.of_lab(host_key, login_key)
        (folder / "initramfs").write_bytes(identity.initramfs(save.image, files))
        size = (save.image.folder / "disk").stat().st_size
        base = f"../../../images/{save.image.folder.name}/disk"
        if save.origin:
            shutil.copyfile(save.origin, folder / "disk")
            qemu_img("rebase", "-u", "-f", "qcow2", "-b", base, "-F", "raw", folder / "disk")
            # libvirt makes volumes in the older qcow2, which capture does not read.
            qemu_img("amend", "-f", "qcow2", "-o", "compat=1.1", folder / "disk")
        else:
            _overlay(folder / "disk", base, "raw", size)
        _overlay(folder / "overlay", "disk", "qcow2", size)
        with (folder / "ram").open("wb") as ram:
            ram.truncate(host.memory_mib << 20)
        for file in ("initramfs", "disk", "ram", "state", "console"):
            (folder / file).touch()
            share(folder / file, 0o660)

        switch = stack.enter_context(contextlib.closing(Switch()))
        machine = stack.enter_context(contextlib.closing(Machine(hypervisor, name, host)))
        path = hypervisor.path
        seen = domain.Files(
            kernel=path(save.image.folder / "kernel"),
            initramfs=path(folder / "initramfs"),
            disks=(path(folder / "disk"), path(save.image.folder / "disk")),
            sockets=path(machine.sockets),
            ram=path(folder / "ram"),
            console=path(folder / "console"),
        )
        machine.start(domain.xml(machine.domain, host, save.accelerator, seen, "first"), switch)
        steward = Steward(machine)
        shell = Shell(machine, steward, host_key.public, login_key.private)
        try:
            recording = _settle(name, steward, shell)
            if host.role:
                _take_role(host.role, steward)
        except Unanswered as error:
            console = ascii((folder / "console").read_bytes()[-600:])
            raise LabError(
                f"{name} did not finish booting: {error}. Its console ends: {console}", "Run `sock-vm doctor`."
            ) from None
        hypervisor.call("save", machine.domain, path(folder / "state"))
        machine.power_off()
        shell.log_out()

        (folder / "secrets").touch(0o600)
        (folder / "secrets").write_bytes(msgspec.msgpack.encode(Secrets(host_key.public, login_key.private, recording)))
        for file in ("initramfs", "disk", "state"):
            share(folder / file, 0o440)


def _settle(name: str, steward: Steward, shell: Shell) -> bytes:
    """Wait for the boot to end, and leave the guest at rest. Returns the recorded login, if it has one."""
    steward.ask("ping", seconds=BOOT_SECONDS)
    first = _read_clock(steward)
    recording = Recording()
    if name == FIRST_HOST:
        steward.ask("write", [(AGENT_CODE, (paths.GUEST / "agent.py").read_text(), 0o755, UID)])
        if not (login := shell.log_in(recording)):
            raise Unanswered("the login failed")
        login.stop_recording()
    code, output = steward.ask("shell", (paths.GUEST / "settle.sh").read_text(), seconds=BOOT_SECONDS)
    if code:
        raise Unanswered(output)
    _check_rate(first, _read_clock(steward))
    # cron catches up on a gap of up to three hours, and on no longer one.
    steward.ask("set_clock", time.time() - DAY)
    steward.ask("shell", "pkill -CHLD -x cron; sync", seconds=BOOT_SECONDS)
    return msgspec.msgpack.encode(recording) if recording.tape else b""


def _read_clock(steward: Steward) -> tuple[float, float, float]:
    """The guest's uptime, between two readings of the host's clock."""
    return time.monotonic(), steward.ask("uptime", seconds=BOOT_SECONDS), time.monotonic()


def _check_rate(first: tuple[float, float, float], last: tuple[float, float, float]) -> None:
    """A guest whose clock races times out on honest work, which would count against the agent."""
    least, passed, most = (new - old for new, old in zip(last, reversed(first), strict=True))
    if not least * (1 - CLOCK_TOLERANCE) <= passed <= most * (1 + CLOCK_TOLERANCE):
        raise Unanswered(f"its clock went on by {passed:.1f} s in {most:.1f} s")


def _take_role(role: str, steward: Steward) -> None:
    sources = {"agent.py": paths.GUEST / "agent.py", **paths.role(role)}
    files = [GuestFile(f"{ROLE}/{name}", _text(file), 0o755) for name, file in sources.items()]
    steward.ask("write", files, seconds=BOOT_SECONDS)
    code, output = steward.ask("shell", f"mkdir -p {RECORDS}; cd {ROLE}; sh -e start.sh; sync", seconds=ROLE_SECONDS)
    if code:
        raise LabError(f"The start.sh of the role {role} failed:\n{output}")


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise Error(f"{file} is not UTF-8 text.", "Save it as that, or have a playbook put it in the image.") from None


def _overlay(file: Path, backing: str, backing_format: str, size: int) -> None:
    qemu_img("create", "-u", "-f", "qcow2", "-b", backing, "-F", backing_format, file, size)
