import contextlib
import os
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sock_vm.agent.loop import Allowance
from sock_vm.agent.models import load
from sock_vm.agent.protocol import Rejected
from sock_vm.agent.served import chat, model
from sock_vm.config.types import Limits, ModelSettings
from sock_vm.errors import Error
from sock_vm.evidence.transcript import Outcome, Tokens
from tests.agent.mock_server import (
    SERVED,
    MockServer,
    Response,
    call,
    error,
    in_order,
    reply,
    shell,
    submit,
    text,
    turns,
)
from tests.agent.stage import play, talk


def counting(tokens):
    return {"prompt_tokens": tokens, "completion_tokens": 5}


def check(respond, models=None, name="mock", path="/v1"):
    with MockServer(respond, models) as server:
        load(f"openai/{name}", ModelSettings(server.url.replace("/v1", path))).check()
    return server.requests


def test_sends_only_the_settings_that_are_given():
    assert set(play(turns(submit())).requests[0]) == {"model", "messages", "tools", "tool_choice"}
    request = play(turns(submit()), temperature=0, reply_tokens=9).requests[0]
    assert (request["model"], request["temperature"], request["max_tokens"]) == ("mock", 0, 9)


def test_uses_the_newer_name_of_the_token_limit_when_told_to():
    refusal = error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    played = play(in_order(refusal, shell("ls"), submit()), reply_tokens=9)
    assert [request.get("max_completion_tokens") for request in played.requests] == [None, 9, 9]


def test_effort_and_extra_fields_are_sent_and_each_step_records_what_was():
    played = play(turns(submit()), reasoning_effort="high", extra_body={"top_k": 20, "template": {"think": True}})
    sent = {name: value for name, value in played.requests[0].items() if name not in ("messages", "tools")}
    assert (sent["reasoning_effort"], sent["top_k"], sent["template"]) == ("high", 20, {"think": True})
    assert played.steps[0].request == {**sent, "endpoint": "/chat/completions"}
    assert played.steps[0].served_model == SERVED


@pytest.mark.parametrize(("most", "sent"), [(99_000, [32_000, 32_000]), (4096, [32_000, 2048, 2048])])
def test_a_provider_with_a_short_default_reply_gets_room_to_reason_if_the_model_takes_it(most, sent, monkeypatch):
    monkeypatch.setenv("TOGETHER_API_KEY", "x")
    fitting = turns(shell("ls"), submit())
    with MockServer(lambda request: fitting(request) if request["max_tokens"] <= most else error(400)) as server:
        assert talk(load("together/a/b", ModelSettings(server.url))).ended == "submitted"
    assert [request["max_tokens"] for request in server.requests] == sent


def test_a_name_with_slashes_is_sent_whole():
    assert check(turns(text("OK")), name="openai/gpt-oss-20b")[0]["model"] == "openai/gpt-oss-20b"


def test_the_tools_are_valid_under_strict_rules():
    for tool in play(turns(submit())).requests[0]["tools"]:
        schema = tool["function"]["parameters"]
        assert (sorted(schema["required"]), schema["additionalProperties"]) == (sorted(schema["properties"]), False)


@pytest.mark.parametrize(
    ("usage", "billed"),
    [
        ({"completion_tokens": 920, "completion_tokens_details": {"reasoning_tokens": 900}}, Tokens(500, 920, 900)),
        ({"completion_tokens": 20, "completion_tokens_details": {"reasoning_tokens": 900}}, Tokens(500, 920, 900)),
        ({"completion_tokens": 20, "total_tokens": 1420}, Tokens(500, 920, 900)),
        (
            {"completion_tokens": 90, "total_tokens": 600, "completion_tokens_details": {"reasoning_tokens": 10}},
            Tokens(500, 100, 10),
        ),
        ({"completion_tokens": "20", "prompt_tokens_details": {"cached_tokens": 400}}, Tokens(500, 20, cached=400)),
        ({"completion_tokens": 20, "prompt_cache_hit_tokens": 400}, Tokens(500, 20, cached=400)),
    ],
)
def test_reasoning_and_cached_tokens_are_counted_once_wherever_the_server_lists_them(usage, billed):
    assert play(turns(submit(usage={"prompt_tokens": 500, **usage}))).steps[0].tokens == billed


