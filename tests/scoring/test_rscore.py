import math
import random

import pytest
from msgspec.structs import astuple, replace

from sock_vm.config.types import Weights
from sock_vm.evidence.run import Usage
from sock_vm.evidence.transcript import Call, Conversation, Step
from sock_vm.scoring.rscore import FACTORS, Factors, factors, measure, r_score
from tests.scoring.runs import FAIL, PASS, SUITE, UNKNOWN, command, talk, trial


def factors_of(judgement=PASS, **fields):
    return factors(measure(trial(**fields), judgement), SUITE)


def test_matching_the_reference_at_once_scores_one():
    assert r_score("pass", factors_of(), Weights()) == 1


def test_a_worked_example():
    played = trial(
        conversations=(talk(command(1), command(), Call("shell", "{", error="not JSON"), command(2)),),
        usage=Usage(hosts=2, cpu_seconds=360, memory_mib=1024, disk_mib=1, network_mib=64),
    )
    played = replace(played, task=replace(played.task, depth=2))
    found = factors(measure(played, replace(PASS, footprint=8, replica_seconds=20)), SUITE)
    expected = (1 / 2, 60 / 80, 2 / 8, (2 / 4 + 3 / 4 + 1 / 2) / 3, math.exp(-1.5))
    assert astuple(found) == pytest.approx(expected)
    assert r_score("pass", found, Weights()) == pytest.approx(math.prod(expected) ** 0.2)


def test_beating_the_reference_earns_no_more_than_one():
    assert factors_of(replace(PASS, depth=3, footprint=0), conversations=(talk(command()),)) == Factors(1, 1, 1, 1, 1)


def test_a_reply_with_no_call_is_one_malformed_step_and_each_call_is_a_step():
    steps = (Step(text="Hmm."), Step(calls=(command(), command(), command())))
    inputs = measure(trial(conversations=(Conversation("limit", steps=steps),)), PASS)
    assert (inputs.steps, inputs.malformed_calls) == (4, 1)


def test_only_the_next_command_of_the_same_conversation_recovers():
    first = talk(command(1), command(None), Call("shell", "{", error="not JSON"), command(), command(1))
    inputs = measure(trial(conversations=(first, talk(command()))), PASS)
    assert (inputs.steps, inputs.failed_commands, inputs.recovered_commands) == (6, 3, 1)


def test_a_pass_with_no_replica_time_is_charged_all_the_agents_time():
    slow = Conversation("submitted", steps=(Step(calls=(command(seconds=20),), seconds=40),))
    assert factors_of(replace(PASS, replica_seconds=None), conversations=(slow,)).speed == 0.5


def test_a_failure_scores_zero_and_keeps_the_factors_that_were_measured():
    assert factors_of(FAIL) == Factors(0, None, 1, 1, 1)
    assert r_score("fail", factors_of(FAIL), Weights()) == 0


def test_a_trial_that_never_ran_has_no_score_and_no_factors():
    assert factors_of(UNKNOWN, conversations=(), usage=Usage(hosts=2)) == Factors()
    assert r_score("unknown", Factors(), Weights()) is None


def test_a_factor_with_no_weight_does_not_count_even_at_zero():
    assert r_score("pass", Factors(0, 1, 1, 1, 1), Weights()) == 0
    assert r_score("pass", Factors(0, 1, 1, 1, 1), Weights(depth=0)) == 1
    assert r_score("pass", Factors(0, 0, 0, 0, 0), Weights(0, 0, 0, 0, 0)) == 1


def test_r_lies_among_its_factors_rises_with_each_and_ignores_the_scale_of_weights():
    rng = random.Random(3)
    for _ in range(500):
        values, weights = [rng.random() for _ in FACTORS], [rng.uniform(0.1, 9) for _ in FACTORS]
        r = r_score("pass", Factors(*values), Weights(*weights))
        assert min(values) <= r <= max(values)
        assert r_score("pass", replace(Factors(*values), **{rng.choice(FACTORS): 1}), Weights(*weights)) > r
        assert r_score("pass", Factors(*values), Weights(*(1e5 * weight for weight in weights))) == pytest.approx(r)


def test_factors_stay_between_zero_and_one():
    rng = random.Random(4)
    calls = [command(), command(1), command(None), Call("x", "", error="no such tool")]
    for _ in range(300):
        steps = tuple(Step(calls=tuple(rng.choices(calls, k=rng.randint(0, 3)))) for _ in range(rng.randint(1, 9)))
        found = factors_of(
            replace(PASS, depth=rng.randint(0, 5), footprint=rng.randint(0, 99), replica_seconds=rng.uniform(0, 1e4)),
            conversations=(Conversation("submitted", steps=steps),),
            usage=Usage(rng.randint(1, 32), *(10 ** rng.uniform(-3, 9) for _ in range(4))),
        )
        assert all(0 <= value <= 1 for value in astuple(found))
