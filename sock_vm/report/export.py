"""A report's files."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from sock_vm.errors import Error
from sock_vm.report import csv, html, json, markdown
from sock_vm.report.blocks import Block
from sock_vm.report.collection import Collection
from sock_vm.report.outline import figure_files
from sock_vm.report.summing import notes_on
from sock_vm.scoring.modes import mode
from sock_vm.scoring.results import FORMAT

WRITERS: dict[str, Callable[[Collection, Sequence[Block]], Iterable[bytes]]] = {
    "html": html.write,
    "csv": lambda collection, _: [csv.dumps(collection)],
    "json": lambda collection, _: [json.dumps(_document(collection))],
    "md": markdown.write,
}
_ALIASES = {"htm": "html", "markdown": "md"}


def destination(folders: Sequence[Path], out: Path | None, form: str | None) -> tuple[Path, str]:
    """The file to write, and its format."""
    form = form or (out.suffix[1:].lower() if out else "html")
    form = _ALIASES.get(form, form)
    if form not in WRITERS:
        raise Error(
            f"The name {out} does not tell the format.", "End it in .html, .csv, .json or .md, or add --format."
        )
    path = out or folders[0] / f"report.{form}"
    if not out and path.is_symlink():
        # A run folder may come from someone else, who would then choose which file is overwritten.
        raise Error(f"{path} is a symbolic link.", "Remove it, or name a file with --out.")
    owned = (folder.resolve() / name for folder in folders for name in ("results.json", "run", "trials", "containment"))
    if any(path.resolve().is_relative_to(each) for each in owned):
        raise Error(f"{path} is a part of the run.", "Give --out another file.")
    return path, form


def write(collection: Collection, blocks: Sequence[Block], path: Path, form: str) -> None:
    pieces = WRITERS[form](collection, blocks)
    if path.exists() and not path.is_file():
        # A pipe or a device cannot be replaced.
        _pour(pieces, path)
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".report-", dir=path.parent) as partial:
        _pour(pieces, Path(partial, path.name))
        Path(partial, path.name).replace(path)


def write_figures(blocks: Sequence[Block], folder: Path) -> int:
    """Returns how many there were."""
    files = figure_files(blocks)
    folder.mkdir(parents=True, exist_ok=True)
    for name, svg in files.items():
        (folder / name).write_bytes(svg.encode())
    return len(files)


def _pour(pieces: Iterable[bytes], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(pieces)


def _document(collection: Collection) -> dict[str, object]:
    suites = [
        {
            "suite": section.suite.name,
            "mode": mode(section.run),
            "models": [
                {"name": name, "model": entry.model, "scripted": entry.summary.scripted, "run": entry.source.name}
                for name, entry in section.entries.items()
            ],
            "differ_in": section.differing,
            "ranking": section.ranking,
            "comparisons": section.comparisons,
        }
        for section in collection.sections
    ]
    levels = [
        {
            "model": each.entries[0].model,
            "scripted": each.entries[0].summary.scripted,
            "setting": each.entries[0].conditions.setting,
            "runs": [entry.source.name for entry in each.entries],
            "rcl": each.rcl,
            "pcl": each.pcl,
        }
        for each in collection.levels
    ]
    runs = {source.name: source.results for source in collection.sources}
    fallback = [
        {
            "model": each.entries[0].model,
            "scripted": each.entries[0].summary.scripted,
            "scaffold": each.entries[0].summary.scaffold,
            "suite": each.entries[0].suite.name,
            "tasks": each.tasks,
        }
        for each in collection.distances
    ]
    notes = dict.fromkeys(text for source in collection.sources for text in notes_on(source.results))
    return {"format": FORMAT, "notes": [*notes], "suites": suites, "levels": levels, "fallback": fallback, "runs": runs}
