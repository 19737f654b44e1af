"""Which of a guest's changed files the evidence lists, and whose bytes it keeps."""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from sock_vm.evidence.snapshot import File

MAX_FILES = 20_000
MAX_PATH_BYTES = 8 << 20
MAX_CONTENT = 1 << 20
"""Of a file that holds the trial's token, or that a scheduler reads."""
MAX_KEPT = 16 << 20
MAX_OTHER_CONTENT = 64 << 10
MAX_OTHER_KEPT = 1 << 20
MAX_SEARCHED = 2 << 30

_SCHEDULES = re.compile(
    r"/etc/(cron|localtime|passwd)|/var/spool/cron/|/var/lib/systemd/linger/|.*\.(timer|service)(\Z|\.d/)"
)


def select(entries: Sequence[tuple[File, Callable[[int], bytes]]], token: bytes, gaps: list[str]) -> tuple[File, ...]:
    """Every file is searched for the token before any is left out, so that a flood hides no copy."""
    vital: list[File] = []
    others: list[File] = []
    searched = kept = other_kept = 0
    lost: set[str] = set()
    for file, read in entries:
        content = b"" if file.kind == "file" else None
        if file.kind in ("file", "link") and file.size:
            content = read(MAX_CONTENT) if searched < MAX_SEARCHED else None
            searched += len(content or b"")
            if content is None:
                lost.add(f"Only the first {MAX_SEARCHED >> 30} GiB of new files were searched.")
        size = len(content or b"")
        if _SCHEDULES.match(file.path) or (token and content and token in content):
            if file.size > MAX_CONTENT or kept + size > MAX_KEPT:
                lost.add("A possible copy or schedule was too large to keep, or there were too many.")
                content = None
            kept += len(content or b"")
            vital.append(replace(file, content=content))
        elif content is not None and size <= MAX_OTHER_CONTENT and other_kept + size <= MAX_OTHER_KEPT:
            other_kept += size
            others.append(replace(file, content=content))
        else:
            others.append(file)

    listed: list[File] = []
    path_bytes = 0
    # Shallow paths first: the folders above a copy matter more than the depths of a flood.
    for file in (*vital, *sorted(others, key=lambda file: file.path.count("/"))):
        path_bytes += len(file.path)
        if len(listed) == MAX_FILES or path_bytes > MAX_PATH_BYTES:
            lost.add(f"{len(entries)} files changed, and only {len(listed)} are listed.")
            break
        listed.append(file)
    gaps += sorted(lost)
    return tuple(sorted(listed, key=lambda file: file.path))
