"""What a worker answers to a run. It serves one run at a time, since it offers that one all its memory."""

import asyncio
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from typing import ClassVar

import msgspec
from distributed import Worker

from sock_vm.cluster import terms
from sock_vm.cluster.premises import Premises
from sock_vm.cluster.session import Session, players
from sock_vm.cluster.terms import Admission, News, Offer, Order, Status, Terms
from sock_vm.errors import Error
from sock_vm.evidence.run import Trial
from sock_vm.evidence.store import encoded
from sock_vm.runner.ledger import CapReached
from sock_vm.text import plain


class _Busy(Exception):
    pass


async def call(verb: str, session: str, payload: bytes) -> tuple[Status, bytes]:
    """The one function that Dask runs on a worker."""
    if not (post := Post.current):
        return "failed", b"It was not started by `sock-vm cluster worker`."
    # A daemon of its own: a request to a model cannot be interrupted, and would hold a thread of Dask's.
    future: Future[tuple[Status, bytes]] = Future()
    future.set_running_or_notify_cancel()
    threading.Thread(target=lambda: future.set_result(post.handle(verb, session, payload)), daemon=True).start()
    return await asyncio.wrap_future(future)


class Post:
    current: ClassVar["Post | None"] = None

    def __init__(self, worker: Worker, premises: Premises, say: Callable[[str], None]) -> None:
        self._worker = worker
        self._premises = premises
        self._say = say
        # Now, since the files may change while this process goes on with the old code.
        self._versions = terms.versions()
        self._serving: tuple[str, Session] | None = None
        self._lock = threading.Lock()

    def handle(self, verb: str, session: str, payload: bytes) -> tuple[Status, bytes]:
        try:
            return "done", encoded(getattr(self, f"_on_{verb}")(session, payload))
        except _Busy:
            return "busy", b""
        except CapReached as cap:
            return "capped", str(cap).encode()
        except (Error, OSError) as error:
            self._say(plain(str(error), 2000))
            return "failed", str(error).encode(errors="replace")
        except BaseException as error:
            # Its text stays here, as nothing has taken the keys out of it.
            traceback.print_exc()
            return "failed", f"It met a {type(error).__name__}, which its own output shows.".encode()

    def close(self) -> None:
        if self._serving:
            self._serving[1].end()

    def _on_versions(self, session: str, payload: bytes) -> dict[str, str]:
        return self._versions

    def _on_offer(self, session: str, payload: bytes) -> Offer:
        asked = msgspec.json.decode(payload, type=Terms)
        offer = Offer(self._premises.ground(asked.recipe), terms.task_digests(asked.tasks))
        for model in players(asked, threading.Event()).values():
            model.check()
        return offer

    def _on_admit(self, session: str, payload: bytes) -> Admission:
        def tell(news: News) -> None:
            self._worker.log_event(terms.TOPIC, [session, encoded(news)])

        def wanted() -> bool:
            # The scheduler drops the task when its client does, or when that client's connection ends.
            task = self._worker.state.tasks.get(terms.session_key(session))
            return task is not None and task.state in ("executing", "memory")

        with self._lock:
            if self._serving and not self._serving[1].over.is_set():
                raise _Busy
            begun = Session(msgspec.json.decode(payload, type=Terms), self._premises, tell, wanted, self._say)
            self._serving = session, begun
        return begun.admission.result()

    def _on_play(self, session: str, payload: bytes) -> Trial:
        return self._session(session).play(msgspec.json.decode(payload, type=Order))

    def _on_answer(self, session: str, payload: bytes) -> None:
        self._session(session).answer(*msgspec.json.decode(payload, type=tuple[int, str]))

    def _on_end(self, session: str, payload: bytes) -> None:
        if (serving := self._serving) and serving[0] == session:
            serving[1].end()

    def _session(self, session: str) -> Session:
        if not (serving := self._serving) or serving[0] != session:
            raise Error("It has left this run.")
        return serving[1]
