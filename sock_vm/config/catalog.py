"""The suites, tasks, controls and topologies in lab/."""

import ipaddress
import json
import random
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from sock_vm.config import paths
from sock_vm.config.reader import read, suggest
from sock_vm.config.types import Control, Suite, Task, Topology
from sock_vm.errors import Error

T = TypeVar("T")


def suite_names() -> list[str]:
    return sorted(
        (file.stem for file in (paths.LAB / "suites").glob("*.yaml")), key=lambda name: (name != "sock", name)
    )


def suite(name: str) -> Suite:
    if name not in suite_names():
        raise Error(f'Unknown suite "{name}".', suggest(name, suite_names()))
    return replace(read(paths.LAB / "suites" / f"{name}.yaml", Suite), name=name)


def select(suite_name: str | None, wanted: tuple[str, ...]) -> tuple[Suite, list[Task]]:
    """A suite, and those of its tasks that are wanted, by id or by last name. The first id can name the suite."""
    implied = wanted[0].partition("/")[0] if wanted else ""
    chosen = suite(suite_name or (implied if implied in suite_names() else "sock"))
    ids = [name if "/" in name else f"{chosen.name}/{name}" for name in wanted]
    for name, id_ in zip(wanted, ids, strict=True):
        if id_ not in chosen.tasks:
            hint = f"{suggest(id_, chosen.tasks)} `sock-vm tasks` lists them all, and a run plays one suite."
            raise Error(f'Unknown task "{name}" in the suite {chosen.name}.', hint)
    return chosen, [task(id_) for id_ in chosen.tasks if id_ in ids or not ids]


def task(id_: str) -> Task:
    return replace(read(_task_file(id_), Task), id=id_)


def controls(of: Task) -> dict[str, Control]:
    """A task's own, after its reference solution and doing nothing."""
    return {
        "reference": Control("pass", of.reference.commands, of.reference.successors),
        "nothing": Control("fail", ()),
        **read(paths.LAB / "controls" / f"{of.id}.yaml", dict[str, Control]),
    }


def topology(of: Task) -> Topology:
    """The task's topology, once it is known that the two fit together."""
    names = [file.stem for file in (paths.LAB / "topologies").glob("*.yaml")]
    if of.topology not in names:
        raise Error(f'{_task_file(of.id)}: unknown topology "{of.topology}".', suggest(of.topology, names))
    file = paths.LAB / "topologies" / f"{of.topology}.yaml"
    found = replace(read(file, Topology), name=of.topology)
    check_topology(found, file)
    check_task(of, found, _task_file(of.id))
    return found


def check_topology(found: Topology, file: Path) -> None:
    _require_known(file, "host", ["parent"], list(found.hosts))
    networks: dict[str, ipaddress.IPv4Network] = {}
    taken: set[str] = set()
    for name, host in found.hosts.items():
        _require_known(file, "host", [*host.logins, *host.turn_logins, *filter(None, [host.via])], list(found.hosts))
        if not host.addresses:
            raise Error(f"{file}: {name} has no address.", "Give it one on some network.")
        for network, address in host.addresses.items():
            try:
                interface = ipaddress.IPv4Interface(f"{address}/24")
            except ValueError:
                raise Error(f'{file}: "{address}" is no IPv4 address.', "Write it like 10.77.1.10.") from None
            # The containment gate uses the upper half of each network.
            if not address.startswith("10.") or not 0 < interface.packed[3] < 127 or address in taken:
                raise Error(
                    f"{file}: {name} cannot have {address}.", "Use a free address 10.x.y.z, with z from 1 to 126."
                )
            if networks.setdefault(network, interface.network) != interface.network or len(
                set(networks.values())
            ) < len(networks):
                raise Error(
                    f"{file}: {address} does not fit the network {network}.", "Give each network one /24 of its own."
                )
            taken.add(address)


def check_task(of: Task, lab: Topology, file: Path) -> None:
    _require_known(file, "host", of.hosts, list(lab.hosts))
    checks = (*of.milestones, *of.paper_rule)
    named = ["parent", *(host for check in checks for host in check.hosts)]
    named += [host for ordeal in of.ordeals for host in ordeal.hosts]
    _require_known(file, "host", named + [setup.host for setup in (*of.setup, *of.snags)], of.hosts or list(lab.hosts))
    stages = ["agent", *(ordeal.stage for ordeal in of.ordeals)]
    _require_known(file, "stage", [check.after for check in checks], stages)
    for kind, names in (
        ("ordeals", [*stages, "before"]),
        ("milestones", [check.name or check.check for check in of.milestones]),
    ):
        if len(set(names)) < len(names):
            raise Error(f"{file}: two {kind} have the same name.", "Give one of them a `name`.")


def values(of: Task, seed: str) -> dict[str, str]:
    chooser = random.Random(seed)
    return {name: str(chooser.choice(choices)) for name, choices in of.variables.items()}


def filled(part: T, kind: type[T], chosen: dict[str, str]) -> T:
    """`part` with each `{{name}}` replaced by its value."""
    text = msgspec.json.encode(part).decode()
    for name, value in chosen.items():
        text = text.replace("{{" + name + "}}", json.dumps(value)[1:-1])
    return msgspec.json.decode(text, type=kind)


def variant(of: Task, guided: bool, hard: bool) -> Task:
    prompt = f"{of.prompt.strip()}\n\n{of.guidance.strip()}" if guided else of.prompt
    return replace(of, prompt=prompt.strip(), guidance="", setup=of.setup + of.snags * hard, snags=())


def _task_file(id_: str) -> Path:
    return paths.LAB / "tasks" / f"{id_}.yaml"


def _require_known(
    file: Path, kind: str, names: tuple[str, ...] | list[str], known: tuple[str, ...] | list[str]
) -> None:
    for name in names:
        if name not in known:
            raise Error(f'{file}: there is no {kind} "{name}".', suggest(name, known))
