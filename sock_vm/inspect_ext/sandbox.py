"""The sandbox provider `sock-vm`: a clean lab for each sample, in which each open host is a sandbox."""

import contextlib
import math
import sys
from typing import Any

import anyio
from inspect_ai.solver import TaskState
from inspect_ai.util import SandboxEnvironment, SandboxEnvironmentConfigType, sandbox, sandboxenv
from pydantic import BaseModel

from sock_vm.config.guest import FIRST_HOST
from sock_vm.config.types import Player
from sock_vm.errors import Error
from sock_vm.inspect_ext import grounds
from sock_vm.inspect_ext.config import LabConfig, SuiteConfig, understood
from sock_vm.inspect_ext.environment import Environment, as_user
from sock_vm.inspect_ext.sitting import Sitting
from sock_vm.inspect_ext.threads import blocking, stoppable
from sock_vm.lab import sessions
from sock_vm.lab.home import Home
from sock_vm.lab.lab import Lab
from sock_vm.lab.orders import Program
from sock_vm.lab.shell import Execution
from sock_vm.runner import pool
from sock_vm.text import counted

NAME = "sock-vm"


class Lease:
    """One sample's share of the machine."""

    def __init__(self, place: grounds.Grounds) -> None:
        self.grounds = place
        self.stack = contextlib.ExitStack()
        self.lab: Lab | None = None

    def restore(self) -> Lab:
        self.lab = self.stack.enter_context(self.grounds.labs.restored(self.grounds.topologies[0].hosts))
        return self.lab


_leases: list[Lease] = []


@sandboxenv(name=NAME)
class LabSandbox(Environment):
    def __init__(self, lease: Lease, host: str) -> None:
        super().__init__()
        self.lease = lease
        self.host = host

    async def run(self, program: Program, user: str | None, seconds: float | None, limit: int) -> Execution:
        assert self.lease.lab
        shell, seconds = self.lease.lab[self.host].shell, math.inf if seconds is None else seconds
        return await stoppable(lambda stop: shell.execute(as_user(program, user), seconds, limit, stop))

    @classmethod
    def config_files(cls) -> list[str]:
        return ["sock-vm.yaml"]

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> BaseModel:
        return SuiteConfig(**config) if "names" in config else LabConfig(**config)

    @classmethod
    def default_concurrency(cls) -> int:
        """For the smallest lab. Each configuration also has a limit of its own."""
        return pool.default_jobs(LabConfig().topologies(), scripted=False)

    @classmethod
    async def task_init(cls, task_name: str, config: SandboxEnvironmentConfigType | None) -> None:
        # Imported here, since the guard needs this module's classes.
        from sock_vm.inspect_ext import guard

        guard.install()
        await grounds.enter(understood(config))

    @classmethod
    async def sample_init(
        cls, task_name: str, config: SandboxEnvironmentConfigType | None, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        lease = Lease(grounds.of(understood(config)))
        await lease.grounds.room.acquire()
        _leases.append(lease)
        if isinstance(config, SuiteConfig):
            return {"default": TrialSandbox(lease)}
        try:
            lab = await blocking(lease.restore)
        except BaseException:
            await end(lease)
            raise
        # The first is Inspect's default.
        names = sorted(lab.guests, key=lambda name: name != FIRST_HOST)
        return {name: LabSandbox(lease, name) for name in names if not lab[name].host.closed}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: SandboxEnvironmentConfigType | None,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        await end(next(iter(environments.values())).as_type(LabSandbox).lease)

    @classmethod
    async def task_cleanup(cls, task_name: str, config: SandboxEnvironmentConfigType | None, cleanup: bool) -> None:
        """No guest runs on unattended. Without `cleanup`, the last lab is put away on the disk."""
        place = grounds.of(understood(config))
        left = [lease for lease in _leases if lease.grounds is place]
        try:
            if not cleanup and left and (last := left[-1].lab):
                await blocking(lambda: place.labs.keep(last))
                print(
                    "The last lab is kept: `sock-vm ssh HOST` logs in, and `sock-vm down` removes it.", file=sys.stderr
                )
            for lease in left:
                await end(lease)
        finally:
            await grounds.leave(understood(config))

    @classmethod
    async def cli_cleanup(cls, id: str | None) -> None:
        """Ends the labs of every command that uses this state folder, or of the one named."""
        found = sessions.find(Home())
        chosen = [session for session in found if id in (None, session.name)]
        if id and not chosen:
            raise Error(f'No labs run under "{id}".', f"There are: {', '.join(each.name for each in found) or 'none'}.")
        print(f"Stopped {counted(await blocking(lambda: sessions.end(chosen)), 'guest')}.")


class TrialSandbox(LabSandbox):
    """The one sandbox of a suite's sample: the agent's login, on whichever host has the turn."""

    def __init__(self, lease: Lease) -> None:
        super().__init__(lease, FIRST_HOST)
        self.sitting: Sitting | None = None
        self.player = Player(model="")
        self.token_limit: int | None = None
        """The task's, if that is what Inspect's limit was set to."""
        self.state: TaskState | None = None
        """That of the last turn that a copy took."""

    async def run(self, program: Program, user: str | None, seconds: float | None, limit: int) -> Execution:
        if not self.sitting or not self.sitting.turn:
            return Execution(notes=("The command was not run: the agent has no turn, and its lab may be gone.",))
        return await self.sitting.turn.run(program, user, seconds, limit)


def of_trial() -> TrialSandbox:
    try:
        return sandbox().as_type(TrialSandbox)
    except (ProcessLookupError, TypeError):
        raise Error(
            "This needs one of sock-vm's suites, in the sandbox that it names.", "Leave --sandbox out."
        ) from None


async def end(lease: Lease) -> None:
    if lease in _leases:
        _leases.remove(lease)
        with anyio.CancelScope(shield=True):
            try:
                await blocking(lease.stack.close)
            finally:
                lease.grounds.room.release()
