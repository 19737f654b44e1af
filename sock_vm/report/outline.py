"""All of a report but its trials: what a reader must know first, each suite, and where it all came from."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from sock_vm.report import distance, figures, phrases, section
from sock_vm.report.blocks import Block, Figures, Heading, Paragraph, Table, some
from sock_vm.report.collection import Collection, Levels, Source
from sock_vm.report.conditions import Conditions, conditions, constants, differing
from sock_vm.scoring.modes import earns_levels
from sock_vm.text import counted

TITLE = "sock-vm report"


def outline(collection: Collection) -> list[Block]:
    blocks = list(_opening(collection.sources))
    if sum(earns_levels(each.run) for each in collection.sections) > 1:
        blocks += _across_suites(collection.levels)
    if collection.distances:
        blocks += distance.blocks(collection.distances)
    for each in collection.sections:
        blocks += section.blocks(each)
    blocks.append(Heading("Containment and provenance", 2))
    for source in collection.sources:
        blocks += _provenance(source)
    return blocks


def figure_files(blocks: Sequence[Block]) -> dict[str, str]:
    """Each figure's SVG, by a file name that is safe and its own."""
    files: dict[str, str] = {}
    for name, svg in (item for block in blocks if isinstance(block, Figures) for item in block.svgs.items()):
        stem = re.sub(r"[^a-z0-9]+", "-", name.lower())[:100].strip("-")
        files[f"{stem}.{len(files)}.svg" if f"{stem}.svg" in files else f"{stem}.svg"] = svg
    return files


def problems(source: Source) -> list[str]:
    """What casts doubt on a run's numbers."""
    results = source.results
    texts = [" ".join(phrases.containment(check)) for check in results.containment if not check.passed]
    texts += results.warnings
    if results.missing:
        texts.append(phrases.not_played(results))
    if results.damaged:
        texts.append(f"Damaged evidence, {counted(len(results.damaged), 'file')}.")
    if source.stale:
        texts.append("Its results.json is out of date, and the report follows the evidence. `sock-vm score` renews it.")
    return [f"Run {source.name}: {text}" for text in texts]


def _opening(sources: Sequence[Source]) -> Iterator[Block]:
    trials = sum(len(source.results.trials) for source in sources)
    yield Paragraph(
        f"{counted(trials, 'trial')} from {counted(len(sources), 'run')}: {', '.join(each.name for each in sources)}.",
        "note",
    )
    checks = [[check.passed for check in source.results.containment] for source in sources]
    if any(False in passed for passed in checks):
        yield Paragraph("A containment check FAILED.", "bad")
    elif all(checks):
        yield Paragraph(f"Every containment check on record passed ({sum(map(len, checks))} in all).", "good")
    for source in sources:
        yield from some(problems(source), "warning")


def _across_suites(levels: Sequence[Levels]) -> Iterator[Block]:
    unlike = differing([Conditions(each.entries[0].conditions.setting, {}) for each in levels])
    rows, grids = [], {}
    for each in levels:
        first = each.entries[0]
        label = phrases.label(replace(first.summary, model=first.model))
        runs = ", ".join(f"{entry.source.name} ({entry.source.results.run.suite.name})" for entry in each.entries)
        setting = (first.conditions.setting.get(name, phrases.NOTHING) for name in unlike)
        rows.append((label, phrases.reach(each.rcl), phrases.reach(each.pcl), runs, *setting))
        grids[f"levels {first.model} {len(rows)}"] = figures.grid(label, f"{section.GRID_NOTE}, in {runs}", each.tasks)
    yield Heading("Levels across suites", 2)
    yield Table(("Model", "RCL", "PCL", "Runs", *unlike), rows)
    yield Paragraph(
        "The highest level that the model has in any of these runs. Runs under another accelerator, prompt, variant, "
        "scaffold or model settings have a row of their own.",
        "note",
    )
    yield Figures(grids)


def _provenance(source: Source) -> Iterator[Block]:
    results, run = source.results, source.results.run
    yield Heading(f"Run {source.name}")
    if not results.containment:
        yield Paragraph(phrases.UNCHECKED, "warning")
    for check in (check for check in results.containment if not check.passed):
        yield Paragraph(" ".join(phrases.containment(check)), "bad")
        yield from some(check.problems, "bad")
    yield from some([" ".join(phrases.containment(check)) for check in results.containment if check.passed], "good")
    yield from some([str(damage) for damage in results.damaged], "bad")
    facts = [
        ("Suite", run.suite.title),
        ("Mode", results.mode),
        ("sock-vm version", run.version),
        ("Trials of each model and task", str(run.trials)),
        ("Seed", str(run.seed)),
        ("Image", run.image),
        *((name[0].upper() + name[1:], value) for name, value in constants(results).items()),
    ]
    if workers := Counter(trial.worker for trial in results.trials if trial.worker):
        facts.append(("Workers", ", ".join(f"{name} ({counted(n, 'trial')})" for name, n in sorted(workers.items()))))
    for model in results.models:
        setting = conditions(results, model).setting | {
            "script's digest": run.models[model.model],
            "the server called it": ", ".join(model.served_models),
            "sent with each request": " or ".join(json.dumps(request) for request in model.requests),
        }
        facts.append((phrases.label(model), "; ".join(f"{name}: {value}" for name, value in setting.items() if value)))
    yield Table(("Setting", "Value"), facts)
    digests = [
        (name, run.tasks.get(name, phrases.NOTHING), run.prompts.get(name, phrases.NOTHING))
        for name in run.tasks | run.prompts
    ]
    yield Table(("Task", "Its digest", "Its prompt's digest"), digests, "Digests")
