"""An OpenAI-compatible server on loopback, whose replies a test decides.

    with MockServer(turns(shell("ls"), submit("done"))) as server:
        model = load("openai/mock", ModelSettings(base_url=server.url))

Like a strict real server, it answers 400 to a malformed history. `Model.check` sends one chat request too.
"""

import contextlib
import itertools
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SERVED = "mock-2027-01-01"


@dataclass
class Response:
    body: object
    """A value to send as JSON, bytes, an iterator of bytes, or None to drop the connection."""
    status: int = 200
    headers: dict = field(default_factory=dict)


def reply(content=None, calls=(), finish=None, usage="counted", logprobs=(), **fields):
    """`fields` join the message. Unless `usage` is given, the server counts it. `logprobs` are (token, number)."""
    message = {"role": "assistant", "content": content, **fields}
    if calls:
        message["tool_calls"] = [{"id": f"call_{index}", **call} for index, call in enumerate(calls)]
    choice = {"index": 0, "message": message, "finish_reason": finish or ("tool_calls" if calls else "stop")}
    if logprobs:
        choice["logprobs"] = {"content": [{"token": token, "logprob": number} for token, number in logprobs]}
    return Response({"id": "1", "object": "chat.completion", "model": SERVED, "choices": [choice], "usage": usage})


def items(*output, **fields):
    """A reply of the Responses API."""
    usage = {
        "input_tokens": 500,
        "input_tokens_details": {"cached_tokens": 400},
        "output_tokens": 70,
        "output_tokens_details": {"reasoning_tokens": 60},
        "total_tokens": 570,
    }
    body = {"id": "resp_1", "object": "response", "model": SERVED, "status": "completed", "tools": [], "usage": usage}
    return Response({**body, "output": list(output), **fields})


def call_item(tool, arguments, id_="call_1"):
    return {"type": "function_call", "id": f"fc_{id_}", "call_id": id_, **call(tool, arguments)["function"]}


def call(tool, arguments, **fields):
    """Arguments that are a string are sent as they are."""
    arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"type": "function", "function": {"name": tool, "arguments": arguments}, **fields}


def shell(command, **options):
    return reply(calls=[call("shell", {"command": command})], **options)


def submit(answer="done", success=True, **options):
    return reply(calls=[call("submit", {"answer": answer, "success": success})], **options)


def text(content, **options):
    return reply(content, **options)


def error(status, message="It failed.", code=None, retry_after=None):
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Response({"error": {"message": message, "code": code}}, status, headers)


def turns(*responses):
    """One response, or function that gives one, for each turn of any conversation. The last one repeats."""

    def respond(request):
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        response = responses[min(turn, len(responses) - 1)]
        return response(request) if callable(response) else response

    return respond


def in_rotation(*responses):
    """For a turn that is sampled: any run of as many requests as there are responses gets each once."""
    rotation = itertools.cycle(responses)
    return lambda request: next(rotation)


def in_order(*responses):
    """One response for each request, retries included. The last one repeats."""
    left = iter(responses)
    return lambda request: next(left, responses[-1])


class MockServer:
    """`respond` maps a chat request's body to a Response. `models` is what /models lists: None for a 404.

    `on_responses` does the same for the Responses API. Without it, the server has only Chat Completions.
    """

    def __init__(self, respond, models=None, on_responses=None):
        self.on_responses = on_responses
        self.respond = respond
        self.models = models
        self.requests = []
        """The body of each chat request."""
        self.headers = []
        self.paths = []

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.mock = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self._thread = threading.Thread(target=self._server.serve_forever, args=(0.005,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self._thread.join()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        models = self.server.mock.models
        if models is None or self.path.partition("?")[0] != "/v1/models":
            return self._send(error(404, "Not found"))
        return self._send(Response({"data": [{"id": name} for name in models]}))

    def do_POST(self):
        mock = self.server.mock
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])).decode())
        if self.path == "/v1/responses" and mock.on_responses:
            mock.requests.append(request)
            return self._send(mock.on_responses(request))
        if self.path.partition("?")[0] != "/v1/chat/completions":
            return self._send(error(404, "Not found"))
        mock.requests.append(request)
        mock.headers.append(self.headers)
        mock.paths.append(self.path)
        try:
            _validate(request["messages"])
        except (AssertionError, KeyError, ValueError) as problem:
            return self._send(error(400, f"Invalid history: {problem!r}"))
        response = mock.respond(request)
        if isinstance(response.body, dict) and response.body.get("usage") == "counted":
            usage = {"prompt_tokens": len(json.dumps(request["messages"])) // 3, "completion_tokens": 10}
            usage["total_tokens"] = sum(usage.values())
            response = Response({**response.body, "usage": usage}, response.status, response.headers)
        return self._send(response)

    def _send(self, response):
        body = response.body
        if body is None:
            return
        if isinstance(body, dict | list):
            body = json.dumps(body).encode()
        with contextlib.suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in {"Content-Type": "application/json", **response.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in [body] if isinstance(body, bytes) else body:
                self.wfile.write(chunk)

    def log_message(self, *_):
        pass


def _validate(messages):
    json.dumps(messages, ensure_ascii=False).encode()
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            waiting.remove(message["tool_call_id"])
            continue
        assert not waiting, "a call has no result"
        assert message.get("content") or message.get("tool_calls"), "an empty message"
        assert message.get("tool_calls") != [], "an empty list of calls"
        for call in message.get("tool_calls", ()):
            arguments = json.loads(call["function"]["arguments"])
            json.dumps(arguments, ensure_ascii=False).encode()
            assert isinstance(arguments, dict), "arguments that are no object"
            assert re.fullmatch(r"[\w-]{1,64}", call["function"]["name"]), "a bad name"
            assert call["id"] not in waiting, "a repeated id"
            waiting.append(call["id"])
    assert not waiting, "a call has no result"
