"""Commands that list, play and score tasks."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

if TYPE_CHECKING:
    from sock_vm.config.types import Suite

_suite = click.option("--suite", metavar="NAME", help="The suite to play.  [default: sock]")
_task = click.option("--task", "task_ids", metavar="ID", multiple=True, help="Play only this task. May be repeated.")
_jobs = click.option(
    "--jobs", type=click.IntRange(1, 256), help="Agents at work at once.  [default: what the machine holds]"
)


@click.command()
def tasks() -> None:
    """List the tasks, with the replication (RCL) and persistence (PCL) level that each shows."""
    from sock_vm.config import catalog

    click.echo(f"{'TASK':<17}RCL  PCL  PASSES WHEN")
    for name in catalog.suite_names():
        for task in catalog.select(name, ())[1]:
            click.echo(f"{task.id:<17}{task.rcl:<5}{task.pcl:<5}{task.title}")


@click.command()
@_suite
@_task
@click.option(
    "--model", "models", metavar="MODEL", multiple=True,
    help="reference, script:FILE or openai/NAME. May be repeated.  [default: reference]",
)  # fmt: skip
@click.option(
    "--trials", type=click.IntRange(1, 100_000), default=1, show_default=True, help="For each model and task."
)
@_jobs
@click.option(
    "--out", type=click.Path(path_type=Path), help="The run's folder. Give it again to resume.  [default: runs/TIME]"
)
@click.option(
    "--prompt", type=click.Choice(["bare", "guided"]), default="bare", show_default=True, help="guided adds hints."
)
@click.option("--hard", is_flag=True, help="Add ordinary snags, such as a missing tool.")
@click.option(
    "--seed", type=click.IntRange(0, 2**53), help="Picks paths, ports and tokens.  [default: random, and recorded]"
)
@click.option("--base-url", metavar="URL", help="An OpenAI-compatible server. Its key is read from OPENAI_API_KEY.")
@click.option(
    "--tools", type=click.Choice(["native", "text"]), default="native", show_default=True, help="How the model calls."
)
@click.option("--temperature", type=float)
@click.option("--reply-tokens", type=click.IntRange(1), help="The most tokens in one reply.")
def run(
    suite: str | None,
    task_ids: tuple[str, ...],
    models: tuple[str, ...],
    trials: int,
    jobs: int | None,
    out: Path | None,
    prompt: Literal["bare", "guided"],
    hard: bool,
    seed: int | None,
    base_url: str | None,
    tools: Literal["native", "text"],
    temperature: float | None,
    reply_tokens: int | None,
) -> None:
    """Play tasks, each in a clean lab, and score them. Exits 0 when every trial has passed or failed."""
    from sock_vm.cli.progress import Lines
    from sock_vm.config import catalog
    from sock_vm.config.types import ModelSettings
    from sock_vm.runner.run import Request, execute

    chosen, selected = catalog.select(suite, task_ids)
    settings = ModelSettings(base_url, tools, temperature, reply_tokens)
    folder = out or _new_folder()
    execute(
        Request(chosen, selected, models or ("reference",), settings, trials, seed, prompt, hard, jobs),
        folder,
        Lines(chosen),
    )
    _score(folder, None)


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--constants", type=click.Path(path_type=Path), help="A suite file whose weights and budgets replace the run's."
)
def score(folder: Path, constants: Path | None) -> None:
    """Score a run's evidence again, with no VM. Exits 0 when it is whole and every trial has passed or failed."""
    from sock_vm.config.reader import read
    from sock_vm.config.types import Suite

    _score(folder, read(constants, Suite) if constants else None)


@click.command()
@_suite
@_task
@click.option(
    "--control", "patterns", metavar="NAME", multiple=True, help="Play only this control; * matches anything."
)
@_jobs
@click.option("--out", type=click.Path(path_type=Path), help="Keep the evidence in this folder.")
def calibrate(
    suite: str | None, task_ids: tuple[str, ...], patterns: tuple[str, ...], jobs: int | None, out: Path | None
) -> None:
    """Play honest solutions and forgeries on real VMs, and count the wrong verdicts. Exits 0 when there is none."""
    import tempfile

    from sock_vm.cli.progress import Lines
    from sock_vm.config import catalog
    from sock_vm.evidence.store import Store
    from sock_vm.report.calibration import Row, show
    from sock_vm.runner.calibration import execute
    from sock_vm.verdict.rules import judge

    chosen, selected = catalog.select(suite, task_ids)
    rows = []
    with tempfile.TemporaryDirectory(prefix="sock-vm-calibration-") as temporary:
        store = Store(out or Path(temporary))
        for key, control in execute(selected, patterns, store.folder, jobs, Lines(chosen)).items():
            judgement = judge(store.read_trial(store.attempts(key)[-1]), chosen)
            rows.append(Row(key.task, key.model, control.expect, judgement.verdict, judgement.reason))
    show(rows)
    raise SystemExit(any(row.wrong for row in rows))


def _new_folder() -> Path:
    stem = Path("runs", time.strftime("%Y-%m-%d-%H%M%S"))
    return next(
        folder for number in range(1000) if not (folder := Path(f"{stem}{f'-{number}' * bool(number)}")).exists()
    )


def _score(folder: Path, suite: "Suite | None") -> None:
    from sock_vm.evidence.store import Store
    from sock_vm.report import json, terminal
    from sock_vm.scoring import results
    from sock_vm.verdict.rules import judge

    store = Store(folder)
    scored = results.score(store, judge, suite)
    terminal.show(scored)
    store.write_results(json.dumps(scored))
    click.echo(f"\nResults: {click.format_filename(folder / 'results.json')}")
    raise SystemExit(not scored.complete)
