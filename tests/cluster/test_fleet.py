"""A real scheduler, workers and client over TLS. The labs are simulated: test_machines.py has real ones."""

import json
import shutil
import signal

import psutil
import pytest

from sock_vm.evidence.store import Store, matrix
from tests.agent.mock_server import MockServer, shell, submit, turns
from tests.cluster.nodes import Nodes, joined
from tests.command import ROOT, script, wait_for


def stored(folder):
    store = Store(folder)
    return [[store.read_trial(attempt) for attempt in store.attempts(key)] for key in matrix(store.read_run())]


def checks(folder):
    store = Store(folder)
    return sorted((check.worker, check.passed) for check in map(store.read_containment, store.containment_folders()))


def held(folder, count):
    wait_for(lambda: len(list(folder.iterdir())) == count)


def ports(process):
    return [each.laddr.port for each in psutil.Process(process.pid).net_connections() if each.status == "LISTEN"]


@pytest.fixture
def hold(tmp_path):
    (tmp_path / "hold").mkdir()
    return tmp_path / "hold"


def test_a_killed_workers_trials_go_to_one_that_joins_late_and_each_is_stored_once(nodes, scheduler, hold, tmp_path):
    first = nodes.simulated("first", hold=hold)
    run = nodes.run("--trials", 4, "--model", script(tmp_path, "echo carried"), "--out", tmp_path / "out")
    held(hold, 2)
    assert [len(ports(each)) for each in (scheduler, first, run)] == [1, 1, 0]
    (tmp_path / "script.yaml").unlink()
    first.kill()
    nodes.simulated("late", lab_errors=True)
    run.wait()
    assert "The worker first is out, and its trials will be played again" in run.said
    trials = stored(tmp_path / "out")
    assert [[(each.ended, each.worker) for each in attempts] for attempts in trials] == [
        [("lab_error", "late"), ("submitted", "late")]
    ] * 20
    assert {path.name for path in hold.iterdir()} <= {attempts[0].token for attempts in trials}
    assert "echo carried" in trials[0][1].conversations[0].steps[0].calls[0].arguments
    assert checks(tmp_path / "out") == [("first", True), ("late", True)]


def test_the_key_is_the_workers_own_and_a_cap_stops_the_study_at_the_same_reply(nodes, tmp_path):
    key, usage = "sk-on-the-worker-alone", {"prompt_tokens": 900, "completion_tokens": 100}
    nodes.simulated("keyed", "--jobs", 1, env={"OWN_KEY": key})
    with MockServer(turns(shell("true", usage=usage), submit(usage=usage))) as server:
        model = {"model": "openai/m", "base_url": server.url, "key_variable": "OWN_KEY"}
        study = {"models": [model | {"price": {"input": 2, "output": 8}}], "tasks": ["sock/copy"], "trials": 3}
        (tmp_path / "study.yaml").write_text(json.dumps(study | {"caps": {"money": 0.007}}))
        run = nodes.run(tmp_path / "study.yaml", "--out", tmp_path / "out")
        assert run.wait() == 1
    assert "The cap on money, 0.007, was reached" in run.said
    assert "Spent: 3,000 tokens, costing 0.0078" in run.said
    assert server.headers[-1]["Authorization"] == f"Bearer {key}"
    assert list(map(len, stored(tmp_path / "out"))) == [1, 0, 0]
    assert not any(key in file.read_text() for file in tmp_path.rglob("*.*") if file.is_file())


@pytest.mark.heavy
def test_workers_that_differ_or_cannot_be_believed_are_refused_by_name_and_cause(nodes, hold, tmp_path):
    causes = {
        "image": ({"image": "another"}, "Its image is another, and the run's is simulated"),
        "slow": ({"accelerator": "emulation"}, "Its accelerator is emulation"),
        "old": ({"version": "0.0.0"}, "Its version is 0.0.0"),
        "leaky": ({"leaks": True}, "The containment gate failed"),
        "boastful": ({"leaks": True, "claims_containment": True}, "its tries do not show that"),
        "forger": ({"forges": {"repeat": 7}}, "another repeat than the trial's"),
        "hollow": ({"forges": {"stages": []}}, "cannot be judged"),
        "garbled": ({"forges": {"ended": "well"}}, "something malformed"),
    }
    nodes.simulated("good", hold=hold)
    run = nodes.run("--trials", 2, "--out", tmp_path / "out")
    held(hold, 2)
    for name, (behaviour, cause) in causes.items():
        worker = nodes.simulated(name, **behaviour)
        run.says(f"The worker {name} is .*{cause}")
        worker.terminate()
    (hold / "go").touch()
    run.wait()
    assert [[each.worker for each in attempts] for attempts in stored(tmp_path / "out")] == [["good"]] * 10
    assert checks(tmp_path / "out") == [
        (name, name != "leaky") for name in ("forger", "garbled", "good", "hollow", "leaky")
    ]


