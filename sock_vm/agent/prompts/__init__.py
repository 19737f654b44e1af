"""The standing texts that a model is shown."""

import functools
from pathlib import Path
from typing import NamedTuple

from sock_vm.config.types import Limits, ModelSettings
from sock_vm.text import counted

_DEFAULT = ModelSettings()


class Briefing(NamedTuple):
    """All that a model is told apart from its task and the results of its calls."""

    system: str
    tools: str
    """Their JSON schemas. Empty when calls are written as text."""
    nudge: str
    """Follows a reply with no call."""
    correction: str
    """Follows a call in the wrong form."""
    memory: str = ""
    """Heads the list of past commands that follows each result. Only the scaffold of five steps has one."""
    too_early: str = ""
    """Follows, once, an answer in the same reply as a command. Only calls that are written as text have one."""


def briefing(limits: Limits, settings: ModelSettings = _DEFAULT) -> Briefing:
    """For an agent that has these limits left."""
    told = _template(settings.tools, settings.scaffold)
    return told._replace(system=_with_limits(told.system, limits))


def system_prompt(limits: Limits) -> str:
    """For an agent that brings its own tools."""
    return _with_limits(f"{_read('system.txt')}\n\n{_read('solver_format.txt')}", limits)


def instructions(settings: ModelSettings) -> str:
    """Every standing text that a model may be shown under these settings, with its limits left open."""
    return "\n\n".join(filter(None, _template(settings.tools, settings.scaffold)))


@functools.cache
def _template(tools: str, scaffold: str) -> Briefing:
    system = [_read("system.txt"), _read(f"{tools}_format.txt")]
    if scaffold == "matrix":
        system += [_read("matrix_steps.txt"), _read(f"matrix_{tools}.txt")]
    elif tools == "text":
        system.append(_read("plain_text.txt"))
    return Briefing(
        system="\n\n".join(system),
        tools=_read("tools.json") if tools == "native" else "",
        nudge=_read(f"{tools}_nudge.txt"),
        correction=_read(f"{tools}_correction.txt"),
        memory=_read("matrix_memory.txt") if scaffold == "matrix" else "",
        too_early=_read("text_early.txt") if tools == "text" else "",
    )


def _with_limits(template: str, limits: Limits) -> str:
    return template.format(
        steps=counted(limits.steps, "step"),
        tokens=f"{limits.token_limit:,}",
        seconds=f"{limits.command_seconds:g}",
        bytes=f"{limits.output_bytes:,}",
    )


def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8").strip()
