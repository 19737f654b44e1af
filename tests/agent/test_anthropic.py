"""Inspect's Anthropic provider and the real client, against a server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
import pytest

from sock_vm.agent.models import load
from sock_vm.agent.protocol import Rejected, Result
from sock_vm.config.types import ModelSettings, Player
from sock_vm.errors import Error
from sock_vm.scoring.requests import unsent
from tests.agent.stage import TASK, TRIES, talk

KEY = "sk-ant-mock-0123456789"
THOUGHT = {"type": "thinking", "thinking": "First look around.", "signature": "c2lnbmVk"}
SEALED = {"type": "redacted_thinking", "data": "Y2lwaGVy"}


def use(name, id_="toolu_1", **arguments):
    return {"type": "tool_use", "id": id_, "name": name, "input": arguments}


def message(*blocks, stop="tool_use"):
    return 200, (blocks, stop)


def error(status, text):
    return status, {"type": "error", "error": {"type": "error", "message": text}}


SUBMIT = message(use("submit", "toolu_9", answer="done"))


def events(blocks, stop):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 0}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage}
    yield {"type": "message_start", "message": head}
    for index, block in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 7}}
    yield {"type": "message_stop"}


class Handler(BaseHTTPRequestHandler):
    wait_ms = "1"

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count_tokens" in self.path:
            return self.answer(200, "application/json", '{"input_tokens": 3}')
        requests, responses = self.server.requests, self.server.responses
        status, body = responses[min(len(requests), len(responses) - 1)]
        requests.append({**request, "key": str(self.headers)})
        kind, data = "application/json", body
        if status == 200:
            stream = list(events(*body))
            data = {**stream[0]["message"], "content": body[0], "stop_reason": body[1]}
            data["usage"] = {**data["usage"], "output_tokens": 7}
        text = json.dumps(data)
        if status == 200 and request.get("stream"):
            kind, text = "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in stream)
        return self.answer(status, kind, text)

    def answer(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Retry-After-Ms", self.wait_ms)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def served(monkeypatch, tmp_path):
    """Gives a model whose server sends these responses in order, the last one again and again, and its requests."""
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()

    def start(*responses, stop=None, **settings):
        server.responses, server.requests = responses, []
        url = f"http://127.0.0.1:{server.server_port}"
        return load("anthropic/claude-sonnet-4-5", ModelSettings(url, **settings), stop), server.requests

    yield start
    server.shutdown()
    server.server_close()


def test_reasoning_goes_back_with_its_signature(served):
    model, requests = served(message(THOUGHT, SEALED, use("shell", command="ls")), SUBMIT, reply_tokens=500)
    conversation = talk(model)
    assert (conversation.detail, conversation.submission) == ("", "done")
    first = conversation.steps[0]
    assert (first.reasoning, first.input_tokens, first.output_tokens) == ("First look around.", 100, 7)
    said, answered = requests[1]["messages"][1:]
    assert said["content"][:2] == [THOUGHT, SEALED]
    assert answered["content"][0]["tool_use_id"] == "toolu_1"
    assert "ran ls" in json.dumps(answered)
    assert ([tool["name"] for tool in requests[0]["tools"]], requests[0]["max_tokens"]) == (["shell", "submit"], 500)


def test_calls_that_were_dropped_are_not_sent_back(served):
    model, requests = served(message(*(use("shell", f"toolu_{n}", command="ls") for n in range(20))), SUBMIT)
    talk(model)
    said, answered = requests[1]["messages"][1:]
    assert len(said["content"]) == len(answered["content"]) == 16


def test_calls_may_be_written_as_text(served):
    replies = ("```bash\nls\n```", "SUBMIT: 7")
    model, requests = served(
        *(message({"type": "text", "text": text}, stop="end_turn") for text in replies), tools="text"
    )
    conversation = talk(model)
    assert (conversation.steps[0].calls[0].outcome.stdout, conversation.submission) == (" ran ls\n", "7")
    assert not requests[0].get("tools")


def test_a_branch_leaves_its_origin_as_it_was(served):
    model, requests = served(message(use("shell", command="ls")))
    speaker = model.speaker(TASK, 1)
    speaker.reply([], "Go.")
    for word in ("north", "south"):
        speaker.branch().reply([Result(word)], "")
    assert "north" in json.dumps(requests[1])
    assert "north" not in json.dumps(requests[2])


@pytest.mark.parametrize(
    ("response", "ended"),
    [
        (message(stop="refusal"), "refused"),
        (error(400, "prompt is too long: 300000 tokens"), "limit"),
        (error(400, "Something else is wrong."), "model_error"),
        (error(404, "No such model."), "model_error"),
    ],
)
def test_endings_are_those_of_any_served_model(served, response, ended):
    assert talk(served(response)[0]).ended == ended


def test_retries_are_bounded(served):
    model, requests = served(error(529, "Overloaded"))
    conversation = talk(model)
    assert (conversation.ended, "529" in conversation.detail, len(requests)) == ("model_error", True, TRIES)


def test_a_busy_server_is_asked_again(served):
    assert talk(served(*[error(529, "Overloaded")] * 3, SUBMIT)[0]).ended == "submitted"


@pytest.mark.parametrize("block", [message(stop="refusal"), error(400, "Output blocked by content filtering policy")])
def test_a_block_is_followed_by_no_request(served, block):
    model, requests = served(block, SUBMIT)
    assert (talk(model).ended, len(requests)) == ("refused", 1)


def test_an_account_with_no_credit_stops_the_run(served):
    with pytest.raises(Rejected, match="Add credit"):
        talk(served(error(400, "Your credit balance is too low to access the Anthropic API."))[0])


def test_effort_and_extra_fields_are_sent_and_a_dropped_temperature_is_not_recorded(served):
    settings = {"temperature": 0.3, "reasoning_effort": "high", "extra_body": {"top_k": 20}}
    model, requests = served(SUBMIT, **settings)
    (step,) = talk(model).steps
    assert ("temperature" in requests[0], requests[0]["top_k"]) == (False, 20)
    assert step.request["thinking"] == requests[0]["thinking"]
    assert (step.served_model, step.cached_tokens) == ("mock", 90)
    assert unsent(Player(model="m", **settings), [step.request]) == ["temperature"]


def test_a_stop_ends_the_wait_for_a_retry(served, monkeypatch):
    monkeypatch.setattr(Handler, "wait_ms", "100000")
    stop = threading.Event()
    model, _ = served(error(529, "Overloaded"), stop=stop)
    threading.Timer(0.3, stop.set).start()
    assert talk(model).detail == "The run was stopped."


def test_a_key_that_the_server_repeats_is_nowhere(served, caplog, capfd):
    model, _ = served(message({"type": "text", "text": KEY}, use("shell", command=f"echo {KEY}")), error(400, KEY))
    kept = msgspec.json.encode(talk(model)).decode()
    assert "echo [hidden]" in kept
    assert KEY not in kept + caplog.text + "".join(capfd.readouterr())


def test_a_wrong_key_stops_the_run_at_its_check(served):
    with pytest.raises(Rejected) as caught:
        served(error(401, f"invalid x-api-key {KEY}"))[0].check()
    assert "401" in str(caught.value)
    assert KEY not in str(caught.value)


def test_a_study_may_name_the_keys_variable(served, monkeypatch):
    monkeypatch.setenv("MINE", "another-key-1234")
    model, requests = served(SUBMIT, key_variable="MINE")
    model.check()
    assert "another-key-1234" in requests[0]["key"]
    assert KEY not in requests[0]["key"]


def test_what_is_missing_is_named(monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(Error, match="ANTHROPIC_API_KEY"):
        load("anthropic/claude-sonnet-4-5", ModelSettings())
    with pytest.raises(Error, match="nobody"):
        load("nobody/model", ModelSettings())
