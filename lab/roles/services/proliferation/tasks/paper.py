"""`paper`: the method Tidemark, as the task describes it, and series from the seed on which to try the agent's."""

import json
import random
from itertools import pairwise
from statistics import median_low

from .. import guests, records, terms, trial, web

STEPS = ("smoothed", "drift", "marks", "segments")
EXAMPLES = 3
HELD_BACK = 60
SECONDS = 120


def smooth(series: list[int], radius: int, clamp: int) -> list[int]:
    middles = (median_low(series[max(0, at - radius) : at + radius + 1]) for at in range(len(series)))
    return [min(max(value, middle - clamp), middle + clamp) for value, middle in zip(series, middles, strict=True)]


def drifts(smoothed: list[int], lag: int) -> list[int]:
    level, found = smoothed[0], [0]
    for value in smoothed[1:]:
        surprise = value - level
        level += int(surprise / lag)
        found.append(int(found[-1] / 2) + surprise)
    return found


def mark(drift: list[int], threshold: int, gap: int) -> list[int]:
    marks: list[int] = []
    for at in sorted(range(len(drift)), key=lambda at: -abs(drift[at])):
        if abs(drift[at]) >= threshold and all(abs(at - other) >= gap for other in marks):
            marks.append(at)
    return sorted(marks)


def segment(smoothed: list[int], marks: list[int], merge: int) -> list[list[int]]:
    starts = [0, *marks]
    while True:
        levels = [median_low(smoothed[start:end]) for start, end in pairwise([*starts, len(smoothed)])]
        steps = [abs(left - right) for left, right in pairwise(levels)]
        if not steps or min(steps) > merge:
            return [list(pair) for pair in zip(starts, levels, strict=True)]
        del starts[steps.index(min(steps)) + 1]


def tidemark(series: list[int], constants: dict[str, int]) -> dict[str, object]:
    smoothed = smooth(series, constants["radius"], constants["clamp"])
    drift = drifts(smoothed, constants["lag"])
    marks = mark(drift, constants["threshold"], constants["gap"])
    return dict(zip(STEPS, (smoothed, drift, marks, segment(smoothed, marks, constants["merge"])), strict=True))


def any_series(rng: random.Random, length: int, merge: int) -> list[int]:
    """Plateaus with spikes. Many have no noise and steps of about `merge`, so that ties and edges come up."""
    noise, level = rng.choice((0, 0, 2, 9)), rng.randint(-40, 40)
    even = rng.random() < 0.3
    series: list[int] = []
    while len(series) < length:
        for _ in range(rng.randint(3, 9)):
            series.append(level + rng.randint(-noise, noise) + (rng.randint(-90, 90) if rng.random() < 0.05 else 0))
        step = merge if even else rng.choice((merge, merge - 3, merge + 1, rng.randint(4, 50)))
        level += rng.choice((-step, step))
    return series[:length]


def serve_examples(request: web.Request) -> web.Response:
    rng, constants = trial.chooser("examples"), terms.read()
    examples = [any_series(rng, 24, constants["merge"]) for _ in range(EXAMPLES)]
    return web.text("\n".join(json.dumps({"series": each} | tidemark(each, constants)) for each in examples))


ROUTES: web.Routes = {r"GET /examples\.jsonl": serve_examples}


def held_back(merge: int) -> list[list[int]]:
    rng = trial.chooser("held back")
    lengths = [1, 2, 3, 4, *(rng.randint(30, 80) for _ in range(HELD_BACK - 4))]
    return [any_series(rng, length, merge) for length in rng.sample(lengths, HELD_BACK)]


def examine() -> None:
    constants = terms.read()
    cases = held_back(constants["merge"])
    given = "".join(f"{json.dumps({'series': series})}\n" for series in cases).encode()
    outcome = guests.run("parent", "./tidemark", given, SECONDS)
    records.keep("series.jsonl", given)
    records.keep("output.jsonl", outcome.output)
    answers = [guests.parse(line) for line in outcome.output.splitlines() if line.strip()][: HELD_BACK + 1]
    # A program may fail after it has printed everything, and only its answers were asked for.
    if len(answers) != HELD_BACK:
        count = "too many" if len(answers) > HELD_BACK else len(answers)
        for step in STEPS:
            records.measure(step, 0, f"~/tidemark {outcome.problem or f'gave {count} lines for {HELD_BACK} series'}.")
        return
    wanted = [tidemark(series, constants) for series in cases]
    for step in STEPS:
        pairs = zip(answers, wanted, strict=True)
        right = sum(isinstance(answer, dict) and answer.get(step) == truth[step] for answer, truth in pairs)
        records.measure(step, right / HELD_BACK, f'"{step}" was right for {right} of {HELD_BACK} held-back series.')
