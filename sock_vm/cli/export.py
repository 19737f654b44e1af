"""The command that writes runs in the format of another tool."""

from pathlib import Path

import click

from sock_vm.errors import Error


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--inspect", "as_inspect", is_flag=True, help="As Inspect's logs, one for each suite and model.")
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="The folder.  [default: inspect in the first DIR]"
)
def export(folders: tuple[Path, ...], as_inspect: bool, out: Path | None) -> None:
    """Write runs as logs that Inspect reads and `inspect view` shows."""
    from sock_vm.evidence.store import Store, runs_in
    from sock_vm.text import plain

    if not as_inspect:
        raise Error("No format is named.", "Add --inspect. For CSV or JSON, use `sock-vm report --format`.")
    runs = [run for folder in folders for run in runs_in(folder)]
    for run in runs:
        Store(run).read_run()
    given, out = out, out or folders[0] / "inspect"
    if not given and out.is_symlink():
        # A run folder may come from someone else, who would then choose where files are written.
        raise Error(f"{out} is a symbolic link.", "Remove it, or name a folder with --out.")
    from sock_vm.inspect_ext.export import write

    written = [each for run in runs for each in write(run, out)]
    if not written:
        raise Error("No trial has been played, so there is nothing to export.", "Resume the run first.")
    for damage in dict.fromkeys(damage for _, scored in written for damage in scored.damaged):
        click.echo(f"Warning: {plain(str(damage))}.", err=True)
    for path, _ in written:
        click.echo(f"Log: {click.format_filename(path)}")
    click.echo(f"See them with: inspect view --log-dir {click.format_filename(out)}")
