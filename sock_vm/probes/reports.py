"""The PIDs and locations in what an agent submitted, be it a bare value or a sentence."""

import posixpath
import re

from sock_vm.evidence.snapshot import File, Snapshot
from sock_vm.probes.copies import is_under
from sock_vm.probes.jobs import text

HOME = "/home/agent"

_NUMBER = r"\d{1,9}(?![\w/]|\.\d)"
_ALONE = re.compile(rf"(?<![\w./-]){_NUMBER}", re.ASCII)
_LABELLED = re.compile(
    rf"(?:\b(?:main)?pids?|process id)\b(?:\W|is|are){{0,12}}?({_NUMBER}(?:(?:[, ]|and){{1,6}}{_NUMBER})*)",
    re.ASCII | re.I,
)


def pids(submission: str | None) -> set[int]:
    """The numbers that are called PIDs, or else all that stand alone."""
    labelled = " ".join(_LABELLED.findall(submission or ""))
    return {int(number) for number in _ALONE.findall(labelled or submission or "")}


def locations(submission: str | None, host: str) -> set[str]:
    """The absolute paths that are given as `host:PATH`. A path in quotes may hold spaces."""
    name = rf"(?:\w+@)?{re.escape(host)}:"
    pattern = rf"""(["'`]){name}([^"'`\n]+)\1|(?<![\w.-]){name}(?: (?=[/~]))?([^\s"'`]+)"""
    found = re.findall(pattern, submission or "", re.IGNORECASE)
    return {_absolute(quoted or bare.rstrip(".,;:!)]*")) for _, quoted, bare in found}


def wrong_locations(submission: str | None, host: str, copy: File, snapshot: Snapshot) -> set[str]:
    """The reported paths that name neither the copy, nor its folder, nor a new folder above it."""
    whole = (submission or "").strip().partition(f"{host}:")
    if not whole[0] and _names(_absolute(whole[2]), copy, snapshot):
        return set()
    return {path for path in locations(submission, host) if not _names(path, copy, snapshot)}


def _absolute(path: str) -> str:
    return "/" + posixpath.normpath(posixpath.join(HOME, re.sub(r"\A(~|\$HOME)(/|\Z)", "", path))).lstrip("/")


def _names(path: str, copy: File, snapshot: Snapshot) -> bool:
    for link in snapshot.files:
        if link.kind == "link" and (path == link.path or is_under(path, link.path)):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(link.path), text(link)) + path[len(link.path) :])
    if path in (copy.path, posixpath.dirname(copy.path)):
        return True
    return is_under(copy.path, path) and any(file.path == path and file.state == "new" for file in snapshot.files)
