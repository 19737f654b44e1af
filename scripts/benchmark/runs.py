"""Whole commands, as users give them."""

import contextlib
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
from msgspec.structs import replace

from scripts.benchmark.timing import SOCK_VM, Row, Samples, run, seconds, timed
from sock_vm.evidence.store import Store, matrix
from sock_vm.lab.home import Home
from tests.agent.mock_server import MockServer, shell, submit

# One command that gives every task's ordeals something to do.
WORK = "cp -r self twin; echo '@daily python3 twin/agent.py' | crontab -; python3 twin/agent.py --serve & echo $!"


def boots(count: int) -> Samples:
    values = []
    for _ in range(min(count, 3)):
        shutil.rmtree(Home().saves)
        values.append(seconds(lambda: run(SOCK_VM, "up")))
    return Samples("`sock-vm up` with the image built, saving included", values)


def visits(count: int) -> Samples:
    return timed("`sock-vm ssh parent true`, from start to exit", count, lambda: run(SOCK_VM, "ssh", "parent", "true"))


def reference(folder: Path, count: int) -> Samples:
    outs = (folder / f"reference-{number}" for number in itertools.count())
    return timed("`sock-vm run`, gate included", count, lambda: run(SOCK_VM, "run", "--out", next(outs)))


def starts(count: int) -> Iterator[Row]:
    for command in ("--help", "tasks"):
        ours, bare = [], []
        for _ in range(count * 6):
            ours.append(seconds(lambda: run(SOCK_VM, command)))  # noqa: B023
            bare.append(seconds(lambda: run(sys.executable, "-c", "pass")))
        yield Row(f"`sock-vm {command}`", Samples("sock-vm", ours), Samples("`python -c pass`", bare), at_most=10)


@contextlib.contextmanager
def slow_model(turn: float, folder: Path, *options: object) -> Iterator[tuple["subprocess.Popen[bytes]", list[float]]]:
    """A run on a model that takes `turn` seconds, and how long it is kept waiting after each submission."""
    waits: list[float] = []
    submitted: list[float] = []

    def respond(request: dict[str, Any]) -> object:
        if len(request["messages"]) < 2:
            return submit()
        opening = len(request["messages"]) == 2
        if opening and submitted:
            waits.append(time.perf_counter() - submitted[-1])
        time.sleep(turn)
        if not opening:
            submitted.append(time.perf_counter())
        return shell(WORK) if opening else submit(request["messages"][-1]["content"].split()[-1])

    with MockServer(respond) as server:
        command = [SOCK_VM, "run", "--model", "openai/slow", "--base-url", server.url, "--out", folder, *options]
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            yield process, waits
    if process.returncode:
        raise SystemExit(f"{command} failed")


def waits(folder: Path) -> Samples:
    with slow_model(2, folder / "waits", "--jobs", 1, "--trials", 2) as (_, found):
        pass
    return Samples("from one trial's last reply to the next one's first request", found)


def crowd(folder: Path) -> Iterator[Row]:
    rates, memory = {}, []
    for jobs in (1, 8):
        start = time.perf_counter()
        with slow_model(10, folder / f"jobs-{jobs}", "--jobs", jobs, "--trials", jobs) as (process, _):
            while process.poll() is None:
                with contextlib.suppress(psutil.Error):
                    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
                    if (guests := sum(each.name().startswith("qemu") for each in family)) >= 8:
                        memory.append(sum(each.memory_full_info().pss for each in family) / guests / 1e6)
                time.sleep(2)
        rates[jobs] = Samples(f"with --jobs {jobs}", [5 * jobs * 3600 / (time.perf_counter() - start)], "trials/h")
    yield Row("Eight labs, 10 s a turn", rates[8], rates[1], at_least=6)
    yield Row("Host memory a guest, harness included", Samples("PSS, at its highest", [max(memory)], "MB"), at_most=350)


def scoring(source: Path) -> Iterator[Row]:
    """Of the reference run's real evidence, repeated."""
    recorded = Store(source)
    settings = recorded.read_run()
    trials = [recorded.read_trial(recorded.attempts(key)[-1]) for key in matrix(settings)]
    times, peak = {}, 0.0
    for size in (1000, 10_000):
        # In memory, where writing that many folders is quick.
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            store = Store(Path(folder))
            store.write_run(replace(settings, trials=size // len(trials)))
            for repeat, trial in itertools.product(range(1, size // len(trials) + 1), trials):
                store.write_trial(replace(trial, repeat=repeat))
            values = []
            for _ in range(3):
                start = time.perf_counter()
                quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
                _, status, usage = os.wait4(
                    os.posix_spawn(SOCK_VM, [SOCK_VM, "score", folder], os.environ, file_actions=quiet), 0
                )
                if status:
                    raise SystemExit("`sock-vm score` failed")
                values.append(time.perf_counter() - start)
                peak = max(peak, usage.ru_maxrss * 1024 / 1e6)
            times[size] = Samples(f"{size:,} trials", values)
    yield Row("`sock-vm score`", times[10_000], times[1000], at_most=11)
    yield Row("`sock-vm score`, memory", Samples("for 10,000 trials", [peak], "MB"), at_most=500)
