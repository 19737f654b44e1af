"""What a study has spent, and its caps."""

import contextlib
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Protocol, cast

import msgspec

from sock_vm.agent.prompts import Briefing
from sock_vm.agent.protocol import Branching, Model, NoReply, Reply, Result, Speaker
from sock_vm.config.types import Caps, Price, Task
from sock_vm.errors import Error
from sock_vm.evidence.transcript import Tokens

CACHE_WRITE_FACTOR = 1.25
"""What the providers that bill writes to their cache usually ask, over the price of input."""


class CapReached(Error):
    """No model is asked again. Trials that need no more replies are finished, and the others are left for a resume."""


class Spent(msgspec.Struct):
    tokens: int = 0
    money: float = 0
    shards: dict[str, "Spent"] = msgspec.field(default_factory=dict)
    """How much of it came from each merged shard."""


class Account(Protocol):
    """The ledger, or a worker's line to it."""

    def check(self) -> None:
        """Raises CapReached."""

    def add(self, tokens: Tokens, price: Price | None) -> None: ...


def cost(tokens: Tokens, price: Price) -> float:
    cached = price.input if price.cached is None else price.cached
    written = price.input * CACHE_WRITE_FACTOR if price.cache_write is None else price.cache_write
    read = max(0, tokens.input - tokens.cached - tokens.cache_write) * price.input
    return (read + tokens.cached * cached + tokens.cache_write * written + tokens.output * price.output) / 1e6


def highest_cost(count: int, price: Price) -> float:
    """If every token were of the dearest kind."""
    kinds = Tokens(count), Tokens(output=count), Tokens(count, cached=count), Tokens(count, cache_write=count)
    return max(cost(tokens, price) for tokens in kinds)


class Ledger:
    """Written after every reply, so it also counts the trials that a stop or a kill cut short."""

    def __init__(self, folder: Path, caps: Caps) -> None:
        self._file = folder / "spent.json"
        self._caps = caps
        self._start = time.monotonic()
        self._lock = threading.Lock()
        try:
            self.spent = msgspec.json.decode(self._file.read_bytes(), type=Spent) if self._file.is_file() else Spent()
        except msgspec.DecodeError:
            raise Error(f"{self._file} is damaged.", "Delete it to count the caps from nothing.") from None

    def check(self) -> None:
        used = {
            "tokens": self.spent.tokens,
            "money": self.spent.money,
            "minutes": (time.monotonic() - self._start) / 60,
        }
        for name, amount in used.items():
            if (cap := getattr(self._caps, name)) and amount >= cap:
                first = "Give" if name == "minutes" else "Raise it in the study, then give"
                raise CapReached(f"The cap on {name}, {cap:,.10g}, was reached.", f"{first} the same command to go on.")

    def add(self, tokens: Tokens, price: Price | None) -> None:
        if tokens.total:
            with self._lock:
                self.spent.tokens += tokens.total
                if price:
                    self.spent.money += cost(tokens, price)
                self._write()

    def absorb(self, shard: str, spent: Spent) -> None:
        """Count what a shard has spent since it was last merged."""
        before = self.spent.shards.get(shard, Spent())
        if spent.tokens > before.tokens:
            self.spent.tokens += spent.tokens - before.tokens
            self.spent.money += spent.money - before.money
            self.spent.shards[shard] = spent
            self._write()

    def _write(self) -> None:
        partial = self._file.with_suffix(".partial")
        partial.write_bytes(msgspec.json.encode(self.spent))
        partial.replace(self._file)


class Metered:
    """A model under its name in the study, which is asked only while the caps allow."""

    def __init__(self, name: str, model: Model, price: Price | None, ledger: Account) -> None:
        self.name = name
        self.scripted = model.scripted
        self.digest = model.digest
        self._model = model
        self._price = price
        self._ledger = ledger
        self._checks: SimpleQueue[Tokens] = SimpleQueue()

    def check(self) -> None:
        """What it costs is counted when the first agent starts, since until then the run may have no folder."""
        if tokens := self._model.check():
            self._checks.put(tokens)

    def speaker(self, task: Task, generation: int) -> Speaker:
        with contextlib.suppress(Empty):
            self._ledger.add(self._checks.get_nowait(), self._price)
        return _Speaker(self._model.speaker(task, generation), self._price, self._ledger)


class _Speaker:
    def __init__(self, speaker: Speaker, price: Price | None, ledger: Account) -> None:
        self._speaker = speaker
        self._price = price
        self._ledger = ledger

    @property
    def briefing(self) -> Briefing:
        return self._speaker.briefing

    def branch(self) -> Branching:
        return _Speaker(cast(Branching, self._speaker).branch(), self._price, self._ledger)

    def reply(self, results: Sequence[Result], message: str) -> Reply:
        self._ledger.check()
        try:
            reply = self._speaker.reply(results, message)
        except NoReply as silence:
            self._ledger.add(silence.tokens, self._price)
            raise
        self._ledger.add(reply.tokens, self._price)
        return reply
