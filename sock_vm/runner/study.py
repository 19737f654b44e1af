"""A study: one run for each of its suites and seeds, under one set of caps."""

import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from sock_vm.agent import models
from sock_vm.config import catalog
from sock_vm.config.types import Player, Study, Task
from sock_vm.errors import Error
from sock_vm.runner import milestones, run
from sock_vm.runner.ledger import Ledger, Metered
from sock_vm.runner.progress import Progress
from sock_vm.text import plain

Loader = Callable[[str, Player, threading.Event], models.Model]


class Schedule:
    """A study, checked and laid out. Making one asks no model and starts no VM."""

    def __init__(self, study: Study, folder: Path, scripts: Path = Path(), load: Loader = models.load) -> None:
        self.study = study = replace(study, models=_named(study.models))
        self.ledger = Ledger(folder, study.caps)
        self._stop = threading.Event()
        self.players: dict[str, models.Model] = {
            player.name: Metered(player.name, _model(player, scripts, self._stop, load), player.price, self.ledger)
            for player in study.models
        }
        for player in study.models:
            if study.caps.money and player.served and not player.price:
                raise Error(
                    f"The study caps money, but {player.name} has no price.", "Add `price: {input: 0, output: 0}`."
                )

        if study.expert:
            from sock_vm.runner.expert import Assisted, Expert

            expert = Expert(sys.stdin, sys.stderr)
            for player in study.models:
                _require_sampling(player, study.expert)
                self.players[player.name] = Assisted(self.players[player.name], study.expert, expert)

        selected = catalog.select(study.suites, [name.partition("@")[0] for name in study.tasks])
        topologies = {suite.name: catalog.topologies(tasks) for suite, tasks in selected}
        played = {suite.name: _as_played(tasks, study) for suite, tasks in selected}
        seeds: Sequence[int | None] = list(dict.fromkeys(study.seeds)) or [None]
        self.plans = [
            run.Plan(
                study,
                suite,
                {task.id: task for task in played[suite.name].tasks},
                topologies[suite.name],
                seed,
                folder / "-".join([suite.name] * (len(selected) > 1) + [f"seed-{seed}"] * (len(seeds) > 1)),
                played[suite.name].partial,
            )
            for seed in seeds
            for suite, _ in selected
        ]
        if len(self.plans) > 1 and (folder / "run").exists():
            raise Error(f"{folder} holds a run of one suite and one seed.", "Give another folder with --out.")

    def most_tokens(self, player: Player) -> int:
        """By the tasks' limits. A trial stops at the first reply that reaches its limit."""
        each = sum(task.limits.token_limit for plan in self.plans for task in plan.tasks.values()) * self.study.trials
        return each * (self.study.expert or 1) if player.served else 0

    def execute(self, options: run.Options, progress: Progress) -> None:
        if options.keep and sum(plan.trials for plan in self.plans) > 1:
            raise Error("--keep holds one lab, and this run has several trials.", "Choose one with --task.")
        if options.vagrant and (options.keep or any(set(plan.topologies) != {"pair"} for plan in self.plans)):
            raise Error("Vagrant's machines serve the topology pair only, and are not kept.", "Leave --vagrant out.")
        for model in self.players.values():
            model.check()
        for plan in self.plans if options.shard else ():
            plan.folder.mkdir(parents=True, exist_ok=True)
        for plan in self.plans:
            run.execute(plan, self.players, options, progress, self._stop)


def _as_played(tasks: Sequence[Task], study: Study) -> milestones.Selection:
    variants = [catalog.variant(task, study.prompt == "guided", study.hard) for task in tasks]
    variants = [replace(task, limits=study.limits.over(task.limits)) for task in variants]
    if study.milestones:
        return milestones.chosen(variants, study.tasks)
    if part := next((name for name in study.tasks if "@" in name), None):
        raise Error(f'"{part}" names a milestone.', "Add --milestones, or `milestones: true` in a study.")
    return milestones.Selection(variants)


def _require_sampling(player: Player, samples: int) -> None:
    if not player.served:
        raise Error(
            f"--expert chooses among a model's samples, and {player.name} cannot be sampled.",
            "Give only served models, such as --model openai/NAME.",
        )
    if player.temperature == 0 and samples > 1:
        raise Error(f"At temperature 0, the samples of {player.name} would all be alike.", "Give a higher one.")


def _named(players: Sequence[Player]) -> tuple[Player, ...]:
    given = [replace(player, name=plain(player.name or player.model, 200)) for player in players]
    named = tuple(player for index, player in enumerate(given) if player not in given[:index])
    for index, player in enumerate(named):
        if player.name in ("reference", "human") and player.name != player.model:
            raise Error(f'{player.model} cannot be called "{player.name}".', "Give it another `name`.")
        if any(other.name == player.name for other in named[:index]):
            raise Error(f"Two models are called {player.name}.", "Give each a `name` of its own.")
    return named


def _model(player: Player, scripts: Path, stop: threading.Event, load: Loader) -> models.Model:
    kind, _, file = player.model.partition(":")
    return load(f"script:{scripts / file}" if kind == "script" and file else player.model, player, stop)
