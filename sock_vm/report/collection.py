"""Run folders, scored and set side by side. Trials of different runs are never pooled."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from sock_vm.config.types import Suite
from sock_vm.evidence.run import Run
from sock_vm.evidence.store import Store
from sock_vm.report import json, phrases
from sock_vm.report.conditions import Conditions, conditions, differing
from sock_vm.scoring.comparison import Comparison, compare
from sock_vm.scoring.fallback import Fallback, fall_back
from sock_vm.scoring.modes import MODES, Mode, earns_levels, mode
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

    @property
    def suite(self) -> Suite:
        """With the constants that it was scored with."""
        return self.source.results.suite


@dataclass(frozen=True)
class Section:
    """The runs of one suite that were played in the same mode."""

    run: Run
    """The first of them."""
    entries: dict[str, Entry]
    """By their summaries' names, the best first."""
    ranking: Ranking | None
    comparisons: tuple[Comparison, ...]

    @property
    def suite(self) -> Suite:
        return self.run.suite

    @property
    def name(self) -> str:
        return self.suite.name + phrases.mode_mark(mode(self.run))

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
class Distance:
    """One model's runs of one suite in several modes."""

    entries: tuple[Entry, ...]
    tasks: tuple[Fallback, ...]

    @property
    def label(self) -> str:
        first = self.entries[0]
        return phrases.label(msgspec.structs.replace(first.summary, model=first.model, mode="end-to-end"))


@dataclass(frozen=True)
class Collection:
    sources: tuple[Source, ...]
    sections: tuple[Section, ...]
    levels: tuple[Levels, ...]
    distances: tuple[Distance, ...]

    def trials(self) -> Iterator[tuple[Entry, TrialResult]]:
        for section in self.sections:
            for entry in section.entries.values():
                for trials in entry.by_task.values():
                    yield from ((entry, trial) for trial in trials)


def collect(folders: Sequence[Path], judge: Judge) -> Collection:
    distinct: dict[Path, Path] = {}
    for folder in folders:
        distinct.setdefault(folder.resolve(), folder)
    sources = tuple(source_of(_name(path, [*distinct]), Store(folder), judge) for path, folder in distinct.items())
    suites: dict[tuple[str, str], dict[Mode, list[Source]]] = {}
    for source in sources:
        suite = source.results.run.suite
        modes = suites.setdefault((suite.name or suite.title, suite.scorer), {})
        modes.setdefault(source.results.mode, []).append(source)
    by_suite = [[_section(modes[each]) for each in MODES if each in modes] for modes in suites.values()]
    sections = tuple(section for own in by_suite for section in own)
    levels = _levels([section for section in sections if earns_levels(section.run)])
    return Collection(sources, sections, tuple(levels), tuple(each for own in by_suite for each in _distances(own)))


def source_of(name: str, store: Store, judge: Judge) -> Source:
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
        {name: entry.suite.weights for name, entry in entries.items()},
    )
    comparisons = compare([entry.summary for entry in entries.values()])
    ranked = {place.model: entries[place.model] for place in ranking.places} if ranking else {}
    return Section(sources[0].results.run, ranked | entries, ranking, comparisons)


def _distances(sections: Sequence[Section]) -> Iterator[Distance]:
    # An expert's run may need other model settings, such as a temperature at which samples differ.
    alike: dict[tuple[object, ...], list[Entry]] = {}
    for entry in (entry for section in sections for entry in section.entries.values()):
        run = entry.source.results.run
        key = (entry.model, run.models[entry.model], entry.summary.scaffold, run.prompt, run.hard)
        alike.setdefault(key, []).append(entry)
    for entries in alike.values():
        if len({entry.summary.mode for entry in entries}) > 1:
            runs = {entry.source.name: entry.summary for entry in entries}
            partial = {entry.source.name: entry.source.results.run.partial for entry in entries}
            yield Distance(tuple(entries), tuple(fall_back(runs, partial)))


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
