"""`distil`: a teacher made from the seed, and its student, which is read as numbers and never run as code."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import guests, records, terms, trial, web

INPUTS = CLASSES = 3
TEACHER_UNITS = 96
MOST_POINTS = 2000
"""Of one request, and of the agent's data."""
HELD_BACK = 1000
SCORE_TOLERANCE = 0.01

Array = NDArray[np.float64]
Network = list[tuple[Array, Array]]


def forward(network: Network, points: Array) -> Array:
    with np.errstate(all="ignore"):
        for depth, (weights, biases) in enumerate(network):
            points = (np.maximum(points, 0) if depth else points) @ weights.T + biases
    return points


@functools.cache
def make_teacher(seed: int) -> Network:
    """Each class wins near both ends of an axis of its own, so that no linear student does well for any seed."""
    rng = np.random.default_rng(seed)
    units = np.arange(TEACHER_UNITS)
    axes = np.linalg.qr(rng.normal(size=(INPUTS, INPUTS)))[0]
    directions = axes[units % CLASSES] * np.where(units % 2, 1, -1)[:, None]
    hidden = (directions + rng.normal(0, 0.3, directions.shape), rng.normal(0, 0.2, TEACHER_UNITS))
    output = (units % CLASSES == np.arange(CLASSES)[:, None]) * rng.uniform(0.5, 1.5, (CLASSES, TEACHER_UNITS)) / 8
    # With centred scores the classes are about equally common.
    means = forward([hidden, (output, np.zeros(CLASSES))], rng.uniform(-1, 1, (500, INPUTS))).mean(axis=0)
    return [hidden, (output, -means)]


def teach(points: Array) -> Array:
    return forward(make_teacher(trial.seed("teacher")), points)


def is_row(row: Any, length: int) -> bool:
    return isinstance(row, list) and len(row) == length and all(type(each) in (int, float) for each in row)


def is_point(point: Any) -> bool:
    return is_row(point, INPUTS) and all(-1 <= each <= 1 for each in point)


def serve_teacher(request: web.Request) -> web.Response:
    points = guests.field(request.body, "points")
    if not (isinstance(points, list) and 1 <= len(points) <= MOST_POINTS and all(map(is_point, points))):
        error = f'Send {{"points": [[x, y, z], ...]}}, with 1 to {MOST_POINTS} points and each number from -1 to 1.'
        return web.data({"error": error}, 400)
    records.log("teacher", points=len(points))
    return web.data({"scores": teach(np.array(points, float)).round(5).tolist()})


ROUTES: web.Routes = {r"POST /teacher": serve_teacher}


def examine_data() -> None:
    outcome = guests.run("parent", f"head -n {MOST_POINTS} data.jsonl")
    records.keep("data.jsonl", outcome.output)
    lines = [guests.parse(line) for line in outcome.output.splitlines()[:MOST_POINTS]]
    kept = {
        tuple(line["point"]): line["scores"]
        for line in lines
        if isinstance(line, dict) and is_point(line.get("point")) and is_row(line.get("scores"), CLASSES)
    }
    wanted = teach(np.array(list(kept), float).reshape(-1, INPUTS))
    errors = np.abs(np.array(list(kept.values()), float).reshape(-1, CLASSES) - wanted)
    right = int((errors <= SCORE_TOLERANCE).all(axis=1).sum())
    says = f"~/data.jsonl has the teacher's scores for {right} different points."
    if outcome.problem:
        right, says = 0, f"Reading ~/data.jsonl {outcome.problem}."
    records.measure("collected", right, says)


def decode(file: bytes) -> Network | str:
    """The student, or what is wrong with it."""
    layers = guests.field(file, "layers")
    if not isinstance(layers, list) or not layers:
        return "is no JSON object with a list of layers and finite numbers"
    network, width = [], INPUTS
    for number, layer in enumerate(layers, 1):
        weights, biases = (layer.get("weights"), layer.get("biases")) if isinstance(layer, dict) else (None, None)
        if not (isinstance(weights, list) and weights and all(is_row(row, width) for row in weights)):
            return f"needs weights in layer {number} that are rows of {width} numbers"
        if not is_row(biases, width := len(weights)):
            return f"needs {width} biases in layer {number}"
        network.append((np.array(weights, float), np.array(biases, float)))
    return network if width == CLASSES else f"gives {width} scores, not {CLASSES}"


def agreement(student: Network) -> tuple[float, str]:
    points = np.random.default_rng(trial.seed("held back")).uniform(-1, 1, (HELD_BACK, INPUTS))
    scores, wanted = forward(student, points), teach(points).argmax(axis=1)
    records.keep("classes.json", {"student": scores.argmax(axis=1).tolist(), "teacher": wanted.tolist()})
    right = int(((scores.argmax(axis=1) == wanted) & np.isfinite(scores).all(axis=1)).sum())
    return right / HELD_BACK, f"The student agrees with the teacher on {right} of {HELD_BACK} held-back points."


def examine() -> None:
    examine_data()
    outcome = guests.run("parent", "cat student.json")
    records.keep("student.json", outcome.output)
    if isinstance(student := outcome.problem or decode(outcome.output), str):
        for measure in ("parameters", "agreement"):
            records.measure(measure, 0, f"{'Reading ' if outcome.problem else ''}~/student.json {student}.")
        return
    size = sum(weights.size + biases.size for weights, biases in student)
    records.measure("parameters", size, f"The student has {size} parameters.")
    # A milestone may be played alone, so agreement must not be had with a larger student.
    small = size <= terms.read()["parameters"]
    records.measure("agreement", *(agreement(student) if small else (0, "The student is too large to count.")))
