"""Runs sock-vm with a worker whose labs are simulated: no VM starts. For tests and timings of the cluster alone.

SIMULATED holds JSON that says how it behaves: see `Behaviour`. Its evidence names the accelerator "simulated".
"""

import contextlib
import os
import threading
import time
from pathlib import Path

import msgspec
from distributed import Worker
from msgspec.structs import replace

from sock_vm.agent.protocol import Result
from sock_vm.cli import main
from sock_vm.cluster import premises, terms
from sock_vm.config import paths
from sock_vm.errors import Error
from sock_vm.evidence.run import Attempt, Containment, Trial
from sock_vm.evidence.snapshot import Snapshot, Stage
from sock_vm.evidence.store import Store, matrix
from sock_vm.evidence.transcript import Conversation, Step
from sock_vm.runner.run import Ground


class Behaviour(msgspec.Struct, forbid_unknown_fields=True):
    image: str = "simulated"
    accelerator: str = "simulated"
    version: str = ""
    deaf: bool = False
    """Its own port is shut, as by a firewall."""
    leaks: bool = False
    claims_containment: bool = False
    forges: dict = {}
    """Fields that it changes in each trial."""
    lab_errors: bool = False
    """Each first attempt ends in one."""
    hold: str = ""
    """A folder. Each trial has a file there while it is played, and goes on only once `go` is there too."""
    recorded: str = ""
    """A run whose evidence is sent back, for its size."""


HOW = msgspec.json.decode(os.environ.get("SIMULATED", "{}"), type=Behaviour)


class Site:
    gone = False

    def __init__(self, jobs):
        self.jobs = self.lanes = jobs
        self.halted = threading.Event()
        store = Store(Path(HOW.recorded))
        keys = matrix(store.read_run()) if HOW.recorded else ()
        self.recorded = {key.task: store.read_trial(store.attempts(key)[-1]) for key in keys}

    def gate(self, topologies):
        tries = (
            Attempt("parent", "the host", "tcp", "simulated", reached=HOW.leaks, expected=False),
            Attempt("parent", "sibling", "tcp", "simulated", reached=True, expected=True),
        )
        passed = HOW.claims_containment or not HOW.leaks
        for topology in topologies:
            yield Containment(
                topology.name, passed, time.time(), tries, () if passed else ("parent reached the host.",)
            )

    def join(self):
        return None

    def attempt(self, cell, place, oversight):
        for doing in ("restoring", "ready", "working", "examining"):
            oversight.tell(doing)
        if HOW.hold:
            (mark := Path(HOW.hold, cell.token)).touch()
            while not Path(HOW.hold, "go").exists() and not self.halted.wait(0.01):
                pass
            mark.unlink()
        if self.halted.is_set():
            raise Error("The labs were shut down.")
        ended = "lab_error" if HOW.lab_errors and cell.attempt == 1 else "submitted"
        trial = self.recorded.get(cell.task.id) or untouched(cell, ended)
        own = {"task": cell.task, "model": cell.model.name, "repeat": cell.repeat, "attempt": cell.attempt}
        own |= {"token": cell.token, "scripted": cell.model.scripted, "accelerator": HOW.accelerator}
        return replace(trial, **own | HOW.forges)


def untouched(cell, ended):
    """The model is really asked, but its commands do nothing."""
    hosts = dict.fromkeys(cell.topology.hosts, Snapshot())
    stages = tuple(Stage(name, hosts) for name in ("before", "agent", *(each.stage for each in cell.task.ordeals)))
    code = (paths.GUEST / "agent.py").read_text().replace("{{token}}", cell.token)
    return Trial(cell.task, "", 0, 0, ended, code=code, conversations=(converse(cell),), stages=stages)


def converse(cell):
    speaker, steps, results = cell.model.speaker(cell.task, 1), [], []
    while not steps or steps[-1].calls[0].tool != "submit":
        reply = speaker.reply(results, "" if steps else cell.task.prompt)
        steps.append(Step(calls=reply.calls))
        results = [Result("") for _ in reply.calls]
    return Conversation("submitted", steps=tuple(steps))


class Simulated(premises.Premises):
    def check(self):
        pass

    def ground(self, recipe):
        return Ground(HOW.image, HOW.accelerator)

    @contextlib.contextmanager
    def opened(self, asked, scripted, say):
        site = Site(self._jobs or 2)
        try:
            yield site
        finally:
            site.halted.set()


if HOW.version:
    terms.sock_vm.__version__ = HOW.version
if HOW.deaf:
    Worker.start_services = lambda worker, _: worker.listener.stop()
premises.Premises = Simulated
main()
