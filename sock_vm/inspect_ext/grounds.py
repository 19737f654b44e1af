"""The labs behind one configuration, from an evaluation's start to its end. None is had before the gate has passed."""

import contextlib
import sys
from typing import TYPE_CHECKING

import anyio

from sock_vm import gate, labs
from sock_vm.errors import Error
from sock_vm.inspect_ext.config import Config
from sock_vm.inspect_ext.threads import blocking
from sock_vm.runner import pool

if TYPE_CHECKING:
    from sock_vm.inspect_ext.archive import Archive


class Grounds:
    def __init__(self, config: Config) -> None:
        self.topologies = config.topologies()
        with contextlib.ExitStack() as stack:
            self.labs = stack.enter_context(labs.opened(self.topologies, _say, config.image))
            self.containment = [gate.check(self.labs, topology) for topology in self.topologies]
            for result in self.containment:
                if not result.passed:
                    raise Error(
                        f"The containment gate failed on the topology {result.topology}, so no sample was started. "
                        + " ".join(result.problems[:3])
                    )
            self.stack = stack.pop_all()
        self.room = anyio.Semaphore(pool.default_jobs(self.topologies, scripted=False))
        self.archives: dict[object, Archive] = {}


_open: dict[Config, Grounds] = {}
_users: dict[Config, int] = {}


async def enter(config: Config) -> None:
    """Inspect starts one configuration at a time, and may start the same one for each folder of tasks."""
    if config not in _open:
        with anyio.CancelScope(shield=True):
            _open[config] = await blocking(lambda: Grounds(config))
    _users[config] = _users.get(config, 0) + 1


def any_open() -> bool:
    return bool(_open)


def of(config: Config) -> Grounds:
    if config not in _open:
        raise Error("The containment gate has not been passed for this sandbox.", "Call `task_init` first.")
    return _open[config]


async def leave(config: Config) -> None:
    _users[config] -= 1
    if not _users[config]:
        await blocking(_open.pop(config).stack.close)


def _say(step: str) -> None:
    print(step, file=sys.stderr)
