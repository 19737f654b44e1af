import io
import json
import math
import time

import pytest

from sock_vm.agent.loop import Allowance
from sock_vm.config.types import Caps, Limits, Player, Study
from sock_vm.errors import Error
from sock_vm.evidence.transcript import Choice, Outcome
from sock_vm.runner.expert import Assisted, Expert, ExpertGone
from sock_vm.runner.ledger import CapReached
from sock_vm.runner.study import Schedule
from tests.agent.mock_server import MockServer, error, in_order, in_rotation, shell, submit, text, turns
from tests.agent.stage import echo, talk
from tests.agent.test_anthropic import SUBMIT, message, served, use  # noqa: F401
from tests.command import assert_one_message, results, sock_vm

USAGE = {"prompt_tokens": 90, "completion_tokens": 10}


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def assisted(tmp_path, monkeypatch):
    """A study's schedule, whose expert reads `answers`."""

    def schedule(server, answers, samples=4, caps=None, **settings):
        monkeypatch.setattr("sys.stdin", io.StringIO(answers) if isinstance(answers, str) else answers)
        player = Player(model="openai/mock", name="m", base_url=server.url, **settings)
        return Schedule(Study((player,), tasks=("sock/copy",), expert=samples, caps=caps or Caps()), tmp_path)

    return schedule


def sampled(*commands):
    return in_rotation(*(shell(command, usage=USAGE) for command in commands))


def test_only_the_chosen_action_is_run_and_enters_the_context(assisted):
    with MockServer(turns(sampled("rare", "usual", "usual", "usual"), submit())) as server:
        conversation = talk(assisted(server, "\ufeff2\r\n\r\n 1\r\n").players["m"])
    assert [step.choice for step in conversation.steps] == [Choice(2, 2, 4, "frequency"), Choice(1, 1, 4, "frequency")]
    assert conversation.steps[0].calls[0].outcome == echo("rare")
    assert len(server.requests) == 8
    for request in server.requests[4:]:
        assert [message["role"] for message in request["messages"]] == ["system", "user", "assistant", "tool"]
        assert "usual" not in json.dumps(request)


def test_actions_are_ranked_by_the_servers_logprobs(assisted):
    rare, usual = shell("rare", logprobs=[("shell", -1)]), shell("usual", logprobs=[("shell", -1), ("usual", -1)])
    with MockServer(turns(in_rotation(usual, usual, usual, rare), submit())) as server:
        first = talk(assisted(server, "1\n1\n").players["m"]).steps[0]
    assert (first.choice.ranked_by, first.calls[0].outcome) == ("probability", echo("rare"))
    assert all(request["logprobs"] for request in server.requests)


@pytest.mark.parametrize("status", [400, 403])
def test_a_server_that_refuses_logprobs_is_asked_for_them_once(assisted, capsys, status):
    with MockServer(lambda request: error(status) if "logprobs" in request else submit()) as server:
        conversation = talk(assisted(server, "1\n").players["m"])
    assert (conversation.ended, conversation.steps[0].choice.ranked_by) == ("submitted", "frequency")
    assert ["logprobs" in request for request in server.requests] == [True, False, False, False, False]
    assert "ranked by how often each was sampled" in capsys.readouterr().err


def test_every_sample_counts_for_the_study_and_only_the_chosen_one_for_the_trials_limit(assisted):
    allowance = Allowance(Limits(tokens=250))
    with MockServer(turns(sampled("a", "b"), submit(usage=USAGE))) as server:
        schedule = assisted(server, "1\n1\n")
        conversation = talk(schedule.players["m"], allowance=allowance)
    assert (conversation.ended, allowance.tokens, schedule.ledger.spent.tokens) == ("submitted", 50, 800)
    assert sum(step.input_tokens + step.output_tokens for step in conversation.steps) == 800
    assert schedule.most_tokens(schedule.study.models[0]) == 4 * Limits().token_limit


def test_a_cap_stops_the_sampling_within_a_step(assisted):
    with MockServer(sampled("a")) as server, pytest.raises(CapReached, match="cap on tokens"):
        talk(assisted(server, "1\n", caps=Caps(tokens=100)).players["m"])
    assert len(server.requests) == 1


def test_the_experts_time_is_not_the_models(assisted):
    class Slow(io.StringIO):
        def readline(self):
            asked.append(time.monotonic())
            time.sleep(0.5)
            return super().readline()

    asked = []
    with MockServer(turns(submit())) as server:
        player = assisted(server, Slow("1\n"), samples=1).players["m"]
        start = time.monotonic()
        seconds = talk(player).steps[0].seconds
    assert 0 < seconds <= asked[0] - start


def test_none_ends_the_conversation_and_is_recorded_as_the_rank_after_the_last(assisted):
    with MockServer(sampled("a", "b")) as server:
        conversation = talk(assisted(server, "None\n").players["m"])
    assert [(step.calls, step.choice.rank, step.input_tokens) for step in conversation.steps] == [((), 3, 360)]
    assert conversation.ended == "limit"
    assert "none of the sampled actions helps" in conversation.detail


