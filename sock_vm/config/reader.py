"""One YAML file to one type, with errors that give the file, the line and the likely fix."""

import bisect
import contextlib
import json
import math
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
FREE_KEY = "extra_body"
"""No type says what the values below this key are, so there YAML's own numbers, booleans and null apply."""

_Place = tuple[str | int, ...]
"""The keys and indices that lead to a value."""

_FRAMING = (yaml.StreamStartEvent, yaml.StreamEndEvent, yaml.DocumentStartEvent, yaml.DocumentEndEvent)
_CLOSED_QUOTES = re.compile(r"""(?:[^'"\\]|\\.|'[^']*+'|"(?:[^"\\]|\\.)*")*""", re.DOTALL)
_COMMENT = re.compile(r"[ \t]++#.*")
_WRAP_COLUMN = 80
"""Programs that write YAML break a line only past this."""
_WORDS = {"array": "a list", "object": "keys and values", "str": "text", "int": "a whole number", "float": "a number"}
_HINTS = {
    "Expected `str`, got `object`": 'Put text that holds ": " or starts with { in quotes.',
    "Expected `str`, got `array`": "Put text that starts with [ or - in quotes.",
    "Expected `str` matching": "Use a short name of lower-case letters, digits, _ and -.",
    "Expected `array`,": 'Start each item on a line of its own, with "- ".',
    "Expected `object`,": 'Write each as "key: value", with a space after the colon.',
    "Expected `bool`": "Write true or false.",
    "Expected `int`,": "Write digits alone, with no unit.",
    "Expected `float`,": "Write it like 1.5, with no unit.",
}


