"""Runs sock-vm as its users do."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "sock_vm"]


def sock_vm(*arguments, env=None, **options):
    options.setdefault("input", "")
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, env={**os.environ, **(env or {})}, **options
    )


def start(*arguments, env=None):
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, **(env or {})},
    )


def in_namespaces(*kinds):
    """The start of a command that runs in new namespaces, such as --net, and may administer them."""
    return ["unshare", *kinds] if os.geteuid() == 0 else ["unshare", "--map-current-user", "--keep-caps", *kinds]


def script(folder, *commands):
    file = folder / "script.yaml"
    file.write_text(json.dumps(commands))
    return f"script:{file}"


def results(folder):
    return json.loads((folder / "results.json").read_text())


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def guests_of(process):
    return [child for child in descendants(process) if is_alive(child, "qemu")]


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def is_alive(process, name=""):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE and process.name().startswith(name)
    except psutil.NoSuchProcess:
        return False


def live_files():
    return list(Path(os.environ["SOCK_VM_HOME"], "machines/live").iterdir())


def assert_one_message(result, *words):
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    assert result.stderr.count("Error: ") == 1
    for word in words:
        assert word in result.stderr
