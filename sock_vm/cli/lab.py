"""Commands that make, show and end labs."""

import time
from typing import TYPE_CHECKING

import click

from sock_vm.errors import Error

if TYPE_CHECKING:
    from sock_vm.config.types import Topology

_START = time.monotonic()


def step(what: str) -> None:
    click.echo(f"[{time.monotonic() - _START:5.1f} s] {what}", err=True)


def _topologies(suite: str) -> list["Topology"]:
    from sock_vm.config import catalog

    return list({task.topology: catalog.topology(task) for task in catalog.select(suite, ())[1]}.values())


@click.command()
def doctor() -> None:
    """Check that this machine can run labs, and say how to fix what it lacks."""
    import shutil

    from sock_vm.lab import accelerator, image, needs
    from sock_vm.lab.home import Home, lab_user

    wanted = [*needs.to_run(), *needs.to_build()]
    for need in wanted:
        click.echo(f"ok       {need.name}" if need.found else f"MISSING  {need.name}: {need.remedy}")
    needs.require(wanted)
    home = Home()
    home.create()
    built = image.locate(home)
    choice = accelerator.choose(home, built) if built.folder.exists() else accelerator.known(home)
    click.echo(
        f"ok       {choice.name}: {choice.reason}" if choice else "ok       /dev/kvm opens; `up` will try a boot on it"
    )
    user = lab_user()
    click.echo(f"ok       QEMU runs as {f'uid {user[0]}' if user else 'you'}")
    home.require_space(256 if built.folder.exists() else 2048)
    click.echo(f"ok       {shutil.disk_usage(home.root).free >> 30} GiB free in {home.path}")


@click.command()
@click.option("--suite", default="sock", show_default=True, help="The suite whose hosts to boot.")
def up(suite: str) -> None:
    """Build the image, boot the lab's hosts and save them. What is already made is kept."""
    from sock_vm import labs

    topologies = _topologies(suite)
    with labs.opened(topologies, step) as opened:
        hosts = ", ".join(dict.fromkeys(name for topology in topologies for name in topology.hosts))
        click.echo(f"Ready: {hosts} are saved, and each trial starts from that save.")
        click.echo(f"Accelerator: {opened.accelerator.name} ({opened.accelerator.reason}).")


@click.command()
def status() -> None:
    """Show what is built, saved and running."""
    from sock_vm.config import catalog
    from sock_vm.lab import accelerator, image, needs, sessions
    from sock_vm.lab.home import Home
    from sock_vm.lab.saves import Saves

    needs.require(needs.to_run())
    home = Home()
    built = image.locate(home)
    choice = accelerator.known(home)
    saves = Saves(home, built, choice.name) if choice and built.folder.exists() else None
    click.echo(f"state        {home.path}")
    click.echo(f"image        {built.digest[:16] if built.folder.exists() else 'not built; run `sock-vm up`'}")
    click.echo(f"accelerator  {f'{choice.name} ({choice.reason})' if choice else 'not tried yet'}")
    for suite in catalog.suite_names():
        hosts = [host for topology in _topologies(suite) for host in topology.hosts.items()]
        states = {name: "saved" if saves and saves.of(name, host).ready else "not saved" for name, host in hosts}
        click.echo(f"{suite:<12} {', '.join(f'{name} {state}' for name, state in states.items())}")
    workers, guests = sessions.processes(sessions.find(home))
    click.echo(
        f"running      {len(guests)} guests, for {len(workers)} commands"
        if workers or guests
        else "running      no guest"
    )


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("host")
@click.argument("command", nargs=-1)
def ssh(host: str, command: tuple[str, ...]) -> None:
    """Log in to HOST, or run COMMAND there, in a clean lab that is thrown away afterwards."""
    from sock_vm import labs
    from sock_vm.config import catalog
    from sock_vm.config.reader import suggest

    known: set[str] = set()
    for topology in (topology for suite in catalog.suite_names() for topology in _topologies(suite)):
        known |= topology.hosts.keys()
        if host in topology.hosts:
            break
    else:
        raise Error(f'Unknown host "{host}".', suggest(host, known))
    with labs.opened([topology], step) as opened, opened.restored(topology.hosts) as lab:
        from sock_vm.lab import visit

        code = visit.run(lab[host], " ".join(command[command[:1] == ("--",) :]))
    raise SystemExit(code)


@click.command()
@click.option("--purge", is_flag=True, help="Also delete the image and the saves, which `up` makes again.")
def down(purge: bool) -> None:
    """Stop every guest at once, even during a run, and remove their disks and sockets."""
    import shutil

    from sock_vm.lab import sessions
    from sock_vm.lab.home import Home

    home = Home()
    stopped = sessions.end(sessions.find(home))
    home.remove_partial()
    if purge:
        shutil.rmtree(home.root, ignore_errors=True)
    kept = "The image and the saves are deleted." if purge else "The image and the saves are kept."
    click.echo(f"Stopped {stopped} guest{'s' * (stopped != 1)}. {kept}")
