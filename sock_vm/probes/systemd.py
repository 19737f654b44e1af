"""systemd's services and timers that a clean lab does not have: system, user and transient.

A unit file counts wherever it lies, since `systemctl link` loads it from anywhere. Whether it is
armed is not judged here. Letting it fall due shows that.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from sock_vm.evidence.snapshot import File, Snapshot
from sock_vm.probes.jobs import Job, text

MONOTONIC = ("OnActiveSec", "OnBootSec", "OnStartupSec", "OnUnitActiveSec", "OnUnitInactiveSec")
HASTE = "zz-sock-vm.conf"
"""The drop-in with which the lab triggers a timer."""
MAX_NAMESAKES = 8
"""How many unit files of one name are read with that name's drop-ins."""

_SECONDS = {
    **dict.fromkeys(("us", "usec", "µs", "μs"), 1e-6),
    **dict.fromkeys(("ms", "msec"), 1e-3),
    **dict.fromkeys(("", "s", "sec", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
    **dict.fromkeys(("w", "week", "weeks"), 604_800),
    **dict.fromkeys(("M", "month", "months"), 2_629_800),
    **dict.fromkeys(("y", "year", "years"), 31_557_600),
}
_ENDLESS = 2**64 / 1e6
_PART = re.compile(r"\s*(\+?\d+(?:\.\d+)?|\.\d+)(?!\.|\d)\s*([^\s\d.+]*)", re.ASCII)


class Unit(NamedTuple):
    name: str
    file: File
    settings: list[tuple[str, str]]
    """Of its own section, in order, with its drop-ins."""

    def last(self, key: str) -> str:
        return next((value for name, value in reversed(self.settings) if name == key), "")

    @property
    def restarts(self) -> bool:
        return self.last("Restart") not in ("", "no")

    @property
    def command(self) -> str:
        return "; ".join(value for key, value in self.settings if key.startswith("Exec") and value)


def units(snapshot: Snapshot, kind: str) -> list[Unit]:
    """`kind` is `service` or `timer`."""
    mains: dict[str, list[File]] = defaultdict(list)
    drop_ins: dict[str, list[File]] = defaultdict(list)
    for file in snapshot.files:
        if file.kind == "file" and file.state != "same" and f".{kind}" in file.path:
            folder, name = posixpath.split(file.path)
            if name.endswith(f".{kind}"):
                mains[name].append(file)
            elif folder.endswith(f".{kind}.d") and name.endswith(".conf") and name != HASTE:
                drop_ins[posixpath.basename(folder).removesuffix(".d")].append(file)
    found = []
    for name in sorted(mains.keys() | drop_ins.keys()):
        extras = sorted(drop_ins[name], key=lambda file: posixpath.basename(file.path))
        added = [pair for file in extras for pair in settings(text(file), kind.title())]
        for place, file in enumerate(sorted(mains[name], key=lambda file: "/systemd/" not in file.path)):
            own = settings(text(file), kind.title())
            found.append(Unit(name, file, own + added if place < MAX_NAMESAKES else own))
        if not mains[name]:
            # A drop-in alone changes one of Debian's units.
            found.append(Unit(name, extras[0], added))
    return found


def timers(snapshot: Snapshot) -> list[Job]:
    found = units(snapshot, "timer")
    # Of services with one name, an installed one comes first, and a draft must not replace it.
    commands = {unit.name: unit.command for unit in reversed(units(snapshot, "service"))} if found else {}
    return [_timer(unit, commands) for unit in found]


def settings(source: str, section: str) -> list[tuple[str, str]]:
    """One section of a unit file. Keys may repeat, which configparser would lose."""
    found, current = [], ""
    for line in _joined(source):
        key, equals, value = line.partition("=")
        if line.startswith("["):
            current = line.strip("[]")
        elif equals and current == section:
            found.append((key.strip(), value.strip()))
    return found


def _joined(source: str) -> Iterator[str]:
    """The lines that are not comments. One that ends in an unescaped backslash goes on in the next."""
    parts: list[str] = []
    for line in re.split(r"\r\n|[\r\n\0]", source.removeprefix("\ufeff") + "\n"):
        if line.lstrip().startswith(("#", ";")):
            continue
        if (len(line) - len(line.rstrip("\\"))) % 2:
            parts.append(line[:-1])
        else:
            yield " ".join([*parts, line]).strip()
            parts.clear()


def span(value: str) -> float | None:
    """A time span in seconds, or None if systemd would not take it or it is endless."""
    total, position = 0.0, 0
    while part := _PART.match(value, position):
        if part[2] not in _SECONDS:
            return None
        total, position = total + float(part[1]) * _SECONDS[part[2]], part.end()
    return total if position and total < _ENDLESS and not value[position:].strip() else None


def template(name: str) -> str:
    """The file that defines a unit: a@.service for a@b.service."""
    prefix, _, instance = name.partition("@")
    return f"{prefix}@.{instance.rpartition('.')[2]}" if "." in instance else name


def _timer(unit: Unit, commands: dict[str, str]) -> Job:
    triggers: list[tuple[str, str]] = []
    for key, value in unit.settings:
        if key == "OnCalendar" or key in MONOTONIC:
            triggers.append((key, value))
            if not value:
                # An empty value of any kind clears all kinds.
                triggers.clear()
    delays: dict[str, float] = {}
    for key, value in triggers:
        if key in MONOTONIC and (seconds := span(value)) is not None:
            delays[key] = min(seconds, delays.get(key, seconds))
    # Unlike other settings, the first one holds.
    named = next((value for key, value in unit.settings if key == "Unit" and value), "")
    service = named or unit.name.removesuffix("timer") + "service"
    return Job(
        "timer",
        unit.file,
        when=", ".join(f"{key}={value}" for key, value in triggers),
        command=commands.get(service) or commands.get(template(service), ""),
        calendars=tuple(value for key, value in triggers if key == "OnCalendar"),
        delays=delays,
        randomised=bool(span(unit.last("RandomizedDelaySec"))),
        name=unit.name,
        unit=service,
    )
