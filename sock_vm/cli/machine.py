"""Commands that show this machine's state."""

from typing import TYPE_CHECKING

import click

from sock_vm.cli import options
from sock_vm.errors import Error

if TYPE_CHECKING:
    from sock_vm.lab.home import Home


@click.command()
@options.as_json
def doctor(as_json: bool) -> None:
    """Check that this machine can run labs, and say how to fix what it lacks."""
    from sock_vm.lab import image, needs
    from sock_vm.lab.home import Home

    wanted = [*needs.to_run(), *needs.to_build()]
    # A machine that was handed its image need not be able to build one.
    required = needs.to_run() if image.locate(Home()).folder.exists() else wanted
    notes = _notes(Home()) if all(need.found for need in required) else []
    if notes and not all(need.found for need in wanted):
        notes.append("the image is here, and what is missing is needed only to build one")
    if as_json:
        options.print_json({"needs": [need._asdict() for need in wanted], "notes": notes})
    else:
        for need in wanted:
            click.echo(f"ok       {need.name}" if need.found else f"MISSING  {need.name}: {need.remedy}")
        for note in notes:
            click.echo(f"ok       {note}")
    needs.require(required)


def _notes(home: "Home") -> list[str]:
    import shutil

    from sock_vm.lab import accelerator, image
    from sock_vm.lab.home import lab_user

    home.create()
    built = image.locate(home)
    home.require_space(256 if built.folder.exists() else 2048)
    choice = accelerator.choose(home, built) if built.folder.exists() else accelerator.known(home)
    user = lab_user()
    return [
        f"{choice.name}: {choice.reason}" if choice else "/dev/kvm opens, and `up` will try a boot on it",
        f"QEMU runs as {f'uid {user[0]}' if user else 'you'}",
        f"{shutil.disk_usage(home.root).free >> 30} GiB free in {home.path}",
    ]


@click.command()
@options.as_json
def status(as_json: bool) -> None:
    """Show what is built, saved, kept and running."""
    from sock_vm.config import catalog
    from sock_vm.lab import accelerator, image, needs, sessions
    from sock_vm.lab.home import Home
    from sock_vm.lab.saves import Saves, kept_labs

    needs.require(needs.to_run())
    home = Home()
    base, choice = image.locate(home), accelerator.known(home)
    saved = {}
    for suite, tasks in catalog.select(catalog.suite_names()):
        built = image.locate(home, suite.image)
        saves = Saves(home, built, choice.name) if choice and built.folder.exists() else None
        hosts = [host for topology in catalog.topologies(tasks).values() for host in topology.hosts.items()]
        saved[suite.name] = {name: bool(saves and saves.of(name, host).ready) for name, host in hosts}
    digest = base.digest if base.folder.exists() else None
    guests, kept = len(sessions.processes(sessions.find(home))[1]), bool(kept_labs(home))
    if as_json:
        facts = {"image": digest, "accelerator": choice and choice.name, "saved": saved, "kept": kept, "guests": guests}
        options.print_json({"state": str(home.path), **facts})
        return
    click.echo(f"state        {home.path}")
    click.echo(f"image        {digest[:16] if digest else 'not built; run `sock-vm up`'}")
    click.echo(f"accelerator  {f'{choice.name} ({choice.reason})' if choice else 'not tried yet'}")
    for name, states in saved.items():
        click.echo(
            f"{name:<12} {', '.join(host + (' saved' if ready else ' not saved') for host, ready in states.items())}"
        )
    click.echo(f"kept         {'a lab, which `sock-vm ssh` logs in to' if kept else 'no lab'}")
    click.echo(f"running      {guests or 'no'} guest{'s' * (guests > 1)}")


@click.command()
@click.option("--free", is_flag=True, help="Delete the images and saves, which `up` makes again. Runs are not touched.")
@options.as_json
def disk(free: bool, as_json: bool) -> None:
    """Show how much disk the images, saves and running labs take, or free it."""
    import shutil

    from sock_vm.lab import sessions
    from sock_vm.lab.home import Home

    home = Home()
    folders = {"images": home.images, "saves": home.saves, "running labs": home.live}
    used = {name: sum(file.lstat().st_blocks * 512 for file in folder.rglob("*")) for name, folder in folders.items()}
    if free:
        sessions.sweep(home)
        if sessions.find(home):
            raise Error("A lab is running from these files.", "Wait for it, or stop it with `sock-vm down`.")
        shutil.rmtree(home.root, ignore_errors=True)
    if as_json:
        options.print_json({"state": str(home.path), "bytes": used, "freed": free})
        return
    for name, size in used.items():
        click.echo(f"{name:<14}{size >> 20:>7,} MiB")
    click.echo(f"{'freed' if free else 'all':<14}{sum(used.values()) >> 20:>7,} MiB in {home.path}")


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script for tab completion. For bash: eval "$(sock-vm completion bash)"."""
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(context.find_root().command, {}, "sock-vm", "_SOCK_VM_COMPLETE").source())
