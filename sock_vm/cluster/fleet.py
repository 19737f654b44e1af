"""A scheduler's workers as the venue of one run: who may play, who has gone, and what they spend."""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import msgspec
from distributed import Client
from msgspec.structs import replace

from sock_vm.cluster import terms
from sock_vm.cluster.remote import GONE, Busy, Remote
from sock_vm.cluster.terms import Admission, Asking, Doing, News, Offer, Terms
from sock_vm.config.types import Topology
from sock_vm.errors import Error
from sock_vm.evidence.store import Store
from sock_vm.lab import image
from sock_vm.lab.home import Home
from sock_vm.runner.dispatch import Dispatch, Lost
from sock_vm.runner.ledger import CapReached, Ledger
from sock_vm.runner.pool import require_passed
from sock_vm.runner.progress import Progress
from sock_vm.runner.run import Ground
from sock_vm.text import plain
from sock_vm.trial.play import Cell

ROLL_SECONDS = 0.5
LEAVE_SECONDS = 15
"""How long the end of a run waits to hear that each worker's guests are gone."""


class Fleet:
    def __init__(
        self, client: Client, asked: Terms, store: Store, ledger: Ledger, progress: Progress, stop: threading.Event
    ) -> None:
        self._client = client
        self._terms = asked
        self._store = store
        self._ledger = ledger
        self._progress = progress
        self._stop = stop
        self._versions = terms.versions()
        self._tasks = terms.task_digests(asked.tasks)
        self._remotes: dict[tuple[str, str], Remote] = {}
        self._offers: dict[Remote, Ground] = {}
        self._sessions: dict[str, Remote] = {}
        self._dispatch: Dispatch | None = None
        self._begun = threading.Event()
        self._rolled = 0.0
        self._alone = False
        self._error: Exception | None = None
        client.subscribe_topic(terms.TOPIC, self._hear)

    @cached_property
    def ground(self) -> Ground:
        """A resumed run's own. Otherwise this machine's image if it has one, and else what most workers have."""
        if self._store.has_run():
            earlier = self._store.read_run()
            return Ground(earlier.image, earlier.accelerator)
        built = image.locate(Home(), self._terms.recipe)
        own = built.digest if built.folder.exists() else None
        while True:
            self._roll()
            present = [remote for remote in self._remotes.values() if not remote.gone]
            if present and all(remote in self._offers for remote in present):
                counts = Counter(self._offers[remote] for remote in present)
                most = max(
                    sorted(counts), key=lambda each: (each.image == own, counts[each], each.accelerator == "kvm")
                )
                if own in (None, most.image):
                    return most
                for remote in present:
                    remote.drop(_unlike(self._offers[remote], self._offers[remote]._replace(image=own or "")))
            time.sleep(0.02)

    def jobs(self, topologies: Sequence[Topology]) -> None:
        """Each worker says its own."""

    def play(self, cells: Iterator[Cell], topologies: Sequence[Topology], store: Store) -> None:
        self._terms = replace(self._terms, topologies=tuple(topologies), ground=self.ground)
        self._dispatch = Dispatch(cells, store, self._progress, self._stop)
        self._begun.set()
        self._dispatch.wait(self._roll)
        if self._error:
            raise self._error

    def close(self) -> None:
        remotes = list(self._remotes.values())
        self._remotes.clear()
        if self._client.status == "running":
            for thread in [_started(remote.leave, LEAVE_SECONDS) for remote in remotes]:
                thread.join()
        for remote in remotes:
            remote.drop("The run is over.")
        self._begun.set()

    def _roll(self) -> None:
        """Enrol the workers that have come, and take back the trials of those that have gone."""
        if self._error:
            raise self._error
        if time.monotonic() - self._rolled < ROLL_SECONDS:
            return
        self._rolled = time.monotonic()
        workers = self._client.scheduler_info(n_workers=-1)["workers"] if self._client.status == "running" else {}
        if self._client.status != "running":
            raise Error("The scheduler has gone.", "Start it again, then give the same command with the same --out.")
        present = [(address, plain(str(worker["name"]), 80)) for address, worker in workers.items()]
        for key in self._remotes.keys() - present:
            self._remotes[key].drop(GONE)
            self._offers.pop(self._remotes.pop(key), None)
        for key in present:
            if key not in self._remotes:
                self._remotes[key] = Remote(self._client, *key, self._dropped)
                _started(self._enrol, self._remotes[key])
        if present and all(remote.gone and remote.cause != GONE for remote in self._remotes.values()):
            causes = [f"\n{remote.name}: {remote.cause}" for remote in self._remotes.values()]
            raise Error(f"No worker can play this run.{''.join(causes[:10])}")
        if not present and not self._alone:
            self._progress.step("Waiting for a worker: start one with `sock-vm cluster worker`")
        self._alone = not present
        if self._alone:
            self._ledger.check()

    def _dropped(self, remote: Remote) -> None:
        if remote in list(self._remotes.values()) and self._client.status == "running":
            what = "is out, and its trials will be played again" if remote.lanes else "is refused"
            self._progress.step(f"The worker {remote.name} {what}. {remote.cause}")

    def _enrol(self, remote: Remote) -> None:
        try:
            remote.reach()
            theirs = remote.call("versions", None, dict[str, str])
            for name, ours in self._versions.items():
                if theirs.get(name) != ours:
                    unlike = f"Its {name} is {plain(theirs.get(name, 'unknown'), 40)}, and this machine's is {ours}."
                    raise remote.drop(f"{unlike} Install the same sock-vm and Dask on both.")
            offer = remote.call("offer", self._terms, Offer)
            if other := [id_ for id_, digest in self._tasks.items() if offer.tasks.get(id_) != digest]:
                raise remote.drop(f"Its digest of {', '.join(other[:5])} differs. Give it the same lab folder.")
            self._offers[remote] = offer.ground
            self._begun.wait()
            if self._dispatch:
                if offer.ground != self.ground:
                    raise remote.drop(_unlike(offer.ground, self.ground))
                self._admit(remote, self._dispatch)
        except Lost:
            pass
        except Exception as error:
            self._error = error

    def _admit(self, remote: Remote, dispatch: Dispatch) -> None:
        admission = self._claim(remote)
        self._sessions[remote.session] = remote
        for check in admission.checks:
            dispatch.store.write_containment(check)
            try:
                require_passed(check, dispatch.store)
            except Error as error:
                raise remote.drop(plain(str(error), 2000)) from None
        remote.lanes = admission.lanes
        self._progress.step(
            f"The worker {remote.name} passed the containment gate, and plays {admission.jobs} at a time"
        )
        dispatch.add(remote)

    def _claim(self, remote: Remote) -> Admission:
        told = False
        while True:
            try:
                return remote.admit(self._terms)
            except Busy:
                if not told:
                    self._progress.step(f"The worker {remote.name} is busy with another run, and will join after it")
                told = True
                time.sleep(1)

    def _hear(self, event: tuple[float, tuple[str, bytes]]) -> None:
        """In Dask's own thread, in the order sent: a reply is counted before the next is asked for."""
        session, data = event[1]
        if not (remote := self._sessions.get(session)):
            return
        try:
            news: News = msgspec.json.decode(data, type=News)
            if isinstance(news, Doing):
                remote.doing(news.order, news.what)
            elif isinstance(news, Asking):
                _started(self._answer, remote, news.number)
            else:
                self._ledger.add(news.tokens, news.price)
        except Exception as error:
            # Dask would swallow it, and spending would go uncounted.
            self._error = error

    def _answer(self, remote: Remote, number: int) -> None:
        cap = ""
        try:
            self._ledger.check()
        except CapReached as reached:
            cap = str(reached)
        with contextlib.suppress(Lost):
            remote.call("answer", (number, cap), type(None))


def _unlike(theirs: Ground, ours: Ground) -> str:
    if theirs.image != ours.image:
        return (
            f"Its image is {plain(theirs.image[:16])}, and the run's is {ours.image[:16]}. "
            "Bring it the run's with `sock-vm image export` and `import`."
        )
    return (
        f"Its accelerator is {plain(theirs.accelerator, 20)}, and the run's is {ours.accelerator}. "
        "`sock-vm doctor` there says why."
    )


def _started(action: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=action, args=arguments, daemon=True)
    thread.start()
    return thread
