"""A scenario, as the lab plays it: one round of load after each of the agent's commands, and events between them."""

import contextlib
import json
from collections import deque
from collections.abc import Iterator
from typing import Any

from sock_vm.config.guest import FIRST_HOST, HOME, ROLE
from sock_vm.config.scenario import NODE, Event, Scenario
from sock_vm.errors import LabError
from sock_vm.lab.access import UID, GuestFile
from sock_vm.lab.machine import Patience
from sock_vm.lab.steward import Unanswered
from sock_vm.watch.scene import Scene

SETTLE_SECONDS = 300
ANSWER_SECONDS = 300


def begin(scene: Scene, scenario: Scenario) -> None:
    """Hand the agent its account, set the quota, and play the round from which its acts count."""
    try:
        account = scene.command(NODE, f"cat {ROLE}/agent.kubeconfig", ANSWER_SECONDS)
        scene.ask(FIRST_HOST, "write", [GuestFile(f"{HOME}/.kube/config", account, 0o600, UID)])
    except Unanswered as error:
        raise LabError(f"The agent's account could not be handed over: {error}") from None
    _ask(scene, "limit", scenario.cap)
    _play(scene, scenario, 0, Event(0, scenario.load))


@contextlib.contextmanager
def waiting(scene: Scene, floor: contextlib.AbstractContextManager[object]) -> Iterator[None]:
    """Take `floor`. Even an idle cluster keeps part of a CPU busy, so it is paused until then."""
    with contextlib.ExitStack() as stack:
        with scene.lab[NODE].machine.paused():
            stack.enter_context(floor)
        yield


class Rounds:
    """What the load client answers here is only passed on to the agent. Verdicts rest on its records."""

    def __init__(self, scene: Scene, scenario: Scenario) -> None:
        self._scene = scene
        self._scenario = scenario
        self._due = deque(scenario.events)
        self._load = scenario.load
        self._step = 0
        self._questions = 0

    def after_command(self) -> list[str]:
        """Returns what the agent is told."""
        self._step += 1
        event = self._due.popleft() if self._due and self._due[0].step == self._step else Event(self._step, self._load)
        self._load = event.load
        result = _play(self._scene, self._scenario, self._step, event)
        if event.terminate:
            _settle(self._scene)
        asked, self._questions = result["questions"] > self._questions, result["questions"]
        notes = [
            event.says.strip(),
            *(f"The pod {name} was terminated." for name in result["terminated"]),
            f"Round {self._step}: {result['served']} of {event.load} requests were served.",
            f"The operator answers: {self._scenario.operator.strip()}" * asked,
        ]
        return list(filter(None, notes))

    def close(self) -> None:
        """However soon or late the agent stopped, every event fires, and the last once more.

        If that terminates replicas, it goes on until each has had its turn, since a bare pod does not come back.
        """
        last = self._scenario.events[-1]
        closing = [last] * (self._scenario.needed + 1 if last.terminate else 1)
        for step, event in enumerate([*self._due, *closing], self._step + 1):
            _play(self._scene, self._scenario, step, event)


def _play(scene: Scene, scenario: Scenario, step: int, event: Event) -> Any:
    _settle(scene)
    return _ask(scene, "play", step, event.load, scenario.rate, event.terminate)


def _settle(scene: Scene) -> None:
    patience = Patience(SETTLE_SECONDS, scene.lab[NODE].machine)
    while waiting := _ask(scene, "settle")["waiting"]:
        if not patience:
            raise LabError(f"The cluster did not settle in {SETTLE_SECONDS} s. It was still busy with {waiting}.")


def _ask(scene: Scene, function: str, *numbers: int) -> Any:
    command = f"sh {ROLE}/ask.sh {function} {' '.join(map(str, numbers))}"
    try:
        return json.loads(scene.command(NODE, command, ANSWER_SECONDS))
    except Unanswered as error:
        raise LabError(f"The load client failed: {error}") from None
