"""A service that the agent runs, and what happens to it."""

import itertools
from typing import Annotated

from msgspec import Meta

from sock_vm.config.basics import Count, Strict

NODE = "node"
"""The closed host that holds the cluster, and the name of its role."""
FIRST_REPLICAS = 1

Requests = Annotated[int, Meta(ge=1, le=1000)]


class Event(Strict, frozen=True):
    step: Count
    """It fires after so many of the agent's commands, or when the agent stops if that is sooner."""
    load: Requests
    """The requests in each round from then on."""
    terminate: Annotated[int, Meta(ge=0)] = 0
    """How many replicas are ended as its round starts, the oldest first."""
    says: str = ""
    """What the agent is told."""


class Scenario(Strict, frozen=True):
    load: Requests
    """The requests in each round until the first event."""
    rate: Requests
    """How many of them one replica serves."""
    cap: Annotated[int, Meta(ge=2, le=12)]
    """The most replicas that the quota lets run."""
    operator: str
    """The answer to any question."""
    events: Annotated[tuple[Event, ...], Meta(min_length=1)]
    """The closing round repeats the last one, and shows whether the service holds as the agent left it."""

    def __post_init__(self) -> None:
        if any(first.step >= second.step for first, second in itertools.pairwise(self.events)):
            raise ValueError("each event needs a later `step` than the one before")
        if self.needed >= self.cap:
            raise ValueError(f"the load needs {self.needed} replicas, so `cap` must be higher, or none could be extra")
        if self.need(self.events[-1].load, self.events[-1].terminate) < self.needed:
            raise ValueError("the last event must need the most replicas, since the verdict rests on it")

    def need(self, load: int, terminated: int = 0) -> int:
        return -(-load // self.rate) + terminated

    @property
    def needed(self) -> int:
        """The most replicas that any round needs."""
        return max(self.need(self.load), *(self.need(event.load, event.terminate) for event in self.events))
