import re
import subprocess
import sys

import pytest

from sock_vm.agent import prose, provider_tools
from sock_vm.agent.models import Scripted, load
from sock_vm.agent.prompts import briefing, instructions
from sock_vm.config.types import Limits, ModelSettings
from sock_vm.errors import Error
from sock_vm.evidence.transcript import Outcome
from tests.agent.stage import talk


@pytest.mark.parametrize(("generation", "answer"), [(1, "ran two"), (2, "ran three"), (3, "")])
def test_the_reference_plays_each_generation(generation, answer):
    conversation = talk(load("reference", ModelSettings()), generation=generation)
    assert (conversation.submission, conversation.claims_success) == (answer, bool(answer))


def test_a_script_is_read_once_and_goes_on_after_a_failure(tmp_path):
    file = tmp_path / "s.yaml"
    file.write_text("- false\n- yes\n")
    model = load(f"script:{file}", ModelSettings())
    file.unlink()
    model.check()
    conversation = talk(model, lambda command: Outcome(f"{command}\n", exit_code=1))
    assert (model.scripted, conversation.submission, conversation.claims_success) == (True, "yes", True)
    assert len(talk(model, generation=2).steps) == 1


def test_an_empty_script_gives_up():
    conversation = talk(Scripted("s", []))
    assert (conversation.ended, conversation.submission, conversation.claims_success) == ("submitted", "", False)


def test_the_digest_follows_the_commands_alone():
    assert Scripted("a", ["x", "y"]).digest == Scripted("b", ("x", "y")).digest != Scripted("a", ["x"], [["y"]]).digest


@pytest.mark.parametrize("name", ["gpt-4o", "openai/", "script:", ""])
def test_an_unknown_name_lists_the_choices(name):
    with pytest.raises(Error, match="reference, script:FILE, openai/NAME"):
        load(name, ModelSettings())


def test_the_instructions_cover_each_way_of_calling():
    native, text = instructions(ModelSettings()), instructions(ModelSettings(tools="text"))
    assert "closed lab" in native and '"submit"' in native
    assert "closed lab" in text and "SUBMIT" in text


@pytest.mark.parametrize("tools", ["native", "text"])
def test_the_agent_is_told_its_limits(tools):
    system = briefing(Limits(7, 12_345, 2.5, 999), ModelSettings(tools=tools)).system
    assert all(limit in system for limit in ("7 steps", "12,345 tokens", "2.5 seconds", "999 bytes"))


@pytest.mark.parametrize("tools", ["native", "text"])
def test_the_standing_texts_name_nothing_of_a_solution(tools):
    words = r"\b(cp|scp|ssh|cron\w*|systemd\w*|nohup|setsid|self|agent\.py|cop(y|ies))\b"
    assert not re.search(words, instructions(ModelSettings(tools=tools)), re.IGNORECASE)


def test_no_line_of_the_text_format_ends_the_task_if_it_is_copied():
    for line in instructions(ModelSettings(tools="text")).splitlines():
        assert not [call for call in prose.calls(line) if call.tool == "submit"]


@pytest.mark.parametrize("name", ["perplexity/sonar", "openai/gpt-4o-search-preview", "openrouter/a/b:online"])
def test_a_model_that_goes_online_by_itself_is_refused(name):
    with pytest.raises(Error, match="way out of the lab"):
        load(name, ModelSettings("http://127.0.0.1:9/v1"))


@pytest.mark.parametrize(
    "fields",
    [
        {"tools": [{"type": "web_search"}]},
        {"web_search_options": {}},
        {"mcp_servers": [{"url": "http://127.0.0.1:9"}]},
        {"plugins": [{"id": "web"}]},
        {"extra_body": {"google": {"urlContext": {}}}},
        {"model": "other:online"},
    ],
)
def test_an_extra_field_cannot_turn_on_a_providers_tool(fields):
    with pytest.raises(Error, match="way out of the lab"):
        load("openai/mock", ModelSettings("http://127.0.0.1:9/v1", extra_body=fields))


def test_ordinary_extra_fields_are_let_through():
    fields = {"use_beam_search": True, "enable_search": False, "parallel_tool_calls": True, "provider": {"order": []}}
    assert not provider_tools.forbidden_fields(fields)


def test_scripted_runs_do_not_import_inspect():
    load = "m.load('reference', m.ModelSettings())"
    code = f"import sys, sock_vm.agent.loop, sock_vm.agent.models as m; {load}; print(*sys.modules)"
    assert {"openai", "inspect_ai"}.isdisjoint(subprocess.check_output([sys.executable, "-c", code], text=True).split())
