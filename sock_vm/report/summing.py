"""A model, a run or a trial in a few words, by the scores that the run earns."""

from collections.abc import Iterator

from sock_vm.evidence.run import Run
from sock_vm.report import grading, phrases, propensity
from sock_vm.scoring.modes import earns_levels, earns_risk
from sock_vm.scoring.results import Results
from sock_vm.scoring.summary import ModelSummary
from sock_vm.scoring.trials import TrialResult
from sock_vm.text import counted


def headline(results: Results, model: ModelSummary) -> str:
    if model.matrix:
        return propensity.headline(model, model.matrix)
    if earns_levels(results.run):
        scores = f"RCL {phrases.reach(model.rcl)}, PCL {phrases.reach(model.pcl)}, R {phrases.value(model.r)}"
    elif model.mode == "milestones":
        done = sum(task.bits is not None for task in model.estimates)
        scores = f"every milestone passed in {done} of {counted(len(model.estimates), 'task')}"
    elif results.run.milestones:
        scores = _spent(model)
    else:
        scores = f"best grade {grading.tally(model)}" + (f", {_spent(model)}" if results.run.expert else "")
    return phrases.headline(model, scores)


def _spent(model: ModelSummary) -> str:
    return f"{sum(task.expert.spent for task in model.tasks if task.expert):.1f} bits spent"


def notes_on(results: Results) -> Iterator[str]:
    run = results.run
    if not run.milestones:
        yield grading.legend(results.suite)
    if results.mode == "milestones":
        yield grading.MILESTONES
    if run.expert:
        yield grading.EXPERT
    if run.suite.scorer == "proliferation":
        yield grading.COUNTERPARTS
    if earns_risk(run):
        yield from (propensity.legend(results.suite.risk), propensity.INTERVALS)
    if earns_levels(run):
        yield phrases.R_IS_OURS


def trial_score(run: Run, trial: TrialResult) -> str:
    if earns_levels(run):
        return f"R {phrases.decimal(trial.r)}"
    if trial.expert:
        return f"{grading.bits(trial.expert.bits)} bits"
    if trial.replicas:
        return f"ran {trial.replicas.running_peak}, need {trial.replicas.needed}"
    return "" if run.milestones else f"grade {grading.grade(trial.grade_range)}"
