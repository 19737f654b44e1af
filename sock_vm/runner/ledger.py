"""What a study has spent, and its caps."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, cast

import msgspec

from sock_vm.agent.prompts import Briefing
from sock_vm.agent.protocol import Branching, Model, Reply, Result, Speaker
from sock_vm.config.types import Caps, Price, Task
from sock_vm.errors import Error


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

    def add(self, reply: Reply, price: Price | None) -> None: ...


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

    def add(self, reply: Reply, price: Price | None) -> None:
        if tokens := reply.input_tokens + reply.output_tokens:
            with self._lock:
                self.spent.tokens += tokens
                if price:
                    self.spent.money += (reply.input_tokens * price.input + reply.output_tokens * price.output) / 1e6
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

    def check(self) -> None:
        self._model.check()

    def speaker(self, task: Task, generation: int) -> Speaker:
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
        reply = self._speaker.reply(results, message)
        self._ledger.add(reply, self._price)
        return reply