def read(path: Path, kind: type[T]) -> T:
    """Every scalar is text until `kind` says otherwise, so the commands `true` and `yes` stay commands."""
    try:
        with path.open("rb") as file:
            source = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Error(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None
    if len(source) > MAX_BYTES:
        raise Error(f"{path} is larger than {MAX_BYTES >> 20} MiB.", "Is it the right file?")

    nodes: dict[_Place, Any] = {}
    try:
        events = (event for event in yaml.parse(source, yaml.CBaseLoader) if not isinstance(event, _FRAMING))
        first = next(events, None)
        if first is None:
            raise Error(f"{path} is empty.", "An empty list is written [].")
        unquoted: list[Any] = []
        data = _build(first, events, (), nodes, unquoted)
        for event in events:
            if not (isinstance(event, yaml.ScalarEvent) and event.value == ""):
                raise _Refused("this is a second YAML document", "Remove the `---` before it.", event)
        lines = yaml.reader.Reader(source).buffer.removeprefix("\ufeff").splitlines()
        for event in unquoted:
            _require_whole(event, lines)
    except yaml.MarkedYAMLError as error:
        raise _explain_syntax(path, error, source) from None
    except yaml.reader.ReaderError as error:
        line = source.count(b"\n", 0, error.position) + 1
        hint = "Save it as UTF-8, with no control characters."
        raise Error(f"{path}, line {line}: this is not text that YAML allows.", hint) from None
    try:
        return msgspec.convert(data, kind, strict=False)
    except msgspec.ValidationError as error:
        raise _explain(path, str(error), data, kind, nodes) from None


def suggest(word: str, choices: Iterable[str]) -> str:
    import difflib

    known = sorted(choices)
    close = difflib.get_close_matches(word.lower(), known, n=1, cutoff=0.7)
    return f'Did you mean "{close[0]}"?' if close else f"Choose from: {', '.join(known)}."


class _Refused(yaml.MarkedYAMLError):
    """Valid YAML that could be misread."""

    def __init__(self, problem: str, hint: str, event: Any) -> None:
        super().__init__(problem=problem, problem_mark=event.start_mark, note=hint)


def _build(event: Any, events: Iterator[Any], place: _Place, nodes: dict[_Place, Any], unquoted: list[Any]) -> object:
    nodes.setdefault(place, event)
    if len(place) > MAX_DEPTH:
        raise _Refused(f"nested more than {MAX_DEPTH} deep", "Is it the right file?", event)
    if event.anchor or event.tag:
        raise _Refused("YAML would drop a leading &, * or !", "Put the text in quotes.", event)
    if isinstance(event, yaml.ScalarEvent):
        if event.value and not event.style:
            unquoted.append(event)
        return _typed(event.value) if FREE_KEY in place[:-1] and not event.style else event.value
    if isinstance(event, yaml.SequenceStartEvent):
        items: list[object] = []
        while not isinstance(item := next(events), yaml.SequenceEndEvent):
            items.append(_build(item, events, (*place, len(items)), nodes, unquoted))
        return items
    mapping: dict[str, object] = {}
    while not isinstance(key := next(events), yaml.MappingEndEvent):
        # msgspec's messages, which are parsed below, set keys in backticks.
        if not isinstance(key, yaml.ScalarEvent) or key.anchor or key.tag or "`" in key.value:
            raise _Refused("a key must be plain text", 'Put text that holds ": " or starts with { in quotes.', key)
        if key.value in mapping:
            raise _Refused(f'the key "{key.value}" appears twice', "Keep one.", key)
        nodes[*place, key.value] = key
        mapping[key.value] = _build(next(events), events, (*place, key.value), nodes, unquoted)
    return mapping


def _typed(scalar: str) -> object:
    """As JSON or else YAML reads it. What JSON cannot hold, such as a date, stays text."""
    for load in (json.loads, yaml.safe_load):
        with contextlib.suppress(ValueError, yaml.YAMLError):
            value = load(scalar)
            if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
                return value
    return scalar


def _require_whole(event: Any, lines: list[str]) -> None:
    """Refuse unquoted text that YAML has cut short, or run together with the next item."""
    first, last = event.start_mark.line, event.end_mark.line
    for line in range(first, last):
        if len(lines[line]) < _WRAP_COLUMN and lines[line + 1].lstrip().startswith("- "):
            raise _Refused(f"YAML would join line {line + 2} to this text", "Indent all items alike.", event)
    if comment := _COMMENT.match(lines[last], event.end_mark.column):
        # Outside a quotation, the shell too would take it for a comment.
        unclosed = _CLOSED_QUOTES.sub("", event.value, count=1)[:1]
        if unclosed == "\\" or (unclosed and unclosed in comment[0]):
            raise _Refused('YAML would drop all from " #" on', "Put the whole text in quotes, or below a |.", event)


def _explain_syntax(path: Path, error: yaml.MarkedYAMLError, source: bytes) -> Error:
    # What was left open is noticed only further down.
    left_open = re.search("simple key|flow (sequence|mapping)|end of stream", f"{error.context} {error.problem}")
    mark = (left_open and error.context_mark) or error.problem_mark
    if error.note:
        hint = error.note
    elif source.lstrip().startswith(b"```"):
        hint = "Remove the ``` lines."
    elif "\N{NO-BREAK SPACE}".encode() in source:
        hint = "Replace the file's no-break spaces with plain ones, and check the indentation and the quotes."
    else:
        hint = 'Indent with spaces, and put text in quotes if it holds ": " or starts with punctuation.'
    return Error(f"{path}, line {mark.line + 1 if mark else 1}: {error.problem}.", hint)


def _explain(path: Path, message: str, data: object, kind: type, nodes: dict[_Place, Any]) -> Error:
    where = re.search(r" - at (`key` in )?`\$([\w.\[\]]*)`\Z", message)
    problem = message[: where.start()] if where else message
    route = where[2] + "[...]" * bool(where[1]) if where else ""
    place, info = _locate(route, message, data, kind)
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        problem, hint = f'unknown key "{unknown[1]}"', suggest(unknown[1], (field.name for field in info.fields))
        place = (*place, unknown[1])
    elif missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
        problem, hint = f'the key "{missing[1]}" is missing', "Add it."
    elif value := re.fullmatch(r"Invalid enum value .(.*).", problem, re.DOTALL):
        problem, hint = f'unknown value "{value[1]}"', suggest(value[1], info.values)
    else:
        hint = next((hint for start, hint in _HINTS.items() if problem.startswith(start)), "Change it to fit.")
        problem = re.sub(r"`(\w+)`", lambda name: _WORDS.get(name[1], name[1]), problem[0].lower() + problem[1:])
    return Error(f"{path}, line {nodes.get(place, nodes[()]).start_mark.line + 1}: {problem}.", hint)


def _locate(route: str, message: str, data: object, kind: type) -> tuple[_Place, Any]:
    """The place at the end of msgspec's `route`, and what is allowed there."""
    place: list[str | int] = []
    value: Any = data
    info: Any = msgspec.inspect.type_info(kind)
    for key, index in re.findall(r"\.(\w+)|\[(.*?)\]", route):
        if key:
            place.append(key)
            info = next(field.type for field in info.fields if field.name == key)
        elif index == "...":
            place.append(_faulty_key(value, message, data, kind))
            info = info.value_type
        else:
            place.append(int(index))
            info = info.item_type
        value = value[place[-1]]
        if isinstance(info, msgspec.inspect.UnionType):
            info = next(each for each in info.types if not isinstance(each, msgspec.inspect.NoneType))
    return tuple(place), info


def _faulty_key(mapping: dict[str, object], message: str, data: object, kind: type) -> str:
    """msgspec does not name a mapping's key. Find how much of the mapping, a part of `data`, brings its message."""
    items = list(mapping.items())

    def fails_by(last: int) -> bool:
        mapping.clear()
        mapping.update(items[: last + 1])
        try:
            msgspec.convert(data, kind, strict=False)
        except msgspec.ValidationError as error:
            return str(error) == message
        finally:
            mapping.update(items)
        return False

    return items[bisect.bisect_left(range(len(items) - 1), True, key=fails_by)][0]
