"""Our suites as Inspect tasks."""

import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import inspect_ai
import msgspec
from inspect_ai.agent import Agent, as_solver, is_agent
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.model import GenerateConfig
from inspect_ai.solver import Solver
from inspect_ai.util import SandboxEnvironmentSpec, registry_create, registry_info

from sock_vm import __version__
from sock_vm.agent.served import retries
from sock_vm.config import paths
from sock_vm.config.types import Study
from sock_vm.errors import Error
from sock_vm.evidence.store import Store, runs_in
from sock_vm.inspect_ext import playing, sandbox, scores
from sock_vm.inspect_ext.config import SuiteConfig
from sock_vm.runner.study import Schedule

_SEED = secrets.randbits(31)
"""One for the process, since Inspect makes a task anew for each model, and all must get the same values."""
_BOUNDED = GenerateConfig(
    max_retries=retries.MAX_TRIES - 1, timeout=retries.ENOUGH_WAITING_SECONDS, attempt_timeout=retries.REPLY_SECONDS
)
"""For another solver's requests, which Inspect would retry without end."""


def _maker(default: str) -> Callable[..., inspect_ai.Task]:
    def make(
        suite: str = default,
        tasks: str | list[str] | None = None,
        trials: int = 1,
        seed: int | None = None,
        prompt: str = "bare",
        hard: bool = False,
        milestones: bool = False,
        tools: str = "native",
        scaffold: str = "plain",
        solver: Solver | Agent | str | None = None,
        out: str | None = None,
        limits: dict[str, float] | None = None,
    ) -> inspect_ai.Task:
        """A suite of sock-vm. Its arguments are the options of `sock-vm run`, and `solver` takes every turn."""
        folder = Path(out) if out else None
        if seed is None:
            earlier = (Store(each) for each in runs_in(folder)) if folder else ()
            seed = next((store.read_run().seed for store in earlier if store.has_run()), _SEED)
        given: dict[str, Any] = {
            "models": [{"model": "reference", "tools": tools, "scaffold": scaffold}],
            "suites": [suite],
            "tasks": [tasks] if isinstance(tasks, str) else tasks or [],
            "trials": trials,
            "seeds": [seed],
            "prompt": prompt,
            "hard": hard,
            "milestones": milestones,
            "limits": limits or {},
        }
        try:
            study = msgspec.convert(given, Study)
        except msgspec.ValidationError as error:
            raise Error(f"The task's arguments do not fit: {error}.", "They are those of `sock-vm run`.") from None
        if solver and (tools, scaffold) != ("native", "plain"):
            raise Error("`tools` and `scaffold` shape sock-vm's own loop, and `solver` replaces it.", "Leave one out.")
        return _task(study, folder, solver)

    return make


def _task(study: Study, out: Path | None, solver: Solver | Agent | str | None) -> inspect_ai.Task:
    (plan,) = Schedule(study, out or Path("runs")).plans
    samples = [
        Sample(
            playing.opening(plan.filled(id_, trial, plan.seed).prompt, task.limits),
            id=id_ if study.trials == 1 else f"{id_}#{trial}",
            metadata={"task": id_, "trial": trial, "rcl": task.rcl, "pcl": task.pcl},
        )
        for trial in range(1, study.trials + 1)
        for id_, task in plan.tasks.items()
    ]
    config = SuiteConfig(names=tuple(sorted(plan.topologies)), image=plan.suite.image)
    return inspect_ai.Task(
        dataset=MemoryDataset(samples, name=plan.suite.name),
        setup=playing.starter(plan, out, _name(solver) if solver else ""),
        solver=playing.every_turn(_solver(solver)),
        cleanup=playing.release,
        scorer=playing.verdict(),
        sandbox=SandboxEnvironmentSpec(sandbox.NAME, config),
        config=_BOUNDED,
        viewer=scores.VIEWER,
        version=__version__,
        metadata={"seed": plan.seed},
    )


def _name(given: Solver | Agent | str) -> str:
    try:
        return (given if isinstance(given, str) else registry_info(given).name).removeprefix("inspect_ai/")
    except ValueError:
        return "an unregistered solver"


def _solver(given: Solver | Agent | str | None) -> Solver:
    if isinstance(given, str):
        try:
            return registry_create("solver", given)
        except LookupError:
            return as_solver(registry_create("agent", given))
    return as_solver(given) if is_agent(given) else cast(Solver, given or playing.loop())


suite = inspect_ai.task(name="suite")(_maker("sock"))
for _file in paths.LAB.glob("suites/*.yaml"):
    inspect_ai.task(name=_file.stem)(_maker(_file.stem))
