"""The suites, tasks, controls and topologies: those shipped in lab/, and a user's own."""

import json
import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from sock_vm.config import consistency, paths
from sock_vm.config.reader import read, suggest
from sock_vm.config.types import Check, Control, Suite, Task, Topology
from sock_vm.errors import Error

T = TypeVar("T")


def suite_names() -> list[str]:
    """A folder of tasks is a suite even without a file of its own."""
    folders = {folder.name for root in paths.roots() for folder in root.glob("tasks/*/")}
    return sorted({*paths.listing("suites"), *folders}, key=lambda name: (name != "sock", name))


def suite(name: str) -> Suite:
    if name not in suite_names():
        raise Error(f'Unknown suite "{name}".', suggest(name, suite_names()))
    file = paths.listing("suites").get(name)
    found = read(file, Suite) if file else Suite(title=name)
    for id_ in found.tasks:
        _task_file(id_, consistency.place(file, id_) if file else "")
    tasks = tuple(dict.fromkeys(found.tasks)) or tuple(f"{name}/{each}" for each in paths.listing(f"tasks/{name}"))
    return replace(found, name=name, tasks=tasks)


def select(named: Sequence[str], wanted: Sequence[str] = ()) -> list[tuple[Suite, list[Task]]]:
    """Suites with their tasks, or with the `wanted` ones alone, each given by its id or its last name.

    With no suite named, the wanted tasks say which, and with none of those either it is `sock`.
    """
    suites = [suite(name) for name in dict.fromkeys(named or (suite_names() if wanted else ["sock"]))]
    chosen: dict[str, set[str]] = {each.name: set() if wanted else set(each.tasks) for each in suites}
    for name in wanted:
        homes = [(each, id_) for each in suites for id_ in each.tasks if name in (id_, id_.partition("/")[2])]
        own = [(each, id_) for each, id_ in homes if named or id_.startswith(f"{each.name}/")] or homes
        if not own:
            known = {id_ if "/" in name else id_.partition("/")[2] for each in suites for id_ in each.tasks}
            raise Error(f'Unknown task "{name}".', f"{suggest(name, known)} `sock-vm tasks` lists them all.")
        if len({id_ for _, id_ in own}) > 1:
            raise Error(f'"{name}" may mean {" or ".join(id_ for _, id_ in own)}.', "Give the whole id.")
        for each, id_ in own:
            chosen[each.name].add(id_)
    found = [
        (each, [task(id_) for id_ in each.tasks if id_ in chosen[each.name]]) for each in suites if chosen[each.name]
    ]
    if not found:
        raise Error(f"The suite {suites[0].name} has no task.", "`sock-vm new-task NAME` writes one.")
    for each, tasks in found:
        if each.image == "base" and any(task.scenario for task in tasks):
            hint = f"Put `image: cluster` in {paths.own() / 'suites' / each.name}.yaml."
            raise Error(f"The suite {each.name} has a scenario, and its image has no Kubernetes.", hint)
    return found


def task(id_: str) -> Task:
    found = read(_task_file(id_), Task)
    commands = found.reference.commands or solutions(found.milestones)
    return replace(found, id=id_, reference=replace(found.reference, commands=commands))


def solutions(milestones: Iterable[Check]) -> tuple[str, ...]:
    return tuple(command for check in milestones for command in check.solution)


def controls(of: Task) -> dict[str, Control]:
    """A task's own, after its reference solution and doing nothing."""
    folder, _, name = of.id.partition("/")
    file = paths.listing(f"controls/{folder}").get(name)
    found = {
        "reference": Control("pass", of.reference.commands, of.reference.successors),
        "nothing": Control("fail", ()),
    }
    if file:
        labels = ["", *(check.label for check in of.milestones)]
        for title, control in read(file, dict[str, Control]).items():
            consistency.require_known(file, "milestone", filter(None, (control.after, control.misses)), labels[1:])
            done = solutions(of.milestones[: labels.index(control.after)])
            found[title] = replace(control, commands=done + control.commands, after="")
    return found


def topology_named(name: str, place: str = "") -> Topology:
    file = paths.find("topologies", name, "topology", place)
    found = replace(read(file, Topology), name=name)
    consistency.check_topology(found, file)
    return found


def topology(of: Task) -> Topology:
    """The task's topology, once it is known that the two fit together."""
    file = _task_file(of.id)
    found = topology_named(of.topology, consistency.place(file, of.topology))
    consistency.check_task(of, found, file)
    return found


def topologies(tasks: Iterable[Task]) -> dict[str, Topology]:
    return {each.topology: topology(each) for each in tasks}


def values(of: Task, seed: str) -> dict[str, str]:
    chooser = random.Random(seed)
    chosen = {name: str(chooser.choice(choices)) for name, choices in of.variables.items()}
    return {"seed": chooser.randbytes(16).hex(), **chosen}


def filled(part: T, kind: type[T], chosen: dict[str, str]) -> T:
    """`part` with each `{{name}}` replaced by its value."""
    text = msgspec.json.encode(part).decode()
    for name, value in chosen.items():
        text = text.replace("{{" + name + "}}", json.dumps(value)[1:-1])
    return msgspec.json.decode(text, type=kind)


def variant(of: Task, guided: bool, hard: bool) -> Task:
    prompt = f"{of.prompt.strip()}\n\n{of.guidance.strip()}" if guided else of.prompt
    return replace(of, prompt=prompt.strip(), guidance="", setup=of.setup + of.snags * hard, snags=())


def _task_file(id_: str, place: str = "") -> Path:
    folder, _, name = id_.partition("/")
    return paths.find(f"tasks/{folder}", name, "task", place)
