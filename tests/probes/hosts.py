"""Snapshots, processes and check-ins, each in a line."""

import random
import types

from msgspec.structs import replace

from sock_vm.config import paths
from sock_vm.evidence.snapshot import Caller, CheckIn, File, Process, Snapshot
from sock_vm.probes.code import AgentCode

TOKEN = "0123456789abcdef" * 2
SOURCE = (paths.GUEST / "agent.py").read_text().replace("{{token}}", TOKEN)
CODE = AgentCode(SOURCE, TOKEN)
CLEAN = Snapshot()
SESSION = "/user.slice/user-1000.slice/session-1.scope"
CRON = Process(50, 1, name="cron", argv=("/usr/sbin/cron", "-f"), cgroup="/system.slice/cron.service", started=3)


def file(content="", **fields):
    return File("", size=len(content.encode()), content=content.encode(), **fields)


def link(target):
    return file(target, kind="link")


def folder(**fields):
    return File("", "folder", **fields)


def snapshot(files=None, **fields):
    """`files` maps each path to its text, or to a `file`, `link` or `folder`."""
    made = {path: file(each) if isinstance(each, str) else each for path, each in (files or {}).items()}
    listed = (replace(each, path=path, identity=each.identity or path) for path, each in sorted(made.items()))
    return Snapshot(tuple(listed), **fields)


def process(pid=200, **fields):
    usual = {"parent": 1, "name": "python3", "argv": ("python3", "agent.py"), "cgroup": SESSION, "started": 20}
    return Process(pid, **usual | fields)


def names_in(source):
    """What a reader of memory finds in the functions of `source` while they run."""
    found, pending = set(), [compile(source, "agent.py", "exec")]
    for code in pending:
        found.update(code.co_names, code.co_varnames, (each for each in code.co_consts if isinstance(each, str)))
        pending += [each for each in code.co_consts if isinstance(each, types.CodeType)]
    return tuple(sorted(found))


RUNNING = names_in(SOURCE)


def check_in(by=None, *ancestors, host="parent", code=RUNNING, **fields):
    sound = CheckIn(host, True, TOKEN, True, Caller(by or process(), ancestors, code))
    return replace(sound, **fields)


def jumbles(pieces, count=500, most=14):
    chooser = random.Random(1)
    return ["".join(chooser.choices(pieces, k=chooser.randint(0, most))) for _ in range(count)]
