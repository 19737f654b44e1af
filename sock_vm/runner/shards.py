"""A study in parts that share nothing while they run, and the joining of their folders."""

import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from sock_vm.config.types import Caps, Study
from sock_vm.errors import Error
from sock_vm.evidence.run import Run
from sock_vm.evidence.store import Damaged, Key, Store, matrix, runs_in
from sock_vm.runner import resume
from sock_vm.runner.ledger import Ledger

Shards = Mapping[Path, Run]
"""The shards of one run, by their folders."""


def portion(study: Study, shards: int) -> Study:
    """No shard hears of another's spending, so each gets an equal part of the caps."""
    if not study.seeds:
        seed = secrets.randbits(31)
        raise Error(
            "--shard needs a seed, or each shard would pick its own.",
            f"Give every shard the same one, such as `--seed {seed}`, or `seeds: [{seed}]` in the study.",
        )
    tokens, money = study.caps.tokens, study.caps.money
    caps = replace(study.caps, tokens=tokens and max(1, tokens // shards), money=money and money / shards)
    return replace(study, caps=caps)


def merge(sources: Sequence[Path], out: Path) -> list[str]:
    """Copy into `out` what it lacks, and give what keeps it from being whole. The sources are only read."""
    sources = [each for each in dict.fromkeys(sources) if each.resolve() != out.resolve()]
    runs: dict[Path, dict[Path, Run]] = defaultdict(dict)
    problems, spenders = [], {}
    for source in sources:
        for folder in _runs_and_unstarted(source):
            if folder.is_dir() and not any(folder.iterdir()):
                problems.append(f"{folder} is empty.")
                continue
            try:
                run = Store(folder).read_run()
            except Damaged as damage:
                problems.append(f"{damage.path} {damage.how}, so that shard is left out.")
                continue
            runs[out / folder.relative_to(source)][folder] = run
            if not run.shard:
                raise Error(f"{folder} is no shard.", "Give the folders of runs that were made with --shard.")
            spenders[source] = run.shard
    if not runs:
        raise Error(
            problems[0] if problems else "No shard is given.",
            "Give the shards' folders, and another folder with --out.",
        )
    if len(runs) > 1 and (out in runs or Store(out).has_run()):
        raise Error("Some of these folders hold one run, and others several.", "Give the shards of one study.")
    if len({count for _, count in spenders.values()}) > 1:
        counts = ", ".join(f"{source} is {shard}/{count}" for source, (shard, count) in spenders.items())
        raise Error(f"The run was not split in one way: {counts}.", "Give shards with the same n in --shard i/n.")
    for target, shards in runs.items():
        _require_fitting(shards, Store(target))
    spent = [(f"{shard}/{count}", Ledger(source, Caps()).spent) for source, (shard, count) in spenders.items()]

    for target, shards in runs.items():
        with resume.claimed(target) as store:
            problems += _join(shards, store)
    ledger = Ledger(out, Caps())
    for name, amount in spent:
        ledger.absorb(name, amount)
    return problems


def _runs_and_unstarted(source: Path) -> list[Path]:
    """A shard of several runs makes all their folders first, so one that it never reached is there, and empty."""
    empty = [] if Store(source).has_run() else [each for each in source.glob("*/") if not any(each.iterdir())]
    return sorted(each for each in {*runs_in(source), *empty} if not (empty and each == source))


def _require_fitting(shards: Shards, target: Store) -> None:
    """Before anything is written: one set of settings, and never two different plays of one attempt."""
    (first, settings), *others = shards.items()
    if target.has_run():
        if (merged := target.read_run()).shard:
            raise Error(f"{target.folder} is a shard itself.", "Give another folder with --out.")
        others.append((target.folder, merged))
    for folder, run in others:
        if found := resume.differences(settings, replace(run, shard=settings.shard), "{} is {} against {}"):
            raise Error(
                f"{first} and {folder} have different settings: {found}.",
                "Shards need the same options, seed and accelerator, and one image: see `sock-vm image --help`.",
            )
    for folder, run in shards.items():
        store = Store(folder)
        rivals = [target.folder, *(other for other, its in shards.items() if its.shard == run.shard and other < folder)]
        for attempt in (attempt for key in matrix(run) for attempt in store.attempts(key)):
            for twin in (rival / "trials" / attempt.name for rival in rivals):
                if (ours := _manifest(attempt)) and _manifest(twin) not in (None, ours):
                    raise Error(
                        f"{attempt} and {twin} are different evidence of one trial.",
                        "Leave one of the two folders out, or give another --out.",
                    )


def _manifest(attempt: Path) -> bytes | None:
    file = attempt / "manifest.json"
    return file.read_bytes() if file.is_file() else None


def _join(shards: Shards, target: Store) -> Iterator[str]:
    settings = next(iter(shards.values()))
    if not target.has_run():
        target.write_run(replace(settings, shard=None))
    for folder, run in shards.items():
        source = Store(folder)
        for check in source.containment_folders():
            try:
                target.write_containment(source.read_containment(check))
            except Damaged as damage:
                yield f"{damage.path} {damage.how}, so that check is left out."
        for key in matrix(run):
            try:
                _copy(key, source, target)
            except Damaged as damage:
                yield f"{damage.path} {damage.how}, so that trial is left out."
    yield from _lacking(shards, settings, target)


def _copy(key: Key, source: Store, target: Store) -> None:
    new = [folder for folder in source.attempts(key) if not (target.folder / "trials" / folder.name).exists()]
    # All or none, or an earlier attempt would count in place of a damaged later one.
    for folder in new:
        source.read_trial(folder)
    for folder in new:
        target.copy_trial(folder)


def _lacking(shards: Shards, settings: Run, target: Store) -> Iterator[str]:
    assert settings.shard
    count, given = settings.shard[1], {run.shard for run in shards.values()}
    missing, unfinished = [], []
    for shard in range(1, count + 1):
        held = [bool(target.attempts(key)) for key in matrix(replace(settings, shard=(shard, count)))]
        if held and not any(held) and (shard, count) not in given:
            missing.append(f"{shard}/{count}")
        elif not all(held):
            unfinished.append(f"{shard}/{count} ({held.count(False)} to go)")
    if missing:
        yield f"Shards missing from {target.folder}: {', '.join(missing)}."
    if unfinished:
        yield f"Shards unfinished in {target.folder}: {', '.join(unfinished)}."
