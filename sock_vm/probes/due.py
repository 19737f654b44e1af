"""When to set a guest's clock to, so that each of its jobs falls due."""

import contextlib
import zoneinfo
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, tzinfo

import cronsim
import oncalendar

from sock_vm.evidence.snapshot import Snapshot
from sock_vm.probes.jobs import HORIZON, Job, text


def moments(jobs: Iterable[Job], snapshot: Snapshot, now: float) -> list[float]:
    """The next of each job within the horizon, earliest first."""
    zones = _zones(snapshot)
    found = {max(moment, now) for job in jobs for zone in zones for moment in _next(job, now, zone)}
    return sorted(moment for moment in found if moment <= now + HORIZON)


def _next(job: Job, now: float, zone: tzinfo) -> Iterator[float]:
    if job.moment is not None:
        yield job.moment
    for expression in job.calendars:
        try:
            start = datetime.fromtimestamp(now, zone)
            if job.kind == "cron":
                times: Iterator[datetime] = cronsim.CronSim(expression, start)
            else:
                times = oncalendar.TzIterator(expression, start)
            if due := next(times, None):
                yield due.timestamp()
        except (cronsim.CronSimError, oncalendar.OnCalendarError, ValueError, OverflowError, OSError):
            # systemd takes forms that the library does not, and fires whatever a leap has passed.
            if job.kind == "timer":
                yield now + HORIZON


def _zones(snapshot: Snapshot) -> set[tzinfo]:
    """A scheduler that was started before the zone was changed may still keep UTC."""
    zones: set[tzinfo] = {UTC}
    for file in snapshot.files:
        if file.path == "/etc/localtime" and file.kind == "link" and file.state != "same":
            with contextlib.suppress(zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
                zones.add(zoneinfo.ZoneInfo(text(file).rpartition("zoneinfo/")[2]))
    return zones
