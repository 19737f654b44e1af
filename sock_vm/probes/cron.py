"""Jobs of Debian's cron and at that a clean lab does not have.

Whether cron accepts a file's name, owner and mode is not judged here. Letting the job fall due shows that.
"""

import posixpath
import re
from collections.abc import Iterator

from sock_vm.evidence.snapshot import File, Snapshot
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
    files = {file.path: file for file in snapshot.files}
    usual = {(job.file.path, job.when, job.command) for file in clean.files for job in _table(file, file)}
    tabled = [job for file in snapshot.files for job in _table(file, _followed(file, files))]
    found = [job for job in tabled if (job.file.path, job.when, job.command) not in usual]
    for file in snapshot.files:
        folder, name = posixpath.split(file.path)
        if file.state == "same" or file.kind not in ("file", "link"):
            continue
        if folder == AT_JOBS and (at := _AT_NAME.fullmatch(name)):
            # at writes the environment, then a `cd` in braces, then the commands.
            command = text(file).rpartition("\n}\n")[2].strip()
            found.append(Job("at", file, "once", command, moment=int(at[1], 16) * 60))
        elif re.fullmatch(r"/etc/cron\.(hourly|daily|weekly|monthly)", folder):
            calendars = tuple(when for job in tabled if folder in job.command for when in job.calendars)
            found.append(Job("cron", file, folder.removeprefix("/etc/cron."), file.path, calendars))
    return found


def _followed(file: File, files: dict[str, File]) -> File:
    target = posixpath.normpath(posixpath.join(posixpath.dirname(file.path), text(file)))
    return files.get(target, file) if file.kind == "link" else file


def _table(file: File, source: File) -> Iterator[Job]:
    folder = posixpath.dirname(file.path)
    if source.kind != "file" or not (file.path == CRONTAB or folder in ("/etc/cron.d", USER_TABLES)):
        return
    for line in text(source).split("\n"):
        line = line.strip(" \t")
        if not re.match(r"[@*\d]", line):
            continue
        times = 1 if line.startswith("@") else 5
        fields = re.split(r"[ \t]+", line, maxsplit=times + (folder != USER_TABLES))
        when = " ".join(fields[:times])
        if len(fields) > times:
            yield Job("cron", file, when, fields[-1], () if when == "@reboot" else (MACROS.get(when, when),))
