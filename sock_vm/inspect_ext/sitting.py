"""A trial that `play` carries out in a thread, as for any run, and whose turns are handed to a solver."""

import contextlib
import queue
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from sock_vm.agent.credentials import Credentials
from sock_vm.agent.protocol import Model
from sock_vm.capture.reader import Reader
from sock_vm.config.types import Task
from sock_vm.evidence.run import Trial
from sock_vm.evidence.transcript import Conversation
from sock_vm.inspect_ext.turn import Turn
from sock_vm.lab.home import lab_user
from sock_vm.labs import Labs
from sock_vm.trial.play import Cell, play
from sock_vm.trial.seat import Seat

_STOPPED = "The sample failed or was stopped before it was scored. Inspect's log has the cause."


class Sitting:
    """It stands in the trial as the model. Its methods block."""

    def __init__(self, name: str, script: Model | None, scripted: bool, credentials: Credentials) -> None:
        self.name = name
        self.script = script
        self.scripted = scripted
        self.digest = script.digest if script else ""
        self._credentials = credentials
        self.turn: Turn | None = None
        self.evidence: Path | None = None
        self._over = False
        self._offers: queue.SimpleQueue[Seat | BaseException | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[Conversation] = queue.SimpleQueue()

    def check(self) -> None:
        """Inspect has loaded the model."""

    def speaker(self, task: Task, generation: int) -> NoReturn:
        raise TypeError("A solver takes whole turns.")

    def take(self, seat: Seat) -> Conversation:
        self._offers.put(seat)
        return self._answers.get()

    def begin(self, cell: Cell, labs: Labs, keep: Callable[[Trial], Path]) -> None:
        def work() -> None:
            try:
                with contextlib.closing(Reader(lab_user())) as reader:
                    self.evidence = keep(play(cell, labs, reader, contextlib.nullcontext()))
                self._offers.put(None)
            except BaseException as error:
                self._offers.put(error)

        self.task = cell.task
        threading.Thread(target=work, daemon=True).start()

    def advance(self) -> Turn | None:
        """The open turn, or the next. None once the trial has been examined and its evidence is written."""
        if not self.turn and not self._over:
            offer = self._offers.get()
            if isinstance(offer, Seat):
                self.turn = Turn(offer, self._credentials)
                self.turn.script = self.script.speaker(self.task, offer.generation) if self.script else None
            else:
                self._over = True
                if offer:
                    raise offer
        return self.turn

    def end_turn(self, completion: str, failure: str = "") -> None:
        if self.turn:
            self._answers.put(self.turn.conversation(completion, failure))
            self.turn = None

    def abandon(self) -> None:
        """What has not been scored is kept as an error, so that its verdict is unknown."""
        while self.advance():
            self.end_turn("", _STOPPED)
