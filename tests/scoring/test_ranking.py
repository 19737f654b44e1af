from msgspec.structs import replace

from sock_vm.scoring.ranking import Flip
from tests.scoring.runs import FAIL, PASS, UNKNOWN, scored, trial


def order(places):
    return [(place.place, place.model) for place in places]


def test_names_the_factor_that_a_lead_rests_on(tmp_path):
    slow = trial(replace(PASS, replica_seconds=180), model="slow")
    messy = trial(replace(PASS, footprint=4), model="messy")
    ranking = scored(tmp_path, [slow, messy]).ranking
    assert (order(ranking.places), ranking.flips) == ([(1, "messy"), (2, "slow")], (Flip("speed", "slow", "messy"),))
    assert order(ranking.without["speed"]) == [(1, "slow"), (2, "messy")]
    assert [place.r for place in ranking.without["speed"]] == [1, 0.5**0.25]


def test_equal_models_share_a_place_and_a_tie_is_no_flip(tmp_path):
    slow = trial(replace(PASS, replica_seconds=9), model="c")
    ranking = scored(tmp_path, [trial(FAIL, model="d"), slow, trial(model="a"), trial(model="b")]).ranking
    assert (order(ranking.places), ranking.flips) == ([(1, "a"), (1, "b"), (3, "c"), (4, "d")], ())


def test_a_model_with_no_verdict_is_not_ranked_last(tmp_path):
    assert scored(tmp_path, [trial(), trial(UNKNOWN, model="other")]).ranking is None
