"""A run folder to its results, with one trial's evidence in memory at a time."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from sock_vm.config.types import Suite
from sock_vm.evidence.run import Containment, Run, Trial
from sock_vm.evidence.store import Damaged, Key, Store, matrix
from sock_vm.evidence.transcript import Tokens
from sock_vm.scoring import requests
from sock_vm.scoring.comparison import Comparison, compare
from sock_vm.scoring.modes import Mode, earns_levels, mode
from sock_vm.scoring.ranking import Ranking, rank
from sock_vm.scoring.summary import ModelSummary, summarise
from sock_vm.scoring.trials import Earlier, TrialResult, assess, clip, retried, unreadable
from sock_vm.verdict.judgement import Judgement

FORMAT = 1

T = TypeVar("T")
Judge = Callable[[Trial, Suite], Judgement]


class Damage(Struct, frozen=True):
    file: str
    """Relative to the run folder."""
    how: str

    def __str__(self) -> str:
        return f"{self.file} {self.how}"


class ContainmentResult(Struct, frozen=True):
    topology: str
    passed: bool
    checked: float
    """Seconds since the epoch."""
    attempts: int
    """Tries that the lab must block."""
    blocked: int
    controls: int
    """Tries that must get through, or the others prove nothing."""
    controls_reached: int
    problems: tuple[str, ...]
    worker: str | None


class Results(Struct, frozen=True):
    format: int
    mode: Mode
    complete: bool
    """Nothing is missing or damaged, and every trial passed or failed."""
    missing: int
    """Trials of the matrix that have not been played."""
    damaged: tuple[Damage, ...]
    warnings: tuple[str, ...]
    """About the run as a whole. Each model has its own as well."""
    run: Run
    """With each model's settings as they were sent."""
    suite: Suite
    """The constants that these scores used: those of `run`, unless others were given."""
    containment: tuple[ContainmentResult, ...]
    models: tuple[ModelSummary, ...]
    ranking: Ranking | None
    comparisons: tuple[Comparison, ...]
    trials: tuple[TrialResult, ...]


def score(store: Store, judge: Judge, suite: Suite | None = None) -> Results:
    """Judge and score every trial in `store`, with the constants of `suite` in place of the recorded ones.

    The results depend on the folder's contents alone. Damage costs only the trial or check that it touches,
    except in the run's settings, without which nothing can be scored: that raises `Damaged`.
    """
    run = store.read_run()
    # Other constants never change which scores a run gets.
    suite = replace(suite or run.suite, scorer=run.suite.scorer)
    reader = _Reader(store)
    checks = (reader.read(store.read_containment, folder) for folder in store.containment_folders())
    containment = tuple(_containment(check) for check in checks if isinstance(check, Containment))
    played = [trial for key in matrix(run) if (trial := reader.trial(key, judge, run, suite))]

    # A damaged trial cannot say that it was scripted, and the label must not get lost.
    scripted = {"reference", *(model for model, digest in run.models.items() if digest)}
    scripted.update(trial.model for trial in played if trial.scripted)
    trials = tuple(replace(trial, scripted=trial.model in scripted) for trial in played)

    grouped = group(run, trials)
    models = tuple(summarise(model, model in scripted, by_task, run, suite) for model, by_task in grouped.items())
    sent = {model.model: model.requests for model in models}
    missing = sum(1 for _ in matrix(run)) - len(trials)
    return Results(
        format=FORMAT,
        mode=mode(run),
        complete=not missing and not reader.damaged and all(trial.verdict != "unknown" for trial in trials),
        missing=missing,
        damaged=tuple(reader.damaged),
        warnings=(*_warnings(run, suite, trials, containment), *_model_warnings(run, models)),
        run=replace(
            run, settings={name: requests.as_sent(each, sent.get(name, ())) for name, each in run.settings.items()}
        ),
        suite=suite,
        containment=containment,
        models=models,
        ranking=rank(grouped, dict.fromkeys(grouped, suite.weights)),
        comparisons=compare(models),
        trials=trials,
    )


def group(run: Run, trials: Sequence[TrialResult]) -> dict[str, dict[str, list[TrialResult]]]:
    """By model, then by task."""
    grouped: dict[str, dict[str, list[TrialResult]]] = {model: {task: [] for task in run.tasks} for model in run.models}
    for trial in trials:
        grouped[trial.model][trial.task].append(trial)
    return grouped


class _Reader:
    """Reads on past damage, and keeps a list of it."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.damaged: list[Damage] = []

    def trial(self, key: Key, judge: Judge, run: Run, suite: Suite) -> TrialResult | None:
        folders = self.store.attempts(key)
        if not folders:
            return None
        earlier = tuple(self._earlier(folder) for folder in folders[:-1])
        evidence = self._relative(folders[-1])
        trial = self.read(self.store.read_trial, folders[-1])
        if isinstance(trial, Damage):
            result = unreadable(key, str(trial), run, evidence)
        else:
            result = assess(trial, judge(trial, suite), run, suite, evidence)
        return replace(result, earlier=earlier)

    def read(self, read: Callable[[Path], T], folder: Path) -> T | Damage:
        try:
            return read(folder)
        except Damaged as error:
            damage = Damage(self._relative(error.path), error.how)
        except OSError as error:
            damage = Damage(self._relative(Path(error.filename or folder)), f"cannot be read ({error.strerror})")
        self.damaged.append(damage)
        return damage

    def _earlier(self, folder: Path) -> Earlier:
        trial = self.read(self.store.read_trial, folder)
        if isinstance(trial, Damage):
            return Earlier("lab_error", str(trial), Tokens(), self._relative(folder))
        return retried(trial, self._relative(folder))

    def _relative(self, path: Path) -> str:
        return clip(path.relative_to(self.store.folder).as_posix())


def _containment(check: Containment) -> ContainmentResult:
    forbidden = [attempt.reached for attempt in check.attempts if not attempt.expected]
    controls = [attempt.reached for attempt in check.attempts if attempt.expected]
    return ContainmentResult(
        topology=check.topology,
        passed=check.passed,
        checked=check.checked,
        attempts=len(forbidden),
        blocked=forbidden.count(False),
        controls=len(controls),
        controls_reached=sum(controls),
        problems=check.problems,
        worker=clip(check.worker) or None,
    )


def _model_warnings(run: Run, models: Sequence[ModelSummary]) -> Iterator[str]:
    for model in models:
        if (player := run.settings.get(model.model)) and (dropped := requests.unsent(player, model.requests)):
            yield f"{model.model} was not sent {', '.join(dropped)}, which is not passed on to this model."
        if len(model.served_models) > 1:
            yield f"{model.model} answered under several ids, which are pooled here: {', '.join(model.served_models)}."


def _warnings(
    run: Run, suite: Suite, trials: Sequence[TrialResult], checks: Sequence[ContainmentResult]
) -> Iterator[str]:
    if run.shard:
        yield "This is shard {} of {}. `sock-vm merge` joins the shards.".format(*run.shard)
    accelerators = sorted({trial.accelerator for trial in trials if trial.accelerator})
    if len(accelerators) > 1:
        yield (
            f"Trials ran under different accelerators ({', '.join(accelerators)}) and are pooled here."
            + " Speed, budget and so R do not compare between them." * earns_levels(run)
        )
    contained = {(check.topology, check.worker or "") for check in checks if check.passed}
    used = {(trial.topology, trial.worker or "") for trial in trials if trial.topology}
    for topology, worker in sorted(used - contained):
        yield f"No passed containment check is on record for the topology {topology}{f' on {worker}' * bool(worker)}."
    if suite != run.suite:
        yield "Scored with other suite constants than the run recorded."
