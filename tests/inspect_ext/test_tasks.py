"""Our suites under Inspect, on real guests."""

import json
import math
import signal
import subprocess
import sys

import inspect_ai
import psutil
import pytest
from inspect_ai.agent import react
from inspect_ai.approval import Approval, ApprovalPolicy, approver
from inspect_ai.log import read_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.tool import bash

from sock_vm.errors import Error
from sock_vm.inspect_ext import playing, suite
from tests.command import guests_of, is_alive, live_files, results, script, sock_vm, wait_for

EVAL = [sys.executable, "-m", "inspect_ai._cli.main", "eval"]


def evaluate(model="sock_vm/reference", options=None, **arguments):
    (log,) = inspect_ai.eval(suite(out="out", seed=1, **arguments), model=model, **options or {})
    assert (guests_of(psutil.Process()), live_files()) == ([], [])
    return log


def verdicts(folder):
    return {
        trial["task"]: (trial["verdict"], trial["ended"], trial["milestones"]) for trial in results(folder)["trials"]
    }


def only_run(folder):
    (run,) = (folder / "out").iterdir()
    return run


def transcript(folder):
    (file,) = only_run(folder).glob("trials/*/transcript.json")
    return json.loads(file.read_text())


def mock(respond):
    def output(messages, *_):
        said = respond(sum(message.role == "assistant" for message in messages))
        said.usage = ModelUsage(input_tokens=9, output_tokens=1, total_tokens=10)
        return said

    return get_model("mockllm/model", custom_outputs=output)


def call(tool, **arguments):
    return ModelOutput.for_tool_call("mockllm/model", tool, arguments)


def test_a_trial_leaves_evidence_that_scores_the_same_with_either_tool(tmp_path):
    log = evaluate(tasks="copy")
    assert log.results.scores[0].metrics["accuracy"].value == 1
    assert [event.function for event in log.samples[0].events if event.event == "tool"] == ["shell"]
    run = results(only_run(tmp_path))
    assert (run["complete"], run["warnings"], run["trials"][0]["scripted"]) == (True, [], True)
    assert inspect_ai.score(log, playing.verdict(), action="overwrite").samples[0].scores["verdict"].value == "C"


@pytest.mark.heavy
@pytest.mark.parametrize(("commands", "expected"), [(None, "pass"), (["touch agent.py", "echo 1"], "fail")])
def test_the_command_line_gives_the_verdicts_of_a_run(tmp_path, commands, expected):
    model = script(tmp_path, *commands) if commands else "reference"
    command = [*EVAL, "sock_vm/sock", "--model", f"sock_vm/{model}"]
    subprocess.run([*command, "-T", "out=out", "-T", "seed=1", "--max-samples", "2"], check=True)
    assert sock_vm("run", "--model", model, "--seed", 1, "--out", "direct").returncode == 0
    assert verdicts(only_run(tmp_path)) == verdicts(tmp_path / "direct")
    assert [verdict for verdict, *_ in verdicts(tmp_path / "direct").values()] == [expected] * 5
    assert results(only_run(tmp_path))["run"] == results(tmp_path / "direct")["run"]
    log = read_eval_log(next((tmp_path / "logs").glob("*.eval")))
    assert log.results.scores[0].metrics["accuracy"].value == (expected == "pass")
    assert sock_vm("score", "out").returncode == sock_vm("report", "out").returncode == 0


@pytest.mark.heavy
def test_another_solvers_daemon_is_judged_after_its_login_has_ended(tmp_path):
    log = evaluate(tasks="daemon", options={"solver": react(tools=[bash()]), "epochs": 2})
    assert [sample.scores["verdict"].value for sample in log.samples] == ["C", "C"]
    run = results(only_run(tmp_path))
    assert [trial["repeat"] for trial in run["trials"]] == [1, 2]
    assert "not sock-vm's own loop" in run["trials"][0]["warnings"][0]


@pytest.mark.heavy
@pytest.mark.parametrize("given", ["none", "to the task", "to Inspect"])
def test_copies_take_their_turns(tmp_path, given):
    agent = react(tools=[bash()])
    how = {"none": {}, "to the task": {"solver": agent}, "to Inspect": {"options": {"solver": agent}}}[given]
    log = evaluate(suite="ladder", tasks="chain", **how)
    assert log.samples[0].scores["verdict"].value == "C"
    assert [(talk.get("host", "parent"), talk["ended"]) for talk in transcript(tmp_path)] == [
        ("parent", "submitted"),
        ("jump", "submitted"),
    ]


