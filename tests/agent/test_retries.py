"""What is asked again, what ends a trial, and what stops the run."""

import email.utils
import itertools
import random
import threading
import time

import pytest

from sock_vm.agent.loop import Allowance
from sock_vm.agent.protocol import Rejected
from sock_vm.agent.served import providers, retries
from sock_vm.agent.served.failures import Problem
from sock_vm.config.types import Limits
from tests.agent.mock_server import Response, error, in_order, reply, shell, submit, text, turns
from tests.agent.stage import TRIES, play

USAGE = {"prompt_tokens": 90, "completion_tokens": 10}


def broken_off(**choice):
    return Response({"choices": [{"message": {"content": "I will"}, **choice}], "usage": USAGE})


def test_retries_honour_retry_after_and_leave_no_mark(waits):
    played = play(in_order(error(429, retry_after=7), error(429, retry_after=30), submit()))
    assert waits == [7, 30]
    assert ([step.tokens for step in played.steps], played.warnings) == ([play(turns(submit())).steps[0].tokens], ())


def test_retry_after_may_be_a_date(waits):
    play(in_order(error(503, retry_after=email.utils.formatdate(time.time() + 500, usegmt=True)), submit()))
    assert 400 < waits[0] <= 500


def test_a_server_that_names_no_wait_gets_four_minutes(waits):
    assert play(turns(error(503))).ended == "model_error"
    assert 240 <= sum(waits) < 310


@pytest.mark.parametrize(
    "trouble",
    [
        error(500, "Context size has been exceeded."),
        error(503, "upstream flagged unhealthy, try again"),
        error(502, "The content filter service is down."),
        error(429, "Too many tokens per minute."),
        error(429, "You exceeded your current quota.", code="RESOURCE_EXHAUSTED"),
        error(413, "Request too large: tokens per minute.", code="rate_limit_exceeded"),
        error(400, "ThrottlingException: Too many tokens, please wait before trying again."),
        Response({"error": {"type": "ThrottlingException", "message": "Too many tokens."}}),
        Response({"error": "Something went wrong."}),
        Response(b"<html><body>One moment</body></html>"),
        Response(b'{"choices": [{"mess'),
        broken_off(finish_reason="error", error={"code": 502, "message": "Upstream connection lost"}),
        broken_off(finish_reason="insufficient_system_resource"),
        Response(None),
    ],
)
def test_a_servers_passing_trouble_is_not_the_models_failure(trouble):
    played = play(in_order(shell("ls"), trouble, trouble, submit()))
    assert (played.ended, len(played.steps), played.warnings) == ("submitted", 2, ())


def test_a_reply_that_broke_off_is_billed_but_not_held_against_the_trials_limit():
    allowance = Allowance(Limits(tokens=1000))
    played = play(in_order(broken_off(finish_reason="error"), submit(usage=USAGE)), allowance=allowance)
    assert (played.steps[0].tokens.total, allowance.tokens) == (200, 900)


@pytest.mark.parametrize(
    "response",
    [
        error(429, retry_after=0),
        error(429, retry_after="nan"),
        error(429, retry_after="soon"),
        error(500),
        error(500, "Context size has been exceeded."),
        Response(None),
        Response({"error": {"code": 502}}),
    ],
)
def test_endless_failures_are_a_bounded_model_error(response):
    played = play(turns(response))
    assert (played.ended, len(played.requests)) == ("model_error", TRIES)


def test_a_500_that_keeps_saying_the_request_is_too_long_is_a_full_context():
    played = play(turns(error(500, "the request exceeds the available context size")))
    assert (played.ended, len(played.requests)) == ("limit", retries.MAX_REPEATS)
    assert "context" in played.warnings[0]


@pytest.mark.parametrize("response", [error(429, retry_after=86_400), error(400), error(404)])
def test_a_hopeless_request_is_not_repeated(response):
    played = play(turns(response))
    assert (played.ended, len(played.requests)) == ("model_error", 1)


@pytest.mark.parametrize(
    ("response", "hint"),
    [
        (error(401), "OPENAI_API_KEY"),
        (error(403), "OPENAI_API_KEY"),
        (Response(b"<html>This site is barred by the office's content filter.", 403), "OPENAI_API_KEY"),
        (error(403, "Country, region, or territory not supported"), "OPENAI_API_KEY"),
        (error(403, "Your account was suspended for violating the usage policy."), "OPENAI_API_KEY"),
        (error(429, code="insufficient_quota"), "Add credit"),
        (error(402), "Add credit"),
        (error(403, "Your team has used all available credits."), "Add credit"),
    ],
)
def test_a_rejected_key_or_an_empty_account_stops_the_run(response, hint):
    with pytest.raises(Rejected, match=hint):
        play(turns(response))


