import email.utils
import itertools
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from sock_vm.agent import served
from sock_vm.agent.models import load
from sock_vm.agent.protocol import Rejected
from sock_vm.config.types import ModelSettings
from sock_vm.errors import Error
from sock_vm.evidence.transcript import Outcome
from tests.agent.mock_server import MockServer, Response, call, error, in_order, reply, shell, submit, text, turns
from tests.agent.stage import play, talk


class Waits(threading.Event):
    """Notes each wait instead of waiting."""

    def __init__(self):
        super().__init__()
        self.seconds = []

    def wait(self, timeout=None):
        self.seconds.append(timeout)
        return self.is_set()


def counting(tokens):
    return {"prompt_tokens": tokens, "completion_tokens": 5}


def check(respond, models=None, name="mock", path="/v1"):
    with MockServer(respond, models) as server:
        load(f"openai/{name}", ModelSettings(server.url.replace("/v1", path))).check()
    return server.requests


def test_sends_only_the_settings_that_are_given():
    assert set(play(turns(submit())).requests[0]) == {"model", "messages", "tools"}
    request = play(turns(submit()), temperature=0, reply_tokens=9).requests[0]
    assert (request["model"], request["temperature"], request["max_tokens"]) == ("mock", 0, 9)


def test_uses_the_newer_name_of_the_token_limit_when_told_to():
    refusal = error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    played = play(in_order(refusal, shell("ls"), submit()), reply_tokens=9)
    assert [request.get("max_completion_tokens") for request in played.requests] == [None, 9, 9]


def test_threads_share_a_model_but_no_context():
    with MockServer(turns(shell("ls"), submit())) as server, ThreadPoolExecutor(4) as pool:
        conversations = list(pool.map(talk, [load("openai/mock", ModelSettings(server.url))] * 8))
    assert {(each.ended, len(each.steps)) for each in conversations} == {("submitted", 2)}


@pytest.mark.parametrize("usage", [None, {}, counting(0), counting(-5), counting(10**30), "many"])
def test_missing_usage_is_estimated(usage):
    played = play(turns(submit(usage=usage)))
    assert played.steps[0].input_tokens > 100 and played.steps[0].output_tokens > 0
    assert "estimated" in played.warnings[0]


def test_a_reply_that_was_cut_is_warned_of():
    assert "--reply-tokens" in play(turns(text("I will", finish="length"), submit())).warnings[0]


@pytest.mark.parametrize(
    ("counts", "words"),
    [((300, 400, 400), 1), ((300, 400, 350), 1), ((300, 2048, 2050), 1000), ((300, 310, 320), 5000)],
)
def test_fault_18_a_trimmed_prompt_is_warned_of(counts, words):
    responses = [shell("ls", usage=counting(count)) for count in counts[:-1]]
    played = play(turns(*responses, submit(usage=counting(counts[-1]))), lambda _: Outcome("word " * words))
    assert (played.ended, len(played.warnings)) == ("submitted", 1)
    assert "trimmed" in played.warnings[0]


def test_fault_18_packed_output_and_dropped_reasoning_are_no_trimming():
    first = shell("ls", usage=counting(300), reasoning_content="Hm.")
    respond = turns(first, text("So.", usage=counting(900)), submit(usage=counting(600)))
    assert play(respond, lambda _: Outcome("=" * 16_000)).warnings == ()


@pytest.mark.parametrize(
    "response",
    [
        error(400, "Too long.", code="context_length_exceeded"),
        error(400, "This model's maximum context length is 4096 tokens."),
        error(500, "the request exceeds the available context size"),
        error(400, "prompt is too long: 9 tokens > 8 maximum"),
        Response(b"<h1>Too large</h1>", 413),
    ],
)
def test_fault_18_a_full_context_is_a_limit_with_a_warning(response):
    played = play(turns(shell("ls"), response))
    assert (played.ended, len(played.steps), len(played.requests)) == ("limit", 1, 2)
    assert "context" in played.detail and "context" in played.warnings[0]


def test_a_conversation_cannot_grow_without_end(monkeypatch):
    monkeypatch.setattr(served, "MAX_REQUEST_BYTES", 10_000)
    played = play(turns(shell("ls", padding="x" * 10_000)))
    assert (played.ended, len(played.requests)) == ("limit", 1)


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_fault_19_unknown_fields_go_back_unchanged(field):
    signed = call("shell", '{ "command":"ls" }', extra_content={"signature": "c2ln"})
    first = reply(calls=[signed], reasoning_details=[{"data": "é", "n": None}], **{field: " Hm.\n"})
    played = play(turns(first, submit()))
    assert played.requests[1]["messages"][2] == first.body["choices"][0]["message"]
    assert played.steps[0].reasoning == " Hm.\n"


