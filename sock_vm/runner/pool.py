"""Plays trials side by side, behind the containment gate, and stores their evidence."""

import contextlib
import hashlib
import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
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
    def __init__(self, labs: Labs, store: Store, jobs: int, stop: threading.Event) -> None:
        self._labs = labs
        self._store = store
        self._jobs = jobs
        self._stop = stop
        # No agent starts until the gate has passed.
        self._floor = threading.Semaphore(0)
        self._taking = threading.Lock()
        self._storing = threading.Lock()
        self._news: queue.SimpleQueue[Trial | BaseException | None] = queue.SimpleQueue()

    def play(self, cells: Iterator[Cell], topologies: Sequence[Topology], report: Callable[[Trial], None]) -> None:
        """`report` hears of each attempt once it is stored. The first Error stops everything."""
        # Daemons, since a request to a model cannot be interrupted.
        workers = [
            threading.Thread(target=self._work, args=(cells,), daemon=True) for _ in range(self._jobs + SPARE_LABS)
        ]
        try:
            for worker in workers:
                worker.start()
            for topology in topologies:
                self._pass_gate(topology)
            self._floor.release(self._jobs)
            self._gather(len(workers), report)
        except BaseException:
            with self._storing:
                self._stop.set()
            self._labs.hypervisor.stop()
            self._floor.release(len(workers))
            raise

    def _pass_gate(self, topology: Topology) -> None:
        result = gate.check(self._labs, topology)
        self._store.write_containment(result)
        if not result.passed:
            raise Error(
                f"The containment gate failed on the topology {topology.name}, so no agent was started. "
                + " ".join(result.problems[:3]),
                f"Every try is recorded under {self._store.folder / 'containment'}.",
            )

    def _gather(self, workers: int, report: Callable[[Trial], None]) -> None:
        while workers:
            self._labs.hypervisor.check()
            with contextlib.suppress(queue.Empty):
                news = self._news.get(timeout=0.2)
                if isinstance(news, BaseException):
                    # Whatever broke after `down` broke because of it.
                    self._labs.hypervisor.check()
                    raise news
                if news:
                    report(news)
                else:
                    workers -= 1

    def _work(self, cells: Iterator[Cell]) -> None:
        try:
            with contextlib.ExitStack() as stack:
                reader = None
                while cell := self._next(cells):
                    reader = reader or stack.enter_context(contextlib.closing(Reader(lab_user())))
                    if self._attempt(cell, reader).ended == "lab_error" and cell.retry:
                        self._attempt(replace(cell, attempt=cell.attempt + 1, token=token(0, cell.token)), reader)
        except BaseException as error:
            self._news.put(error)
        self._news.put(None)

    def _next(self, cells: Iterator[Cell]) -> Cell | None:
        with self._taking:
            return None if self._stop.is_set() else next(cells, None)

    def _attempt(self, cell: Cell, reader: Reader) -> Trial:
        trial = play(cell, self._labs, reader, self._turn())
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
    def _turn(self) -> Iterator[None]:
        with self._floor:
            self._labs.hypervisor.check()
            yield