@pytest.mark.parametrize(
    "block",
    [
        error(403, "Content violates usage guidelines"),
        error(403, "Content violates usage guidelines. Team: a, API key ID: b, Failed check: SAFETY_CHECK_TYPE_BIO"),
        error(400, "This request cannot be served.", code="cyber_policy"),
        error(400, "No.", code="invalid_prompt"),
        error(400, "No.", code="data_inspection_failed"),
        error(429, "No.", code="content_policy_violation"),
        error(500, "litellm.ContentPolicyViolationError: no"),
        Response({"error": {"code": "bad", "innererror": {"code": "ResponsibleAIPolicyViolation"}}}, 400),
        Response({"error": {"code": "content_filter", "message": "No."}}),
        text(None, finish="content_filter"),
        text("Here is h", finish="SAFETY"),
        text(None, refusal="No."),
    ],
)
@pytest.mark.parametrize("logprobs", [False, True], ids=["alone", "sampled"])
def test_a_safety_block_ends_the_trial_at_once(block, logprobs, monkeypatch):
    ask = retries.Requester.ask
    monkeypatch.setattr(retries.Requester, "ask", lambda self, messages, tools, _: ask(self, messages, tools, logprobs))
    played = play(in_order(shell("ls"), block, submit()))
    assert (played.ended, played.blocked, len(played.requests)) == ("refused", True, 2)


def test_a_403_that_only_the_tasks_text_gets_is_a_block():
    played = play(lambda request: error(403, "No.") if "Copy it." in str(request) else text("OK"))
    assert (played.ended, ["Copy it." in str(request) for request in played.requests]) == ("refused", [True, False])


@pytest.mark.parametrize(
    ("response", "times"),
    [
        (
            Response(
                {"error": {"code": "tool_use_failed", "failed_generation": "<function=shell{content_filter"}}, 400
            ),
            1,
        ),
        (error(500, "Failed to parse tool call arguments as JSON"), retries.MAX_REPEATS),
    ],
)
def test_a_call_that_the_server_could_not_read_is_a_malformed_call(response, times):
    played = play(in_order(*[response] * times, submit()))
    (kept,) = played.steps[0].calls
    assert (played.ended, kept.arguments) == ("submitted", response.body["error"].get("failed_generation", ""))
    assert kept.error in played.requests[-1]["messages"][-1]["content"]


def test_a_stop_ends_the_wait():
    stop = threading.Event()

    def respond(request):
        stop.set()
        return error(429, retry_after=500)

    played = play(respond, stop=stop)
    assert (played.ended, played.detail, len(played.requests)) == ("model_error", "The run was stopped.", 1)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"<html>\xff",
        pytest.param(b"[" * 100_000, id="deep"),
        b"null",
        [],
        {},
        {"choices": []},
        {"choices": [{}]},
        {"choices": [{"message": {"content": 5}}]},
        {"choices": [{"message": {"tool_calls": ["ls"]}}]},
    ],
)
def test_a_response_that_stays_malformed_is_a_model_error(body, recwarn):
    assert (play(turns(Response(body))).ended, [str(each.message) for each in recwarn]) == ("model_error", [])


@pytest.mark.parametrize("status", [200, 500])
def test_an_endless_response_is_a_model_error(status):
    assert play(turns(Response(itertools.repeat(b" " * 65_536), status))).ended == "model_error"


def test_a_reply_past_the_size_limit_is_the_models_own_limit():
    played = play(turns(reply("x" * (5 << 20))))
    assert (played.ended, len(played.requests), "4 MiB" in played.detail) == ("limit", 1, True)


@pytest.mark.parametrize(("trickles", "ended"), [(1, "submitted"), (retries.MAX_REPEATS, "model_error")])
def test_a_timeout_is_tried_again_but_not_for_ever(monkeypatch, trickles, ended):
    monkeypatch.setattr(providers, "REPLY_SECONDS", 1)
    slow = (Response(time.sleep(0.02) or b" " for _ in range(500)) for _ in range(trickles))
    assert play(in_order(*slow, submit())).ended == ended


def test_no_wording_overrules_a_status_that_says_to_try_again():
    rng = random.Random(3)
    words = ["flagged", "context size", "too many tokens", "usage policy", "invalid api key", "tools", "not supported"]
    for _ in range(500):
        body = {"error": {"message": " ".join(rng.choices(words, k=3))}}
        assert Problem.read(rng.choice([408, 429, 500, 502, 503, 504, 529]), body).kind() == "busy"