def test_fault_20_retries_honour_retry_after_and_cost_nothing(monkeypatch):
    waits = Waits()
    monkeypatch.setattr(served, "time", SimpleNamespace(monotonic=lambda: sum(waits.seconds)))
    played = play(in_order(error(429, retry_after=7), error(429, retry_after=30), submit()), stop=waits)
    assert waits.seconds == [0, 7, 30]
    assert (played.steps, played.warnings) == (play(turns(submit())).steps, ())


def test_fault_20_retry_after_may_be_a_date():
    waits = Waits()
    date = email.utils.formatdate(time.time() + 500, usegmt=True)
    play(in_order(error(503, retry_after=date), submit()), stop=waits)
    assert 400 < waits.seconds[1] <= 500


@pytest.mark.parametrize(
    "response",
    [
        error(429, retry_after=0),
        error(429, retry_after="nan"),
        error(429, "Too many tokens per minute.", retry_after="soon"),
        error(500),
        Response(None),
        Response({"error": {"code": 502}}),
    ],
)
def test_fault_20_endless_failures_are_a_bounded_model_error(response):
    played = play(turns(response))
    assert (played.ended, len(played.requests)) == ("model_error", served.MAX_ATTEMPTS)


@pytest.mark.parametrize(
    "response", [error(429, retry_after=86_400), error(429, code="insufficient_quota"), error(400), error(404)]
)
def test_fault_20_a_hopeless_request_is_not_repeated(response):
    played = play(turns(response))
    assert (played.ended, len(played.requests)) == ("model_error", 1)


@pytest.mark.parametrize("status", [401, 403])
def test_fault_20_a_rejected_key_stops_the_run(status):
    with pytest.raises(Rejected, match="OPENAI_API_KEY"):
        play(in_order(error(status), submit()))


def test_fault_20_a_stop_ends_the_wait():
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
        [],
        {},
        {"choices": []},
        {"choices": [{}]},
        {"choices": [{"message": {"content": 5}}]},
        {"choices": [{"message": {"tool_calls": ["ls"]}}]},
    ],
)
def test_a_malformed_response_is_a_model_error(body):
    assert play(turns(Response(body))).ended == "model_error"


@pytest.mark.parametrize("status", [200, 500])
def test_an_endless_response_is_a_model_error(status):
    played = play(turns(Response(itertools.repeat(b" " * 65_536), status)))
    assert played.ended == "model_error"
    assert "4 MiB" in played.detail


def test_a_trickling_response_is_given_up(monkeypatch):
    monkeypatch.setattr(served, "REPLY_SECONDS", 0.05)
    monkeypatch.setattr(served, "MAX_ATTEMPTS", 1)
    assert "in time" in play(turns(Response(time.sleep(0.005) or b" " for _ in itertools.count()))).detail


@pytest.mark.parametrize(
    "response",
    [
        error(400, "library/gemma:2b does not support tools"),
        error(400, '"auto" tool choice requires --enable-auto-tool-choice'),
        error(500, "tools param requires --jinja flag"),
        error(404, "No endpoints found: tool use is not supported"),
        error(422, "Unexpected fields in the request: {'tools'}"),
    ],
)
def test_a_server_without_tools_points_to_text_mode(response):
    assert "--tools text" in play(turns(response)).detail
    with pytest.raises(Error, match="--tools text"):
        check(turns(response))


@pytest.mark.parametrize("models", [None, [], ["mock"], ["mock:latest"], ["models/mock"], ["other", "another"]])
def test_check_accepts_a_server_that_answers(models):
    assert len(check(turns(text("OK")), models)) == 1


def test_check_accepts_a_busy_server():
    assert len(check(turns(error(429, retry_after=60)))) == 1


def test_check_tries_the_key_even_if_the_list_is_open():
    with pytest.raises(Rejected):
        check(turns(error(401)), ["mock"])


@pytest.mark.parametrize(("response", "models"), [(error(404), ["mock-1", "other"]), (text("OK"), ["mock-1"])])
def test_check_suggests_a_model(response, models):
    with pytest.raises(Error, match='Did you mean "mock-1"'):
        check(turns(response), models)


@pytest.mark.parametrize(("response", "path"), [(text("OK"), ""), (Response(b"<html>"), "/v1")])
def test_check_explains_a_url_that_is_no_api(response, path):
    with pytest.raises(Error, match="ends in /v1"):
        check(turns(response), path=path)


@pytest.mark.parametrize(("listens", "cause"), [(False, "Cannot reach"), (True, "did not answer")])
def test_check_explains_a_dead_server(listens, cause, monkeypatch):
    monkeypatch.setattr(served, "CHECK_SECONDS", 0.05)
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listens:
            dead.listen()
        with pytest.raises(Error, match=f"{cause}.*--base-url"):
            load("openai/mock", ModelSettings(f"http://127.0.0.1:{dead.getsockname()[1]}/v1")).check()


@pytest.mark.parametrize("temperature", [-1, float("nan"), float("inf")])
def test_refuses_an_impossible_temperature(temperature):
    with pytest.raises(Error, match="--temperature"):
        play(turns(submit()), temperature=temperature)