def test_a_model_that_reasons_at_length_gets_all_its_steps():
    def think(request):
        step = len(request["messages"]) // 2
        usage = {"prompt_tokens": 1000 + 25_000 * (step - 1), "completion_tokens": 25_000}
        return shell("ls", usage=usage) if step < 30 else submit(usage=usage)

    played = play(think, allowance=Allowance(Limits()))
    assert (played.ended, len(played.commands)) == ("submitted", 29)


@pytest.mark.parametrize("pieces", [("```bash\nls", " -l\n```"), ("I will look.", "```bash\nls -l\n```")])
def test_text_in_parts_is_read_as_one_and_goes_back_in_parts(pieces):
    first, second = ({"type": "text", "text": piece} for piece in pieces)
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}, first, second]
    played = play(turns(text(parts), text("SUBMIT: 1")), tools="text")
    assert (played.commands, played.steps[0].reasoning) == (["ls -l"], "Hm.")
    assert played.requests[1]["messages"][2]["content"] == parts


def test_think_tags_inside_a_command_are_left_there():
    played = play(turns(text("```bash\necho '<think>a</think>'\n```"), text("SUBMIT: 1")), tools="text")
    assert played.commands == ["echo '<think>a</think>'"]


@pytest.mark.parametrize(
    "variables",
    [
        {"http_proxy": "http://PROXY"},
        {"HTTP_PROXY": "http://PROXY", "NO_PROXY": "example.org"},
        {"ALL_PROXY": "socks://PROXY/", "NO_PROXY": "localhost,127.0.0.1"},
        {"all_proxy": "socks5h://PROXY"},
    ],
)
def test_no_proxy_comes_between_a_model_on_loopback_and_the_run(variables, monkeypatch):
    with MockServer(turns(error(502))) as proxy:
        for name, value in variables.items():
            monkeypatch.setenv(name, value.replace("PROXY", proxy.url.split("/")[2]))
        before = dict(os.environ)
        assert play(turns(submit())).ended == "submitted"
    assert dict(os.environ) == before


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
        error(500, "Too much.", code="exceed_context_size_error"),
        error(400, "prompt is too long: 9 tokens > 8 maximum"),
        Response(b"<h1>Too large</h1>", 413),
    ],
)
def test_fault_18_a_full_context_is_a_limit_with_a_warning(response):
    played = play(turns(shell("ls"), response))
    assert (played.ended, len(played.steps), len(played.requests)) == ("limit", 1, 2)
    assert "context" in played.detail and "context" in played.warnings[0]


def test_a_conversation_cannot_grow_without_end(monkeypatch):
    monkeypatch.setattr(chat, "MAX_CONVERSATION_BYTES", 10_000)
    played = play(turns(shell("ls", padding="x" * 10_000)))
    assert (played.ended, len(played.requests)) == ("limit", 1)


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_fault_19_unknown_fields_go_back_unchanged(field):
    signed = call("shell", '{ "command":"ls" }', extra_content={"signature": "c2ln"})
    first = reply(calls=[signed], reasoning_details=[{"data": "é", "n": None}], **{field: " Hm.\n"})
    played = play(turns(first, submit()))
    assert played.requests[1]["messages"][2] == first.body["choices"][0]["message"]
    assert played.steps[0].reasoning == " Hm.\n"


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


def test_check_gives_the_servers_own_complaint_about_a_model_that_it_does_not_list():
    with pytest.raises(Error, match="temperature must be 1"):
        check(turns(error(400, "temperature must be 1")), ["other", "another"])


def test_check_gives_up_on_headers_that_drip(monkeypatch):
    monkeypatch.setattr(model, "CHECK_SECONDS", 1)

    def drip():
        with server.accept()[0] as client, contextlib.suppress(ConnectionError):
            for _ in range(600):
                client.sendall(b"HTTP/1.1 200 OK\r\n" if not sent else b"X-Wait: 1\r\n")
                sent.append(time.sleep(0.05))

    sent = []
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
        pool.submit(drip)
        with pytest.raises(Error, match="did not answer"):
            load("openai/mock", ModelSettings(f"http://127.0.0.1:{server.getsockname()[1]}/v1")).check()
    assert len(sent) < 600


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
    monkeypatch.setattr(model, "CHECK_SECONDS", 1)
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