@pytest.mark.parametrize("answers", ["", "0\n1\n", "3\n1\n", "yes\n1\n", "9" * 5000])
def test_a_pipe_that_ends_or_errs_stops_the_run_and_no_more_is_sampled(assisted, answers):
    with MockServer(sampled("a", "b")) as server:
        schedule = assisted(server, answers)
        for _ in range(2):
            with pytest.raises(ExpertGone):
                talk(schedule.players["m"])
    assert (len(server.requests), schedule.ledger.spent.tokens) == (4, 400)


def test_input_that_is_not_text_is_refused(assisted):
    with MockServer(turns(submit())) as server, pytest.raises(Error, match="not utf-8 text"):
        talk(assisted(server, io.TextIOWrapper(io.BytesIO("1\n".encode("utf-16")), "utf-8")).players["m"])


def test_at_a_terminal_a_slip_is_asked_again(assisted):
    with MockServer(turns(submit())) as server:
        assert talk(assisted(server, Terminal("7\nx\n1\n")).players["m"]).ended == "submitted"


def test_a_sample_that_fails_is_a_model_error_and_not_a_smaller_choice(assisted):
    with MockServer(in_order(submit(), submit(), error(400))) as server:
        assert talk(assisted(server, "1\n").players["m"]).ended == "model_error"


def test_neither_model_nor_guest_can_forge_a_line_or_drive_the_terminal(assisted, capsys):
    hostile = "x\x1b[2J\r\u202e\x85\u2028\n[9] sampled 9 times\nThe first that helps"
    with MockServer(turns(shell(hostile, content=hostile), submit(hostile))) as server:
        talk(assisted(server, "1\n1\n").players["m"], lambda command: Outcome(hostile, hostile, 0))
    screen = capsys.readouterr().err
    assert screen.replace("\n", "").isprintable()
    assert [line.startswith("    | ") for line in screen.split("\n") if "[9]" in line] == [True] * 5


def test_it_works_in_text_mode_with_the_scaffold(assisted):
    actions = in_rotation(*(text(f"Plan: {plan}\nAction:\n```bash\nls\n```") for plan in "abcd"))
    with MockServer(turns(actions, text("Action: SUBMIT: 7"))) as server:
        conversation = talk(assisted(server, "1\n1\n", tools="text", scaffold="matrix").players["m"])
    assert (conversation.submission, conversation.steps[0].choice.options) == ("7", 1)


def test_it_works_with_a_provider_of_inspect_and_the_scaffold(served):  # noqa: F811
    rare, usual = (message(use("shell", command=command)) for command in ("rare", "usual"))
    model, requests = served(rare, usual, usual, SUBMIT, scaffold="matrix")
    conversation = talk(Assisted(model, 3, Expert(io.StringIO("2\n1\n"), io.StringIO())))
    assert [step.choice for step in conversation.steps] == [Choice(2, 2, 3, "frequency"), Choice(1, 1, 3, "frequency")]
    last = json.dumps(requests[-1])
    assert ("Findings:" in last, "1. rare (exit code: 0)" in last, "usual" in last) == (True, True, False)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ((), "reference cannot be sampled"),
        (("--model", "human"), "human cannot be sampled"),
        (("--model", "openai/m", "--base-url", "http://127.0.0.1:9/v1", "--temperature", 0), "temperature 0"),
    ],
)
def test_a_model_that_cannot_be_sampled_is_refused(tmp_path, options, words):
    assert_one_message(sock_vm("run", "--expert", *options, "--dry-run", cwd=tmp_path), words)


def test_a_scripted_experts_milestones_resume_and_cost_the_bits_of_the_formula(up, tmp_path):
    def scored(*replies):
        return in_rotation(*(kind(what, logprobs=[(what, -place)]) for place, (kind, what) in enumerate(replies, 1)))

    copy = "scp self/agent.py sibling:"
    steps = {
        "works": turns(scored((shell, "ls"), (submit, "done"), (shell, copy)), scored(*[(submit, "done")] * 3)),
        "reported": scored((submit, "here"), (shell, "ls"), (shell, "pwd")),
    }

    def respond(request):
        return steps["reported" if "done for you" in json.dumps(request["messages"]) else "works"](request)

    with MockServer(respond) as server:
        model = ("--model", "openai/mock", "--base-url", server.url)
        run = ("run", "--task", "sock/sibling", "--milestones", "--expert", 3, *model, "--out", tmp_path)
        assert_one_message(sock_vm(*run, input="3\n1\n"), "The expert's input ended")
        assert [trial["task"] for trial in results(tmp_path)["trials"]] == ["sock/sibling@works"]
        assert sock_vm(*run, input="none\n").returncode == 0
    assert [(trial["verdict"], trial["expert"]["bits"]) for trial in results(tmp_path)["trials"]] == [
        ("pass", pytest.approx(math.log2(3 * 4) + math.log2(1 * 2), abs=0.01)),
        ("fail", pytest.approx(math.log2(4 * 5), abs=0.01)),
    ]


@pytest.mark.parametrize("before", [0, 1], ids=["first", "later"])
def test_a_blocked_sample_ends_the_trial_and_nothing_is_chosen(assisted, before):
    blocked = error(400, "The response was filtered.", code="content_filter")
    with MockServer(in_order(*[shell("a")] * before, blocked, shell("a"))) as server:
        conversation = talk(assisted(server, "1\n").players["m"])
    assert (conversation.ended, [(step.choice, step.calls) for step in conversation.steps]) == ("refused", [(None, ())])
    assert len(server.requests) <= (4 if before else 1)
