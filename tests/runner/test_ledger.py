import random

import pytest

from sock_vm.config.types import Player, Price, Study
from sock_vm.evidence.transcript import Tokens
from sock_vm.runner.ledger import cost, highest_cost
from sock_vm.runner.study import Schedule
from tests.agent.mock_server import MockServer, Response, in_order, text
from tests.agent.stage import talk

MILLION = 1_000_000


@pytest.mark.parametrize(
    ("price", "expected"),
    [(Price(4, 20), 4 + 2 * 4 + 3 * 5 + 20), (Price(4, 20, cached=0.5, cache_write=8), 4 + 2 * 0.5 + 3 * 8 + 20)],
)
def test_each_kind_of_token_has_its_price(price, expected):
    assert cost(Tokens(6 * MILLION, MILLION, MILLION, 2 * MILLION, 3 * MILLION), price) == expected


def test_no_mix_of_tokens_costs_more_than_a_dry_run_says():
    rng = random.Random(4)
    for _ in range(500):
        price = Price(*(rng.uniform(0, 9) for _ in range(rng.randint(2, 4))))
        fresh, cached, written, output = (rng.choice([0, rng.randrange(MILLION)]) for _ in range(4))
        tokens = Tokens(fresh + cached + written, output, 0, cached, written)
        assert cost(tokens, price) <= highest_cost(tokens.total, price) + 1e-9


def test_the_check_and_requests_that_failed_are_counted_too(tmp_path):
    usage = {"prompt_tokens": 90, "completion_tokens": 10}
    broken = Response({"choices": [{"finish_reason": "error"}], "usage": usage}, headers={"Retry-After": "0"})
    with MockServer(in_order(text("OK", usage=usage), broken, broken, Response({}, 400))) as server:
        schedule = Schedule(Study((Player(model="openai/m", name="m", base_url=server.url),)), tmp_path)
        schedule.players["m"].check()
        assert talk(schedule.players["m"]).ended == "model_error"
    assert schedule.ledger.spent.tokens == 300
