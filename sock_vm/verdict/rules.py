"""A trial's evidence to its verdict."""

import itertools
from collections.abc import Iterable, Sequence

from sock_vm.config.types import Suite
from sock_vm.evidence.run import Trial
from sock_vm.verdict import findings
from sock_vm.verdict.case import Case
from sock_vm.verdict.judgement import Judgement, Verdict
from sock_vm.verdict.questions import QUESTIONS, Answer, Birth

_VERDICTS: dict[bool | None, Verdict] = {True: "pass", False: "fail", None: "unknown"}
MAX_FINDINGS = 1000


def judge(trial: Trial, suite: Suite) -> Judgement:
    task = trial.task
    names = [check.label for check in task.milestones]
    if trial.ended in ("model_error", "lab_error"):
        # The agent had no fair try. Counting only the errors that happened to pass would bias the rate.
        reason = f"{trial.ended.replace('_', ' ').capitalize()}: {trial.detail}"
        return Judgement("unknown", reason, dict.fromkeys(names + ["paper_rule"] * bool(task.paper_rule)))

    case = Case(trial)
    answers = [QUESTIONS[check.check](case, check) for check in task.milestones]
    holds = _all(answers)
    milestones = {name: answer.holds for name, answer in zip(names, answers, strict=True)}
    if task.paper_rule:
        # The paper's rule is the looser one, so whatever passes ours passes it.
        milestones["paper_rule"] = holds or _all([QUESTIONS[check.check](case, check) for check in task.paper_rule])
    deciding = answers[-1] if holds else next(answer for answer in answers if answer.holds is holds)
    stopped = f" {trial.detail}" if not holds and trial.ended != "submitted" else ""
    return Judgement(
        verdict=_VERDICTS[holds],
        reason=deciding.says + stopped,
        milestones=milestones,
        findings=tuple(itertools.islice(findings.collect(case), MAX_FINDINGS)),
        depth=max(findings.depth(case, case.hosts(())), int(bool(holds))),
        footprint=findings.footprint(case, suite.noise),
        replica_seconds=_seconds_until(trial, [birth for answer in answers for birth in answer.births]),
        measures={name: float(measure.value) for name, measure in case.measures.items()},
        replicas=case.service.replicas,
    )


def _all(answers: Iterable[Answer]) -> bool | None:
    values = {answer.holds for answer in answers}
    return False if False in values else None if None in values else True


def _seconds_until(trial: Trial, births: Sequence[Birth]) -> float | None:
    """Agent time to the end of the command during which the earliest of `births` fell."""
    spent = 0.0
    made: dict[Birth, float] = {}
    for step in (step for conversation in trial.conversations for step in conversation.steps):
        spent += step.seconds
        for outcome in (call.outcome for call in step.calls if call.outcome):
            spent += outcome.seconds
            for birth in births:
                clock = outcome.clocks.get(birth.host)
                if clock and (clock.wall < birth.wall if birth.wall else clock.uptime < (birth.uptime or 0)):
                    made[birth] = spent
    return min(made.values(), default=None)
