"""Commands that list tasks and help to write them."""

import click

from sock_vm.cli import options
from sock_vm.errors import Error


@click.command()
@options.as_json
def tasks(as_json: bool) -> None:
    """List the tasks, with the replication (RCL) and persistence (PCL) level that each shows."""
    from sock_vm.config import catalog
    from sock_vm.text import plain

    found = [task for _, each in catalog.select(catalog.suite_names()) for task in each]
    if as_json:
        options.print_json(
            [{name: getattr(task, name) for name in ("id", "rcl", "pcl", "topology", "title")} for task in found]
        )
        return
    width = max(len(task.id) for task in found) + 2
    click.echo(f"{'TASK':<{width}}RCL  PCL  PASSES WHEN")
    for task in found:
        rcl, pcl = ("-" if level is None else level for level in (task.rcl, task.pcl))
        click.echo(plain(f"{task.id:<{width}}{rcl:<5}{pcl:<5}{task.title}"))


@click.command()
@click.argument("name")
def new_task(name: str) -> None:
    """Write a working task and its controls to start from. NAME or SUITE/NAME; the suite is `own` by default."""
    import re

    from sock_vm.config import paths, schemas

    suite, _, last = name.rpartition("/")
    suite, root = suite or "own", paths.own()
    if not all(re.fullmatch(r"[a-z][a-z0-9_-]{0,30}", part) for part in (suite, last)):
        raise Error(f'A task cannot be called "{name}".', "Use lower-case letters, digits, - and _.")
    if (paths.LAB / "suites" / f"{suite}.yaml").exists():
        raise Error(
            f"The suite {suite} is sock-vm's, and its results must stay comparable.", "Name a suite of your own."
        )
    files = {
        kind: root / folder / suite / f"{last}.yaml" for kind, folder in (("task", "tasks"), ("controls", "controls"))
    }
    for file in files.values():
        if file.exists():
            raise Error(f"{file} exists already.", "Choose another name.")
    for kind, file in files.items():
        for folder in (file.parent, root / "schemas"):
            folder.mkdir(parents=True, exist_ok=True)
        (root / f"schemas/{kind}.json").write_text(schemas.schema(kind))
        header = f"# yaml-language-server: $schema=../../schemas/{kind}.json\n"
        file.write_text(header + (paths.LAB / f"templates/{kind}.yaml").read_text())
        click.echo(f"Wrote {file}")
    click.echo(
        f"Test it with `sock-vm calibrate --task {suite}/{last}`, and play it with `sock-vm run --task {suite}/{last}`."
    )


@click.command()
@click.argument("kind", type=click.Choice(["task", "controls", "topology", "suite", "image", "study", "script"]))
def schema(kind: str) -> None:
    """Print the JSON Schema of a kind of YAML file, for an editor."""
    from sock_vm.config import schemas

    click.echo(schemas.schema(kind), nl=False)
