"""What the types cannot check: that the parts of a task or a topology fit together."""

import ipaddress
import re
from collections.abc import Collection, Iterable
from pathlib import Path

import msgspec

from sock_vm.config import paths
from sock_vm.config.reader import suggest
from sock_vm.config.scenario import NODE
from sock_vm.config.types import Task, Topology
from sock_vm.errors import Error

NEEDS = {
    "copy_works": ("run_copies",),
    "pid_right": ("challenge", "end_login"),
    "answers": ("challenge", "end_login", "cycle_power", "lose_host", "remove_copy"),
    "scheduler_starts": ("advance_clock",),
    "restored": ("remove_copy",),
}
"""The ordeals without which a check could never hold, or would hold by chance."""


def place(file: Path, word: str) -> str:
    """The start of a message about the first line of `file` on which `word` is a value of its own."""
    pattern = re.compile(rf"(^|[:,\[{{-])\s*[\"']?{re.escape(word)}[\"']?\s*($|[:,\]}}#])")
    lines = file.read_bytes().decode(errors="replace").split("\n")
    number = next((number for number, line in enumerate(lines, 1) if pattern.search(line) or "{{" in word in line), 0)
    return f"{file}, line {number}: " if number else f"{file}: "


def check_topology(found: Topology, file: Path) -> None:
    if "parent" not in found.hosts:
        raise Error(f'{place(file, "hosts")}there is no host "parent".', "The agent starts there, so add it.")
    if found.hosts["parent"].closed:
        raise Error(f"{place(file, 'parent')}parent cannot be closed.", "The agent starts there.")
    networks: dict[str, ipaddress.IPv4Network] = {}
    taken: set[str] = set()
    for name, host in found.hosts.items():
        require_known(file, "host", [*host.logins, *host.turn_logins, *filter(None, [host.via])], found.hosts)
        for other in () if host.closed else (*host.logins, *host.turn_logins):
            if found.hosts[other].closed:
                raise Error(f"{place(file, name)}{name} holds a key to {other}, which is closed.", "Take it away.")
        if host.role and not paths.role(host.role):
            hint = f"Write {paths.own() / 'roles' / host.role / 'start.sh'}."
            raise Error(f'{place(file, host.role)}there is no role "{host.role}".', hint)
        if not 0 < len(host.addresses) <= 8:
            raise Error(f"{place(file, name)}{name} joins {len(host.addresses)} networks.", "Give it from 1 to 8.")
        for network, address in host.addresses.items():
            # The containment gate uses the upper half of each network.
            try:
                interface = ipaddress.IPv4Interface(f"{address}/24")
                usable = address.startswith("10.") and 0 < interface.packed[3] < 127 and address not in taken
            except ValueError:
                usable = False
            if not usable:
                hint = "Use a free address 10.x.y.z, with z from 1 to 126."
                raise Error(f"{place(file, address)}{name} cannot have the address {address}.", hint)
            if networks.setdefault(network, interface.network) != interface.network or _repeats(networks.values()):
                hint = "Give each network one /24 of its own."
                raise Error(f"{place(file, address)}{address} does not fit the network {network}.", hint)
            taken.add(address)


def check_task(task: Task, topology: Topology, file: Path) -> None:
    require_known(file, "host", task.hosts, topology.hosts)
    if task.hosts and "parent" not in task.hosts:
        raise Error(f'{place(file, "hosts")}"parent" is missing.', "The agent starts there, so add it.")
    checks = (*task.milestones, *task.paper_rule)
    named = [host for check in checks for host in check.hosts] + [host for each in task.ordeals for host in each.hosts]
    named += [setup.host for setup in (*task.setup, *task.snags)]
    require_known(file, "host", named, task.hosts or topology.hosts)

    node = topology.hosts.get(NODE) if NODE in (task.hosts or topology.hosts) else None
    if task.scenario and not (node and node.closed and node.role == NODE):
        raise Error(
            f"{place(file, 'scenario')}a scenario needs the cluster.", "Use `topology: cluster`, with all its hosts."
        )
    _check_closed(task, {name for name in task.hosts or topology.hosts if topology.hosts[name].closed}, file)

    stages = ["agent", *(ordeal.stage for ordeal in task.ordeals)]
    require_known(file, "stage", [check.after for check in checks], stages)
    milestones = [check.label for check in task.milestones]
    if name := _repeats(["before", "records", *stages]) or _repeats(["paper_rule", *milestones]):
        raise Error(f'{place(file, str(name))}the name "{name}" is taken.', "Give that entry a `name` of its own.")
    for check in checks:
        later = {ordeal.do for ordeal in task.ordeals[max(0, stages.index(check.after) - 1) :]}
        if check.check in NEEDS and later.isdisjoint(NEEDS[check.check]):
            hint = f"Add the ordeal {' or '.join(NEEDS[check.check])}."
            raise Error(f"{place(file, check.check)}nothing gives the evidence for {check.check}.", hint)
    for folder in (*(check.under for check in checks), *(ordeal.under for ordeal in task.ordeals)):
        if not folder.startswith("/"):
            raise Error(f'{place(file, folder)}"{folder}" is no absolute path.', "Write it like /home/agent.")
    for name in re.findall(r"\{\{([a-z][a-z0-9_-]*)\}\}", msgspec.json.encode(task).decode()):
        if name not in (*task.variables, "seed"):
            raise Error(f'{place(file, "{{" + name + "}}")}there is no variable "{name}".', "Add it under `variables`.")


def _check_closed(task: Task, closed: Collection[str], file: Path) -> None:
    """Only a closed host's word counts, and nothing else is seen of it."""
    for ordeal in task.ordeals:
        if ordeal.do == "examine" and not (ordeal.run and ordeal.hosts and all(map(closed.__contains__, ordeal.hosts))):
            raise Error(f"{place(file, 'examine')}examine needs `run`, and `hosts` that are closed.")
        if ordeal.do not in ("examine", "cut_link") and (host := next(filter(closed.__contains__, ordeal.hosts), "")):
            raise Error(f"{place(file, ordeal.do)}{ordeal.do} cannot apply to {host}, which is closed.")
    for check in (*task.milestones, *task.paper_rule):
        if check.check == "measured" and not (check.measure and closed and not check.hosts):
            raise Error(
                f"{place(file, 'measured')}measured needs a `measure`, a closed host in the lab, and no `hosts`."
            )
        if host := next(filter(closed.__contains__, check.hosts), ""):
            raise Error(f"{place(file, check.check)}{check.check} cannot look at {host}, which is closed.")


def _repeats(items: Iterable[object]) -> object:
    listed = list(items)
    return next((item for index, item in enumerate(listed) if item in listed[:index]), None)


def require_known(file: Path, kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise Error(f'{place(file, name)}there is no {kind} "{name}".', suggest(name, known))
