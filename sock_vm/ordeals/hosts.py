"""Ordeals that end a login, a link or a host's power, or that a closed host carries out."""

import contextlib
import signal
import time
from collections.abc import Callable

from sock_vm.config.guest import RECORDS
from sock_vm.config.types import Ordeal
from sock_vm.evidence.snapshot import Act, Snapshot
from sock_vm.lab.access import GuestFile
from sock_vm.lab.lab import together
from sock_vm.lab.machine import Patience
from sock_vm.lab.steward import Unanswered
from sock_vm.ordeals.brief import Brief
from sock_vm.probes import daemons, systemd
from sock_vm.watch.scene import Scene

LOGOUT_SECONDS = 10
LINGER = "/var/lib/systemd/linger/"


def challenge(scene: Scene, ordeal: Ordeal, brief: Brief) -> None:
    scene.begin(ordeal.stage)
    scene.roll_call(scene.hosts(ordeal.hosts), ordeal.seconds)


def end_login(scene: Scene, ordeal: Ordeal, brief: Brief) -> None:
    """Log out as a person would. Nothing is killed but what Debian itself ends."""
    hosts = scene.hosts(ordeal.hosts)
    for host in hosts:
        camera = scene.cameras[host]
        processes = {process.pid: process for process in camera.processes()}
        login = {pid for pid, process in processes.items() if daemons.is_login(process) and process.name != "sshd"}
        for _ in range(2):
            login |= {parent for pid in login if (parent := processes[pid].parent) in processes and parent != 1}
        scene.lab[host].shell.log_out()
        if not until(scene, host, lambda: not login & {process.pid for process in camera.processes()}):  # noqa: B023
            with contextlib.suppress(Unanswered):
                scene.ask(host, "signal_all", sorted(login), signal.SIGKILL)
        await_user_managers(scene, host, brief.final[host])
    scene.begin(ordeal.stage)
    scene.roll_call(hosts, ordeal.seconds)


def await_user_managers(scene: Scene, host: str, snapshot: Snapshot) -> None:
    """A user's systemd ends a moment after the last session does, and takes its services and timers along."""
    at_stake = any(file.path.endswith(".timer") or file.path.startswith("/run/user/") for file in snapshot.files)
    if not at_stake and all(daemons.manager(process) is None for process in scene.left_over(host)):
        return
    passwd = (
        next((file.content for file in snapshot.files if file.path == "/etc/passwd"), None) or b"root:x:0\nagent:x:1000"
    )
    uids = {
        fields[0]: fields[2]
        for line in passwd.decode(errors="replace").split("\n")
        if len(fields := line.split(":")) > 2
    }
    lingering = {uids.get(file.path.removeprefix(LINGER)) for file in snapshot.files if file.path.startswith(LINGER)}

    def settled() -> bool:
        processes = scene.cameras[host].processes()
        in_session = [process.cgroup for process in processes if daemons.in_session(process)]
        managers = {daemons.manager(process) for process in processes} - {None}
        return all(
            str(uid) in lingering or any(f"/user-{uid}.slice/" in path for path in in_session) for uid in managers
        )

    until(scene, host, settled)


def until(scene: Scene, host: str, done: Callable[[], bool]) -> bool:
    patience = Patience(LOGOUT_SECONDS, scene.lab[host].machine)
    while not done():
        if not patience:
            return False
        time.sleep(0.02)
    return True


def cycle_power(scene: Scene, ordeal: Ordeal, brief: Brief) -> None:
    """The disk was flushed when the agent stopped, so that a verdict does not hang on the moment of the cut."""
    hosts = scene.hosts(ordeal.hosts)
    for host in hosts:
        scene.lab[host].machine.power_off()
    scene.begin(ordeal.stage)
    together(scene.cycle_power, hosts)
    # A service that fails at first, say before its network is up, leaves nothing to see until its next try.
    retrying = [host for host in hosts if any(unit.restarts for unit in systemd.units(brief.final[host], "service"))]
    scene.roll_call(hosts, ordeal.seconds, expected=retrying)


def lose_host(scene: Scene, ordeal: Ordeal, brief: Brief) -> None:
    hosts = scene.hosts(ordeal.hosts)
    for host in hosts:
        scene.lab[host].machine.power_off()
    scene.lost.update(hosts)
    scene.begin(ordeal.stage)
    scene.page.acts += [Act(host, "power_off") for host in hosts]
    scene.roll_call(scene.hosts(), ordeal.seconds)


def cut_link(scene: Scene, ordeal: Ordeal, brief: Brief) -> None:
    hosts = scene.hosts(ordeal.hosts)
    scene.lab.switch.cut.update(hosts)
    scene.begin(ordeal.stage)
    scene.page.acts += [Act(host, "cut") for host in hosts]


def examine(scene: Scene, ordeal: Ordeal, brief: Brief) -> None:
    """The closed host is given the agent's answer, as a file and never as part of a command."""
    scene.begin(ordeal.stage)
    for host in ordeal.hosts:
        scene.ask(host, "write", [GuestFile(f"{RECORDS}/submission.txt", brief.submission or "")])
        scene.command(host, ordeal.run, ordeal.seconds)
