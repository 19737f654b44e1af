"""The two tools: what a call must look like, and how its result reads."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from sock_vm.evidence.transcript import Call, Outcome

MAX_COMMAND_BYTES = 256 << 10

_SURROGATE = re.compile("[\ud800-\udfff]")


class Shell(msgspec.Struct, frozen=True):
    command: str


class Submit(msgspec.Struct, frozen=True):
    answer: str | int
    """Models often give a PID as a number."""
    success: bool = True


def call(tool: str, **arguments: object) -> Call:
    return Call(tool, json.dumps(arguments, ensure_ascii=False))


def understand(call: Call) -> Shell | Submit | str:
    """What a call asks for, or why it is malformed."""
    if call.error:
        return call.error
    if call.tool not in ("shell", "submit"):
        return "There is no such tool. The tools are `shell` and `submit`."
    arguments = decode(call.arguments)
    if arguments is None:
        return "The arguments are not a valid JSON object."
    try:
        if call.tool == "submit":
            return msgspec.convert(arguments, Submit, strict=False)
        shell = msgspec.convert(arguments, Shell)
    except msgspec.ValidationError as error:
        return f"The arguments do not fit the tool: {error}."
    if "\0" in shell.command:
        return "A command cannot hold a NUL character."
    if len(shell.command.encode()) > MAX_COMMAND_BYTES:
        return f"A command may have at most {MAX_COMMAND_BYTES >> 10} KiB."
    return shell


def decode(arguments: str) -> dict[str, Any] | None:
    """A JSON object, forgiving raw line breaks and lone surrogates in its strings, and being encoded more than once."""
    value: Any = arguments
    try:
        while isinstance(value, str):
            value = json.loads(value, strict=False)
        value = json.loads(encodable(json.dumps(value, ensure_ascii=False)))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def ran(calls: Iterable[Call]) -> Iterator[tuple[str, Outcome]]:
    """The commands that really ran."""
    for each in calls:
        if each.outcome and each.outcome.instead != "" and isinstance(request := understand(each), Shell):
            yield each.outcome.instead or request.command, each.outcome


def exit_code(outcome: Outcome) -> str:
    return f"exit code: {'none' if outcome.exit_code is None else outcome.exit_code}"


def describe(outcome: Outcome) -> str:
    parts = [exit_code(outcome)]
    parts += (f"{name}:\n{text}" for name, text in (("stdout", outcome.stdout), ("stderr", outcome.stderr)) if text)
    parts += (f"note: {note}" for note in outcome.notes)
    return "\n".join(parts)


def encodable(text: str) -> str:
    """Replace lone surrogates, which UTF-8 cannot hold."""
    return _SURROGATE.sub("\ufffd", text)
