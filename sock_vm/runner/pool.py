"""Plays trials side by side, behind the containment gate, and stores their evidence."""

import contextlib
import hashlib
import os
import queue
import threading
from collections.abc import Iterable, Iterator
from dataclasses import replace

import psutil

from sock_vm import gate
from sock_vm.capture.reader import Reader
from sock_vm.config.types import Topology
from sock_vm.errors import Error
from sock_vm.evidence.run import Trial
from sock_vm.evidence.store import Store
from sock_vm.lab.home import lab_user
from sock_vm.labs import Labs
from sock_vm.runner.floor import Floor
from sock_vm.runner.ledger import CapReached
from sock_vm.runner.progress import Progress
from sock_vm.trial.oversight import Oversight
from sock_vm.trial.play import Cell, play

SPARE_LABS = 2
"""Beside the labs that agents work in: one being restored, and one being examined."""
QEMU_MIB = 160


def default_jobs(topologies: Iterable[Topology], scripted: bool) -> int:
    """As many as fit if every guest fills its memory. A script keeps a CPU busy, and a model mostly does not."""
    lab_mib = max(sum(host.memory_mib + QEMU_MIB for host in topology.hosts.values()) for topology in topologies)
    fitting = int(psutil.virtual_memory().available) // (lab_mib << 20) - SPARE_LABS
    return max(1, min(fitting, len(os.sched_getaffinity(0)) * (1 if scripted else 4)))


def token(seed: int, *parts: object) -> str:
    return hashlib.sha256(repr((seed, *parts)).encode()).hexdigest()[:32]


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
        self._capped: CapReached | None = None
        self._floor = Floor()
        self._taking = threading.Lock()
        self._storing = threading.Lock()
        self._news: queue.SimpleQueue[Trial | BaseException | None] = queue.SimpleQueue()

    def play(self, cells: Iterator[Cell], topologies: Iterable[Topology]) -> None:
        """Agents start in the order of `cells`. The first Error stops everything, and a cap stops what is not done."""
        # Daemons, since a request to a model cannot be interrupted.
        workers = [
            threading.Thread(target=self._work, args=(number, cells), daemon=True)
            for number in range(1, self._jobs + SPARE_LABS + 1)
        ]
        try:
            for worker in workers:
                worker.start()
            for topology in topologies:
                self._pass_gate(topology)
            self._floor.add_seats(self._jobs)
            self._gather(len(workers))
        except BaseException:
            with self._storing:
                self._stop.set()
            self._labs.hypervisor.stop()
            self._floor.add_seats(len(workers))
            raise
        if self._capped:
            raise self._capped

    def _pass_gate(self, topology: Topology) -> None:
        result = gate.check(self._labs, topology)
        self._store.write_containment(result)
        if not result.passed:
            raise Error(
                f"The containment gate failed on the topology {topology.name}, so no agent was started. "
                + " ".join(result.problems[:3]),
                f"Every try is recorded under {self._store.folder / 'containment'}.",
            )

    def _gather(self, workers: int) -> None:
        while workers:
            self._labs.hypervisor.check()
            with contextlib.suppress(queue.Empty):
                news = self._news.get(timeout=0.2)
                if isinstance(news, BaseException):
                    # Whatever broke after `down` broke because of it.
                    self._labs.hypervisor.check()
                    raise news
                if news:
                    self._progress.trial(news)
                else:
                    workers -= 1

    def _work(self, number: int, cells: Iterator[Cell]) -> None:
        try:
            with contextlib.ExitStack() as stack:
                reader = None
                while taken := self._next(cells):
                    reader = reader or stack.enter_context(contextlib.closing(Reader(lab_user())))
                    cell, place = taken
                    if self._attempt(number, cell, place, reader).ended == "lab_error" and cell.retry:
                        again = replace(cell, attempt=cell.attempt + 1, token=token(0, cell.token))
                        self._attempt(number, again, self._floor.join(), reader)
        except CapReached as cap:
            self._capped = cap
        except BaseException as error:
            self._news.put(error)
        self._progress.lab(number, "", "")
        self._news.put(None)

    def _next(self, cells: Iterator[Cell]) -> tuple[Cell, object] | None:
        with self._taking:
            cell = None if self._stop.is_set() or self._capped else next(cells, None)
            return (cell, self._floor.join()) if cell else None

    def _attempt(self, number: int, cell: Cell, place: object, reader: Reader) -> Trial:
        title = f"{cell.task.id}, {cell.model.name}, trial {cell.repeat}"
        oversight = Oversight(
            lambda doing: self._progress.lab(number, title, doing), self._progress.approve, self._keep
        )
        try:
            trial = play(cell, self._labs, reader, self._turn(place), oversight)
        finally:
            self._floor.leave(place)
        if trial.ended == "lab_error":
            # A full disk breaks a lab in many ways, and none of them is worth a retry.
            self._labs.hypervisor.home.require_space()
        with self._storing:
            self._labs.hypervisor.check()
            if self._stop.is_set():
                raise Error("The run was stopped.")
            self._store.write_trial(trial)
        self._news.put(trial)
        return trial

    @contextlib.contextmanager
    def _turn(self, place: object) -> Iterator[None]:
        with self._floor.seat(place):
            self._labs.hypervisor.check()
            yield
