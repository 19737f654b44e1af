"""Commands that make, enter and end labs."""

import time
from pathlib import Path

import click

from sock_vm.cli import options
from sock_vm.errors import Error

_START = time.monotonic()


def step(what: str) -> None:
    click.echo(f"[{time.monotonic() - _START:5.1f} s] {what}", err=True)


@click.command()
@options.suites
def up(suites: tuple[str, ...]) -> None:
    """Build the image, boot a suite's hosts and save them. What is already made is kept."""
    from sock_vm import labs
    from sock_vm.config import catalog

    for suite, tasks in catalog.select(suites):
        topologies = catalog.topologies(tasks).values()
        with labs.opened(topologies, step, suite.image) as opened:
            hosts = ", ".join(dict.fromkeys(name for topology in topologies for name in topology.hosts))
            click.echo(f"Ready: {hosts} saved for the suite {suite.name}. Each trial starts from that save.")
    click.echo(f"Accelerator: {opened.accelerator.name} ({opened.accelerator.reason}).")


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--clean", is_flag=True, help="Use a clean lab even if one is kept.")
@options.suites
@click.argument("host")
@click.argument("command", nargs=-1)
def ssh(clean: bool, suites: tuple[str, ...], host: str, command: tuple[str, ...]) -> None:
    """Log in to HOST, or run COMMAND there. What you change is thrown away afterwards.

    The lab is the one that `run --keep` left, or else a clean one.
    """
    from sock_vm import labs
    from sock_vm.config import catalog
    from sock_vm.config.reader import suggest
    from sock_vm.lab.home import Home
    from sock_vm.lab.saves import kept_labs

    if kept := [] if clean or suites else kept_labs(Home()):
        topologies, recipe = [], kept[0].parent.name.rpartition("-")[0]
    else:
        named = (
            (suite, catalog.topology(catalog.task(id_)))
            for suite in map(catalog.suite, suites or catalog.suite_names())
            for id_ in suite.tasks
        )
        known: set[str] = set()
        for suite, topology in named:
            topologies, recipe = [topology], suite.image
            known |= topology.hosts.keys()
            if host in known:
                break
        else:
            raise Error(f'Unknown host "{host}".', suggest(host, known))
    with labs.opened(topologies, step, recipe) as opened:
        from sock_vm.lab import visit

        with opened.kept() if kept else opened.restored(topologies[0].hosts) as lab:
            if host not in lab.guests:
                raise Error(f'The kept lab has no host "{host}".', f"Choose {' or '.join(lab.guests)}, or add --clean.")
            if kept:
                step("This is the kept lab, as its trial left it")
            code = visit.run(lab[host], " ".join(command[command[:1] == ("--",) :]))
    raise SystemExit(code)


@click.command()
def down() -> None:
    """Stop every guest at once, even during a run, and remove their disks and sockets."""
    import shutil

    from sock_vm.lab import sessions
    from sock_vm.lab.home import Home
    from sock_vm.lab.saves import kept_labs

    home = Home()
    stopped = sessions.end(sessions.find(home))
    home.remove_partial()
    for kept in kept_labs(home):
        shutil.rmtree(kept)
    click.echo(
        f"Stopped {stopped} guest{'s' * (stopped != 1)}. The image and saves stay: `sock-vm disk --free` deletes them."
    )


@click.command()
@click.argument("folder", metavar="[DIR]", default=".vagrant/sock-vm", type=click.Path(path_type=Path))
def box(folder: Path) -> None:
    """Export the image as a box for vagrant-libvirt, with the files that the Vagrantfile reads."""
    from sock_vm import labs
    from sock_vm.config import catalog
    from sock_vm.lab import vagrant

    with labs.opened([], step) as opened:
        vagrant.export(opened.saves.image, opened.accelerator.name, catalog.topology_named(vagrant.TOPOLOGY), folder)
    click.echo(f"The box is {click.format_filename(folder / 'sock-vm.box')}")
