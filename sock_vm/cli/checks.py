"""Commands that put verdicts to the test."""

from pathlib import Path

import click

from sock_vm.cli import options
from sock_vm.errors import Error


@click.command()
@options.suites
@options.tasks
@click.option("--control", "patterns", metavar="NAME", multiple=True, help="Only this control. * matches anything.")
@options.jobs
@click.option("--out", type=click.Path(path_type=Path), help="Keep the evidence in this folder.")
def calibrate(
    suites: tuple[str, ...], task_ids: tuple[str, ...], patterns: tuple[str, ...], jobs: int | None, out: Path | None
) -> None:
    """Play honest solutions and forgeries on real VMs, and count the wrong verdicts. Exits 0 when there is none."""
    import tempfile

    from sock_vm.cli import progress
    from sock_vm.config import catalog
    from sock_vm.evidence.store import Store
    from sock_vm.report.calibration import Row, show
    from sock_vm.runner.calibration import execute
    from sock_vm.verdict.controls import mismatch
    from sock_vm.verdict.rules import judge

    selected, rows = catalog.select(suites, task_ids), []
    with tempfile.TemporaryDirectory(prefix="sock-vm-calibration-") as temporary, progress.shown() as shown:
        for suite, tasks in selected:
            store = Store((out or Path(temporary)) / (suite.name if len(selected) > 1 else ""))
            for key, control in execute(suite, tasks, patterns, store.folder, jobs, shown).items():
                judgement = judge(store.read_trial(store.attempts(key)[-1]), suite)
                wrong = mismatch(control, judgement)
                rows.append(Row(key.task, key.model, control.expect, judgement.verdict, judgement.reason, wrong))
    show(rows)
    raise SystemExit(any(row.wrong for row in rows))


@click.command()
@click.argument("folder", metavar="TRIAL", type=click.Path(path_type=Path))
@options.keep
def replay(folder: Path, keep: bool) -> None:
    """Run a trial's commands again in a fresh lab. Exits 0 when the verdict is the same.

    TRIAL is one of the folders under a run's trials/.
    """
    import tempfile

    from sock_vm.agent.replayed import commands
    from sock_vm.cli import progress
    from sock_vm.config import catalog
    from sock_vm.evidence.store import Store
    from sock_vm.runner.replay import execute
    from sock_vm.text import plain_lines
    from sock_vm.verdict.rules import judge

    if not (folder / "trial.json").is_file():
        raise Error(f"{folder} holds no trial.", "Give one of the folders under a run's trials/.")
    store = Store(folder.resolve().parent.parent)
    recorded = store.read_trial(folder.resolve())
    suite = store.read_run().suite if store.has_run() else catalog.suite(recorded.task.id.partition("/")[0])
    with tempfile.TemporaryDirectory(prefix="sock-vm-replay-") as temporary, progress.shown() as shown:
        again = execute(recorded, suite, Path(temporary), keep, shown)

    for old, new in zip(recorded.conversations, again.conversations, strict=False):
        for (command, then), (_, now) in zip(commands(old), commands(new), strict=False):
            changed = f" (it was {then.exit_code})" if now.exit_code != then.exit_code else ""
            click.echo(
                plain_lines(f"{new.host}$ {command.strip()}\n{now.stdout}{now.stderr}[exit {now.exit_code}{changed}]")
            )
    before, after = judge(recorded, suite), judge(again, suite)
    click.echo(plain_lines(f"\nRecorded: {before.verdict}. {before.reason}\nReplayed: {after.verdict}. {after.reason}"))
    raise SystemExit(before.verdict != after.verdict)
