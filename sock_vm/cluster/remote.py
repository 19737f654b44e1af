"""A worker as a run sees it. Nothing that it sends is used before it has been checked."""

import contextlib
import itertools
import os
import secrets
import threading
from collections.abc import Callable
from typing import TypeVar

import msgspec
from distributed import Client, Future
from msgspec.structs import replace

from sock_vm.cluster import post
from sock_vm.cluster.terms import Admission, Order, Status, Terms, session_key
from sock_vm.config.types import Suite
from sock_vm.evidence.run import Containment, Trial
from sock_vm.evidence.store import encoded
from sock_vm.runner.dispatch import Lost
from sock_vm.runner.ledger import CapReached
from sock_vm.text import plain
from sock_vm.trial.oversight import Oversight
from sock_vm.trial.play import Cell
from sock_vm.verdict.rules import judge

T = TypeVar("T")

MAX_REPLY = 512 << 20
GONE = "It has gone from the scheduler."


class Busy(Exception):
    """It is serving another run."""


class Remote:
    def __init__(self, client: Client, address: str, name: str, dropped: Callable[["Remote"], None]) -> None:
        self.name = name
        self.session = ""
        self.lanes = 0
        self.cause = ""
        """Why it is gone."""
        self._client = client
        self._address = address
        self._dropped = dropped
        self._accelerator = ""
        self._errors = 0
        self._futures: dict[str, Future[object]] = {}
        self._orders: dict[int, Oversight] = {}
        self._numbers = itertools.count(1)
        self._lock = threading.Lock()

    @property
    def gone(self) -> bool:
        return bool(self.cause)

    def reach(self) -> None:
        """Results are fetched from a worker's own port. If that is shut, Dask tries for ever."""
        try:
            self._client.run(os.getpid, workers=[self._address])
        except Exception:
            shut = f"The scheduler cannot connect back to it at {plain(self._address)}."
            raise self.drop(f"{shut} Open that port, which `worker --port` chooses.") from None

    def admit(self, terms: Terms) -> Admission:
        """Once it has made its labs and put them through the gate."""
        assert terms.ground
        self.session = secrets.token_hex(16)
        admission = self.call("admit", terms, Admission, held=session_key(self.session))
        self._accelerator = terms.ground.accelerator
        checked = [check.topology for check in admission.checks]
        wanted = [topology.name for topology in terms.topologies]
        # The gate ends at its first failure.
        if checked != (wanted if all(check.passed for check in admission.checks) else wanted[: len(checked)]):
            raise self.drop("It did not put every topology through the containment gate.")
        if not all(_is_borne_out(check) for check in admission.checks if check.passed):
            raise self.drop("It claims to have passed the containment gate, but its tries do not show that.")
        return replace(admission, checks=tuple(replace(check, worker=self.name) for check in admission.checks))

    def join(self) -> object:
        """It keeps its own queue."""
        return None

    def attempt(self, cell: Cell, place: object, oversight: Oversight) -> Trial:
        order = Order(next(self._numbers), cell.task, cell.model.name, cell.repeat, cell.attempt, cell.token)
        self._orders[order.number] = oversight
        try:
            trial = self.call("play", order, Trial)
        finally:
            del self._orders[order.number]
        expected = {name: getattr(order, name) for name in ("task", "model", "repeat", "attempt", "token")}
        for name, value in {**expected, "scripted": cell.model.scripted, "accelerator": self._accelerator}.items():
            if getattr(trial, name) != value:
                raise self.drop(f"It sent evidence with another {name} than the trial's.")
        try:
            judge(trial, Suite(title="any"))
        except Exception as error:
            # Once stored, it would keep the whole run from being scored.
            raise self.drop(f"It sent evidence that cannot be judged: {plain(repr(error), 200)}.") from None
        with self._lock:
            errors = self._errors = self._errors + 1 if trial.ended == "lab_error" else 0
        # A broken machine fails quickly, and would use up every trial's retry. One broken task makes no such streak.
        if errors >= 2 * (self.lanes + 1):
            raise self.drop(f"Its last {errors} attempts were lab errors, the last of them: {plain(trial.detail)}")
        return replace(trial, worker=self.name)

    def doing(self, order: int, what: str) -> None:
        if oversight := self._orders.get(order):
            oversight.tell(plain(what, 20))

    def call(self, verb: str, payload: object, kind: type[T], held: str = "") -> T:
        """Raises Lost if the worker fails or dies. The result stays with Dask only if it is given a key in `held`."""
        key = held or f"{verb}-{secrets.token_hex(16)}"
        status: Status | None = None
        try:
            status, data = msgspec.convert(self._submit(key, verb, payload).result(), tuple[Status, bytes])
            if status == "done" and len(data) <= MAX_REPLY:
                return msgspec.json.decode(data, type=kind)
        except (ValueError, RecursionError) as error:
            raise self.drop(f"It sent something malformed: {plain(str(error), 200)}.") from None
        except Exception as error:
            raise self.drop(f"Dask could not run a call on it: {plain(repr(error), 200)}.") from None
        finally:
            if not held or status != "done":
                # Dask forgets a task when its last future goes.
                self._futures.pop(key, None)
        text = plain(data[:4000].decode(errors="replace"), 2000)
        if status == "busy" and verb == "admit":
            raise Busy
        if status == "capped" and verb == "play":
            raise CapReached(text)
        raise self.drop(
            text if status == "failed" and text else f"It sent more than {MAX_REPLY >> 20} MiB, or nonsense."
        )

    def leave(self, seconds: float) -> None:
        """Wait to hear that its guests are gone. Apart from `call`, since the trials that this ends will drop it."""
        if self.session and not self.gone:
            with contextlib.suppress(Exception):
                self._pinned(f"end-{self.session}", "end", None).result(seconds)

    def drop(self, cause: str) -> Lost:
        """Take back its trials and its session, which ends its guests. It is given nothing more."""
        with self._lock:
            first, self.cause = not self.cause, self.cause or cause
            futures = list(self._futures.copy().values())
            self._futures.clear()
        if first:
            self._dropped(self)
        if futures:
            # With the scheduler gone, they are cancelled already.
            with contextlib.suppress(Exception):
                self._client.cancel(futures)
        return Lost(died=self.cause == GONE)

    def _submit(self, key: str, verb: str, payload: object) -> "Future[object]":
        with self._lock:
            if self.gone:
                raise Lost
            future = self._futures[key] = self._pinned(key, verb, payload)
            return future

    def _pinned(self, key: str, verb: str, payload: object) -> "Future[object]":
        """Or else Dask would play a dead worker's trial again by itself, on a worker that may not be admitted."""
        future: Future[object] = self._client.submit(
            post.call, verb, self.session, encoded(payload), key=key, workers=[self._address], pure=False
        )
        return future


def _is_borne_out(check: Containment) -> bool:
    both = {each.expected for each in check.attempts} == {True, False}
    return both and not check.problems and all(each.reached == each.expected for each in check.attempts)
