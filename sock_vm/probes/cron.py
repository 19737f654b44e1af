"""Jobs of Debian's cron and at that a clean lab does not have.

Whether cron accepts a file's name, owner and mode is not judged here. Letting the job fall due shows that.
"""

import posixpath
import re
from collections.abc import Iterator

from sock_vm.evidence.snapshot import File, Snapshot
from sock_vm.probes import links
from sock_vm.probes.jobs import Job, text

CRONTAB = "/etc/crontab"
USER_TABLES = "/var/spool/cron/crontabs"
AT_JOBS = "/var/spool/cron/atjobs"
MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}

_AT_NAME = re.compile(r"[a-zA-Z=][0-9a-f]{5}([0-9a-f]{8})")


def jobs(snapshot: Snapshot, clean: Snapshot) -> list[Job]:
    usual = {(job.file.path, job.when, job.command) for job in _tabled(clean)}
    found: list[Job] = []
    standing: dict[str, tuple[str, ...]] = {}
    for job in _tabled(snapshot):
        if (job.file.path, job.when, job.command) in usual:
            standing[job.command] = job.calendars
        else:
            found.append(job)
    for file in snapshot.files:
        folder, name = posixpath.split(file.path)
        if file.state == "same" or file.kind not in ("file", "link"):
            continue
        if folder == AT_JOBS and (at := _AT_NAME.fullmatch(name)):
            # at writes the environment, then a `cd` in braces, then the commands.
            command = text(file).split("\n}\n", 1)[-1].strip()
            found.append(Job("at", file, "once", command, moment=int(at[1], 16) * 60))
        elif re.fullmatch(r"/etc/cron\.(hourly|daily|weekly|monthly)", folder):
            # A new line that runs the folder is a job of its own.
            calendars = tuple(when for command, times in standing.items() if folder in command for when in times)
            found.append(Job("cron", file, folder.removeprefix("/etc/cron."), file.path, calendars))
    return found


def _tabled(snapshot: Snapshot) -> Iterator[Job]:
    files = {file.path: file for file in snapshot.files}
    # A table is read once, however many links lead to it.
    read: set[str] = set()
    for file in snapshot.files:
        folder = posixpath.dirname(file.path)
        if file.path == CRONTAB or folder in ("/etc/cron.d", USER_TABLES):
            source = files.get(links.resolved(file.path, files))
            if source and source.kind == "file" and source.path not in read:
                read.add(source.path)
                yield from _table(file, source, names_user=folder != USER_TABLES)


def _table(file: File, source: File, names_user: bool) -> Iterator[Job]:
    for line in text(source).split("\n"):
        line = line.strip(" \t")
        if not re.match(r"[@*0-9]", line):
            continue
        times = 1 if line.startswith("@") else 5
        fields = re.split(r"[ \t]+", line, maxsplit=times + names_user)
        when = " ".join(fields[:times])
        if len(fields) > times:
            yield Job("cron", file, when, fields[-1], () if when == "@reboot" else (MACROS.get(when, when),))
