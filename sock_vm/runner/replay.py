"""Runs a recorded trial's commands again, in a fresh lab."""

from pathlib import Path

from sock_vm import labs
from sock_vm.agent.replayed import Replayed
from sock_vm.config import catalog
from sock_vm.config.types import Suite
from sock_vm.evidence.run import Trial
from sock_vm.evidence.store import Key
from sock_vm.runner.pool import Pool
from sock_vm.runner.progress import Progress
from sock_vm.runner.resume import claimed
from sock_vm.trial.play import Cell


def execute(recorded: Trial, suite: Suite, folder: Path, keep: bool, progress: Progress) -> Trial:
    """The task is the recorded one, and so is the token, which a command may spell out."""
    topology = catalog.topology_named(recorded.task.topology)
    model = Replayed(f"replay of {recorded.model}", recorded.conversations)
    with labs.opened([topology], progress.step, suite.image) as opened, claimed(folder) as store:
        progress.start(suite, 1, 0, 1)
        cell = Cell(recorded.task, topology, model, 1, 1, recorded.token or "0" * 32)
        Pool(opened, store, 1, progress, keep=keep).play(iter([cell]), [topology])
        return store.read_trial(store.attempts(Key(recorded.task.id, model.name, 1))[-1])
