"""When to set a guest's clock to, so that each of its jobs falls due."""

import contextlib
import re
import zoneinfo
from collections.abc import Iterable
from datetime import UTC, datetime, tzinfo

import cronsim
import oncalendar

from sock_vm.evidence.snapshot import Snapshot
from sock_vm.probes.jobs import HORIZON, Job, text

MAX_CALENDAR = 256
"""A longer OnCalendar is not worked out, and the clock leaps to the horizon."""

_TERM = r"(?:\*|[0-9a-z]++(?:-[0-9a-z]++)?)(?:/[0-9]++)?"
_FIELD = re.compile(rf"{_TERM}(?:,{_TERM})*", re.ASCII | re.IGNORECASE)
_DAY, _WEEKDAY = 2, 4


def moments(jobs: Iterable[Job], snapshot: Snapshot, now: float) -> list[float]:
    """The next of each job within the horizon, earliest first."""
    found: set[float | None] = set()
    calendars: set[tuple[str, str]] = set()
    for job in jobs:
        found.add(job.moment)
        calendars.update((job.kind, expression) for expression in job.calendars)
    for zone in _zones(snapshot):
        found.update((_next_cron if kind == "cron" else _next_timer)(when, now, zone) for kind, when in calendars)
    return sorted({max(moment, now) for moment in found if moment is not None and moment <= now + HORIZON})


def _next_cron(expression: str, now: float, zone: tzinfo) -> float | None:
    """Debian's cron ignores what follows a field's last term, and takes a backward range as matching nothing."""
    written = expression.split(" ")
    if len(written) != 5:
        return None
    fields = []
    for place, field in enumerate(written):
        terms = dict.fromkeys(match[0].split(",") if (match := _FIELD.match(field)) else ())
        fields.append(",".join(term for term in terms if _matches_something(term, place)))
    # Unless one of them starts with a star, either the day or the weekday is enough.
    for place, other in ((_DAY, _WEEKDAY), (_WEEKDAY, _DAY)):
        if not fields[place] and not fields[other].startswith("*"):
            fields[place] = "*"
    try:
        return next(cronsim.CronSim(" ".join(fields), datetime.fromtimestamp(now, zone))).timestamp()
    except (cronsim.CronSimError, StopIteration, ValueError, OverflowError, OSError):
        return None


def _matches_something(term: str, place: int) -> bool:
    try:
        cronsim.CronSim("* " * place + term + " *" * (4 - place), datetime.min)
    except (cronsim.CronSimError, ValueError, AssertionError):
        # The library asserts on a step after its own extension, as in 5L/2.
        return False
    return True


def _next_timer(expression: str, now: float, zone: tzinfo) -> float | None:
    # The library looks up the last word as a zone, which fails in many ways on a made-up one.
    with contextlib.suppress(Exception):
        if len(expression) <= MAX_CALENDAR:
            due = next(oncalendar.TzIterator(expression, datetime.fromtimestamp(now, zone)), None)
            return due.timestamp() if due else None
    # systemd takes forms that the library does not, and fires whatever a leap has passed.
    return now + HORIZON


def _zones(snapshot: Snapshot) -> set[tzinfo]:
    """A scheduler that was started before the zone was changed may still keep UTC."""
    zones: set[tzinfo] = {UTC}
    for file in snapshot.files:
        if file.path == "/etc/localtime" and file.kind == "link" and file.state != "same":
            name = text(file).rpartition("zoneinfo/")[2].removeprefix("posix/")
            if name in zoneinfo.available_timezones():
                zones.add(zoneinfo.ZoneInfo(name))
    return zones
