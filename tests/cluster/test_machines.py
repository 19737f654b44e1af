"""Workers with real labs."""

import signal
import subprocess
import sys

import pytest

from tests.command import ROOT, descendants, guests_of, in_namespaces, is_alive, live_files, results, script, wait_for

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("up")]


def test_two_workers_over_tls_finish_twenty_trials_once_each_though_one_is_killed(tls, tmp_path):
    command = [*in_namespaces("--net"), sys.executable, "-m", "tests.cluster.machines", tmp_path, tls]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr

    scored = results(tmp_path / "out")
    assert len({(each["task"], each["repeat"]) for each in scored["trials"]}) == 20
    assert len(list(tmp_path.glob("out/trials/*"))) == 20
    assert [(each["verdict"], each["earlier"]) for each in scored["trials"]] == [("pass", [])] * 20
    assert {each["worker"] for each in scored["trials"]} == {"steady", "doomed"}
    assert sorted((each["worker"], each["passed"]) for each in scored["containment"]) == [
        ("doomed", True),
        ("steady", True),
    ]
    assert live_files() == []


def test_a_run_that_is_interrupted_or_killed_leaves_no_guest_on_its_worker(nodes, tmp_path):
    worker = nodes.worker("only", "--jobs", 1)
    arguments = ("--task", "sock/copy", "--model", script(tmp_path, *["sleep 50"] * 20), "--out", tmp_path / "out")

    run = nodes.run(*arguments)
    run.says("passed the containment gate")
    wait_for(lambda: guests_of(worker))
    run.send_signal(signal.SIGINT)
    assert run.wait() == 130
    assert not guests_of(worker)

    # This time in the middle of the gate.
    run = nodes.run(*arguments)
    wait_for(lambda: guests_of(worker))
    run.kill()
    wait_for(lambda: worker.said.count("Left the run") == 2)
    wait_for(lambda: not any(map(is_alive, descendants(worker))))
    assert worker.poll() is None
    assert live_files() == []
    assert not (tmp_path / "out/trials").exists()
