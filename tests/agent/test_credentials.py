import base64
import json
import random

import pytest

from sock_vm.agent.credentials import HIDDEN
from sock_vm.agent.models import load, recordable
from sock_vm.config.types import ModelSettings
from sock_vm.errors import Error
from tests.agent.mock_server import MockServer, Response, call, error, reply, shell, submit, text, turns
from tests.agent.stage import KEY, play, talk


@pytest.mark.parametrize(
    "response",
    [
        error(400, f"Bad key {KEY}"),
        error(500, "x" * 485 + KEY),
        Response(f"<p>{KEY}</p>".encode()),
        Response({"error": KEY}),
        Response(b"", headers={f"bad header {KEY}": "x"}),
        reply(KEY, [call(KEY, KEY), call("shell", {"command": f"echo {KEY}"})], reasoning=KEY),
        text(None, refusal=KEY),
        submit(KEY),
    ],
)
def test_fault_27_an_echoed_key_is_in_no_record_or_command(response):
    played = play(turns(response, submit()))
    assert KEY[:12] not in repr(played)
    assert HIDDEN in repr(played)


def test_fault_27_no_json_spelling_of_the_key_reaches_the_shell():
    rng = random.Random(27)
    spellings = ["".join(rng.choice([c, f"\\u{ord(c):04X}", c.replace("/", "\\/")]) for c in KEY) for _ in range(16)]
    played = play(turns(reply(calls=[call("shell", f'{{"command": "echo {each}"}}') for each in spellings]), submit()))
    assert played.commands == [f"echo {HIDDEN}"] * 16
    assert "API key" in played.warnings[0]


@pytest.mark.parametrize("use", [talk, lambda model: model.check()])
def test_fault_27_a_rejection_carries_no_key_and_no_chain(use):
    with MockServer(turns(error(401, f"Bad key {KEY}"))) as server, pytest.raises(Error) as raised:
        use(load("openai/mock", ModelSettings(server.url)))
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert KEY not in str(raised.value)
    assert (raised.value.__cause__, raised.value.__context__) == (None, None)


def test_fault_27_credentials_in_the_url_are_sent_but_not_recorded():
    basic = base64.b64encode(b"me:p@ss").decode()
    with MockServer(turns(error(400, f"{basic} p@ss query-secret"))) as server:
        settings = ModelSettings(server.url.replace("//", "//me:p%40ss@") + "?key=query-secret")
        detail = talk(load("openai/mock", settings)).detail
    assert server.headers[0].get_all("Authorization") == [f"Basic {basic}"]
    assert server.paths == ["/v1/chat/completions?key=query-secret"]
    assert detail == f'{server.url} answered 400: "{HIDDEN} {HIDDEN} {HIDDEN}".'
    assert recordable(settings) == ModelSettings(server.url)


@pytest.mark.parametrize(
    "url",
    ["", "localhost:8000", "ftp://me:secret@h", "http://", "http://me:secret/x@h", "http://[secret", "http://a b"],
)
def test_fault_27_a_bad_url_is_refused_without_quoting_it(url):
    with pytest.raises(Error, match="--base-url") as raised:
        load("openai/mock", ModelSettings(url))
    assert "secret" not in str(raised.value)
    assert raised.value.__context__ is None


def test_fault_26_an_error_is_safe_to_print():
    assert play(turns(error(400, "a\x1b[2J\0\nb"))).detail.isprintable()
    assert play(turns(Response(json.dumps({"error": {"message": "\ud800"}}).encode(), 400))).detail.isprintable()


def test_a_stand_in_key_leaves_commands_alone(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    assert play(turns(shell("test -f a"), submit())).commands == ["test -f a"]


def test_only_the_default_server_needs_a_key(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert play(turns(submit())).ended == "submitted"
    with pytest.raises(Error, match="OPENAI_API_KEY"):
        load("openai/mock", ModelSettings())


def test_refuses_a_key_that_no_header_can_hold(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-a\nb")
    with pytest.raises(Error, match="Copy the key again"):
        load("openai/mock", ModelSettings("http://127.0.0.1:9/v1"))


def test_a_header_is_sent_and_its_secret_is_neither_recorded_nor_echoed(monkeypatch):
    monkeypatch.setenv("GATEWAY", "gateway-secret")
    with MockServer(turns(submit("gateway-secret"))) as server:
        settings = ModelSettings(server.url, extra_headers={"X-Team": "red", "X-Auth": "Bearer $GATEWAY"})
        conversation = talk(load("openai/mock", settings))
    assert (server.headers[0]["X-Team"], server.headers[0]["X-Auth"]) == ("red", "Bearer gateway-secret")
    assert "gateway-secret" not in repr((conversation, recordable(settings)))


def test_a_secret_written_into_a_header_is_refused():
    with pytest.raises(Error, match=r"\$NAME"):
        load("openai/mock", ModelSettings("http://127.0.0.1:9/v1", extra_headers={"api-key": "abcdefgh"}))


def test_a_redirect_is_not_followed():
    with MockServer(turns(submit())) as other:
        played = play(turns(Response(b"", 307, {"Location": f"{other.url}/chat/completions"})))
    assert (played.ended, other.requests) == ("model_error", [])
