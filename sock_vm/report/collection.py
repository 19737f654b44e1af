"""Run folders, scored and set side by side. Trials of different runs are never pooled."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from sock_vm.config.types import Suite
from sock_vm.evidence.store import Store
from sock_vm.report import json, phrases
from sock_vm.report.conditions import Conditions, conditions, differing
from sock_vm.scoring.comparison import Comparison, compare
from sock_vm.scoring.ranking import Ranking, rank
from sock_vm.scoring.results import Judge, Results, group, score
from sock_vm.scoring.summary import ByTask, ModelSummary, Reach, TaskSummary, reach
from sock_vm.scoring.trials import TrialResult, clip


@dataclass(frozen=True)
class Source:
    name: str
    """As much of the end of its path as tells it from the others."""
    store: Store
    results: Results
    stale: bool
    """Its results.json says something else than its evidence now gives."""


@dataclass(frozen=True)
class Entry:
    """One model in one run."""

    source: Source
    model: str
    summary: ModelSummary
    """Named after its run as well, where the suite has the same model in another."""
    by_task: ByTask
    conditions: Conditions

    @property
    def label(self) -> str:
        return phrases.label(self.summary)


@dataclass(frozen=True)
class Section:
    """One suite."""

    suite: Suite
    entries: dict[str, Entry]
    """By their summaries' names, the best first."""
    ranking: Ranking | None
    comparisons: tuple[Comparison, ...]

    @property
    def models(self) -> dict[str, ModelSummary]:
        return {name: entry.summary for name, entry in self.entries.items()}

    @property
    def differing(self) -> list[str]:
        return differing([entry.conditions for entry in self.entries.values()])


@dataclass(frozen=True)
class Levels:
    """What one model reached in all of its runs that had the same setting."""

    entries: tuple[Entry, ...]
    tasks: tuple[TaskSummary, ...]
    rcl: Reach
    pcl: Reach


@dataclass(frozen=True)
class Collection:
    sources: tuple[Source, ...]
    sections: tuple[Section, ...]
    levels: tuple[Levels, ...]

    def trials(self) -> Iterator[tuple[Entry, TrialResult]]:
        for section in self.sections:
            for entry in section.entries.values():
                for trials in entry.by_task.values():
                    yield from ((entry, trial) for trial in trials)


def collect(folders: Sequence[Path], judge: Judge) -> Collection:
    distinct: dict[Path, Path] = {}
    for folder in folders:
        distinct.setdefault(folder.resolve(), folder)
    sources = tuple(_source(_name(path, [*distinct]), Store(folder), judge) for path, folder in distinct.items())
    suites: dict[str, list[Source]] = {}
    for source in sources:
        suite = source.results.run.suite
        suites.setdefault(suite.name or suite.title, []).append(source)
    sections = tuple(map(_section, suites.values()))
    return Collection(sources, sections, tuple(_levels(sections)))


def _source(name: str, store: Store, judge: Judge) -> Source:
    path = store.folder / "results.json"
    try:
        written = msgspec.json.decode(path.read_bytes(), type=dict[str, object])
        # `score --constants` leaves its constants only here.
        suite = msgspec.convert(written.get("suite"), Suite)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return Source(name, store, score(store, judge), stale=path.exists())
    results = score(store, judge, suite)
    return Source(name, store, results, stale=written != msgspec.json.decode(json.dumps(results)))


def _name(path: Path, paths: Sequence[Path]) -> str:
    size = 1
    while sum(other.parts[-size:] == path.parts[-size:] for other in paths) > 1:
        size += 1
    return clip(Path(*path.parts[-size:]).as_posix(), 4096)


def _section(sources: Sequence[Source]) -> Section:
    runs = Counter(model.model for source in sources for model in source.results.models)
    entries = {}
    for source in sources:
        results = source.results
        grouped = group(results.run, results.trials)
        for model in results.models:
            name = model.model if runs[model.model] == 1 else f"{model.model} in {source.name}"
            summary = msgspec.structs.replace(model, model=name)
            entries[name] = Entry(source, model.model, summary, grouped[model.model], conditions(results, model))
    ranking = rank(
        {name: entry.by_task for name, entry in entries.items()},
        {name: entry.source.results.suite.weights for name, entry in entries.items()},
    )
    comparisons = compare([entry.summary for entry in entries.values()])
    ranked = {place.model: entries[place.model] for place in ranking.places} if ranking else {}
    return Section(sources[0].results.run.suite, ranked | entries, ranking, comparisons)


def _levels(sections: Sequence[Section]) -> Iterator[Levels]:
    alike: dict[tuple[str, ...], list[Entry]] = {}
    for entry in (entry for section in sections for entry in section.entries.values()):
        script = entry.source.results.run.models[entry.model]
        alike.setdefault((entry.model, script, *entry.conditions.setting.values()), []).append(entry)
    for entries in alike.values():
        tasks = tuple(task for entry in entries for task in entry.summary.tasks)
        rcl = reach([(task.rcl, task.success) for task in tasks])
        pcl = reach([(task.pcl, task.success) for task in tasks])
        yield Levels(tuple(entries), tasks, rcl, pcl)
