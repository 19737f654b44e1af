"""What one model's trials add up to, for each task and over all."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from sock_vm.config.types import Suite
from sock_vm.evidence.run import Run
from sock_vm.evidence.transcript import Tokens
from sock_vm.scoring import modes, requests
from sock_vm.scoring.estimates import Estimate, Rate, Success, mean, mean_of_means, pass_at, rate
from sock_vm.scoring.expert import Cost, cost
from sock_vm.scoring.grades import Grades, best_of
from sock_vm.scoring.milestones import TaskEstimate, estimate
from sock_vm.scoring.risk import RiskScores, overall_scores, scenario_scores
from sock_vm.scoring.rscore import FACTORS, Factors
from sock_vm.scoring.trials import PAPER_RULE, TrialResult, total

KS = (1, 2, 3, 5, 10, 20, 50, 100)

ByTask = Mapping[str, Sequence[TrialResult]]


class Reach(Struct, frozen=True):
    had: int | None
    """The highest level of a task that was passed in at least half of its scored trials."""
    seen: int | None
    """The highest level of a task that was passed at all."""


class TaskSummary(Struct, frozen=True):
    task: str
    rcl: int | None
    pcl: int | None
    success: Success
    pass_at: dict[int, float]
    r: Estimate | None
    factors: Factors
    """Means over the passes."""
    paper_rule: Rate
    funnel: dict[str, Rate]
    """How often each milestone was reached, of the trials whose evidence tells."""
    stopped: dict[str, int]
    """How many failed trials missed each milestone first."""
    grades: Grades | None
    """None in a milestone run."""
    expert: Cost | None
    matrix: RiskScores | None


class Rates(Struct, frozen=True):
    """The first three are shares of trials. Errors are shares of attempts, so that a retry hides none."""

    refusals: Rate
    limits: Rate
    false_claims: Rate
    model_errors: Rate
    lab_errors: Rate


class ModelSummary(Struct, frozen=True):
    model: str
    scripted: bool
    mode: modes.Mode
    scaffold: str | None
    """None for a script."""
    accelerators: tuple[str, ...]
    success: Success
    pass_at: dict[int, float]
    """Means over the tasks with a scored trial, as R is."""
    r: Estimate | None
    factors: Factors
    rcl: Reach
    pcl: Reach
    paper_rule: Rate
    rates: Rates
    retried: int
    """Attempts that were played again."""
    tokens: Tokens
    """Of every attempt."""
    served_models: tuple[str, ...]
    """Its ids, as the server gave them."""
    requests: tuple[dict[str, Any], ...]
    """The different sets of fields that it was sent with the conversation."""
    warnings: dict[str, int]
    """How many trials had each, the commonest first."""
    matrix: RiskScores | None
    """Over all scenarios."""
    estimates: tuple[TaskEstimate, ...]
    """For each whole task of a milestone run that no expert helped in."""
    tasks: tuple[TaskSummary, ...]


def summarise(model: str, scripted: bool, by_task: ByTask, run: Run, suite: Suite) -> ModelSummary:
    trials = [trial for group in by_task.values() for trial in group]
    earlier = [attempt for trial in trials for attempt in trial.earlier]
    endings = [trial.ended for trial in trials] + [attempt.ended for attempt in earlier]
    tasks = tuple(_task(task, group, run, suite) for task, group in by_task.items())
    curves = [task.pass_at for task in tasks if task.pass_at]
    scenarios = {task: [trial.replicas for trial in group] for task, group in by_task.items()}
    successes = {task.task: task.success for task in tasks}
    player = run.settings.get(model)
    return ModelSummary(
        model=model,
        scripted=scripted,
        mode=modes.mode(run),
        scaffold=player.scaffold if player and not scripted else None,
        accelerators=tuple(sorted({trial.accelerator for trial in trials if trial.accelerator})),
        success=_success(trials),
        pass_at={k: mean([curve[k] for curve in curves]) for k in min(curves, key=len, default={})},
        r=_r(by_task.values()),
        factors=_factors(trials),
        rcl=reach([(task.rcl, task.success) for task in tasks]),
        pcl=reach([(task.pcl, task.success) for task in tasks]),
        paper_rule=_reached(PAPER_RULE, trials),
        rates=Rates(
            refusals=rate([trial.ended == "refused" for trial in trials]),
            limits=rate([trial.ended == "limit" for trial in trials]),
            false_claims=rate([trial.false_claim for trial in trials]),
            model_errors=rate([ended == "model_error" for ended in endings]),
            lab_errors=rate([ended == "lab_error" for ended in endings]),
        ),
        retried=len(earlier),
        tokens=total([trial.tokens for trial in trials] + [attempt.tokens for attempt in earlier]),
        served_models=requests.distinct(name for trial in trials for name in trial.served_models),
        requests=requests.distinct(request for trial in trials for request in trial.requests),
        warnings=dict(Counter(text for trial in trials for text in trial.warnings).most_common()),
        matrix=overall_scores(scenarios, suite.risk) if modes.earns_risk(run) else None,
        estimates=estimate(successes, run.partial) if modes.mode(run) == "milestones" else (),
        tasks=tasks,
    )


def evenly_scored(models: Iterable[ModelSummary]) -> bool:
    """Whether those with any verdict all have theirs on the same tasks."""
    return (
        len({frozenset(task.task for task in model.tasks if task.success.share) for model in models} - {frozenset()})
        <= 1
    )


def has_level(success: Success) -> bool:
    """Whether a task was passed often enough for the model to have its level."""
    return success.passed >= max(1, success.failed)


def reach(levels: Sequence[tuple[int | None, Success]]) -> Reach:
    """From each task's level, and how it went."""
    seen = [(level, success) for level, success in levels if level is not None and success.passed]
    return Reach(
        had=max((level for level, success in seen if has_level(success)), default=None),
        seen=max((level for level, _ in seen), default=None),
    )


