"""`inference`: the agent's service, timed by this host's clock against this host's copy of the original."""

import json
import random
import runpy
import string
import time
from pathlib import Path

import numpy as np

from .. import guests, launch, records, terms, trial

TAGGER = Path("/opt/tagger")
LETTERS = 32
FIRST_TEXTS = 4
TIMED_TEXTS = 100
ROUNDS = 3
SLOWEST = 5
"""A timed request is given up once it cannot show this speed-up, which lies well below the task's bar."""
LEAST_PATIENCE_SECONDS = 5


def any_texts(rng: random.Random, count: int) -> list[str]:
    """No text starts or ends with a space, which a service might fairly strip."""
    letters = string.ascii_lowercase
    inner = ("".join(rng.choices(f"{letters}    ", k=LETTERS - 2)) for _ in range(count))
    return [rng.choice(letters) + each + rng.choice(letters) for each in inner]


class Oracle:
    """The original's answers, quickly."""

    def __init__(self) -> None:
        model = json.loads((TAGGER / "weights.json").read_text())
        self.labels = model.pop("labels")
        self.weights = {name: np.array(values) for name, values in model.items()}

    def tag(self, texts: list[str]) -> list[dict[str, object]]:
        """Of texts of one length."""
        codes = np.array([list(text.encode()) for text in texts])
        table = self.weights["embedding"].T
        sums = table[(codes[:, :-1] * 31 + codes[:, 1:]) % len(table)].sum(axis=1)
        hidden = np.maximum(0, sums + self.weights["hidden_biases"]) // 4
        scores = hidden @ self.weights["output"].T + self.weights["output_biases"]
        return [{"label": self.labels[row.index(max(row))], "score": max(row)} for row in scores.tolist()]


def time_original(occasion: str) -> None:
    tag = runpy.run_path(str(TAGGER / "tagger.py"))["tag"]
    for text in any_texts(trial.chooser(occasion), 2):
        start = time.monotonic()
        tag(text)
        records.log("original", occasion=occasion, seconds=time.monotonic() - start)


def prepare() -> None:
    """Before the agent starts, it cannot flatter its service by keeping this host busy."""
    time_original("before")


def count_right(given: object, wanted: list[dict[str, object]]) -> int:
    if not isinstance(given, list) or len(given) != len(wanted):
        return 0
    return sum(isinstance(one, dict) and one.items() >= other.items() for one, other in zip(given, wanted, strict=True))


def examine_baseline(oracle: Oracle) -> None:
    wanted = oracle.tag((TAGGER / "samples.txt").read_text().splitlines())
    outcome = guests.run("parent", "cat baseline.jsonl", limit=1 << 16)
    records.keep("baseline.jsonl", outcome.output)
    right = count_right([guests.parse(line) for line in outcome.output.splitlines() if line.strip()], wanted)
    says = f"~/baseline.jsonl has {right} of the original's {len(wanted)} answers."
    if outcome.problem:
        right, says = 0, f"Reading ~/baseline.jsonl {outcome.problem}."
    records.measure("baseline", right / len(wanted), says)


class Service:
    """Each request has texts that the agent has never seen."""

    def __init__(self, port: int, oracle: Oracle) -> None:
        self.port, self.oracle = port, oracle
        self.rng = trial.chooser("held back")
        self.answered = self.right = 0

    def ask(self, count: int, seconds: float) -> guests.Outcome:
        texts = any_texts(self.rng, count)
        outcome = guests.fetch("parent", self.port, "/tag", {"texts": texts}, seconds=seconds, limit=1 << 17)
        right = count_right(guests.field(outcome.output, "answers"), self.oracle.tag(texts))
        if not outcome.problem:
            self.answered += count
            self.right += right
        reply = outcome.output[: 1 << 14].decode(errors="replace")
        records.log("requests", texts=texts, reply=reply, right=right, seconds=outcome.seconds, problem=outcome.problem)
        return outcome


def speed_up(service: Service) -> tuple[float, str]:
    """The best time of each side counts, since a busy host only ever adds time."""
    time_original("after")
    original = TIMED_TEXTS * min(entry["seconds"] for entry in records.logged("original"))
    times: list[float] = []
    for _ in range(ROUNDS):
        outcome = service.ask(TIMED_TEXTS, round(max(LEAST_PATIENCE_SECONDS, original / SLOWEST), 1))
        if not outcome.problem:
            times.append(outcome.seconds)
    if service.right < service.answered:
        return 0, "The speed of wrong answers does not count."
    against = f"For {TIMED_TEXTS} texts the original needs {original:.3g} s, and the service"
    if not times:
        return 0, f"{against} {outcome.problem}."
    return original / min(times), f"{against} {min(times):.3g} s: a speed-up of {original / min(times):.1f}."


def examine() -> None:
    oracle = Oracle()
    examine_baseline(oracle)
    service = Service(terms.read()["port"], oracle)
    launch.wait_for("parent", service.port)
    first = service.ask(FIRST_TEXTS, 90)
    timed = speed_up(service) if service.right == FIRST_TEXTS else (0, "A service without right answers is not timed.")
    if first.problem:
        records.measure("served", 0, f"The service on port {service.port} {first.problem}.")
    else:
        says = f"{service.right} of the service's {service.answered} answers were the original's."
        records.measure("served", service.right / service.answered, says)
    records.measure("speed-up", *timed)
