"""Hands trials to the sites that play them, retries them, and stores their evidence."""

import hashlib
import itertools
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Protocol

from sock_vm.evidence.run import Trial
from sock_vm.evidence.store import Store
from sock_vm.runner.ledger import CapReached
from sock_vm.runner.progress import Progress
from sock_vm.trial.oversight import Oversight
from sock_vm.trial.play import Cell

MOST_LOSSES = 3
"""A trial that brings its machine down must not do so to every one."""


def token(seed: int, *parts: object) -> str:
    return hashlib.sha256(repr((seed, *parts)).encode()).hexdigest()[:32]


class Lost(Exception):
    """The site is gone, and left no evidence. That is no attempt: the trial is played elsewhere."""

    def __init__(self, died: bool = False) -> None:
        self.died = died


class Site(Protocol):
    """A machine with labs: this one, or a worker."""

    @property
    def lanes(self) -> int:
        """How many trials it takes at once."""

    @property
    def gone(self) -> bool: ...

    def join(self) -> object:
        """A place in its queue, since agents start in the order in which their trials were handed out."""

    def attempt(self, cell: Cell, place: object, oversight: Oversight) -> Trial: ...


class Dispatch:
    """A trial is in one lane at a time, and only that lane stores it, so none is stored twice."""

    def __init__(
        self, cells: Iterator[Cell], store: Store, progress: Progress, stop: threading.Event, keep: bool = False
    ) -> None:
        self.store = store
        self._cells = cells
        self._progress = progress
        self._stop = stop
        self._keep = keep
        self._queue = deque(itertools.islice(cells, 1))
        self._playing = 0
        self._losses: Counter[str] = Counter()
        self._numbers = itertools.count(1)
        self._capped: CapReached | None = None
        self._error: BaseException | None = None
        self._over = threading.Event()
        self._changed = threading.Condition()
        self._storing = threading.Lock()

    def add(self, site: Site) -> None:
        """At any time, and from any thread."""
        for _ in range(site.lanes):
            # Daemons, since a request to a model cannot be interrupted.
            threading.Thread(target=self._lane, args=(next(self._numbers), site), daemon=True).start()

    def wait(self, watch: Callable[[], None]) -> None:
        """The first Error, of a lane or of `watch`, stops everything. A cap stops what is not done."""
        with self._changed:
            self._review()
        try:
            while not self._over.wait(0.2):
                watch()
            if self._error:
                # Whatever broke after `down` broke because of it.
                watch()
                raise self._error
        except BaseException:
            self.halt()
            raise
        if self._capped:
            raise self._capped

    def fail(self, error: BaseException) -> None:
        with self._changed:
            self._error = self._error or error
            self._review()

    def halt(self) -> None:
        """Nothing is stored once this returns."""
        with self._storing:
            self._stop.set()
        with self._changed:
            self._review()

    def _review(self) -> None:
        if self._error or self._stop.is_set() or (not self._playing and (self._capped or not self._queue)):
            self._over.set()
            self._changed.notify_all()

    def _lane(self, number: int, site: Site) -> None:
        try:
            while taken := self._take(site):
                again = self._attempt(number, site, *taken)
                self._progress.lab(number, "", "")
                with self._changed:
                    self._playing -= 1
                    if again:
                        self._queue.appendleft(again)
                        self._changed.notify_all()
                    self._review()
        except BaseException as error:
            self.fail(error)

    def _take(self, site: Site) -> tuple[Cell, object] | None:
        with self._changed:
            # An idle lane stays, for a trial that another may yet give back.
            self._changed.wait_for(lambda: self._queue or self._over.is_set())
            if site.gone or self._capped or self._over.is_set():
                return None
            cell = self._queue.popleft()
            self._playing += 1
            if not self._queue:
                self._queue.extend(itertools.islice(self._cells, 1))
            return cell, site.join()

    def _attempt(self, number: int, site: Site, cell: Cell, place: object) -> Cell | None:
        """Gives what is to be played again."""
        title = f"{cell.task.id}, {cell.model.name}, trial {cell.repeat}"
        oversight = Oversight(
            lambda doing: self._progress.lab(number, title, doing), self._progress.approve, self._keep
        )
        try:
            trial = site.attempt(cell, place, oversight)
        except CapReached as cap:
            self._capped = cap
            return None
        except Lost as lost:
            self._losses[cell.token] += lost.died
            if self._losses[cell.token] < MOST_LOSSES:
                return cell
            self._progress.step(f"{title} was lost with {MOST_LOSSES} workers, and is left for a resume")
            return None
        with self._storing:
            if self._stop.is_set():
                return None
            self.store.write_trial(trial)
            self._progress.trial(trial)
        if trial.ended == "lab_error" and cell.retry:
            return replace(cell, attempt=cell.attempt + 1, token=token(0, cell.token), retry=False)
        return None