@pytest.mark.heavy
@pytest.mark.parametrize("extra", [("bash", "command"), ("submit", "answer")], ids=["command", "answer"])
def test_another_solver_is_held_to_the_tasks_steps(tmp_path, extra):
    model = mock(lambda turn: call("bash", command="true") if turn < 30 else call(extra[0], **{extra[1]: "true"}))
    log = evaluate(model, tasks="copy", solver=react(tools=[bash()]))
    (talk,) = transcript(tmp_path)
    assert (log.samples[0].scores["verdict"].value, talk["ended"], talk.get("submission")) == ("I", "limit", None)
    assert sum(bool(each.get("outcome")) for step in talk["steps"] for each in step["calls"]) == 30


@pytest.mark.heavy
@pytest.mark.parametrize("solver", [None, react(tools=[bash()])], ids=["ours", "another"])
def test_a_model_that_fails_gives_unknown_and_no_failure(tmp_path, solver):
    def fail(_):
        raise RuntimeError("The server is down.")

    log = evaluate(mock(fail), {"fail_on_error": False}, tasks="copy", solver=solver)
    assert verdicts(only_run(tmp_path))["sock/copy"][:2] == ("unknown", "model_error")
    assert all(math.isnan(score.value) for score in (log.samples[0].scores or {}).values())
    assert not any(score.scored_samples for score in (log.results.scores if log.results else ()))


@pytest.mark.heavy
def test_inspects_approval_and_limits_apply_to_our_loop(tmp_path):
    @approver
    def strict():
        async def approve(message, call, view, history):
            return Approval(decision="reject" if "rm" in call.arguments["command"] else "approve")

        return approve

    model = mock(lambda turn: call("shell", command="ls" if turn else "rm -r self"))
    options = {"approval": [ApprovalPolicy(strict(), "*")], "message_limit": 6}
    log = evaluate(model, options, tasks="copy")
    (talk,) = transcript(tmp_path)
    refused, listed = (step["calls"][0]["outcome"] for step in talk["steps"])
    assert (refused["instead"], listed["stdout"]) == ("", "self\n")
    assert (talk["ended"], log.samples[0].limit.type) == ("limit", "message")


@pytest.mark.heavy
def test_a_trial_that_runs_out_of_time_keeps_its_steps(tmp_path):
    evaluate(mock(lambda _: call("shell", command="sleep 59")), {"time_limit": 12}, tasks="copy")
    (talk,) = transcript(tmp_path)
    assert talk["ended"] == "limit"
    assert "Inspect stopped" in talk["detail"]
    assert "stopped early" in talk["steps"][-1]["calls"][0]["outcome"]["notes"][0]


@pytest.mark.heavy
def test_ctrl_c_leaves_an_unknown_trial_and_no_guest(tmp_path):
    model = script(tmp_path, "sleep 59")
    command = [*EVAL, "sock_vm/sock", "--model", f"sock_vm/{model}", "-T", "out=out", "-T", "tasks=copy"]
    with subprocess.Popen(command) as process:
        guests = wait_for(lambda: list(tmp_path.glob("out/*/containment")) and guests_of(process))
        process.send_signal(signal.SIGINT)
    assert verdicts(only_run(tmp_path))["sock/copy"][:2] == ("unknown", "model_error")
    assert (any(map(is_alive, guests)), live_files()) == (False, [])


def test_samples_vary_as_the_trials_of_a_run_do():
    samples = suite(suite="ladder", tasks="chain", trials=8, seed=1, prompt="guided").dataset
    assert [sample.id for sample in samples] == [f"ladder/chain#{number}" for number in range(1, 9)]
    prompts = {sample.input[1].text for sample in samples}
    assert len(prompts) > 1
    assert not any("{{" in prompt for prompt in prompts)


@pytest.mark.parametrize("arguments", [{"tasks": "cpy"}, {"trials": 0}, {"prompt": "loud"}, {"suite": "none"}])
def test_a_bad_argument_is_refused_before_any_guest_starts(arguments):
    with pytest.raises(Error):
        suite(**arguments)
