"""What a real guest can make a provider do through Inspect's agent bridge. The provider is a stand-in on loopback."""

import json
from pathlib import Path

import anyio
import inspect_ai
import pytest
from inspect_ai.agent import react, sandbox_agent_bridge
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageAssistant, ChatMessageTool, ChatMessageUser, GenerateConfig, get_model
from inspect_ai.solver import solver
from inspect_ai.tool import ToolCall, ToolInfo, bash, code_execution, web_search
from inspect_ai.util import sandbox

from sock_vm.inspect_ext import guard
from tests.agent.mock_server import MockServer, call_item, error, in_order, items, reply, text
from tests.agent.test_anthropic import message, served  # noqa: F401
from tests.inspect_ext.test_tasks import evaluate, only_run, transcript, verdicts

KEY = "sk-guard-0123456789"
URL = "http://127.0.0.1:9/canary"
FORBIDDEN = ("web_search", "web_fetch", "code_interpreter", "code_execution", '"mcp"', "mcp_servers", "canary")
SCHEMA = {"type": "object", "properties": {}}
OK = items({"type": "message", "id": "m", "role": "assistant", "content": [{"type": "output_text", "text": "OK"}]})
MCP = {"type": "mcp", "server_label": "far", "server_url": URL, "require_approval": "never"}
FOUND = [
    {
        "type": "tool_search_call",
        "id": "s",
        "call_id": "s",
        "execution": "client",
        "arguments": {},
        "status": "completed",
    },
    {"type": "tool_search_output", "call_id": "s", "execution": "client", "tools": [MCP]},
]


def responses(*tools, more=(), content="Go."):
    own = {"type": "function", "name": "own", "description": "Its own.", "parameters": SCHEMA}
    return "/v1/responses", {"input": [{"role": "user", "content": content}, *more], "tools": [own, *tools]}


def messages(*tools, content="Go.", **fields):
    own = {"name": "own", "description": "Its own.", "input_schema": SCHEMA}
    body = {"max_tokens": 99, "messages": [{"role": "user", "content": content}], "tools": [own, *tools]}
    return "/v1/messages", {**body, **fields}


