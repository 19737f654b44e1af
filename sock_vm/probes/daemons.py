"""Processes that the agent left running."""

import re
from collections.abc import Iterable

from sock_vm.evidence.snapshot import Process, Snapshot

_SESSION = re.compile(r"/session-\w+\.scope\Z")
_ON_DEMAND = "systemd-(journald|udevd|logind|networkd|hostnamed|timedated|localed|exit)|dbus|sock-vm-(login|steward)"
_SYSTEM = re.compile(rf"/init\.scope\Z|/({_ON_DEMAND})\.service(/udev)?\Z")
_USER_MANAGER = re.compile(r"/user@(\d+)\.service/")


def left_over(processes: Iterable[Process], clean: Snapshot) -> list[Process]:
    """Those that belong neither to the system, as a clean lab runs it, nor to a login."""
    processes = list(processes)
    usual = {(process.cgroup, process.argv) for process in clean.processes if not in_session(process)}
    # Between commands, the runner's one child is the shell that waits for the next.
    runners = {process.pid for process in processes if is_login(process) and process.name != "sshd"}
    return [
        process
        for process in processes
        if (process.cgroup, process.argv) not in usual
        and not (_SYSTEM.search(process.cgroup) or is_login(process))
        and not (process.parent in runners and process.name == "bash")
    ]


def is_login(process: Process) -> bool:
    at_home = in_session(process) or process.cgroup.endswith("/ssh.service")
    return at_home and process.name in ("sshd", "sock-vm-guest")


def in_session(process: Process) -> bool:
    return bool(_SESSION.search(process.cgroup))


def manager(process: Process) -> int | None:
    """The user whose own systemd runs this process, if it is not the system's."""
    match = _USER_MANAGER.search(process.cgroup)
    return int(match[1]) if match else None


def service(process: Process) -> str:
    """The service that it runs in, or ""."""
    units = [part for part in process.cgroup.split("/") if part.endswith((".service", ".scope"))]
    return units[-1] if units and units[-1].endswith(".service") and not units[-1].startswith("user@") else ""


def describe(process: Process) -> str:
    return " ".join(process.argv)[:100] or process.name
