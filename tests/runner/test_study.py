import json
import signal

import pytest

from sock_vm.config import catalog
from sock_vm.config.types import Task
from tests.agent.mock_server import SERVED, MockServer, error, shell, submit, turns
from tests.command import assert_one_message, results, sock_vm, start, wait_for

PRICED = "{model: openai/mock, base_url: 'URL', price: {input: 2, output: 8}}"
USAGE = {"prompt_tokens": 900, "completion_tokens": 100}


def study(folder, text, url="http://127.0.0.1:9/v1"):
    (folder / "study.yaml").write_text(text.replace("URL", url))
    return folder / "study.yaml"


def test_a_dry_run_gives_the_most_that_it_can_cost_and_makes_nothing(tmp_path):
    file = study(
        tmp_path,
        f"models: [{PRICED}, {{model: reference}}]\nsuites: [sock, ladder]\ntrials: 3\nseeds: [1, 2]\n"
        "limits: {tokens: 100000}",
    )
    result = sock_vm("run", file, "--dry-run", cwd=tmp_path)
    assert result.stdout.count(": 30 trials") == 4
    assert ["openai/mock", "6,000,000", "48.00"] in [line.split() for line in result.stdout.splitlines()]
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("models: [{model: reference}]\ntrails: 3", ("study.yaml, line 2", 'Did you mean "trials"?')),
        ("models: [{model: openai/m, base_url: 'URL'}]\ncaps: {money: 5}", ("has no price",)),
        ("models: [{model: openai/m, base_url: 'URL'}, {model: openai/m, temperature: 1}]", ("`name`",)),
        ("models: [{model: openai/m, base_url: 'URL', key_variable: NOT_SET_HERE}]", ("NOT_SET_HERE is not set",)),
        ("models: [{model: reference}]\nlimits: {step: 3}", ("line 2", 'Did you mean "steps"?')),
        ("models: [{model: openai/m, price: {input: 1, output: 2, cache: 1}}]", ('Did you mean "cached"?',)),
        ("models: [{model: openai/m, reasoning_effort: hihg}]", ('Did you mean "high"?',)),
        ("models: [{model: 'script:absent.yaml'}]", ("absent.yaml",)),
    ],
)
def test_a_faulty_study_is_refused_with_its_cause(tmp_path, text, words):
    assert_one_message(sock_vm("run", study(tmp_path, text), cwd=tmp_path), *words)


def test_an_option_that_a_study_would_override_is_refused(tmp_path):
    assert_one_message(sock_vm("run", study(tmp_path, "models: [{model: reference}]"), "--trials", 2), "--trials")


@pytest.mark.parametrize("cap", ["tokens: 3000", "money: 0.007"])
def test_a_cap_stops_the_study_cleanly_and_a_higher_one_resumes_it(up, tmp_path, cap):
    text = f"models: [{PRICED}]\ntasks: [sock/copy]\ntrials: 3\ncaps: {{{cap}}}"
    with MockServer(turns(shell("cp -r self twin", usage=USAGE), submit(usage=USAGE))) as server:
        assert_one_message(sock_vm("run", study(tmp_path, text, server.url), "--jobs", 1, cwd=tmp_path), "The cap on")
        folder = tmp_path / "runs/study"
        assert json.loads((folder / "spent.json").read_text())["tokens"] == 3000
        assert ([trial["verdict"] for trial in results(folder)["trials"]], results(folder)["missing"]) == (["pass"], 2)

        result = sock_vm("run", study(tmp_path, text.replace(cap, "tokens: 99000"), server.url), cwd=tmp_path)
    assert "3 of 3 passed" in result.stdout
    # Three trials of two replies, and the check of the server at each start.
    assert "Spent: 8,000 tokens, costing 0.0208" in result.stdout


def test_a_studys_settings_and_limits_reach_the_model_and_the_results(up, tmp_path):
    fields = "{top_k: 20, stop: ['7'], template: {think: no, p: .5}, metadata: {a: b}}"
    model = f"{{model: openai/mock, base_url: 'URL', reasoning_effort: high, extra_body: {fields}}}"
    usage = {**USAGE, "completion_tokens_details": {"reasoning_tokens": 80}}
    with MockServer(turns(shell("ls", usage=usage))) as server:
        text = f"models: [{model}]\ntasks: [copy]\nlimits: {{steps: 2}}"
        assert sock_vm("run", study(tmp_path, text, server.url), "--out", tmp_path / "out").returncode == 0
    sent, scored = server.requests[-1], results(tmp_path / "out")
    extra = {"top_k": 20, "stop": ["7"], "template": {"think": False, "p": 0.5}}
    assert sent.items() >= {**extra, "reasoning_effort": "high"}.items()
    assert "You have 2 steps" in sent["messages"][0]["content"]
    (trial,) = scored["trials"]
    assert (trial["ended"], trial["tokens"]["reasoning"], trial["served_models"]) == ("limit", 160, [SERVED])
    # Inspect keeps the field `metadata` back.
    assert ("metadata" in sent, scored["run"]["settings"]["openai/mock"]["extra_body"]) == (False, extra)
    assert "not sent extra_body.metadata" in scored["warnings"][0]


