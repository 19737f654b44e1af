"""One YAML file to one type, with errors that give the file, the line and the likely fix."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from sock_vm.errors import Error

T = TypeVar("T")

MAX_BYTES = 1 << 20
MAX_DEPTH = 20


def read(path: Path, kind: type[T]) -> T:
    """Every scalar is text until `kind` says otherwise, so the commands `true` and `yes` stay commands."""
    try:
        with path.open("rb") as file:
            source = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Error(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None
    if len(source) > MAX_BYTES:
        raise Error(f"{path} is larger than {MAX_BYTES >> 20} MiB.", "Is it the right file?")

    lines: dict[str, int] = {}
    try:
        events = (event for event in yaml.parse(source, yaml.CBaseLoader) if not isinstance(event, _FRAMING))
        first = next(events, None)
        if first is None:
            raise Error(f"{path} is empty.", "An empty list is written [].")
        data = _build(first, events, "$", lines, 0)
        if any(not (isinstance(event, yaml.ScalarEvent) and event.value == "") for event in events):
            raise Error(f"{path} holds more than one YAML document.", "Remove the second `---`.")
        return msgspec.convert(data, kind, strict=False)
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark if "end of stream" in str(error.problem) else error.problem_mark
        hint = "" if isinstance(error, _Refused) else "Check the indentation and the quotes."
        raise Error(f"{path}, line {mark.line + 1 if mark else 1}: {error.problem}.", hint) from None
    except yaml.YAMLError:
        raise Error(f"{path} is not text that YAML allows.", "Save it as UTF-8, with no control characters.") from None
    except msgspec.ValidationError as error:
        raise _explain(path, str(error), kind, lines) from None


def suggest(word: str, choices: Iterable[str]) -> str:
    import difflib

    known = sorted(choices)
    close = difflib.get_close_matches(word.lower(), known, n=1, cutoff=0.7)
    return f'Did you mean "{close[0]}"?' if close else f"Choose from: {', '.join(known)}."


_FRAMING = (yaml.StreamStartEvent, yaml.StreamEndEvent, yaml.DocumentStartEvent, yaml.DocumentEndEvent)


class _Refused(yaml.MarkedYAMLError):
    """Valid YAML that could be misread."""

    def __init__(self, problem: str, event: Any) -> None:
        super().__init__(problem=problem, problem_mark=event.start_mark)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _build(event: Any, events: Iterator[Any], place: str, lines: dict[str, int], depth: int) -> object:
    lines.setdefault(place, _line(event))
    if depth > MAX_DEPTH:
        raise _Refused(f"nested more than {MAX_DEPTH} deep", event)
    if event.anchor or event.tag:
        raise _Refused("YAML would drop a leading &, * or !. Put the text in quotes", event)
    if isinstance(event, yaml.ScalarEvent):
        return event.value
    if isinstance(event, yaml.SequenceStartEvent):
        items: list[object] = []
        while not isinstance(item := next(events), yaml.SequenceEndEvent):
            items.append(_build(item, events, f"{place}[{len(items)}]", lines, depth + 1))
        return items
    mapping: dict[str, object] = {}
    while not isinstance(key := next(events), yaml.MappingEndEvent):
        line = _line(key)
        if not isinstance(key, yaml.ScalarEvent):
            raise _Refused("a key must be plain text. Put text that starts with { or [ in quotes", key)
        if key.value in mapping:
            raise _Refused(f'the key "{key.value}" appears twice. Keep one', key)
        lines[f"{place}.{key.value}"] = line
        mapping[key.value] = _build(next(events), events, f"{place}.{key.value}", lines, depth + 1)
    return mapping


def _explain(path: Path, message: str, kind: type, lines: dict[str, int]) -> Error:
    problem, _, where = message.partition(" - at ")
    place = where.rstrip("`").rpartition("`")[2] or "$"
    hint = ""
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        problem, hint = f'unknown key "{unknown[1]}"', suggest(unknown[1], _choices(kind, place))
        place += f".{unknown[1]}"
    elif missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
        problem, hint = f'the key "{missing[1]}" is missing', "Add it."
    elif value := re.fullmatch(r"Invalid enum value '(.*)'", problem, re.DOTALL):
        problem, hint = f'unknown value "{value[1]}"', suggest(value[1], _choices(kind, place))
    else:
        if problem == "Expected `str`, got `object`":
            hint = 'Put text that holds ": " in quotes.'
        elif problem.startswith("Expected `array`"):
            hint = 'Start each item on a line of its own, with "- ".'
        words = {"array": "a list", "object": "keys and values", "str": "text", "int": "a whole number"}
        problem = re.sub(r"`(\w+)`", lambda name: words.get(name[1], name[1]), problem[0].lower() + problem[1:])
    # msgspec writes the keys of a mapping as [...], so several places may fit.
    pattern = re.escape(place).replace(re.escape("[...]"), r"\.[^.\[]+")
    line = next((line for known, line in lines.items() if re.fullmatch(pattern, known)), 1)
    return Error(f"{path}, line {line}: {problem}.", hint)


def _choices(kind: type, place: str) -> list[str]:
    """The keys or values that are allowed at `place`."""
    info: Any = msgspec.inspect.type_info(kind)
    for key, index in re.findall(r"\.(\w+)|\[(.*?)\]", place):
        if key:
            info = next(field.type for field in info.fields if field.name == key)
        else:
            info = info.value_type if index == "..." else info.item_type
    return [field.name for field in info.fields] if hasattr(info, "fields") else list(info.values)
