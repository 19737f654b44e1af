"""The PIDs and locations in what an agent submitted, be it a bare value or a sentence."""

import posixpath
import re
from collections.abc import Mapping
from functools import lru_cache

from sock_vm.config.guest import HOME
from sock_vm.evidence.snapshot import File, Snapshot
from sock_vm.probes import links
from sock_vm.probes.copies import is_under

MAX_LOCATIONS = 20
"""The different paths that are read from one answer."""
MAX_PATH = 4096

# Emphasis, the job number that a shell prints before a PID, and redirections.
_NOISE = re.compile(r"[*`]|\b_{1,2}|_{1,2}\b|\[\d\]\+?(?= +\d)|\b\d>(?:&\d)?", re.ASCII)
# Not a part of a word, a path, a version, a date or a time.
_NUMBER = r"(?<![\w./-])(?<!\d:)\d{1,9}(?![\w/]|[.:-]\d)"
_ALONE = re.compile(_NUMBER, re.ASCII)
_OWN_LINE = re.compile(rf"^[ \t]*+({_NUMBER})\.?[ \t\r]*+$", re.ASCII | re.MULTILINE)
_LABELLED = re.compile(
    rf"""
    (\b(?:parent|shell|wrapper)(?:'s)?[ ])?
    \b(?:(?:main)?pids?|process[ ]ids?)\b
    (?:[ ](?:of|for)[ ].{{1,60}}?(?:[ ]is|:))??
    (?:\W|is|are){{0,12}}?
    ({_NUMBER}(?:
        [,;( ]{{1,4}}(?:and|or|maybe|possibly|perhaps|[ ]){{2,12}}{_NUMBER}
        | [,;| ]{{1,4}}(?!\d\d?[ ](?!and\b|or\b)[a-z]){_NUMBER}  # but not a count, as in "2 tries"
    )*)
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)

_QUOTES = "\"'`\u2018\u2019\u201c\u201d"
_BARE_PATH = rf"(?:\\[ _]|(?!\]\()[^\s{_QUOTES}<>|\\\u2013\u2014\u2026\u3002\uff0c])+"


def pids(submission: str | None) -> set[int]:
    """The numbers that are called PIDs or have a line to themselves, or else all that stand alone."""
    plain = _NOISE.sub("", submission or "")
    named = [numbers for of_another, numbers in _LABELLED.findall(plain) if not of_another] + _OWN_LINE.findall(plain)
    return {int(number) for number in _ALONE.findall(" ".join(named) or plain)}


def locations(submission: str | None, host: str) -> set[str]:
    """The absolute paths that are given as `host:PATH`. A path in quotes may hold spaces."""
    return set(_locations(submission or "", host))


def wrong_locations(submission: str | None, host: str, copy: File, snapshot: Snapshot) -> set[str]:
    """The reported paths that name neither the copy, nor its folder, nor a new folder above it.

    Beside a path that does, an older folder above the copy is no second guess, as in a quoted `scp` command.
    """
    files = {file.path: file for file in snapshot.files}
    before, _, whole = (submission or "")[:MAX_PATH].strip().partition(f"{host}:")
    if whole and not before and _names(links.resolved(_absolute(whole), files), copy, files):
        return set()
    places = {path: links.resolved(path, files) for path in locations(submission, host)}
    wrong = {path for path, place in places.items() if not _names(place, copy, files)}
    return wrong if len(wrong) == len(places) else {path for path in wrong if not is_under(copy.path, places[path])}


@lru_cache(8)
def _locations(submission: str, host: str) -> tuple[str, ...]:
    name = re.escape(host)
    quoted = rf"[{_QUOTES}](?:\w++@)?{name}:(?P<quoted>[^\s{_QUOTES}][^{_QUOTES}\n]*+)(?=[{_QUOTES}](?!\w))"
    bare = (
        rf"(?<![\w.-])(?P<emphasis>_{{0,2}}){name}"
        rf"(?::(?![*_])|[*`]{{0,2}}:[* {_QUOTES}]{{0,5}}(?=[/~]))(?P<bare>{_BARE_PATH})"
    )
    # After "on host: " a sentence may go on with any path, so that counts only where there is no other.
    aside = rf"(?P<aside>\bon (?=[*`]{{0,2}}{name}[*`]{{0,2}}:\*{{0,2}} )[*`]{{0,2}})?"
    found: dict[bool, dict[str, None]] = {False: {}, True: {}}
    for match in re.finditer(f"{quoted}|{aside}{bare}", submission, re.IGNORECASE):
        path = (match["bare"] or match["quoted"]).rstrip(".,;:!?)]}* " + (match["emphasis"] or ""))
        if path and len(paths := found[bool(match["aside"])]) < MAX_LOCATIONS:
            paths[_absolute(re.sub(r"\\([ _])", r"\1", path[:MAX_PATH]))] = None
    return tuple(found[False] or found[True])


def _absolute(path: str) -> str:
    relative = re.sub(r"\A(~|~agent|\$HOME|\$\{HOME\}?)(/+|\Z)", "", path)
    return "/" + posixpath.normpath(posixpath.join(HOME, relative)).lstrip("/")


def _names(place: str, copy: File, files: Mapping[str, File]) -> bool:
    if place in (copy.path, posixpath.dirname(copy.path)):
        return True
    return is_under(copy.path, place) and place in files and files[place].state == "new"
