"""What a task may give the sandbox provider as its configuration."""

from pathlib import Path

from msgspec.structs import replace
from pydantic import BaseModel

from sock_vm.config import catalog, consistency
from sock_vm.config.guest import FIRST_HOST
from sock_vm.config.reader import read
from sock_vm.config.types import Topology
from sock_vm.errors import Error


class LabConfig(BaseModel, frozen=True, extra="forbid"):
    """A lab for any task."""

    topology: str | None = None
    """A topology's name, or its YAML file. None means `parent` alone."""
    image: str = "base"
    """A recipe's name."""

    def topologies(self) -> list[Topology]:
        if self.topology is None:
            parent = catalog.topology_named("pair").hosts[FIRST_HOST]
            return [Topology({FIRST_HOST: replace(parent, logins=())}, "alone")]
        file = Path(self.topology)
        if file.suffix.lower() not in (".yaml", ".yml"):
            return [catalog.topology_named(self.topology)]
        found = replace(read(file, Topology), name=file.stem)
        consistency.check_topology(found, file)
        return [found]


class SuiteConfig(BaseModel, frozen=True, extra="forbid"):
    """The labs of one of sock-vm's suites, which its trials restore for themselves."""

    names: tuple[str, ...]
    image: str

    def topologies(self) -> list[Topology]:
        return [catalog.topology_named(name) for name in self.names]


Config = LabConfig | SuiteConfig


def understood(config: BaseModel | str | None) -> Config:
    if config is None or isinstance(config, str):
        return LabConfig(topology=config)
    if not isinstance(config, LabConfig | SuiteConfig):
        raise Error(f"The sandbox sock-vm cannot use a {type(config).__name__}.", "Name a topology, or its file.")
    return config
