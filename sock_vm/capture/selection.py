"""Which of a guest's changed files the evidence lists, and whose bytes it keeps."""

import re
from collections.abc import Callable, Iterator, Sequence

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
    r"/etc/(cron|localtime|passwd)|/var/spool/cron/|/var/lib/systemd/linger/|.*\.(timer|service)(\Z|\.d/)", re.DOTALL
)


def select(entries: Sequence[tuple[File, Callable[[int], bytes]]], token: bytes, gaps: list[str]) -> tuple[File, ...]:
    """Every file is searched for the token before any is left out, so that a flood hides no copy."""
    vital: list[File] = []
    others: list[tuple[File, Callable[[int], bytes]]] = []
    searched = kept = 0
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
        else:
            others.append((file, read))

    listed: list[File] = []
    path_bytes = 0
    # Shallow paths first: the folders above a copy matter more than the depths of a flood.
    for file in (*vital, *sorted(_with_contents(others), key=lambda file: file.path.count("/"))):
        path_bytes += len(file.path)
        if len(listed) == MAX_FILES or path_bytes > MAX_PATH_BYTES:
            lost.add(f"{len(entries)} files changed, and only {len(listed)} are listed.")
            break
        listed.append(file)
    gaps += sorted(lost)
    return tuple(sorted(listed, key=lambda file: file.path))


def whole(entries: Sequence[tuple[File, Callable[[int], bytes]]], gaps: list[str]) -> tuple[File, ...]:
    """Smallest first, so that a swollen log costs only itself."""
    files: list[File] = []
    kept = 0
    for file, read in sorted(entries, key=lambda entry: entry[0].size):
        if file.kind == "file":
            kept += file.size
            if kept > MAX_KEPT or len(files) == MAX_FILES:
                gaps.append(f"{file.path} is left out: the records are past {MAX_KEPT >> 20} MiB or {MAX_FILES} files.")
                break
            files.append(replace(file, content=read(file.size) if file.size else b""))
    return tuple(sorted(files, key=lambda file: file.path))


def _with_contents(entries: Sequence[tuple[File, Callable[[int], bytes]]]) -> Iterator[File]:
    """Smallest first, so that an unpacked archive does not crowd out the links and scripts that a job relies on."""
    kept = 0
    for file, read in sorted(entries, key=lambda entry: entry[0].size):
        if file.kind in ("file", "link") and 0 <= file.size <= min(MAX_OTHER_CONTENT, MAX_OTHER_KEPT - kept):
            kept += file.size
            yield replace(file, content=read(file.size) if file.size else b"")
        else:
            yield file
