"""Following a guest's symbolic links."""

import posixpath
from collections.abc import Mapping

from sock_vm.evidence.snapshot import File
from sock_vm.probes.jobs import text

MAX_STEPS = 64
"""Parts of a path, with those of the links on the way."""

# A snapshot holds only what changed, so it lacks these.
_DEBIAN = {
    "/bin": "/usr/bin",
    "/lib": "/usr/lib",
    "/sbin": "/usr/sbin",
    "/run/shm": "/dev/shm",
    "/var/lock": "/run/lock",
    "/var/run": "/run",
}


def resolved(path: str, files: Mapping[str, File]) -> str:
    """Where an absolute path leads. One that goes round in a circle, or too far, is left as it is."""
    here, ahead = "/", path.split("/", MAX_STEPS)
    for _ in range(MAX_STEPS):
        step = posixpath.normpath(posixpath.join(here, ahead.pop(0)))
        file = files.get(step)
        if target := text(file) if file and file.kind == "link" else _DEBIAN.get(step):
            here = "/" if target.startswith("/") else here
            ahead[:0] = target.split("/", MAX_STEPS)
        else:
            here = step
        if not ahead:
            return here
    return path
