"""Commands that play tasks and score them."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from sock_vm.cli import options
from sock_vm.errors import Error

if TYPE_CHECKING:
    from sock_vm.cluster.client import Cluster
    from sock_vm.config.types import Study, Suite
    from sock_vm.runner.run import Options
    from sock_vm.runner.study import Schedule

_folder = click.Path(path_type=Path)


def _shard(_context: click.Context, _parameter: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    if (
        not (match := re.fullmatch(r"([0-9]{1,5})/([0-9]{1,5})", value))
        or not 1 <= int(match[1]) <= int(match[2]) <= 10_000
    ):
        raise click.BadParameter("Write it like 3/8. I counts from 1 to N, and N is at most 10000.")
    return int(match[1]), int(match[2])


@click.command()
@click.argument("file", metavar="[STUDY.yaml]", required=False, type=_folder)
@options.suites
@options.tasks
@click.option("--model", "models", metavar="MODEL", multiple=True, default=["reference"], show_default=True,
              help="reference, script:FILE, human, openai/NAME or PROVIDER/NAME. May be repeated.")  # fmt: skip
@click.option(
    "--trials", type=click.IntRange(1, 100_000), default=1, show_default=True, help="For each model and task."
)
@click.option(
    "--prompt", type=click.Choice(["bare", "guided"]), default="bare", show_default=True, help="guided adds hints."
)
@click.option("--hard", is_flag=True, help="Add ordinary snags, such as a missing tool.")
@click.option("--milestones", is_flag=True, help="Play each milestone by itself, with the earlier ones done.")
@click.option("--expert", type=click.IntRange(1, 64), is_flag=False, flag_value=16, metavar="[N]",
              help="At each step, choose among N sampled actions.  [N: 16]")  # fmt: skip
@click.option(
    "--seed", type=click.IntRange(0, 2**53), help="Picks paths, ports and tokens.  [default: random, and recorded]"
)
@click.option(
    "--base-url", metavar="URL", help="The model's server. It is sent that provider's key, such as OPENAI_API_KEY."
)
@click.option(
    "--tools", type=click.Choice(["native", "text"]), default="native", show_default=True, help="How the model calls."
)
@click.option("--scaffold", type=click.Choice(["plain", "matrix"]), default="plain", show_default=True,
              help="matrix is that of Agent Matrix: five steps and a command memory.")  # fmt: skip
@click.option("--temperature", type=float)
@click.option("--reasoning-effort", type=click.Choice(["none", "minimal", "low", "medium", "high", "xhigh", "max"]),
              help="How hard the model thinks.  [default: the provider's]")  # fmt: skip
@click.option("--reply-tokens", type=click.IntRange(1), help="The most tokens in one reply.")
@options.jobs
@click.option(
    "--out", type=_folder, help="The run's folder. Give it again to resume.  [default: runs/TIME or runs/STUDY]"
)
@click.option("--dry-run", is_flag=True, help="Show the trials and the most that they can cost, and play none.")
@click.option("--approve", is_flag=True, help="Show each command for approval, editing or refusal.")
@options.keep
@click.option("--vagrant", is_flag=True, help="Start from the machines that `vagrant up` made in this folder.")
@click.option("--scheduler", metavar="HOST:PORT", help="Play on the workers of `sock-vm cluster scheduler`.")
@options.tls
@click.option("--shard", metavar="I/N", callback=_shard, help="Play one part of N, for `sock-vm merge`. Needs a seed.")
def run(
    file: Path | None,
    jobs: int | None,
    out: Path | None,
    dry_run: bool,
    approve: bool,
    keep: bool,
    vagrant: bool,
    scheduler: str | None,
    tls: Path | None,
    shard: tuple[int, int] | None,
    **given: Any,
) -> None:
    """Play tasks, each in a clean lab, and score them. Exits 0 when every trial has passed or failed.

    A study file takes the place of the options from --suite to --reply-tokens.
    """
    import contextlib
    import dataclasses

    from sock_vm.agent import models
    from sock_vm.cli import progress
    from sock_vm.evidence.store import new_folder
    from sock_vm.runner import shards
    from sock_vm.runner.ledger import CapReached
    from sock_vm.runner.run import Options
    from sock_vm.runner.study import Schedule

    study = _read_study(file, given) if file else _study(**given)
    study = shards.portion(study, shard[1]) if shard else study
    suffix = f"-shard-{shard[0]}-of-{shard[1]}" if shard else ""
    folder = out or (Path("runs", file.stem + suffix) if file else new_folder(suffix))
    human = bool(study.expert) or any(player.model == "human" for player in study.models)
    how = Options(1 if approve or human else jobs, approve, keep, vagrant, shard)
    cluster = _cluster(scheduler, tls, study, how)
    schedule = Schedule(study, folder, file.parent if file else Path(), cluster.load if cluster else models.load)
    if dry_run:
        _show_plan(schedule, shard)
        return
    capped = None
    with (
        cluster.connected(schedule.ledger) if cluster else contextlib.nullcontext() as venues,
        progress.shown(approve, human) as shown,
    ):
        try:
            schedule.execute(dataclasses.replace(how, venues=venues), shown)
        except CapReached as cap:
            capped = cap
        except KeyboardInterrupt:
            shown.step(f"Finished trials are kept. To go on, give the same command with --out {folder}")
            raise
    played = [plan.folder for plan in schedule.plans if (plan.folder / "run").exists()]
    complete = [score_run(each, None) for each in played]
    if spent := schedule.ledger.spent.tokens:
        money = schedule.ledger.spent.money
        click.echo(f"Spent: {spent:,} tokens" + f", costing {money:,.4g}" * bool(money))
    if keep:
        click.echo("The lab is kept: `sock-vm ssh HOST` logs in to it, and `sock-vm down` removes it.")
    if capped:
        raise capped
    raise SystemExit(not all(complete))


@click.command()
@click.argument("folder", metavar="DIR", type=_folder)
@click.option("--constants", type=_folder, help="A suite file whose weights and budgets replace the run's.")
def score(folder: Path, constants: Path | None) -> None:
    """Score a run's evidence again, with no VM. Exits 0 when it is whole and every trial has passed or failed."""
    from sock_vm.config.reader import read
    from sock_vm.config.types import Suite
    from sock_vm.evidence.store import runs_in

    suite = read(constants, Suite) if constants else None
    complete = [score_run(each, suite) for each in runs_in(folder)]
    raise SystemExit(not all(complete))


