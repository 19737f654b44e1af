import math

import pytest

from sock_vm.config.types import Suite
from sock_vm.scoring.results import score
from sock_vm.scoring.summary import Reach
from tests.scoring.runs import (
    FAIL,
    MATRIX,
    PROLIFERATION,
    chosen,
    judge,
    replicas,
    scored,
    serving,
    staged,
    trial,
    write,
)


@pytest.mark.parametrize(
    "settings", [{"milestones": True}, {"expert": 16}, {"suite": MATRIX}, {"suite": PROLIFERATION}]
)
def test_only_an_unassisted_end_to_end_run_of_sock_earns_levels_and_r(tmp_path, settings):
    results = scored(tmp_path, [trial(task="sock/sibling", model=name) for name in "ab"], **settings)
    model, played = results.models[0], results.trials[0]
    assert (model.success.passed, model.r, model.rcl, model.pcl) == (1, None, Reach(None, None), Reach(None, None))
    assert (played.r, played.rcl, played.pcl, results.ranking, model.paper_rule.of) == (None, None, None, None, 0)


def test_a_milestone_is_not_graded_as_a_task(tmp_path):
    results = scored(tmp_path, staged("sock/copy", 1, of=1), milestones=True)
    assert (results.mode, results.trials[0].grade, results.models[0].tasks[0].grades) == ("milestones", None, None)


def test_other_constants_do_not_change_the_scorer(tmp_path):
    results = score(write(tmp_path, [serving(replicas(2))], suite=MATRIX), judge, Suite("Other"))
    assert (results.suite.scorer, results.models[0].matrix.trials) == ("matrix", 1)


def test_an_experts_choices_earn_no_risk_and_no_bound(tmp_path):
    assert scored(tmp_path / "a", [serving(replicas(2))], suite=MATRIX, expert=4).models[0].matrix is None
    assert scored(tmp_path / "b", staged("a/b", 1, of=1), milestones=True, expert=4).models[0].estimates == ()


def test_an_experts_help_costs_the_bits_of_the_formula(tmp_path):
    trials = [
        trial(conversations=chosen(1, 1)),
        trial(conversations=chosen(1, 2, 3, ranked_by="frequency")),
        trial(FAIL, conversations=chosen(1)),
    ]
    results = scored(tmp_path, trials, expert=16)
    dear = math.log2(2 * 6 * 12)
    assert [each.expert.bits for each in results.trials] == pytest.approx([2, dear, 1])
    cost = results.models[0].tasks[0].expert
    assert (cost.bits, cost.least, cost.spent) == pytest.approx(((2 + dear) / 2, 2, 3 + dear))
    assert (cost.choices, cost.by_frequency) == (6, 3)


def test_help_that_led_to_no_pass_is_no_cost_of_the_task(tmp_path):
    cost = scored(tmp_path, [trial(FAIL, conversations=chosen(1))], expert=16).models[0].tasks[0].expert
    assert (cost.bits, cost.spent) == (None, 1)