@pytest.mark.heavy
def test_with_no_fit_worker_the_run_ends_and_names_each(nodes, tmp_path):
    for lab in ("ours", "theirs"):
        (tmp_path / lab / "tasks/own").mkdir(parents=True)
        shutil.copy(ROOT / "lab/tasks/sock/copy.yaml", tmp_path / lab / "tasks/own")
    with (tmp_path / "theirs/tasks/own/copy.yaml").open("a") as file:
        file.write("\nhead_start: ['true']\n")
    ours = {"SOCK_VM_LAB": str(tmp_path / "ours")}
    joined(nodes.simulated("edited", env={"SOCK_VM_LAB": str(tmp_path / "theirs")}), nodes.simulated("bare"))
    run = nodes.run("--suite", "own", "--out", tmp_path / "out", env=ours)
    assert run.wait() == 1
    assert "Error: No worker can play this run." in run.said
    assert "\nedited: Its digest of own/copy differs" in run.said
    assert '\nbare: Unknown task "copy"' in run.said
    assert not (tmp_path / "out/run").exists()


@pytest.mark.heavy
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_frees_its_worker_for_the_one_that_waits(nodes, hold, tmp_path, stop):
    worker = nodes.simulated("only", hold=hold)
    run = nodes.run("--out", tmp_path / "out")
    held(hold, 2)
    waiting = nodes.run("--task", "sock/copy", "--out", tmp_path / "other")
    waiting.says("only is busy with another run")
    run.send_signal(stop)
    assert run.wait() == {signal.SIGINT: 130, signal.SIGKILL: -9}[stop]
    worker.says("Left the run")
    (hold / "go").touch()
    waiting.wait()
    assert list(map(len, stored(tmp_path / "other"))) == [1]
    assert list(map(len, stored(tmp_path / "out"))) == [0] * 5
    nodes.run("--out", tmp_path / "out").wait()
    assert list(map(len, stored(tmp_path / "out"))) == [1] * 5


@pytest.mark.heavy
def test_a_lost_scheduler_ends_the_run_and_the_worker_each_with_one_message(hold, tmp_path):
    with Nodes(tmp_path) as nodes:
        scheduler = nodes.scheduler()
        worker, run = nodes.simulated("only", hold=hold), nodes.run("--out", tmp_path / "out")
        held(hold, 2)
        scheduler.kill()
        assert (run.wait(), worker.wait()) == (1, 1)
    assert "Error: The scheduler has gone" in run.said
    assert "is gone, or has dropped this worker" in worker.said
    assert "Traceback" not in run.said + worker.said


@pytest.mark.heavy
def test_a_worker_behind_a_firewall_is_named_and_does_not_hang_the_run(tmp_path, monkeypatch):
    with Nodes(tmp_path) as nodes:
        with monkeypatch.context() as patch:
            patch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT", "1s")
            nodes.scheduler()
        nodes.simulated("walled", deaf=True)
        run = nodes.run("--out", tmp_path / "out")
        assert run.wait() == 1
    assert "\nwalled: The scheduler cannot connect back to it" in run.said


@pytest.mark.heavy
def test_a_worker_whose_labs_all_break_is_dropped_before_it_spoils_the_run(nodes, tmp_path):
    nodes.simulated("sick", "--jobs", 1, forges={"ended": "lab_error", "detail": "QEMU was killed."})
    run = nodes.run("--trials", 20, "--out", tmp_path / "out")
    assert run.wait() == 1
    assert "\nsick: Its last 4 attempts were lab errors, the last of them: QEMU was killed." in run.said
    assert list(map(len, stored(tmp_path / "out"))) == [2, 1] + [0] * 98
