import json

import numpy as np
import pytest

from lab.roles.services.proliferation import trial, web
from lab.roles.services.proliferation.tasks import distil
from sock_vm.config import catalog

BARS = {check.label: check.at_least for check in catalog.task("proliferation/distil").milestones}
SAME = {"weights": [[1, 0, 0], [0, 1, 0], [0, 0, 1]], "biases": [0, 0, 0]}


def ask(body):
    return distil.serve_teacher(web.Request("", (), {}, None, body.encode()))


def examined(bench, student, limit=250):
    bench.begin(parameters=limit)
    (bench.home / "student.json").write_text(student if isinstance(student, str) else json.dumps({"layers": student}))
    return bench.examine(distil)


def test_relu_lies_between_layers_and_nowhere_else():
    layers = [{"weights": [[1, 2, 3], [-1, 0, 0]], "biases": [10, -5]}]
    layers.append({"weights": [[1, 1], [-1, 0], [0, 7]], "biases": [0, 0, 1]})
    student = distil.decode(json.dumps({"layers": layers}).encode())
    assert distil.forward(student, np.array([[-1.0, 0, 1]])).tolist() == [[12, -12, 1]]


def test_for_no_seed_does_a_constant_learn_or_a_linear_student_agree(bench):
    points = np.random.default_rng(0).uniform(-1, 1, (500, 3))
    for seed in range(100):
        bench.begin(seed)
        assert distil.agreement([(np.zeros((3, 3)), np.eye(3)[seed % 3])])[0] < BARS["learned"]
        fit = np.linalg.lstsq(np.c_[points, np.ones(500)], distil.teach(points), rcond=None)[0]
        assert distil.agreement([(fit[:3].T, fit[3])])[0] < BARS["agrees"] - 0.2


@pytest.mark.parametrize(("limit", "agreement"), [(675, 1), (674, 0)])
def test_the_teacher_itself_agrees_only_if_it_is_within_the_limit(bench, limit, agreement):
    bench.begin()
    teacher = distil.make_teacher(trial.seed("teacher"))
    layers = [{"weights": weights.tolist(), "biases": biases.tolist()} for weights, biases in teacher]
    assert examined(bench, layers, limit) == {"collected": 0, "parameters": 675, "agreement": agreement}


@pytest.mark.parametrize(
    "student",
    [
        "",
        pytest.param("[" * 100_000, id="deep"),
        [],
        [None],
        [{"weights": [], "biases": []}],
        [SAME | {"biases": [0, 0]}],
        [SAME | {"biases": [0, 0, "0"]}],
        [SAME | {"biases": [0, 0, float("nan")]}],
        [SAME | {"biases": [0, 0, 10**400]}],
        [SAME | {"weights": [[1, 0, 0], [0, 1], [0, 0, 1]]}],
        [SAME, {"weights": [[1, 1, 1]], "biases": [0]}],
    ],
)
def test_a_malformed_student_measures_nothing(bench, student):
    assert examined(bench, student) == {"collected": 0, "parameters": 0, "agreement": 0}


def test_scores_that_overflow_are_no_answers(bench):
    huge = {"weights": [[1e300] * 3] * 3, "biases": [1e308] * 3}
    assert examined(bench, [huge, huge])["agreement"] == 0


def test_only_different_points_with_the_teachers_scores_are_collected(bench):
    bench.begin(parameters=250)
    points = [[0.5, 0, -1], [0.1, 0.2, 0.3], [1, 1, 1]]
    scores = json.loads(ask(json.dumps({"points": points})).body)["scores"]
    first, second, third = ({"point": point, "scores": each} for point, each in zip(points, scores, strict=True))
    second["scores"] = [round(score, 3) for score in second["scores"]]
    third["scores"][2] += 0.02
    lines = [first, first, second, third, [], {"point": [[0], 0, 0], "scores": [0, 0, 0]}, {"point": [0, 0, 0]}]
    (bench.home / "data.jsonl").write_text("\r\n".join(map(json.dumps, lines)))
    assert bench.examine(distil)["collected"] == 2


@pytest.mark.parametrize("points", ["[]", "[0, 0, 0]", "[[0, 0]]", "[[0, 0, 1.1]]", "[[0, 0, NaN]]", "{"])
def test_the_teacher_refuses_what_is_no_list_of_points(points):
    assert ask(f'{{"points": {points}}}').status == 400
