import pytest

from sock_vm.config.types import Player
from sock_vm.scoring.requests import MAX_DISTINCT, as_sent, distinct, unsent

ASKED = Player(model="a/b", temperature=0.3, reply_tokens=9, reasoning_effort="high", extra_body={"top_k": 20})


@pytest.mark.parametrize(
    "request_",
    [
        {"temperature": 0.3, "max_completion_tokens": 9, "reasoning_effort": "high", "top_k": 20},
        {"temperature": 0.3, "max_output_tokens": 9, "reasoning": {"effort": "high"}, "top_k": 20},
        {"temperature": 0.3, "max_tokens": 9, "thinking": {"budget_tokens": 4000}, "top_k": 20},
        {
            "config": {
                "temperature": 0.3,
                "maxOutputTokens": 9,
                "thinkingConfig": {"thinkingLevel": "HIGH"},
                "top_k": 20,
            }
        },
    ],
)
def test_each_providers_name_for_a_setting_counts_as_sent(request_):
    assert (unsent(ASKED, [request_]), as_sent(ASKED, [request_])) == ([], ASKED)


def test_what_no_request_held_is_left_out_of_the_settings():
    assert as_sent(ASKED, [{"max_tokens": 9}]) == Player(model="a/b", reply_tokens=9)


def test_evidence_that_recorded_no_request_keeps_its_settings():
    assert as_sent(ASKED, []) == ASKED


def test_only_a_few_different_values_are_kept():
    assert distinct(["a", "", "b", "a"]) == ("a", "b")
    assert len(distinct({"seed": number} for number in range(1000))) == MAX_DISTINCT
