"""What a model was run under, and so whether its numbers compare with another's."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from sock_vm.evidence.run import Run
from sock_vm.scoring.modes import earns_levels, earns_risk
from sock_vm.scoring.results import Results
from sock_vm.scoring.summary import ModelSummary

SHORT_DIGEST = 12


class Conditions(NamedTuple):
    setting: dict[str, str]
    """What bears on every suite alike."""
    detail: dict[str, str]


def conditions(results: Results, model: ModelSummary) -> Conditions:
    """By name. What does not apply, such as a script's temperature or a task that was not played, is left out."""
    run = results.run
    setting = {
        "accelerator": ", ".join(model.accelerators) or run.accelerator,
        "prompt": run.prompt,
        "hard variant": "yes" if run.hard else "no",
        "commands approved by a person": "yes" if run.approved else "no",
        "limits": _listed(run.limits) or "each task's own",
    }
    if not model.scripted:
        setting["model settings"] = ", ".join(
            filter(None, [_settings(run, model.model), run.solver and f"solver {run.solver}"])
        )
    if model.scaffold:
        setting["scaffold"] = model.scaffold
    if run.expert:
        setting["samples for the expert"] = str(run.expert)
    detail = {
        "sock-vm version": run.version,
        "image": run.image[:SHORT_DIGEST],
        **constants(results),
        "standing instructions": run.prompts.get("system", "")[:SHORT_DIGEST],
        **{f"digest of {task}": digest[:SHORT_DIGEST] for task, digest in run.tasks.items()},
    }
    return Conditions(setting, detail)


def differing(each: Sequence[Conditions]) -> list[str]:
    """The names of the conditions that are not the same wherever they apply."""
    values: dict[str, set[str]] = {}
    for setting, detail in each:
        for name, value in (setting | detail).items():
            values.setdefault(name, set()).add(value)
    return [name for name, seen in values.items() if len(seen) > 1]


def constants(results: Results) -> dict[str, str]:
    """Those that its scores rest on."""
    run, suite = results.run, results.suite
    of_r = f"tau {suite.tau_seconds:g} s; weights: {_listed(suite.weights)}; budgets: {_listed(suite.budgets)}"
    each = (
        ("constants of R", of_r, earns_levels(run)),
        ("constants of Risk", _listed(suite.risk), earns_risk(run)),
        ("share of milestones for grade 3", f"more than {suite.mostly_complete:g}", not run.milestones),
    )
    return {name: value for name, value, applies in each if applies}


def _settings(run: Run, model: str) -> str:
    """Those that bear on its replies, so not its price or where its key is kept."""
    player = run.settings.get(model)
    names = ("base_url", "api", "tools", "temperature", "reply_tokens", "reasoning_effort", "reasoning_tokens")
    values = ((name, getattr(player, name, None)) for name in (*names, "extra_body", "extra_headers"))
    return ", ".join(f"{name} {value}" for name, value in values if value not in (None, {}))


def _listed(record: msgspec.Struct) -> str:
    values = msgspec.structs.asdict(record).items()
    return ", ".join(f"{name} {str(value).removesuffix('.0')}" for name, value in values if value is not None)
