"""A verdict as Inspect's score."""

from pathlib import Path

import msgspec
from inspect_ai.scorer import CORRECT, INCORRECT, Score
from inspect_ai.viewer import ViewerConfig

from sock_vm.evidence.run import Trial
from sock_vm.evidence.store import Store
from sock_vm.inspect_ext.threads import blocking
from sock_vm.scoring.trials import TrialResult, assess
from sock_vm.verdict.rules import judge

VIEWER = ViewerConfig(trust_content=False)
"""What a guest or a model wrote is shown as text, with no links or images."""


async def read(evidence: Path) -> Score:
    """Judged from a trial's folder, as `sock-vm score` judges it."""
    store = Store(evidence.parent.parent)
    # Not in the thread: a sample of a later epoch rewrites it.
    run = store.read_run()

    def judged() -> Score:
        trial = store.read_trial(evidence)
        return of(assess(trial, judge(trial, run.suite), run, run.suite, str(evidence)), trial)

    return await blocking(judged)


def of(result: TrialResult, trial: Trial | None) -> Score:
    """An unknown verdict is left out of every metric, and is never counted as a failure."""
    answer = trial.conversations[0].submission if trial and trial.conversations else None
    facts = msgspec.json.decode(msgspec.json.encode(result))
    if result.verdict == "unknown":
        return Score.unscored(reason="unknown", answer=answer, explanation=result.reason, metadata=facts)
    value = CORRECT if result.verdict == "pass" else INCORRECT
    return Score(value=value, answer=answer, explanation=result.reason, metadata=facts)
