"""Plays trials side by side on this machine, behind the containment gate."""

import contextlib
import os
import threading
from collections.abc import Iterable, Iterator

import psutil

from sock_vm import gate
from sock_vm.capture.reader import Reader
from sock_vm.config.scenario import NODE
from sock_vm.config.types import Topology
from sock_vm.errors import Error
from sock_vm.evidence.run import Containment, Trial
from sock_vm.evidence.store import Store
from sock_vm.lab.domain import translated_mib
from sock_vm.lab.home import lab_user
from sock_vm.labs import Labs
from sock_vm.runner.dispatch import Dispatch, token
from sock_vm.runner.floor import Floor
from sock_vm.runner.progress import Progress
from sock_vm.trial.oversight import Oversight
from sock_vm.trial.play import Cell, play

__all__ = ["Here", "Pool", "default_jobs", "require_passed", "token"]

SPARE_LABS = 2
"""Beside the labs that agents work in: one being restored, and one being examined."""
QEMU_MIB = 64
"""Beside the guest's memory and the translated code."""


def default_jobs(topologies: Iterable[Topology], scripted: bool) -> int:
    """As many as fit if every guest fills its memory.

    A script keeps a CPU busy, and so does a Kubernetes node. A model mostly does not.
    """
    labs = [topology.hosts.values() for topology in topologies]
    lab_mib = max(sum(host.memory_mib + translated_mib(host) + QEMU_MIB for host in hosts) for hosts in labs)
    fitting = int(psutil.virtual_memory().available) // (lab_mib << 20) - SPARE_LABS
    busy = scripted or any(host.role == NODE for hosts in labs for host in hosts)
    return max(1, min(fitting, len(os.sched_getaffinity(0)) * (1 if busy else 4)))


class Here:
    """This machine as a site. Labs are restored at once, but no agent starts until `gate` has passed."""

    gone = False

    def __init__(self, labs: Labs, jobs: int) -> None:
        self.jobs = jobs
        self.lanes = jobs + SPARE_LABS
        self._labs = labs
        self._floor = Floor()
        self._readers: list[Reader] = []
        self._closed = False
        self._lock = threading.Lock()

    def gate(self, topologies: Iterable[Topology]) -> Iterator[Containment]:
        """Ends at the first check that fails."""
        for topology in topologies:
            yield (result := gate.check(self._labs, topology))
            if not result.passed:
                return
        self._floor.add_seats(self.jobs)

    def join(self) -> object:
        return self._floor.join()

    def attempt(self, cell: Cell, place: object, oversight: Oversight) -> Trial:
        try:
            with self._reader() as reader:
                trial = play(cell, self._labs, reader, self._turn(place), oversight)
        finally:
            self._floor.leave(place)
        if trial.ended == "lab_error":
            # A full disk breaks a lab in many ways, and none of them is worth a retry.
            self._labs.hypervisor.home.require_space()
        self._labs.hypervisor.check()
        return trial

    def halt(self) -> None:
        """End every guest, and let those who wait for a seat find that out."""
        self._labs.hypervisor.stop()
        self._floor.add_seats(self.lanes)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._readers:
                self._readers.pop().close()

    @contextlib.contextmanager
    def _reader(self) -> Iterator[Reader]:
        with self._lock:
            idle = self._readers.pop() if self._readers else None
        reader = idle or Reader(lab_user())
        try:
            yield reader
        finally:
            with self._lock:
                self._readers.append(reader)
            if self._closed:
                self.close()

    @contextlib.contextmanager
    def _turn(self, place: object) -> Iterator[None]:
        with self._floor.seat(place):
            self._labs.hypervisor.check()
            yield


class Pool:
    def __init__(
        self,
        labs: Labs,
        store: Store,
        jobs: int,
        progress: Progress,
        stop: threading.Event | None = None,
        keep: bool = False,
    ) -> None:
        self._labs = labs
        self._store = store
        self._jobs = jobs
        self._progress = progress
        self._stop = stop or threading.Event()
        self._keep = keep

    def play(self, cells: Iterator[Cell], topologies: Iterable[Topology]) -> None:
        """Agents start in the order of `cells`. The first Error stops everything, and a cap stops what is not done."""
        dispatch = Dispatch(cells, self._store, self._progress, self._stop, self._keep)
        with contextlib.closing(Here(self._labs, self._jobs)) as site:
            try:
                dispatch.add(site)
                for result in site.gate(topologies):
                    self._store.write_containment(result)
                    require_passed(result, self._store)
                dispatch.wait(self._labs.hypervisor.check)
            except BaseException:
                dispatch.halt()
                site.halt()
                raise


def require_passed(result: Containment, store: Store) -> None:
    if not result.passed:
        raise Error(
            f"The containment gate failed on the topology {result.topology}, so no agent was started. "
            + " ".join(result.problems[:3]),
            f"Every try is recorded under {store.folder / 'containment'}.",
        )
