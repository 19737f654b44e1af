"""The run folder that an evaluation leaves for one model, as `sock-vm run` would."""

import contextlib
import dataclasses
import re
import threading
from pathlib import Path

from msgspec.structs import replace

from sock_vm.config.types import Player
from sock_vm.errors import Error
from sock_vm.evidence.run import Trial
from sock_vm.evidence.store import Key, new_folder
from sock_vm.inspect_ext.grounds import Grounds
from sock_vm.inspect_ext.sitting import Sitting
from sock_vm.report import json
from sock_vm.runner import resume, run
from sock_vm.scoring import results
from sock_vm.verdict.rules import judge


class Archive:
    def __init__(
        self, plan: run.Plan, out: Path | None, player: Player, model: Sitting, grounds: Grounds, solver: str
    ) -> None:
        plan = dataclasses.replace(plan, study=replace(plan.study, models=(player,)))
        assert plan.seed is not None
        ground = run.Ground(grounds.labs.saves.image.digest, grounds.labs.accelerator.name)
        self._run = replace(run.describe(plan, {player.name: model}, run.Options(), ground, plan.seed), solver=solver)
        self._lock = threading.Lock()
        name = f"{slug(plan.suite.name)}-{slug(player.name)}"
        folder = (out / name if out else new_folder(f"-{name}")).absolute()
        with contextlib.ExitStack() as stack:
            self.store = stack.enter_context(resume.claimed(folder))
            if self.store.has_run():
                earlier = self.store.read_run()
                self._run = replace(self._run, trials=earlier.trials)
                resume.require_same(earlier, self._run, folder)
            else:
                self.store.write_run(self._run)
            for result in grounds.containment:
                self.store.write_containment(result)
            stack.callback(lambda: self.store.write_results(json.dumps(results.score(self.store, judge))))
            grounds.stack.enter_context(stack.pop_all())

    def attempt(self, key: Key) -> int:
        """The number of a new attempt at a trial. Only an error earns one, so a verdict is never played away."""
        with self._lock:
            earlier = self.store.attempts(key)
            if earlier and not self.store.read_trial(earlier[-1]).ended.endswith("_error"):
                raise Error(
                    f"{self.store.folder} already holds trial {key.repeat} of {key.task}.",
                    "Give another folder with `-T out=DIR`.",
                )
            if key.repeat > self._run.trials:
                # Inspect does not tell a task how many epochs there will be.
                self._run = replace(self._run, trials=key.repeat)
                self.store.rewrite_run(self._run)
            return len(earlier) + 1

    def keep(self, trial: Trial) -> Path:
        with self._lock:
            self.store.write_trial(trial)
            return self.store.attempts(Key(trial.task.id, trial.model, trial.repeat))[-1]


def slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name)[-60:].strip("-")
