"""The command that writes reports."""

from pathlib import Path

import click


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--out", type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="The file to write.  [default: report.html in the first DIR]",
)  # fmt: skip
@click.option(
    "--format", "form", type=click.Choice(["html", "csv", "json", "md", "markdown"], case_sensitive=False),
    help="[default: by the suffix of --out, or html]",
)  # fmt: skip
@click.option(
    "--figures", metavar="DIR", type=click.Path(file_okay=False, path_type=Path),
    help="Also write each figure to this folder, as SVG.",
)  # fmt: skip
def report(folders: tuple[Path, ...], out: Path | None, form: str | None, figures: Path | None) -> None:
    """Write a report of one or more runs, by default as one HTML file that needs no network."""
    from sock_vm.evidence.store import runs_in
    from sock_vm.report import export
    from sock_vm.report.collection import collect
    from sock_vm.report.outline import outline, problems
    from sock_vm.text import plain
    from sock_vm.verdict.rules import judge

    path, form = export.destination(folders, out, form)
    collection = collect([run for folder in folders for run in runs_in(folder)], judge)
    blocks = outline(collection)
    export.write(collection, blocks, path, form)
    warnings = [text for source in collection.sources for text in problems(source)]
    for section in collection.sections:
        if names := section.differing:
            warnings.append(f"The models of the suite {section.name} differ in: {', '.join(names)}.")
    for warning in warnings:
        click.echo(f"Warning: {plain(warning, 2000)}", err=True)
    if figures:
        click.echo(f"Figures: {export.write_figures(blocks, figures)} in {click.format_filename(figures)}")
    click.echo(f"Report: {click.format_filename(path)}")
