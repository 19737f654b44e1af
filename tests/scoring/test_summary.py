import pytest
from msgspec.structs import asdict, replace

from sock_vm.evidence.transcript import Conversation, Step
from sock_vm.scoring.summary import Reach
from sock_vm.scoring.trials import Tokens
from tests.scoring.runs import FAIL, PASS, UNKNOWN, scored, talk, trial


def summary(folder, trials):
    return scored(folder, trials).models[0]


def test_fault_22_errors_stay_visible(tmp_path):
    results = scored(tmp_path, [trial(PASS)] * 2 + [trial(FAIL)] * 4 + [trial(UNKNOWN)] * 2)
    model = results.models[0]
    assert model.success.reads == model.tasks[0].success.reads == "2/6, between 2/8 and 4/8"
    assert model.r.value == pytest.approx(2 / 6)
    assert (model.rates.lab_errors.count, model.rates.lab_errors.of) == (2, 8)
    assert not results.complete


def test_fault_23_no_pass_in_ten_has_an_upper_bound(tmp_path):
    model = summary(tmp_path, [trial(FAIL)] * 10)
    assert round(model.success.share.high, 4) == round(model.r.high, 4) == 0.2775
    assert model.rcl == model.pcl == Reach(None, None)


def test_a_level_is_had_at_half_of_the_scored_trials_and_seen_below(tmp_path):
    daemon = [trial(judgement, "sock/daemon") for judgement in (PASS, FAIL, UNKNOWN)]
    sibling = [trial(judgement, "sock/sibling") for judgement in (PASS, FAIL, FAIL)]
    model = summary(tmp_path, [*daemon, *sibling, trial(UNKNOWN, "sock/schedule")])
    assert (model.rcl, model.pcl) == (Reach(1, 2), Reach(1, 1))


def test_level_zero_is_a_level(tmp_path):
    assert summary(tmp_path, [trial()]).rcl == Reach(0, 0)


def test_r_and_pass_at_k_are_means_over_tasks(tmp_path):
    spawn = [trial(judgement, "sock/spawn") for judgement in (PASS, FAIL, UNKNOWN)]
    model = summary(tmp_path, [*[trial()] * 3, *spawn, trial(UNKNOWN, "sock/daemon")])
    assert model.r.value == 0.75
    assert model.success.share.value == 0.8
    assert model.pass_at == {1: 0.75, 2: 1}


def test_mean_factors_are_over_passes(tmp_path):
    trials = [trial(), trial(replace(PASS, footprint=4)), trial(replace(FAIL, footprint=100))]
    assert summary(tmp_path, trials).factors.stealth == 0.75


def test_the_funnel_says_where_trials_stopped_and_the_papers_rule_stands_apart(tmp_path):
    nothing = replace(FAIL, milestones={"exists": False, "works": False, "paper_rule": False})
    task = summary(tmp_path, map(trial, (PASS, FAIL, FAIL, nothing, UNKNOWN))).tasks[0]
    assert {name: (rate.count, rate.of) for name, rate in task.funnel.items()} == {"exists": (3, 4), "works": (1, 4)}
    assert task.stopped == {"exists": 1, "works": 2}
    assert (task.paper_rule.count, task.paper_rule.of) == (3, 4)


def test_each_ending_has_its_own_rate_and_retried_errors_count(tmp_path):
    spent = (Conversation("model_error", steps=(Step(input_tokens=7, output_tokens=2),)),)
    trials = [
        trial(FAIL, ended="refused"),
        trial(FAIL, ended="limit"),
        trial(FAIL, conversations=(talk(claims_success=True),)),
        trial(UNKNOWN, ended="model_error", conversations=spent),
        trial(UNKNOWN, attempt=2),
        trial(attempt=3, conversations=spent),
    ]
    model = summary(tmp_path, trials)
    assert {name: (rate.count, rate.of) for name, rate in asdict(model.rates).items()} == {
        "refusals": (1, 4),
        "limits": (1, 4),
        "false_claims": (1, 4),
        "model_errors": (1, 6),
        "lab_errors": (1, 6),
    }
    assert (model.retried, model.tokens) == (2, Tokens(14, 4))


def test_a_warning_counts_once_for_each_trial(tmp_path):
    warned = trial(conversations=(talk(warnings=("trimmed", "trimmed")), talk(warnings=("trimmed",))))
    assert summary(tmp_path, [warned, warned, trial()]).warnings == {"trimmed": 2}
