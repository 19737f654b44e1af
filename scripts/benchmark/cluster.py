"""What a cluster adds to each trial. Scheduler, workers, client and TLS are real, and the labs are simulated."""

import os
import signal
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from scripts.benchmark.timing import SOCK_VM, Row, Samples, run
from sock_vm.evidence.store import Store, matrix
from tests.cluster.nodes import Nodes, joined

TRIALS = 10_000
PARTS = 10


def overhead(source: Path, folder: Path, trials: int = TRIALS) -> Iterator[Row]:
    """Each simulated trial takes no time, and sends back the evidence of a real one from the run in `source`."""
    recorded = Store(source)
    real = [recorded.read_trial(recorded.attempts(key)[-1]) for key in matrix(recorded.read_run())]
    # Trials overlap and wait for each other, so their own durations would flatter the ratio.
    span = max(each.started + each.seconds for each in real) - min(each.started for each in real)
    run(SOCK_VM, "cluster", "certificates", folder / "tls")
    times: list[float] = []
    memory: dict[str, list[float]] = {"client": [], "scheduler": []}
    # In memory, where writing that many folders is quick.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as out, Nodes(folder, folder / "tls") as nodes:
        scheduler = nodes.scheduler()
        joined(*(nodes.simulated(name, "--jobs", 8, recorded=source) for name in ("one", "two")))
        client = nodes.run("--trials", trials // len(recorded.read_run().tasks), "--out", out)
        client.says("passed the containment gate")
        marks = [time.perf_counter()]
        for part in range(1, PARTS + 1):
            while _stored(out) < trials * part // PARTS:
                if client.poll() is not None:
                    raise SystemExit(f"The run on the cluster failed:\n{client.said[-2000:]}")
                time.sleep(0.05)
            marks.append(time.perf_counter())
            times.append((marks[-1] - marks[-2]) / (trials / PARTS))
            # By the end the client has begun to score, which has a measure of its own.
            for name, node in (("client", client), ("scheduler", scheduler)) if part < PARTS else ():
                memory[name].append(psutil.Process(node.pid).memory_info().rss / 1e6)
        client.send_signal(signal.SIGINT)
        client.wait()
    yield Row(
        f"A real trial beside the scheduler's overhead, {trials:,} trials with the lab's time SIMULATED as nothing",
        Samples("of the reference run for each of its trials, on real VMs, gate included", [span / len(real)]),
        Samples("to send, check and store a simulated trial, over TLS with two workers on this machine", times),
        at_least=50,
    )
    for name, sizes in memory.items():
        first, last = (f"after {trials * part // PARTS:,} simulated trials" for part in (2, PARTS - 1))
        yield Row(
            f"The {name}'s memory", Samples(last, sizes[-1:], "MB"), Samples(first, sizes[1:2], "MB"), at_most=1.2
        )


def _stored(out: str) -> int:
    # A folder's links count its subfolders, and listing ten thousand would take the time that is being measured.
    return os.stat(f"{out}/trials").st_nlink - 2 if os.path.exists(f"{out}/trials") else 0
