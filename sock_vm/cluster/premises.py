"""A worker's own machine: its image, its accelerator and its labs."""

import contextlib
import os
from collections.abc import Callable, Iterator

import psutil

from sock_vm import labs
from sock_vm.cluster.terms import Terms
from sock_vm.errors import Error
from sock_vm.lab import accelerator, image, needs, sessions
from sock_vm.lab.home import Home
from sock_vm.runner import pool
from sock_vm.runner.run import Ground


class Premises:
    def __init__(self, jobs: int | None) -> None:
        self._jobs = jobs

    def check(self) -> None:
        needs.require(needs.to_run())
        Home().create()

    def ground(self, recipe: str) -> Ground:
        """A worker builds no image, since its own build would match no other machine's."""
        home = Home()
        with home.building():
            built = image.locate(home, recipe)
            if not built.folder.exists():
                raise Error(f"It has no image {recipe}.", "Bring it one with `sock-vm image export` and `import`.")
            return Ground(built.digest, accelerator.choose(home, built).name)

    @contextlib.contextmanager
    def opened(self, terms: Terms, scripted: bool, say: Callable[[str], None]) -> Iterator[pool.Here]:
        with labs.opened(terms.topologies, say, terms.recipe) as opened:
            if Ground(opened.saves.image.digest, opened.accelerator.name) != terms.ground:
                raise Error("Its image or accelerator changed while it was joining.")
            jobs = self._jobs or pool.default_jobs(terms.topologies, scripted)
            with contextlib.closing(pool.Here(opened, min(jobs, terms.jobs or jobs))) as site:
                try:
                    yield site
                finally:
                    site.halt()

    def interrupt(self) -> None:
        """End this process's guests, even those that are still being booted or checked."""
        for process in sessions.processes(sessions.find(Home()))[0]:
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.ppid() == os.getpid():
                    process.terminate()
