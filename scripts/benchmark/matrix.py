"""One trial of the suite matrix, on its cluster."""

from collections.abc import Iterator
from pathlib import Path

from scripts.benchmark.timing import SOCK_VM, Row, Samples, run
from sock_vm.evidence.store import Store, matrix


def trials(folder: Path, count: int) -> Iterator[Row]:
    """Each trial has a run of its own, so that no other lab competes with it."""
    times: dict[str, list[float]] = {"matrix/load": [], "sock/copy": []}
    for number in range(min(count, 3)):
        for task, values in times.items():
            store = Store(folder / f"{task.replace('/', '-')}-{number}")
            run(SOCK_VM, "run", "--task", task, "--out", store.folder)
            values += [store.read_trial(store.attempts(key)[-1]).seconds for key in matrix(store.read_run())]
    ours, plain = (Samples(f"`{task}`, from restore to evidence, with the gate", times[task]) for task in times)
    yield Row("One matrix trial", ours, plain)
