"""What a run and a worker tell each other. It is all data: no model, key or code is in it."""

from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

import sock_vm
from sock_vm.config import catalog, paths
from sock_vm.config.types import Player, Price, Task, Topology
from sock_vm.evidence.run import Containment
from sock_vm.evidence.transcript import Tokens
from sock_vm.lab.home import digest
from sock_vm.runner.run import Ground, task_digest

TOPIC = "sock-vm"
"""Of Dask's events, by which a worker speaks while a trial goes on."""

Status = Literal["done", "busy", "capped", "failed"]


class Terms(Struct, frozen=True):
    recipe: str
    tasks: tuple[str, ...]
    topologies: tuple[Topology, ...]
    players: tuple[Player, ...]
    scripts: dict[str, tuple[str, ...]]
    """The commands of each player that is a script, by its name."""
    jobs: int | None
    capped: bool
    """Whether the ledger must be asked before each reply."""
    ground: Ground | None = None


class Offer(Struct, frozen=True):
    ground: Ground
    tasks: dict[str, str]


class Admission(Struct, frozen=True):
    jobs: int
    lanes: Annotated[int, Meta(ge=1, le=4096)]
    checks: tuple[Containment, ...]


class Order(Struct, frozen=True):
    number: int
    task: Task
    model: str
    repeat: int
    attempt: int
    token: str


class Doing(Struct, frozen=True, tag=True):
    order: int
    what: str


class Spending(Struct, frozen=True, tag=True):
    tokens: Tokens
    price: Price | None


class Asking(Struct, frozen=True, tag=True):
    """Whether the caps allow one more reply."""

    number: int


News = Doing | Spending | Asking


def session_key(session: str) -> str:
    """Of the Dask task whose result a run holds for as long as it wants the worker."""
    return f"session-{session}"


def versions() -> dict[str, str]:
    """Between releases the code changes and the number does not, so the code that plays a trial is compared too."""
    package = Path(sock_vm.__file__).parent
    parts = [part for part in package.iterdir() if part.name not in ("data", "report", "scoring", "__pycache__")]
    files = [file for part in parts for file in (part, *part.rglob("*"))] + list(paths.GUEST.iterdir())
    code = digest(file for file in files if file.suffix != ".pyc" and not file.name.startswith("."))
    return {"version": sock_vm.__version__, "code": code[:16], "Dask": metadata.version("distributed")}


def task_digests(ids: Iterable[str]) -> dict[str, str]:
    """Of this machine's own copies."""
    return {task.id: task_digest(task, catalog.topology(task)) for task in map(catalog.task, ids)}
