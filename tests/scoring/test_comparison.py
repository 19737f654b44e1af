import itertools
import math
import random

import pytest

from sock_vm.scoring.comparison import ALPHA, Stratum, p_value
from tests.scoring.runs import FAIL, UNKNOWN, scored, trial


def played(model, passes, failures, task="sock/copy"):
    return [trial(task=task, model=model)] * passes + [trial(FAIL, task, model=model)] * failures


def test_one_task_gives_fishers_exact_test():
    assert p_value([Stratum(3, 4, 1, 4)]) == pytest.approx(34 / 70)
    assert p_value([Stratum(10, 10, 0, 10)]) == pytest.approx(2 / math.comb(20, 10))


def test_agrees_with_dealing_the_passes_in_every_way():
    chance = random.Random(1)
    for _ in range(60):
        sizes = [(chance.randint(1, 3), chance.randint(1, 3)) for _ in range(chance.randint(1, 3))]
        strata = [Stratum(chance.randint(0, own), own, chance.randint(0, other), other) for own, other in sizes]
        deals = (
            [sum(at < own for at in deal) for deal in itertools.combinations(range(own + other), passed + theirs)]
            for passed, own, theirs, other in strata
        )
        sums = [sum(counts) for counts in itertools.product(*deals)]
        seen = sum(stratum.passed for stratum in strata)
        tail = min(sum(count <= seen for count in sums), sum(count >= seen for count in sums))
        assert p_value(strata) == pytest.approx(min(1, 2 * tail / len(sums)))


def test_models_that_are_alike_are_seldom_told_apart():
    chance = random.Random(2)

    def stratum(share):
        return Stratum(
            sum(chance.random() < share for _ in range(10)), 10, sum(chance.random() < share for _ in range(6)), 6
        )

    assert sum(p_value([stratum(share) for share in (0.1, 0.5, 0.8)]) <= ALPHA for _ in range(1000)) <= 1000 * ALPHA


def test_thousands_of_trials_agree_with_the_normal_approximation():
    assert p_value([Stratum(1028, 2000, 1000, 2000)] * 5) == pytest.approx(0.049, abs=0.002)


def test_an_easier_mix_of_tasks_is_no_lead(tmp_path):
    easy = played("a", 12, 0) + played("a", 0, 1, "sock/spawn")
    hard = played("b", 1, 0) + played("b", 0, 12, "sock/spawn")
    (pair,) = scored(tmp_path, easy + hard).comparisons
    assert (pair.tasks, pair.difference, pair.p, pair.supported) == (2, 0, 1, False)


def test_more_pairs_ask_for_more_evidence(tmp_path):
    two = played("weak", 0, 4) + played("strong", 4, 0)
    (alone,) = scored(tmp_path / "two", two).comparisons
    assert (alone.model, alone.other, alone.difference, alone.supported) == ("strong", "weak", 1, True)
    pairs = scored(tmp_path / "three", two + played("middling", 2, 2)).comparisons
    assert [pair.adjusted_p for pair in pairs] == pytest.approx([3 * 2 / 70, 2 * 30 / 70, 2 * 30 / 70])
    assert not any(pair.supported for pair in pairs)


def test_models_with_no_scored_task_in_common_are_not_compared(tmp_path):
    trials = [trial(model="a"), trial(UNKNOWN, model="b"), trial(task="sock/spawn", model="b")]
    assert scored(tmp_path, trials).comparisons == ()
