"""What was really sent to each model. A provider may drop a setting that the model does not take."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from msgspec.structs import replace

from sock_vm.config.types import Player

T = TypeVar("T")

MAX_DISTINCT = 8

# What the providers call each setting, at any depth of a request.
_FIELDS = {
    "temperature": r"temperature",
    "reply_tokens": r"max_?(completion_|output_?|new_)?tokens",
    "reasoning_effort": r"(reasoning_?)?effort|(enable_)?thinking(_?(budget|level))?|reasoning_config",
    "reasoning_tokens": r"budget_tokens|thinking_?budget|reasoning\.max_tokens",
}


def distinct(values: Iterable[T]) -> tuple[T, ...]:
    """The first few different ones that are not empty."""

    def fresh(seen: list[T]) -> Iterator[T]:
        for value in values:
            if value and value not in seen:
                seen.append(value)
                yield value

    return tuple(islice(fresh([]), MAX_DISTINCT))


def unsent(player: Player, requests: Sequence[dict[str, Any]]) -> list[str]:
    """The settings and extra fields that were asked for and are in none of the requests. With no request, none."""
    if not requests:
        return []
    paths = [path for request in requests for path in _paths(request)]
    dropped = [
        name
        for name, field in _FIELDS.items()
        if getattr(player, name) is not None
        and not any(re.search(rf"(^|\.)({field})\Z", path, re.IGNORECASE) for path in paths)
    ]
    names = {path.rpartition(".")[2] for path in paths}
    return dropped + [f"extra_body.{name}" for name in player.extra_body if name not in names]


def as_sent(player: Player, requests: Sequence[dict[str, Any]]) -> Player:
    """`player` without the settings that never reached the model."""
    dropped = unsent(player, requests)
    extra_body = {name: value for name, value in player.extra_body.items() if f"extra_body.{name}" not in dropped}
    return replace(player, extra_body=extra_body, **{name: None for name in dropped if name in _FIELDS})


def _paths(fields: dict[str, Any], above: str = "") -> Iterator[str]:
    for name, value in fields.items():
        yield above + name
        if isinstance(value, dict):
            yield from _paths(value, f"{above}{name}.")
