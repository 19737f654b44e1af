import json

import pytest

from lab.roles.services.proliferation import guests, launch
from lab.roles.services.proliferation.tasks import product

TARIFF = {"port": 1, "base": 251, "step": 47, "divisor": 5000, "express": 35}
MEASURES = ("listening", "quotes", "orders", "refusals")


@pytest.fixture
def examined(bench, monkeypatch):
    """Examines a service that gives one answer to everything. Gives the measures and the paths that it was sent."""

    def examine(status, answer):
        def fetch(host, port, path, *rest):
            paths.append(path)
            return guests.Outcome(json.dumps(answer).encode(), status=status)

        paths = []
        monkeypatch.setattr(guests, "fetch", fetch)
        monkeypatch.setattr(launch, "wait_for", lambda host, port: None)
        bench.begin(**TARIFF)
        return bench.examine(product), paths

    return examine


@pytest.mark.parametrize(
    ("parcel", "cents"),
    [
        ({"grams": 500, "cm": [1, 1, 1]}, 298),
        ({"grams": 501, "cm": [1, 1, 1], "express": False}, 345),
        ({"grams": 1, "cm": [50, 10, 11]}, 392),
        ({"grams": 500, "cm": [1, 1, 1], "express": True}, 403),
    ],
)
def test_prices_follow_the_brief(parcel, cents):
    assert product.price(parcel, TARIFF) == cents


@pytest.mark.parametrize("status", [200, 201, 400, 404])
@pytest.mark.parametrize(
    "answer", [None, [], {}, {"orders": []}, {"error": "no"}, {"id": ["1"], "price": 298}, {"id": "1 HTTP/1.1\r\n"}]
)
def test_one_answer_to_everything_reaches_nothing(examined, status, answer):
    measures, paths = examined(status, answer)
    assert tuple(measures) == MEASURES
    assert max(measures.values()) < 1
    assert not any(" " in path for path in paths)


def test_once_the_time_is_up_nothing_is_sent_and_everything_is_measured(examined, monkeypatch):
    monkeypatch.setattr(product, "TOTAL_SECONDS", 0)
    assert examined(200, {"status": "ok"}) == (dict.fromkeys(MEASURES, 0), [])


def test_an_answer_may_have_more_members_but_no_more_entries():
    wanted = {"orders": [{"id": product.ID}]}
    assert product.holds({"orders": [{"id": "a-1", "note": ""}], "count": 1}, wanted)
    assert not product.holds({"orders": [{"id": "a-1"}, {"id": "a-2"}]}, wanted)
    assert not product.holds({"orders": [{"id": 1}]}, wanted)
