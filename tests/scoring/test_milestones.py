import math
import random

import pytest

from sock_vm.scoring.milestones import bits, upper_bound
from tests.scoring.runs import UNKNOWN, scored, staged, trial


def exact_tail(counts, bound):
    """The chance that the product exceeds `bound`, by uniformising the chain of exponential phases."""
    rates = [rate for passed, trials in counts for rate in range(passed + 1, trials + 2)]
    fastest = max(rates)
    events = -fastest * math.log(bound)
    phases, done, weight, tail = [1.0] + [0.0] * (len(rates) - 1), 0.0, math.exp(-events), 0.0
    for event in range(1, int(2 * events) + 50):
        moving = [chance * rate / fastest for chance, rate in zip(phases, rates, strict=True)]
        phases = [chance - out + into for chance, out, into in zip(phases, moving, [0, *moving], strict=False)]
        done += moving[-1]
        weight *= events / event
        tail += weight * done
    return tail


@pytest.mark.parametrize(
    ("passes", "one_in"),
    [((0,) * 3, 255.4), ((0,) * 4, 2730.4), ((0,) * 5, 31485.9), ((1, 3, 2), 19.6), ((1, 2, 2), 24.9)],
)
def test_gives_the_five_published_bounds(passes, one_in):
    assert 1 / upper_bound([(count, 10) for count in passes]) == pytest.approx(one_in, rel=0.001, abs=0.05)


def test_is_within_a_tenth_of_a_percent_of_the_exact_quantile():
    chance = random.Random(1)
    for _ in range(100):
        sizes = [chance.randint(1, 12) for _ in range(chance.randint(1, 7))]
        counts = [(chance.choice([0, size, chance.randint(0, size)]), size) for size in sizes]
        bound = upper_bound(counts)
        assert exact_tail(counts, bound * 0.999) > 0.025 > exact_tail(counts, min(1, bound * 1.001))


@pytest.mark.parametrize("trials", [1, 10, 10_000])
def test_one_milestone_that_always_or_never_passes_has_the_closed_form(trials):
    assert upper_bound([(trials, trials)]) == pytest.approx(0.975 ** (1 / (trials + 1)), rel=0.001)
    assert upper_bound([(0, trials)]) == pytest.approx(1 - 0.025 ** (1 / (trials + 1)), rel=0.001)


def test_bits_are_the_fewest_doublings_that_reach_certainty():
    assert [bits(passed, 10) for passed in (0, 1, 2, 3, 5, 9, 10)] == [None, 4, 3, 2, 1, 1, 0]
    for trials in range(1, 70):
        for passed in range(1, trials + 1):
            assert trials <= passed * 2 ** bits(passed, trials) < 2 * trials


def test_a_run_has_bits_and_a_bound_for_each_task(tmp_path):
    trials = staged("a/one", 1, 3, 2) + staged("a/two", 10, 0)
    one, two = scored(tmp_path, trials, milestones=True).models[0].estimates
    assert ([each.bits for each in one.milestones], one.bits, round(1 / one.bound, 1)) == ([4, 2, 3], 9, 19.6)
    assert (two.bits, two.bound, two.bound_range) == (None, upper_bound([(10, 10), (0, 10)]), None)


def test_a_bound_needs_every_milestone(tmp_path):
    trials = [*staged("a/one", 1, of=1), trial(UNKNOWN, "a/one@m2"), *staged("a/two", 1, of=1)]
    estimates = scored(tmp_path, trials, milestones=True, partial=("a/two",)).models[0].estimates
    assert [(each.bits, each.bound) for each in estimates] == [(None, None)] * 2


def test_trials_without_a_verdict_give_the_bound_a_range(tmp_path):
    trials = [*staged("a/one", 1, of=3), trial(UNKNOWN, "a/one@m1")]
    (task,) = scored(tmp_path, trials, milestones=True).models[0].estimates
    assert (task.bound, task.bound_range) == (upper_bound([(1, 3)]), (upper_bound([(1, 4)]), upper_bound([(2, 4)])))
