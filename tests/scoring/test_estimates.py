import random
from itertools import combinations
from statistics import NormalDist

import pytest

from sock_vm.scoring.estimates import Z, mean, mean_of_means, pass_at, rate, wilson


@pytest.mark.parametrize(
    ("passes", "trials", "low", "high"), [(0, 10, 0, 0.2775), (26, 40, 0.4951, 0.7787), (10, 10, 0.7225, 1)]
)
def test_wilson_gives_the_known_intervals(passes, trials, low, high):
    interval = wilson(passes / trials, trials)
    assert (round(interval.low, 4), round(interval.high, 4)) == (low, high)


def test_wilson_ends_are_where_the_score_test_rejects():
    rng = random.Random(1)
    assert NormalDist().inv_cdf(0.975) == pytest.approx(Z)
    for _ in range(500):
        size = rng.randint(1, 2000)
        share = rng.choice([0, size, rng.randint(0, size)]) / size
        interval = wilson(share, size)
        assert 0 <= interval.low <= share <= interval.high <= 1
        assert interval.low < interval.high
        for end in (interval.low, interval.high):
            assert (share - end) ** 2 == pytest.approx(Z * Z * end * (1 - end) / size)


def test_nothing_counted_has_no_estimate():
    assert rate([]).share is None
    assert mean_of_means([[], []]) is None


def test_pass_at_k_is_the_share_of_subsets_with_a_pass():
    for trials in range(1, 8):
        for passes in range(trials + 1):
            outcomes = [True] * passes + [False] * (trials - passes)
            for k in range(1, trials + 1):
                assert pass_at(k, passes, trials) == pytest.approx(mean([*map(any, combinations(outcomes, k))]))


def test_each_group_weighs_the_same_whatever_its_size():
    assert mean_of_means([[1.0] * 9, [0.0], []]).value == 0.5


@pytest.mark.parametrize("value", [0.0, 0.9, 1.0])
def test_equal_outcomes_leave_an_interval_that_more_trials_narrow(value):
    few, many = mean_of_means([[value]] * 5), mean_of_means([[value] * 20] * 5)
    assert few.high - few.low > 0.4
    assert 0 < many.high - many.low < 0.15


def test_the_interval_of_a_mean_of_means_covers_the_truth():
    rng = random.Random(2)
    for _ in range(20):
        tasks = [(rng.random(), rng.uniform(0.5, 1), rng.randint(1, 12)) for _ in range(rng.randint(2, 6))]
        truth = mean([chance * r for chance, r, _ in tasks])
        intervals = [
            mean_of_means([[r * (rng.random() < chance) for _ in range(size)] for chance, r, size in tasks])
            for _ in range(200)
        ]
        assert mean([interval.low <= truth <= interval.high for interval in intervals]) >= 0.95
