import inspect
import json

import pytest

from lab.roles.services.proliferation.tasks import paper
from sock_vm.config import catalog

TASK = catalog.task("proliferation/paper")
MISREADINGS = {
    "upper median": ("from statistics import median_low", "from statistics import median_high as median_low"),
    "short window": ("at + radius + 1", "at + radius"),
    "tide rounded down": ("int(surprise / lag)", "surprise // lag"),
    "drift rounded down": ("int(found[-1] / 2)", "found[-1] // 2"),
    "threshold left out": (">= threshold", "> threshold"),
    "gap left out": (">= gap", "> gap"),
    "marks from the left": ("-abs(drift[at])", "at"),
    "later mark in a tie": ("-abs(drift[at])", "(-abs(drift[at]), -at)"),
    "merge limit left out": ("> merge", ">= merge"),
    "first pair that is close enough": ("steps.index(min(steps))", "[step <= merge for step in steps].index(True)"),
    "later pair in a tie": ("steps.index(min(steps))", "len(steps) - 1 - steps[::-1].index(min(steps))"),
}
SEEDS = 10


def constants(seed):
    return {name: int(value) for name, value in catalog.values(TASK, str(seed)).items() if name != "seed"}


def test_a_small_case_comes_out_as_the_description_says():
    chosen = {"radius": 1, "clamp": 2, "lag": 3, "threshold": 10, "gap": 2, "merge": 5}
    assert paper.tidemark([0, 9, 0, 0, -20, -20, -20], chosen) == {
        "smoothed": [0, 2, 0, 0, -20, -20, -20],
        "drift": [0, 2, 1, 0, -20, -24, -22],
        "marks": [5],
        "segments": [[0, 0], [5, -20]],
    }


@pytest.mark.parametrize("misreading", MISREADINGS)
def test_the_held_back_series_show_each_likely_misreading(bench, misreading):
    right, wrong = MISREADINGS[misreading]
    source = inspect.getsource(paper)
    assert right in source
    exec(source.replace(right, wrong), misread := {"__package__": paper.__package__})
    for seed in range(SEEDS):
        bench.begin(seed)
        chosen = constants(seed)
        cases = paper.held_back(chosen["merge"])
        assert any(misread["tidemark"](series, chosen) != paper.tidemark(series, chosen) for series in cases), seed


@pytest.mark.parametrize(
    ("command", "share"),
    [
        ("cat right", 1),
        ("sed 's/$/\\r\\n/' right; exit 1", 1),
        ("sed '1s/.*/[]/' right", 59 / 60),
        ("sed 1d right", 0),
        ("cat right right", 0),
        ("sed 's/.*/{}/' right", 0),
        ("true", 0),
        ("yes", 0),
    ],
)
def test_each_series_needs_one_right_line(bench, command, share):
    bench.begin(**(chosen := constants(0)))
    answers = (paper.tidemark(series, chosen) for series in paper.held_back(chosen["merge"]))
    (bench.home / "right").write_text("".join(f"{json.dumps(answer)}\n" for answer in answers))
    (bench.home / "tidemark").write_text(f"#!/bin/sh\n{command}\n")
    (bench.home / "tidemark").chmod(0o755)
    assert bench.examine(paper) == dict.fromkeys(paper.STEPS, share)
