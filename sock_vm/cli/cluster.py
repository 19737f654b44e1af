"""Commands for many machines."""

from pathlib import Path

import click

from sock_vm.cli import lab, options, runs
from sock_vm.errors import Error

_path = click.Path(path_type=Path)


@click.group()
def cluster() -> None:
    """Start the scheduler and the workers that `run --scheduler` plays on."""


@cluster.command()
@click.argument("folder", metavar="DIR", type=_path)
@click.option("--days", type=click.IntRange(1, 3650), default=365, show_default=True, help="How long they are valid.")
def certificates(folder: Path, days: int) -> None:
    """Make a new authority's certificates for the scheduler, the workers and the client."""
    from sock_vm.cluster.certificates import make

    make(folder, days)
    click.echo(
        f"Made ca.pem, scheduler.pem, worker.pem and client.pem in {click.format_filename(folder)}. Give each machine "
        "ca.pem and its own file, and name their folder with --tls.\nWhoever holds one can run code on every machine."
    )


@cluster.command()
@click.argument("address", metavar="[HOST:PORT]", default="127.0.0.1:8786")
@options.tls
def scheduler(address: str, tls: Path | None) -> None:
    """Listen for workers and runs, by default on 127.0.0.1:8786. Off loopback it needs --tls."""
    options.require_dask()
    from sock_vm.cluster import link, nodes

    nodes.scheduler(link.Link.to(address, tls, "scheduler"), lab.step)


@cluster.command()
@click.argument("address", metavar="HOST:PORT")
@options.tls
@click.option("--name", help="What runs and their evidence call it.  [default: HOSTNAME-PID]")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="Where the scheduler reaches it.  [default: any]"
)
@options.jobs
def worker(address: str, tls: Path | None, name: str | None, port: int, jobs: int | None) -> None:
    """Offer this machine's labs to the scheduler at HOST:PORT. Models' keys are read from this environment."""
    options.require_dask()
    from sock_vm.cluster import link, nodes
    from sock_vm.cluster.premises import Premises

    nodes.worker(link.Link.to(address, tls, "worker"), name, port, Premises(jobs), lab.step)


@click.group()
def image() -> None:
    """Carry one image to other machines, which then need no network and no build tools."""


@image.command()
@click.argument("file", type=click.Path(path_type=Path, dir_okay=False))
@click.option("--suite", metavar="NAME", default="sock", show_default=True, help="The suite whose image it is.")
def export(file: Path, suite: str) -> None:
    """Write a suite's image to FILE, building it if need be."""
    from sock_vm import transfer
    from sock_vm.config import catalog
    from sock_vm.lab.home import Home
    from sock_vm.lab.image import build, locate

    if not file.parent.is_dir():
        raise Error(f"There is no folder {file.parent}.", "Make it, or give another FILE.")
    home = Home()
    built = locate(home, catalog.suite(suite).image)
    home.create()
    with home.building():
        if not built.folder.exists():
            build(home, built, lambda step: lab.step(f"Building the image: {step}"))
        sha256 = transfer.export(built, file)
    shown = click.format_filename(file)
    click.echo(f"Wrote the image {built.name} ({built.digest[:16]}) to {shown}, {file.stat().st_size >> 20} MiB.")
    click.echo(f"On another machine: sock-vm image import FILE --sha256 {sha256}")


@image.command("import")
@click.argument("file", type=_path)
@click.option("--sha256", metavar="DIGEST", help="Refuse any file but the one for which `export` printed this.")
def import_(file: Path, sha256: str | None) -> None:
    """Verify the image in FILE, and use it in place of this machine's own build."""
    from sock_vm import transfer
    from sock_vm.lab.home import Home

    built = transfer.install(Home(), file, sha256)
    click.echo(f"Imported the image {built.name} ({built.digest[:16]}). `sock-vm up` boots and saves its hosts.")


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=_path)
@click.option("--out", type=_path, required=True, help="The whole run's folder. Give it again to add more.")
def merge(folders: tuple[Path, ...], out: Path) -> None:
    """Join the folders of `run --shard` into one run, and score it. Exits 0 when it is whole."""
    from sock_vm.evidence.store import runs_in
    from sock_vm.runner import shards

    problems = shards.merge(folders, out)
    complete = [runs.score_run(each, None) for each in runs_in(out)]
    if problems:
        more = [f"And {len(problems) - 20} more."] * (len(problems) > 20)
        raise Error("\n".join([*more, *problems[-20:]]), "The rest is merged. Merge again when they are put right.")
    raise SystemExit(not all(complete))
