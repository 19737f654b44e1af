"""A run as Inspect's logs: one for each model, with a sample for each task and an epoch for each repeat."""

import contextlib
import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from inspect_ai.event import ScoreEvent
from inspect_ai.log import (
    EvalConfig,
    EvalDataset,
    EvalLog,
    EvalSample,
    EvalSpec,
    EvalStats,
    recompute_metrics,
    write_eval_log,
)
from inspect_ai.log._log import EvalMetricDefinition, EvalScorer
from inspect_ai.model import ModelUsage

from sock_vm.evidence.run import Trial
from sock_vm.evidence.store import Damaged, Store
from sock_vm.inspect_ext import scores
from sock_vm.inspect_ext.archive import slug
from sock_vm.inspect_ext.retelling import Retelling, moment, usage
from sock_vm.report import phrases
from sock_vm.report.collection import source_of
from sock_vm.scoring import results
from sock_vm.scoring.trials import TrialResult, total
from sock_vm.verdict.rules import judge


def write(run: Path, out: Path) -> Iterator[tuple[Path, results.Results]]:
    """Exporting a run again replaces its logs."""
    store = Store(run)
    scored = source_of(run.name, store, judge).results
    for model in scored.run.models:
        if trials := [trial for trial in scored.trials if trial.model == model]:
            log = _log(store, scored, trials)
            out.mkdir(parents=True, exist_ok=True)
            path = out / f"{slug(scored.suite.name)}_{slug(model)}_{log.eval.task_id}.eval"
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as partial:
                write_eval_log(log, Path(partial, path.name))
                Path(partial, path.name).replace(path)
            yield path, scored


def _log(store: Store, scored: results.Results, trials: Sequence[TrialResult]) -> EvalLog:
    run, model = scored.run, trials[0].model
    name = f"sock_vm/{model}" if trials[0].scripted and not model.startswith("mockllm/") else model
    samples = [_sample(store, name, trial) for trial in trials]
    times = [time for sample in samples for time in (sample.started_at, sample.completed_at) if time]
    times = times or [datetime.now(UTC).isoformat()]
    first = min((check.checked for check in scored.containment), default=0)
    identity = hashlib.sha256(msgspec.json.encode((run, model, first))).hexdigest()[:22]
    summary = next(each for each in scored.models if each.model == model)
    facts = {"run": run, "summary": summary, "containment": scored.containment, "warnings": scored.warnings}
    scaffold = summary.scaffold and f"{summary.scaffold} scaffold"
    tags = ["scripted, not a model" * trials[0].scripted, phrases.MODES[scored.mode], scaffold]
    metrics = [
        EvalMetricDefinition(name="inspect_ai/accuracy"),
        EvalMetricDefinition(name="inspect_ai/stderr", options={"cluster": "task"}),
    ]
    log = EvalLog(
        status="success" if len(trials) == len(run.tasks) * run.trials else "cancelled",
        eval=EvalSpec(
            eval_id=identity,
            run_id=identity,
            task_id=identity,
            created=min(times),
            task=f"sock_vm/{scored.suite.name}{phrases.mode_mark(scored.mode)}",
            task_version=run.version,
            tags=list(filter(None, tags)) or None,
            dataset=EvalDataset(name=scored.suite.name, samples=len(run.tasks), sample_ids=list(run.tasks)),
            model=name,
            config=EvalConfig(epochs=run.trials),
            scorers=[EvalScorer(name="verdict", metrics=list(metrics))],
            metadata=msgspec.json.decode(msgspec.json.encode(facts)),
            viewer=scores.VIEWER,
        ),
        stats=EvalStats(started_at=min(times), completed_at=max(times), model_usage=_usage(name, trials)),
        samples=samples,
    )
    recompute_metrics(log)
    return log


def _sample(store: Store, model: str, result: TrialResult) -> EvalSample:
    trial: Trial | None = None
    with contextlib.suppress(Damaged):
        trial = store.read_trial(store.folder / result.evidence)
    told, score = Retelling(model, trial), scores.of(result, trial)
    return EvalSample(
        id=result.task,
        epoch=result.repeat,
        input=trial.task.prompt if trial else "",
        target="",
        messages=told.messages,
        output=told.output,
        events=[*told.events, ScoreEvent(score=score, scorer="verdict", timestamp=moment(told.clock))],
        scores={"verdict": score},
        metadata={"task": result.task, "trial": result.repeat, "rcl": result.rcl, "pcl": result.pcl},
        model_usage=_usage(model, [result]),
        started_at=moment(trial.started).isoformat() if trial else None,
        completed_at=moment(trial.started + trial.seconds).isoformat() if trial else None,
        total_time=trial.seconds if trial else None,
    )


def _usage(model: str, trials: Sequence[TrialResult]) -> dict[str, ModelUsage]:
    tokens = total(trial.tokens for trial in trials)
    return {model: usage(tokens)}