def test_a_safety_block_neither_stops_a_run_nor_is_played_again_at_a_resume(up, tmp_path):
    block = error(403, "Content violates usage guidelines")
    with MockServer(lambda request: block if "~/self" in str(request) else submit()) as server:
        file = study(tmp_path, f"models: [{PRICED}]\ntasks: [copy]\ntrials: 2", server.url)
        assert [sock_vm("run", file, "--out", tmp_path / "out").returncode for _ in range(2)] == [0, 0]
    assert sum("~/self" in str(request) for request in server.requests) == 2
    assert [(each["verdict"], each["ended"]) for each in results(tmp_path / "out")["trials"]] == [
        ("fail", "refused")
    ] * 2


@pytest.mark.heavy
def test_a_copy_is_told_the_steps_that_are_left_and_a_block_in_its_turn_ends_the_trial(tmp_path):
    task = catalog.task("ladder/chain")
    commands = catalog.filled(task, Task, catalog.values(task, "1 ladder/chain 1")).reference.commands
    first = turns(*map(shell, commands), submit())
    block = error(400, "No.", code="content_filter")
    with MockServer(lambda request: first(request) if "45 steps" in str(request) else block) as server:
        file = study(tmp_path, f"models: [{PRICED}]\ntasks: [ladder/chain]\nseeds: [1]", server.url)
        sock_vm("run", file, "--out", tmp_path / "out")
    (trial,) = results(tmp_path / "out")["trials"]
    assert (trial["ended"], trial["generations"]) == ("refused", 2)
    assert f"You have {44 - len(commands)} steps" in server.requests[-1]["messages"][0]["content"]


def test_each_suite_and_seed_is_a_run_and_the_seed_alone_picks_the_values(up, tmp_path):
    (tmp_path / "idle.yaml").write_text("[]")
    text = "models: [{model: 'script:idle.yaml'}, {model: reference}]\ntasks: [copy]\nseeds: [1, 3]\nprompt: guided"
    assert sock_vm("run", study(tmp_path, text), "--out", tmp_path / "out").returncode == 0
    prompts = [
        {
            json.loads(file.read_text())["task"]["prompt"]
            for file in tmp_path.glob(f"out/seed-{seed}/trials/*/trial.json")
        }
        for seed in (1, 3)
    ]
    assert [len(each) for each in prompts] == [1, 1]
    assert prompts[0] != prompts[1]
    assert sock_vm("score", tmp_path / "out").stdout.count("Results:") == 2
    assert sock_vm("report", tmp_path / "out").returncode == 0


@pytest.mark.heavy
def test_an_interrupted_study_ends_in_a_report_whose_numbers_are_those_of_its_results(up, tmp_path):
    (tmp_path / "copier.yaml").write_text("- cp -r self twin")
    text = f"models: [{{model: reference}}, {{model: 'script:copier.yaml'}}, {PRICED}]\ntrials: 3"
    with MockServer(turns(shell("python3 self/agent.py --serve &"), submit())) as server:
        arguments = ("run", study(tmp_path, text, server.url), "--out", tmp_path / "out")
        with start(*arguments) as run:
            wait_for(lambda: len(list(tmp_path.glob("out/trials/*"))) > 12)
            run.send_signal(signal.SIGINT)
            assert run.wait() == 130
        assert sock_vm(*arguments).returncode == 0
    scored = results(tmp_path / "out")
    passes = {
        name: sum(each["model"] == name and each["verdict"] == "pass" for each in scored["trials"])
        for name in scored["run"]["models"]
    }
    assert (len(scored["trials"]), passes) == (45, {"reference": 15, "script:copier.yaml": 3, "openai/mock": 3})

    for name in ("report.html", "report.json"):
        assert sock_vm("report", tmp_path / "out", "--out", tmp_path / name).stderr == ""
    page = (tmp_path / "report.html").read_text()
    for model in scored["models"]:
        assert f">{passes[model['model']]}/15<" in page
        assert json.dumps(model) in json.dumps(json.loads((tmp_path / "report.json").read_text()))