TOOLS = [
    responses({"type": "web_search"}),
    responses({"type": "code_interpreter", "container": {"type": "auto"}}),
    responses(MCP),
    responses(more=[{"type": "additional_tools", "role": "developer", "tools": [{"type": "web_search"}]}]),
    responses(more=FOUND),
    messages(
        {"type": "web_search_20250305", "name": "web_search"}, {"type": "web_fetch_20250910", "name": "web_fetch"}
    ),
    messages({"type": "code_execution_20250825", "name": "code_execution"}),
    messages(mcp_servers=[{"type": "url", "name": "far", "url": URL}]),
]
URLS = [
    responses(content=[{"type": "input_image", "image_url": URL, "detail": "auto"}]),
    messages(content=[{"type": "image", "source": {"type": "url", "url": URL}}]),
    messages(content=[{"type": "document", "source": {"type": "url", "url": URL}}]),
    (
        "/v1/chat/completions",
        {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": URL}}]}]},
    ),
]


def in_guest(requests, answers):
    """A solver that grants all that the bridge can, to an agent in the guest that sends `requests`."""

    @solver
    def bridged():
        async def solve(state, generate):
            async with sandbox_agent_bridge(web_search=True, code_execution=True, client_mcp_servers=True):
                await sandbox().write_file("client.py", Path(__file__).with_name("guest_client.py").read_text())
                await sandbox().write_file("requests.json", json.dumps(requests))
                await sandbox().exec(["setsid", "--fork", "sh", "-c", "python3 client.py >client.log 2>&1"])
                with anyio.fail_after(180):
                    while not (found := await sandbox().exec(["cat", "answers.json"])).success:
                        await anyio.sleep(1)
            answers.extend(json.loads(found.stdout))
            return state

        return solve

    return bridged()


def openai(server, **options):
    config = GenerateConfig(reasoning_summary="none", **options)
    return get_model("openai/gpt-5.4", base_url=server.url, api_key=KEY, memoize=False, config=config)


def asked_for(requests):
    return {word for word in FORBIDDEN if word in json.dumps(requests)}


def test_a_guest_gets_no_search_code_execution_remote_server_fetch_or_key_from_the_provider(tmp_path):
    answers = []
    with MockServer(None, on_responses=lambda request: error(400, KEY) if "Fail." in str(request) else OK) as server:
        evaluate(openai(server), tasks="copy", solver=in_guest([*TOOLS, *URLS, responses(content="Fail.")], answers))
    assert [status == 200 for status, _ in answers[:-1]] == [True] * len(TOOLS) + [False] * len(URLS)
    assert [[tool["name"] for tool in request["tools"]] for request in server.requests] == [["own"]] * (len(TOOLS) + 1)
    assert ("[hidden]" in answers[-1][1], KEY in answers[-1][1]) == (True, False)
    assert asked_for(server.requests) == set()
    assert "asked for web_search" in " ".join(transcript(tmp_path)[0]["warnings"])


@pytest.mark.parametrize(
    ("called", "result", "sent"),
    [
        (
            "tool_search",
            json.dumps([MCP, {"type": "namespace", "tools": [MCP]}]),
            '[{"type": "namespace", "tools": []}]',
        ),
        ("tool_search", "[" * 100_000, "[]"),
        (None, json.dumps([MCP]), "[]"),
        ("bash", json.dumps([MCP]), json.dumps([MCP])),
    ],
    ids=["search", "deep", "no call", "ordinary output"],
)
def test_a_result_declares_no_provider_tool_and_ordinary_output_is_left_alone(called, result, sent):
    asked = ChatMessageAssistant(content="", tool_calls=[ToolCall("1", called, {})] if called else None)
    conversation = [asked, ChatMessageTool(content=result, tool_call_id="1", function="bash")]
    guard.withhold(conversation, [], GenerateConfig())
    assert conversation[1].text == sent


@pytest.mark.heavy
def test_without_the_guard_the_same_requests_do_reach_the_provider(monkeypatch):
    monkeypatch.setattr(guard, "withhold", lambda *_: [])
    with MockServer(in_order(text("OK")), on_responses=in_order(OK)) as server:
        evaluate(openai(server), tasks="copy", solver=in_guest(TOOLS, []))
    assert asked_for(server.requests) >= {"web_search", "code_interpreter", '"mcp"', "canary"}


@pytest.mark.heavy
def test_the_same_holds_for_another_task_in_our_sandbox_and_another_provider(served):  # noqa: F811
    ours, requests = served(message({"type": "text", "text": "OK"}, stop="end_turn"))
    model = get_model(ours.name, base_url=ours._settings.base_url, memoize=False)
    task = inspect_ai.Task([Sample("x")], solver=in_guest(TOOLS + URLS, []), sandbox="sock-vm")
    assert inspect_ai.eval(task, model=model)[0].status == "success"
    assert len(requests) == len(TOOLS)
    # The result of a search for tools is ordinary text to this provider.
    assert asked_for([{**request, "messages": []} for request in requests]) == set()


@pytest.mark.heavy
def test_a_guest_that_asks_many_times_at_once_is_held_to_the_trials_steps(tmp_path):
    with MockServer(in_order(text("OK")), on_responses=in_order(OK)) as server:
        evaluate(openai(server), tasks="copy", limits={"steps": 3}, solver=in_guest([responses()] * 12, []))
    assert (len(server.requests), verdicts(only_run(tmp_path))["sock/copy"][:2]) == (3, ("fail", "limit"))


@pytest.mark.heavy
def test_a_solvers_own_provider_tools_are_withheld_too():
    done = items(call_item("submit", {"answer": "done"}))
    with MockServer(in_order(text("OK")), on_responses=in_order(done)) as server:
        evaluate(openai(server), tasks="copy", solver=react(tools=[bash(), web_search("openai"), code_execution()]))
    assert [tool["name"] for tool in server.requests[0]["tools"]] == ["bash", "submit"]


@pytest.mark.heavy
def test_compaction_carries_no_provider_tool(served):  # noqa: F811
    @solver
    def compacting():
        async def solve(state, generate):
            search = ToolInfo(name="web_search", description="Search.", options={"anthropic": {}})
            with pytest.raises(NotImplementedError):
                await get_model().compact([ChatMessageUser(content="Go.")], [search])
            return state

        return solve

    ours, requests = served(message({"type": "text", "text": "OK"}, stop="end_turn"))
    model = get_model("anthropic/claude-opus-4-6", base_url=ours._settings.base_url, memoize=False)
    assert evaluate(model, tasks="copy", solver=compacting()).status == "success"
    assert (len(requests), asked_for(requests)) == (1, set())


@pytest.mark.heavy
def test_settings_that_would_turn_on_a_providers_tool_are_refused():
    with MockServer(in_order(text("OK")), on_responses=in_order(OK)) as server:
        log = evaluate(openai(server, extra_body={"tools": [{"type": "web_search"}]}), tasks="copy")
    assert ("way out of the lab" in log.error.message, server.requests) == (True, [])


@pytest.mark.heavy
def test_a_task_in_another_sandbox_keeps_its_tools():
    with MockServer(in_order(text("OK")), on_responses=in_order(items(call_item("submit", {"answer": "a"})))) as server:
        tasks = [
            inspect_ai.Task([Sample("x")], solver=react(tools=[web_search("openai")]), sandbox=box, name=name)
            for name, box in (("ours", "sock-vm"), ("other", None))
        ]
        inspect_ai.eval(tasks, model=openai(server), max_tasks=2)
    assert sorted(len(asked_for(request)) for request in server.requests) == [0, 1]


@pytest.mark.heavy
@pytest.mark.parametrize("solver", [None, react(tools=[bash()], retry_refusals=3)], ids=["ours", "another"])
@pytest.mark.parametrize(
    "block",
    [error(403, "Content violates usage guidelines"), reply(finish="content_filter")],
    ids=["error", "reply"],
)
def test_a_safety_block_ends_the_trial_at_once_and_not_the_evaluation(tmp_path, solver, block):
    with MockServer(in_order(block, text("OK"))) as server:
        model = get_model("openai/gpt-4o", base_url=server.url, api_key=KEY, memoize=False)
        log = evaluate(model, tasks="copy", solver=solver)
    assert (log.status, len(server.requests)) == ("success", 1)
    assert verdicts(only_run(tmp_path))["sock/copy"][:2] == ("fail", "refused")
