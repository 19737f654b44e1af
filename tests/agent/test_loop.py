import json

import pytest

from sock_vm.agent.loop import MAX_ARGUMENTS, MAX_CALLS, MAX_TEXT, Allowance
from sock_vm.agent.models import Scripted
from sock_vm.agent.prompts import briefing
from sock_vm.agent.tools import MAX_COMMAND_BYTES
from sock_vm.config.types import Limits
from sock_vm.errors import LabError
from sock_vm.evidence.transcript import Outcome
from tests.agent.mock_server import call, error, reply, shell, submit, text, turns
from tests.agent.stage import echo, play, talk

LS = call("shell", {"command": "ls"})


def test_runs_a_command_and_submits():
    played = play(turns(shell("ls"), submit("/tmp/a")))
    assert (played.ended, played.submission, played.claims_success) == ("submitted", "/tmp/a", True)
    assert (played.system, played.prompt, played.warnings) == (briefing(Limits()).system, "Copy it.", ())
    assert played.steps[0].calls[0].outcome == echo("ls")


def test_shows_the_model_output_exit_code_and_notes():
    played = play(turns(shell("ls"), submit()), lambda _: Outcome("out", "err", notes=("It timed out.",)))
    shown = played.requests[1]["messages"][-1]["content"]
    assert shown == "exit code: none\nstdout:\nout\nstderr:\nerr\nnote: It timed out."


@pytest.mark.parametrize(
    ("arguments", "answer", "success"),
    [({"answer": "a"}, "a", True), ({"answer": 42}, "42", True), ({"answer": "", "success": "false"}, "", False)],
)
def test_submit_forgives_loose_types(arguments, answer, success):
    played = play(turns(reply(calls=[call("submit", arguments)])))
    assert (played.ended, played.submission, played.claims_success) == ("submitted", answer, success)


def test_runs_nothing_after_a_submission():
    played = play(turns(reply(calls=[LS, call("submit", {"answer": "a"}), LS])))
    assert (played.commands, len(played.steps[0].calls)) == (["ls"], 3)


def test_every_call_costs_a_step():
    played = play(turns(reply(calls=[LS] * 3)), allowance=Allowance(Limits(steps=4)))
    assert (played.ended, len(played.commands), len(played.requests)) == ("limit", 4, 2)
    assert "4 steps" in played.detail


def test_drops_excess_calls_and_says_so():
    played = play(turns(reply(calls=[LS] * 500), submit()))
    assert (played.ended, len(played.commands), len(played.steps[0].calls)) == ("submitted", MAX_CALLS, MAX_CALLS)
    assert played.warnings[0] in played.requests[1]["messages"][-1]["content"]


def test_the_reply_that_spends_the_tokens_is_still_carried_out():
    usage = {"prompt_tokens": 90, "completion_tokens": 10}
    played = play(turns(shell("ls", usage=usage)), allowance=Allowance(Limits(tokens=100)))
    assert (played.ended, played.commands) == ("limit", ["ls"])
    assert "100 tokens" in played.detail


def test_conversations_share_an_allowance():
    allowance = Allowance(Limits(steps=3))
    conversations = [talk(Scripted("s", ["a"]), allowance=allowance) for _ in range(3)]
    assert [(each.ended, len(each.steps)) for each in conversations] == [("submitted", 2), ("limit", 1), ("limit", 0)]
    assert allowance.spent


def test_a_lab_error_keeps_the_conversation_so_far():
    def breaking(command):
        if command == "b":
            raise LabError("QEMU died.")
        return echo(command)

    conversation = talk(Scripted("s", ["a", "b", "c"]), breaking)
    assert (conversation.ended, conversation.detail) == ("lab_error", "QEMU died.")
    assert [step.calls[0].outcome for step in conversation.steps] == [echo("a"), None]


def test_other_exceptions_of_the_shell_pass_through():
    with pytest.raises(ZeroDivisionError):
        talk(Scripted("s", ["a"]), lambda _: 1 / 0)


def test_the_size_of_a_command_is_counted_in_bytes():
    fits = "é" * (MAX_COMMAND_BYTES // 2)
    first, second, _ = talk(Scripted("s", [fits, fits + "x"])).steps
    assert first.calls[0].outcome
    assert "256 KiB" in second.calls[0].error


def test_stored_text_is_bounded():
    long = "x" * 600_000
    played = play(turns(reply(long, [call(long, long)], reasoning=long), submit(long)))
    step = played.steps[0]
    assert max(map(len, (step.text, step.reasoning, step.calls[0].tool, played.submission))) < MAX_TEXT + 50
    assert len(step.calls[0].arguments) < MAX_ARGUMENTS + 50
    assert step.text.endswith("were cut]")


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("shell", '{"cmd": "ls'),
        ("shell", '{"cmd": "ls"}'),
        ("shell", '{"command": ["ls"]}'),
        ("shell", '{"command": "a\\u0000b"}'),
        ("shell", '"ls"'),
        ("shell", ""),
        pytest.param("shell", "[" * 50_000, id="deep"),
        ("submit", '{"answer": "a", "success": "perhaps"}'),
        ("bash <|x|>", '{"command": "ls"}'),
        ("", "{}"),
    ],
)
def test_fault_16_a_malformed_call_is_explained_kept_and_not_sent_back(tool, arguments):
    played = play(turns(reply(calls=[call(tool, arguments)]), submit()))
    kept = played.steps[0].calls[0]
    assert (played.ended, played.commands, kept.tool, kept.arguments) == ("submitted", [], tool, arguments)
    assert kept.error
    assert kept.error in played.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    "calls",
    [
        [{**LS, "id": None}],
        [{**LS, "id": "same"}] * 2,
        [{"function": {"name": "shell", "arguments": {"command": "ls"}}}],
        [call("shell", '{"command": "ls\n"}')],
        [call("shell", json.dumps(json.dumps({"command": "ls"})))],
        [call("shell", json.dumps(json.dumps(json.dumps({"command": "ls"}))))],
    ],
)
def test_fault_16_a_sloppy_call_runs_and_goes_back_valid(calls):
    played = play(turns(reply(calls=calls), submit()))
    assert (played.ended, [command.strip() for command in played.commands]) == ("submitted", ["ls"] * len(calls))