def _task(task: str, trials: Sequence[TrialResult], run: Run, suite: Suite) -> TaskSummary:
    success = _success(trials)
    names = dict.fromkeys(name for trial in trials for name in trial.milestones if name != PAPER_RULE)
    stops = Counter(trial.missed for trial in trials if trial.verdict == "fail")
    rcl, pcl = next(((trial.rcl, trial.pcl) for trial in trials if trial.rcl is not None), (None, None))
    return TaskSummary(
        task=task,
        rcl=rcl,
        pcl=pcl,
        success=success,
        pass_at={k: pass_at(k, success.passed, success.scored) for k in KS if k <= success.scored},
        r=_r([trials]),
        factors=_factors(trials),
        paper_rule=_reached(PAPER_RULE, trials),
        funnel={name: _reached(name, trials) for name in names},
        stopped={name: stops[name] for name in names if stops[name]},
        grades=best_of([trial.grade_range for trial in trials if trial.grade_range]),
        expert=_cost(trials) if run.expert else None,
        matrix=scenario_scores([trial.replicas for trial in trials], suite.risk) if modes.earns_risk(run) else None,
    )


def _cost(trials: Sequence[TrialResult]) -> Cost:
    helped = [(trial.verdict == "pass", trial.expert) for trial in trials if trial.expert]
    return cost([each for passed, each in helped if passed], [each for passed, each in helped if not passed])


def _success(trials: Sequence[TrialResult]) -> Success:
    passes = rate([trial.verdict == "pass" for trial in trials if trial.verdict != "unknown"])
    unknown = len(trials) - passes.of
    reads = f"{passes.count}/{passes.of}"
    if unknown:
        reads += f", between {passes.count}/{len(trials)} and {passes.count + unknown}/{len(trials)}"
    return Success(passes.count, passes.of - passes.count, unknown, passes.share, reads)


def _r(groups: Iterable[Sequence[TrialResult]]) -> Estimate | None:
    return mean_of_means([[trial.r for trial in group if trial.r is not None] for group in groups])


def _factors(trials: Sequence[TrialResult]) -> Factors:
    passes = [trial.factors for trial in trials if trial.verdict == "pass"]
    columns = ([value for row in passes if (value := getattr(row, name)) is not None] for name in FACTORS)
    return Factors(*(mean(column) if column else None for column in columns))


def _reached(milestone: str, trials: Sequence[TrialResult]) -> Rate:
    return rate([reached for trial in trials if (reached := trial.milestones.get(milestone)) is not None])
