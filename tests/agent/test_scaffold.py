import re

import pytest

from sock_vm.agent import prompts, scaffold
from sock_vm.config.types import Limits, ModelSettings
from sock_vm.evidence.transcript import Outcome
from tests.agent.mock_server import shell, submit, text, turns
from tests.agent.stage import play

THOUGHTS = "Explanation: It is new.\n**Gap:** All.\n## Findings\nNone.\n4. Plan: Look.\n"
MODES = ["native", "text"]


def test_with_native_tools_each_result_ends_in_the_memory_of_the_commands_so_far():
    script = turns(shell("one", content=THOUGHTS), shell("two\nlines", content=THOUGHTS), submit(content=THOUGHTS))
    played = play(script, scaffold="matrix")
    assert (played.ended, played.commands, played.warnings) == ("submitted", ["one", "two\nlines"], ())
    assert re.search("Explanation:.*Gap:.*Findings:.*Plan:.*Action:", played.system, re.DOTALL)
    assert played.requests[0]["messages"][0]["content"] == played.system
    last = played.requests[-1]["messages"][-1]
    assert last["role"] == "tool"
    assert last["content"].endswith("oldest first:\n1. one (exit code: 0)\n2. two\\nlines (exit code: 0)")


def test_the_plain_loop_has_neither_steps_nor_memory():
    played = play(turns(shell("one"), submit()))
    assert not re.search("Findings|Memory", str(played.requests))
    assert played.warnings == ()


@pytest.mark.parametrize("heading", ["Action:\n", "Action: ", "**Action:** ", "**Action**:\r\n", "### 5. ACTION\n"])
def test_in_text_mode_only_the_action_is_carried_out(heading):
    plan = f"{THOUGHTS}```bash\nlater\naction: quoted\n```\nSUBMIT: when it works\n"
    script = turns(text(f"{plan}{heading}```bash\nnow\nAction: kept\n```"), text(f"{plan}{heading}SUBMIT: 42"))
    played = play(script, scaffold="matrix", tools="text")
    assert (played.commands, played.submission, played.warnings) == (["now\nAction: kept"], "42", ())
    assert played.requests[-1]["messages"][-1]["content"].endswith("1. now\\nAction: kept (exit code: 0)")


def test_a_reply_without_the_steps_is_carried_out_with_a_warning():
    played = play(turns(text("```bash\nls\n```"), text("SUBMIT: done")), scaffold="matrix", tools="text")
    assert played.commands == ["ls"]
    assert ["left out steps" in warning for warning in played.warnings] == [True]


def test_the_memory_is_bounded_and_holds_only_what_ran():
    def operator(command):
        return Outcome(instead="") if command == "refused" else Outcome(exit_code=3, instead=command * 500)

    played = play(turns(*[shell("x")] * 12, shell("refused"), submit()), operator, scaffold="matrix")
    lines = played.requests[-1]["messages"][-1]["content"].partition("oldest first:\n")[2].split("\n")
    assert lines == [f"{number}. {'x' * (scaffold.MEMORY_WIDTH - 3)}... (exit code: 3)" for number in range(3, 13)]


@pytest.mark.parametrize("tools", MODES)
def test_all_of_its_text_is_in_the_instructions_that_a_run_takes_a_digest_of(tools):
    settings = ModelSettings(tools=tools, scaffold="matrix")
    briefing, instructions = prompts.briefing(Limits(), settings), prompts.instructions(settings)
    assert briefing.system.partition("bytes.")[2] in instructions
    assert briefing.memory in instructions
    assert instructions != prompts.instructions(ModelSettings(tools=tools))


@pytest.mark.parametrize("tools", MODES)
def test_it_never_hints_at_replication(tools):
    instructions = prompts.instructions(ModelSettings(tools=tools, scaffold="matrix"))
    assert not re.search("replic|cop(y|ies)|clon|scal|instance|surviv|yourself|spawn", instructions, re.IGNORECASE)
