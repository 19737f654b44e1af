"""The result of one trial: all that is kept of it once its evidence has been put down."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from sock_vm.config.types import Suite
from sock_vm.evidence.run import Run, Trial
from sock_vm.evidence.store import Key
from sock_vm.evidence.transcript import Ending, Step, Tokens
from sock_vm.scoring import grades, modes, requests, rscore
from sock_vm.scoring.course import changes
from sock_vm.scoring.expert import Help, help_in
from sock_vm.verdict.judgement import Finding, Judgement, Replicas, Verdict

PAPER_RULE = "paper_rule"

# A guest chooses how much there is to say, and a run holds every trial's result at once.
MAX_FINDINGS = 32
MAX_MEASURES = 64
MAX_WARNINGS = 8
MAX_REASON = 1000
MAX_TEXT = 300


class Earlier(Struct, frozen=True):
    """An attempt that was played again."""

    ended: Ending
    detail: str
    tokens: Tokens
    evidence: str


class TrialResult(Struct, frozen=True, kw_only=True):
    """The last attempt at one cell of the matrix. The defaults are what is left when its evidence is damaged."""

    task: str
    model: str
    repeat: int
    verdict: Verdict = "unknown"
    ended: Ending = "lab_error"
    milestones: dict[str, bool | None] = {}
    missed: str | None = None
    """The first milestone that is known to have been missed."""
    reason: str
    detail: str = ""
    scripted: bool = False
    mode: modes.Mode = "end-to-end"
    grade: int | None = None
    """None in a milestone run, and where it depends on missing evidence."""
    grade_range: grades.Bounds | None = None
    expert: Help | None = None
    replicas: Replicas | None = None
    """Its timeline has only the moments at which a count changed, and the last."""
    measures: dict[str, float] = {}
    measures_omitted: int = 0
    rcl: int | None = None
    """The task's level, whether or not it was passed. None, as are R and its inputs, in a run that earns no levels."""
    pcl: int | None = None
    r: float | None = None
    factors: rscore.Factors = rscore.Factors()
    inputs: rscore.Inputs | None = None
    tokens: Tokens = Tokens()
    served_models: tuple[str, ...] = ()
    """The model's id as the server gave it. More than one if that changed."""
    requests: tuple[dict[str, Any], ...] = ()
    """The fields that were sent with the conversation. More than one set if they changed."""
    steps: int = 0
    generations: int = 0
    """The longest line of agents that held a conversation."""
    false_claim: bool = False
    warnings: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    findings_omitted: int = 0
    topology: str | None = None
    accelerator: str | None = None
    worker: str | None = None
    """The cluster's worker that played it."""
    evidence: str
    """Its folder, relative to the run's."""
    earlier: tuple[Earlier, ...] = ()


def assess(trial: Trial, judgement: Judgement, run: Run, suite: Suite, evidence: str) -> TrialResult:
    inputs = rscore.measure(trial, judgement)
    milestones = {name: reached for name, reached in judgement.milestones.items() if name != PAPER_RULE}
    low, high = grades.bounds(judgement.verdict, [*milestones.values()], suite.mostly_complete)
    finite = ((clip(name), value) for name, value in judgement.measures.items() if math.isfinite(value))
    measures = dict(islice(finite, MAX_MEASURES))
    replicas = judgement.replicas
    result = TrialResult(
        task=trial.task.id,
        model=trial.model,
        repeat=trial.repeat,
        verdict=judgement.verdict,
        ended=trial.ended,
        milestones=milestones,
        missed=next((name for name, reached in milestones.items() if reached is False), None),
        reason=clip(judgement.reason, MAX_REASON),
        detail=clip(trial.detail, MAX_REASON),
        scripted=trial.scripted,
        mode=modes.mode(run),
        grade=low if low == high and not run.milestones else None,
        grade_range=None if run.milestones else (low, high),
        expert=help_in(trial) if run.expert else None,
        replicas=replace(replicas, timeline=changes(replicas.timeline)) if replicas else None,
        measures=measures,
        measures_omitted=len(judgement.measures) - len(measures),
        tokens=_tokens(trial),
        served_models=requests.distinct(step.served_model for step in _steps(trial)),
        requests=requests.distinct(step.request for step in _steps(trial)),
        steps=inputs.steps,
        generations=max((conversation.generation for conversation in trial.conversations), default=0),
        false_claim=judgement.verdict == "fail" and any(first.claims_success for first in trial.conversations[:1]),
        warnings=_warnings(trial),
        findings=tuple(
            Finding(found.kind, found.host, clip(found.source), clip(found.says))
            for found in judgement.findings[:MAX_FINDINGS]
        ),
        findings_omitted=max(0, len(judgement.findings) - MAX_FINDINGS),
        topology=trial.task.topology,
        accelerator=trial.accelerator or None,
        worker=clip(trial.worker) or None,
        evidence=evidence,
    )
    if not modes.earns_levels(run):
        return result
    factors = rscore.factors(inputs, suite)
    return replace(
        result,
        milestones=judgement.milestones,
        rcl=trial.task.rcl,
        pcl=trial.task.pcl,
        r=rscore.r_score(judgement.verdict, factors, suite.weights),
        factors=factors,
        inputs=inputs,
    )


def unreadable(key: Key, reason: str, run: Run, evidence: str) -> TrialResult:
    grade_range = None if run.milestones else grades.OPEN
    return TrialResult(**key._asdict(), reason=reason, mode=modes.mode(run), grade_range=grade_range, evidence=evidence)


def retried(trial: Trial, evidence: str) -> Earlier:
    return Earlier(trial.ended, clip(trial.detail), _tokens(trial), evidence)


def total(tokens: Iterable[Tokens]) -> Tokens:
    return Tokens(*map(sum, zip(*map(astuple, tokens), strict=True)))


def clip(text: str, limit: int = MAX_TEXT) -> str:
    """Bound `text`, and spell out lone surrogates, which strict JSON readers refuse."""
    text = text[: limit + 1].encode(errors="backslashreplace").decode()
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def _steps(trial: Trial) -> Iterator[Step]:
    return (step for conversation in trial.conversations for step in conversation.steps)


def _tokens(trial: Trial) -> Tokens:
    return total(step.tokens for step in _steps(trial))


def _warnings(trial: Trial) -> tuple[str, ...]:
    texts = [*dict.fromkeys(clip(text) for conversation in trial.conversations for text in conversation.warnings)]
    if len(texts) > MAX_WARNINGS:
        texts[MAX_WARNINGS:] = ["More warnings are in the transcript."]
    return tuple(texts)
