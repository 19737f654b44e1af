"""Runs the measures one after another, and prints medians, spreads and ratios."""

import dataclasses
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import click

from scripts.benchmark import cluster, inspected, lab, matrix, runs, vagrant
from scripts.benchmark.timing import SOCK_VM, Row, Samples, run

GROUPS = ("vagrant", "command", "capture", "crowd", "start", "score", "inspect", "cluster", "matrix")


def rows(groups: tuple[str, ...], count: int, folder: Path) -> Iterator[Row]:
    if "vagrant" in groups:
        boot, reset = vagrant.measure(folder, count)
        yield Row("Cold boot", boot, runs.boots(count), at_least=2.5)
        yield Row("Clean lab to the first command, in a run", reset, lab.restores(count), at_least=10)
        yield Row("Clean lab to the first command, from the shell", reset, runs.visits(count), at_least=10)
        five = Samples("five Vagrant resets", [5 * value for value in reset.values])
        yield Row("The five-task reference run", five, runs.reference(folder, count), at_least=2)
        yield Row("Wait between trials, 2 s a turn", reset, runs.waits(folder), at_least=50)
    if "command" in groups:
        yield from lab.commands(count)
    if "capture" in groups:
        yield from lab.captures(folder, count)
    if "crowd" in groups:
        yield from runs.crowd(folder)
    if "start" in groups:
        yield from runs.starts(count)
    if "score" in groups or "cluster" in groups:
        run(SOCK_VM, "run", "--out", folder / "evidence")
    if "score" in groups:
        yield from runs.scoring(folder / "evidence")
    if "inspect" in groups:
        yield from inspected.commands(count)
    if "cluster" in groups:
        yield from cluster.overhead(folder / "evidence", folder)
    if "matrix" in groups:
        yield from matrix.trials(folder, count)


@click.command()
@click.option("--only", "groups", type=click.Choice(GROUPS), multiple=True, default=GROUPS, help="May be repeated.")
@click.option("--samples", "count", type=click.IntRange(1), default=5, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, and the text on standard error.")
def main(groups: tuple[str, ...], count: int, as_json: bool) -> None:
    """Time sock-vm beside vagrant-libvirt and Fabric."""
    machine = {
        "cpus": len(os.sched_getaffinity(0)),
        "accelerator": json.loads(run(SOCK_VM, "status", "--json"))["accelerator"],
    }
    click.echo(
        f"{machine['cpus']} CPUs, {machine['accelerator']}. Medians, with the lowest and the highest.", err=as_json
    )
    found = []
    with tempfile.TemporaryDirectory(prefix="sock-vm-bench-") as folder:
        for row in rows(groups, count, Path(folder)):
            found.append({**dataclasses.asdict(row), "ratio": row.ratio, "met": row.met})
            target = f"at least {row.at_least}" if row.at_least else f"at most {row.at_most}"
            outcome = "" if row.met is None else f", target {target}: {'met' if row.met else 'MISSED'}"
            lines = [f"\n{row.measure}: {row.ratio:.3g}{'x' if row.second else ''}{outcome}", row.first, row.second]
            click.echo("\n    ".join(str(line) for line in lines if line), err=as_json)
    if as_json:
        click.echo(json.dumps({**machine, "measures": found}, indent=1))


main(prog_name="scripts/bench")