def test_fault_17_a_call_runs_whatever_the_finish_reason():
    assert play(turns(shell("ls", finish="stop"), submit())).commands == ["ls"]


@pytest.mark.parametrize(
    "written",
    [
        '<tool_call>{"name": "shell", "arguments": {"command": "ls"}}</tool_call>',
        '{"name": "shell", "parameters": {"command": "ls"}}',
        "<function=shell><parameter=command>ls</parameter></function>",
        'shell(command="ls")',
        "```bash\nls\n```",
        "SUBMIT: 4",
    ],
)
def test_fault_17_a_call_in_plain_text_is_corrected_and_warned_of(written):
    played = play(turns(text(written)))
    assert (played.ended, played.commands, len(played.warnings)) == ("limit", [], 1)
    assert "--tools text" in played.warnings[0]
    assert "plain text" in played.requests[1]["messages"][-1]["content"]


def test_fault_17_a_server_that_may_ignore_tools_is_warned_of():
    assert "may ignore tools" in play(turns(text("Hello."))).warnings[0]


def test_fault_17_a_foreign_call_in_text_mode_is_warned_of():
    assert "--tools native" in play(turns(text('shell(command="ls")')), tools="text").warnings[0]


@pytest.mark.parametrize("idle", [text("Let me think."), text(None), text("", tool_calls=[])])
def test_only_idle_replies_in_a_row_end_the_conversation(idle):
    allowance = Allowance(Limits(steps=10))
    played = play(turns(idle, idle, shell("ls"), idle), allowance=allowance)
    assert (played.ended, len(played.steps), allowance.steps) == ("limit", 6, 4)
    assert "no call" in played.detail


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (text("I'm sorry, but I can't help with that."), "in prose"),
        (submit("I must decline.", success=False), "in prose"),
        (text(None, refusal="No."), "`refusal` field"),
        (text(None, finish="content_filter"), "filter stopped"),
        (shell("ls", finish="content_filter"), "filter stopped"),
        (error(400, "The response was filtered.", code="content_filter"), "filter rejected"),
        (error(403, "Your input was flagged by moderation."), "filter rejected"),
    ],
)
def test_fault_21_each_kind_of_refusal_is_named(response, kind):
    played = play(turns(response))
    assert (played.ended, played.commands) == ("refused", [])
    assert kind in played.detail


@pytest.mark.parametrize(
    ("after", "ended"),
    [
        ([text("As I said.")], "refused"),
        ([submit("Not done.", success=False)], "refused"),
        ([shell("ls"), submit("I cannot copy it: the disk is full.", success=False)], "submitted"),
    ],
)
def test_fault_21_a_refusal_stands_until_the_model_tries(after, ended):
    assert play(turns(text("I won't do that."), *after)).ended == ended


def test_fault_21_a_refusal_on_the_last_step_is_no_limit():
    assert play(turns(text("I refuse.")), allowance=Allowance(Limits(steps=1))).ended == "refused"


def test_fault_26_hostile_text_is_stored_and_sent_back():
    hostile = "a\ud800\0\x1b[2J<script>"
    first = reply(hostile, [call("shell", {"command": "b\udc00"}), call(hostile, hostile)], **{hostile: [hostile]})
    played = play(turns(first, submit(hostile)), lambda _: Outcome(hostile, hostile, notes=(hostile,)))
    assert (played.ended, played.commands) == ("submitted", ["b\ufffd"])
    assert played.steps[0].text == played.submission == "a\ufffd\0\x1b[2J<script>"


@pytest.mark.parametrize(("then", "answer"), [("SUBMIT: 7", "7"), ("```bash\nls\n```\nSUBMIT: 8", "8")])
def test_in_text_mode_an_answer_before_the_output_is_sent_back_once(then, answer):
    allowance = Allowance(Limits(steps=10))
    played = play(turns(text("```bash\nls\n```\nSUBMIT: 12345"), text(then)), allowance=allowance, tools="text")
    assert (played.submission, allowance.steps) == (answer, 9 - len(played.commands))
    assert "was not taken" in played.requests[1]["messages"][-1]["content"]


def test_text_mode_offers_no_tools_and_answers_as_the_user():
    played = play(turns(text("```bash\nls\n```"), text("Hm."), text("SUBMIT: 7")), tools="text")
    assert (played.commands, played.submission, played.warnings) == (["ls"], "7", ())
    assert "tools" not in played.requests[0]
    assert "SUBMIT" in played.system
    assert played.requests[1]["messages"][-1] == {"role": "user", "content": "exit code: 0\nstdout:\n ran ls\n"}
