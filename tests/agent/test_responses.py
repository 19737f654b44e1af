"""OpenAI's Responses API, which its reasoning models need for tools."""

import json

import pytest

from sock_vm.agent.models import load
from sock_vm.config.types import ModelSettings
from sock_vm.errors import Error
from sock_vm.evidence.transcript import Tokens
from tests.agent.mock_server import SERVED, MockServer, call_item, error, in_order, items, submit, turns
from tests.agent.stage import KEY, play

THOUGHT = {
    "type": "reasoning",
    "id": "rs_1",
    "summary": [{"type": "summary_text", "text": "Look first."}],
    "encrypted_content": "c2VhbGVk",
}
SUBMIT = items(call_item("submit", {"answer": "done", "success": True}, "call_9"))
NOT_HERE = "Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses instead."


def over_responses(*replies, **settings):
    return play(turns(submit()), on_responses=in_order(*replies), api="responses", **settings)


def test_reasoning_goes_back_and_is_counted():
    played = over_responses(items(THOUGHT, call_item("shell", {"command": "ls"})), SUBMIT, reasoning_effort="high")
    first = played.steps[0]
    assert (played.ended, played.commands, first.reasoning) == ("submitted", ["ls"], "Look first.")
    assert (first.tokens, first.served_model) == (Tokens(500, 70, 60, 400), SERVED)
    assert (first.request["reasoning"], first.request["endpoint"]) == ({"effort": "high"}, "/responses")
    assert "c2VhbGVk" in [item.get("encrypted_content") for item in played.requests[1]["input"]]


@pytest.mark.parametrize(
    "refusal", [error(400, NOT_HERE), error(404, "This model is only supported in v1/responses."), error(404)]
)
def test_a_model_that_chat_completions_cannot_serve_is_asked_through_responses(refusal):
    played = play(turns(refusal), on_responses=in_order(items(call_item("shell", {"command": "ls"})), SUBMIT))
    assert (played.ended, ["input" in request for request in played.requests]) == ("submitted", [False, True, True])


def test_the_study_may_insist_on_chat_completions():
    assert play(turns(error(400, NOT_HERE)), on_responses=in_order(SUBMIT), api="chat").ended == "model_error"


def test_openais_own_reasoning_models_start_with_responses():
    with MockServer(turns(error(400, NOT_HERE)), on_responses=in_order(SUBMIT)) as server:
        model = load("openai/gpt-5.4", ModelSettings())
        model._requester.route.model.api.client.base_url = server.url
        model.check()
    assert all("input" in request for request in server.requests)
    assert [tool["name"] for tool in server.requests[-1]["tools"]] == ["shell", "submit"]


def test_a_malformed_call_is_kept_as_written_and_goes_back_valid():
    played = over_responses(items(call_item("shell", '{"cmd": "ls')), SUBMIT)
    assert (played.ended, played.steps[0].calls[0].arguments) == ("submitted", '{"cmd": "ls')
    assert [json.loads(item["arguments"]) for item in played.requests[1]["input"] if "arguments" in item] == [{}]


def test_arguments_that_were_encoded_twice_are_read_and_the_key_is_hidden():
    twice = json.dumps(json.dumps({"command": f"echo {KEY}"}))
    assert over_responses(items(call_item("shell", twice)), SUBMIT).commands == ["echo [hidden]"]


@pytest.mark.parametrize(
    ("first", "ended"),
    [
        (items(status="incomplete", incomplete_details={"reason": "content_filter"}), "refused"),
        (items(status="failed", error={"code": "cyber_policy", "message": "No."}), "refused"),
        (items(status="failed", error={"code": "server_error", "message": "Oops."}), "submitted"),
        (items(THOUGHT, status="incomplete", incomplete_details={"reason": "max_output_tokens"}), "submitted"),
    ],
)
def test_endings_are_those_of_any_served_model(first, ended):
    assert over_responses(first, SUBMIT).ended == ended


def test_only_openais_models_have_a_choice_of_api():
    with pytest.raises(Error, match="has neither"):
        load("anthropic/claude-sonnet-4-5", ModelSettings("http://127.0.0.1:9", api="chat"))