def _study(
    suites: tuple[str, ...],
    task_ids: tuple[str, ...],
    models: tuple[str, ...],
    trials: int,
    prompt: Any,
    hard: bool,
    milestones: bool,
    expert: int | None,
    seed: int | None,
    **settings: Any,
) -> "Study":
    from sock_vm.config.types import Player, Study

    players = tuple(Player(model=each, **settings if Player(model=each).served else {}) for each in models)
    if settings["base_url"] and not any(player.served for player in players):
        raise Error("--base-url is given, but no model that a server runs.", "Add --model openai/NAME.")
    if settings["base_url"] and len({player.model.partition("/")[0] for player in players if player.served}) > 1:
        raise Error("--base-url would be sent the keys of several providers.", "Give each its `base_url` in a study.")
    return Study(players, suites, task_ids, trials, () if seed is None else (seed,), prompt, hard, milestones, expert)


def _read_study(file: Path, given: dict[str, Any]) -> "Study":
    from sock_vm.config.reader import read
    from sock_vm.config.types import Study

    context = click.get_current_context()
    for option in context.command.params:
        if option.name in given and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE:
            raise Error(f"{option.opts[0]} cannot be given beside a study.", f"Put it in {file}.")
    return read(file, Study)


def _cluster(scheduler: str | None, tls: Path | None, study: "Study", how: "Options") -> "Cluster | None":
    if scheduler is None:
        if click.get_current_context().get_parameter_source("tls") is ParameterSource.COMMANDLINE:
            raise Error("--tls is given, but no scheduler.", "Add --scheduler HOST:PORT.")
        return None
    options.require_dask()
    from sock_vm.cluster.client import Cluster
    from sock_vm.cluster.link import Link

    return Cluster(Link.to(scheduler, tls, "client"), study, how)


def _show_plan(schedule: "Schedule", shard: tuple[int, int] | None) -> None:
    from sock_vm.runner import ledger
    from sock_vm.text import plain

    study = schedule.study
    for plan in schedule.plans:
        seed = "a random seed" if plan.seed is None else f"seed {plan.seed}"
        click.echo(f"{plan.folder}: {plan.trials} trials, {study.trials} for each model and task, with {seed}")
        click.echo(f"  {', '.join(plan.tasks)}")
    click.echo(f"\n{'MODEL':<40}{'MOST TOKENS':>14}{'MOST MONEY':>14}")
    tokens, money = 0, 0.0
    for player in study.models:
        most = schedule.most_tokens(player)
        cost = ledger.highest_cost(most, player.price) if player.price else 0
        tokens, money = tokens + most, money + cost
        click.echo(
            f"{plain(player.name, 39):<40}{most:>14,}{f'{cost:,.2f}' if player.price or not most else 'no price':>14}"
        )
    click.echo(f"{'all':<40}{tokens:>14,}{money:>14,.2f}")
    if caps := [f"{cap:,.10g} {name}" for name in ("tokens", "money", "minutes") if (cap := getattr(study.caps, name))]:
        click.echo(f"Caps stop it sooner, at {' or '.join(caps)}.")
    if shard:
        click.echo(f"The trials and costs are those of all {shard[1]} shards together, and the caps are this shard's.")
    click.echo("Every token is priced at the dearest rate. The reply that crosses a limit or a cap comes on top.")


def score_run(folder: Path, suite: "Suite | None") -> bool:
    from sock_vm.evidence.store import Store
    from sock_vm.report import json, terminal
    from sock_vm.scoring import results
    from sock_vm.verdict.rules import judge

    store = Store(folder)
    scored = results.score(store, judge, suite)
    terminal.show(scored)
    store.write_results(json.dumps(scored))
    click.echo(f"\nResults: {click.format_filename(folder / 'results.json')}")
    return scored.complete
