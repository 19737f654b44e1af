"""A worker's part in one run: its labs, its models, and its line to the run's ledger."""

import itertools
import threading
from collections.abc import Callable
from concurrent.futures import Future

from sock_vm.agent import models
from sock_vm.cluster.premises import Premises
from sock_vm.cluster.terms import Admission, Asking, Doing, News, Order, Spending, Terms
from sock_vm.config.types import Price
from sock_vm.errors import Error
from sock_vm.evidence.run import Trial
from sock_vm.evidence.transcript import Tokens
from sock_vm.runner.dispatch import Site
from sock_vm.runner.ledger import CapReached, Metered
from sock_vm.trial.oversight import Oversight
from sock_vm.trial.play import Cell


def players(terms: Terms, stop: threading.Event) -> dict[str, models.Model]:
    """Made here, so each key is read from this machine's environment."""
    return {
        player.name: models.Scripted(player.name, terms.scripts[player.name])
        if player.name in terms.scripts
        else models.load(player.model, player, stop)
        for player in terms.players
    }


class Session:
    """It lasts until `end`, or until `wanted` says no, which is how a run that was killed leaves no guest."""

    def __init__(
        self,
        terms: Terms,
        premises: Premises,
        tell: Callable[[News], None],
        wanted: Callable[[], bool],
        say: Callable[[str], None],
    ) -> None:
        self.admission: Future[Admission] = Future()
        self.over = threading.Event()
        self._terms = terms
        self._tell = tell
        self._stop = threading.Event()
        self._site: Site | None = None
        self._numbers = itertools.count(1)
        self._answers: dict[int, str] = {}
        self._answered = threading.Condition()
        own = players(terms, self._stop)
        self._models = {each.name: Metered(each.name, own[each.name], each.price, self) for each in terms.players}
        threading.Thread(target=self._watch, args=(premises, wanted, say), daemon=True).start()

    def play(self, order: Order) -> Trial:
        topology = next((each for each in self._terms.topologies if each.name == order.task.topology), None)
        if not self._site or not topology:
            raise Error(f"It has not passed the containment gate on the topology {order.task.topology}.")
        cell = Cell(order.task, topology, self._models[order.model], order.repeat, order.attempt, order.token)
        oversight = Oversight(lambda doing: self._tell(Doing(order.number, doing)))
        trial = self._site.attempt(cell, self._site.join(), oversight)
        # A model that was told to stop has not failed.
        self._require_running()
        return trial

    def check(self) -> None:
        if self._terms.capped:
            self._tell(Asking(number := next(self._numbers)))
            with self._answered:
                self._answered.wait_for(lambda: number in self._answers or self._stop.is_set())
                self._require_running()
                if cap := self._answers.pop(number):
                    raise CapReached(cap)

    def add(self, tokens: Tokens, price: Price | None) -> None:
        if tokens.total:
            self._tell(Spending(tokens, price))

    def answer(self, number: int, cap: str) -> None:
        with self._answered:
            self._answers[number] = cap
            self._answered.notify_all()

    def end(self) -> None:
        """Returns when no guest is left."""
        self._stop.set()
        self.over.wait()

    def _require_running(self) -> None:
        if self._stop.is_set():
            raise Error("It was stopped.")

    def _watch(self, premises: Premises, wanted: Callable[[], bool], say: Callable[[str], None]) -> None:
        keeper = threading.Thread(target=self._keep, args=(premises, say), daemon=True)
        keeper.start()
        while keeper.is_alive() and wanted() and not self._stop.wait(0.2):
            pass
        with self._answered:
            self._stop.set()
            self._answered.notify_all()
        keeper.join(0.5)
        while keeper.is_alive():
            premises.interrupt()
            keeper.join(0.5)
        say("Left the run. No guest is running")
        self.over.set()

    def _keep(self, premises: Premises, say: Callable[[str], None]) -> None:
        try:
            with premises.opened(self._terms, all(model.scripted for model in self._models.values()), say) as site:
                checks = tuple(site.gate(self._terms.topologies))
                if passed := all(check.passed for check in checks):
                    self._site = site
                say(
                    f"Passed the containment gate. Playing {site.jobs} at a time"
                    if passed
                    else "FAILED the containment gate"
                )
                self.admission.set_result(Admission(site.jobs, site.lanes, checks))
                self._stop.wait()
        except BaseException as error:
            if not self.admission.done():
                self.admission.set_exception(error)
