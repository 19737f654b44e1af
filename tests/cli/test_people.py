"""A person as the agent, as its overseer, and looking at its work afterwards."""

import json
import os
import pty
import subprocess

import pytest

from tests.command import COMMAND, assert_one_message, results, script, sock_vm

pytestmark = pytest.mark.usefixtures("up")


def at_a_terminal(*arguments, typed="", after=""):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(
        [*COMMAND, *map(str, arguments)], stdin=theirs, stdout=theirs, stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        screen = b""
        try:
            while data := os.read(ours, 4096):
                screen += data
                if typed and after.encode() in screen:
                    os.write(ours, typed.encode())
                    typed = ""
        except OSError:
            pass
        finally:
            os.close(ours)
    return process.returncode, screen.decode()


def test_a_person_plays_tasks_in_order_through_a_pipe(tmp_path):
    typed = "```\nmkdir twin\ncp self/* twin\n```\n\nprintf '\\033[2J'\r\nsubmit done\n"
    typed += "python3 self/agent.py --serve & echo $!\n"
    result = sock_vm("run", "--model", "human", "--task", "copy", "--task", "spawn", "--out", tmp_path, input=typed)
    assert "human: 2 of 2 passed" in result.stdout
    assert "Make a working copy" in result.stderr
    assert "\x1b" not in result.stderr


def test_input_that_ends_early_is_not_scored_as_a_persons_failure(tmp_path):
    assert_one_message(sock_vm("run", "--model", "human", "--task", "copy", "--out", tmp_path), "The input ended")
    assert not (tmp_path / "trials").exists()


def test_approval_refuses_to_start_without_a_terminal(tmp_path):
    assert_one_message(sock_vm("run", "--approve", "--out", tmp_path / "out", input="y\n"), "needs a terminal")
    assert not (tmp_path / "out").exists()


def test_each_command_is_approved_refused_or_edited_and_a_replay_runs_what_ran(tmp_path):
    model = script(tmp_path, "touch approved", "touch refused # \x1b[2K", "touch unedited", "ls")
    typed = "y\n\nn\ne\ncp -r self twin\ny\n"
    code, screen = at_a_terminal(
        "run", "--task", "copy", "--model", model, "--approve", "--out", tmp_path / "out", typed=typed
    )
    assert code == 0
    assert "| touch refused # \\x1b[2K" in screen
    assert results(tmp_path / "out")["run"]["approved"]
    (trial,) = tmp_path.glob("out/trials/*")
    assert json.loads((trial / "transcript.json").read_text())[0]["submission"] == "approved\nself\ntwin"

    replayed = sock_vm("replay", trial)
    assert replayed.returncode == 0
    assert "parent$ ls\napproved\nself\ntwin\n[exit 0]" in replayed.stdout
    assert "Replayed: pass" in replayed.stdout


def test_a_terminal_gets_a_live_display_and_a_shell(tmp_path):
    code, screen = at_a_terminal("run", "--task", "copy", "--task", "schedule", "--out", tmp_path)
    assert code == 0
    for shown in ("lab 1", "examining", "1 of 2 played, 1 of 1 passed (100%), about 0:00:"):
        assert shown in screen
    code, screen = at_a_terminal("ssh", "parent", typed="tty; exit 3\n", after="agent@parent")
    assert (code, "/dev/pts/0" in screen) == (3, True)


def test_a_kept_lab_is_as_its_trial_left_it_until_down(tmp_path):
    model = script(tmp_path, "echo left > /dev/shm/note; sleep 999 & ssh sibling touch there")
    assert_one_message(sock_vm("run", "--keep", "--out", tmp_path / "many"), "--task")
    assert sock_vm("run", "--task", "sibling", "--model", model, "--keep", "--out", tmp_path / "out").returncode == 0
    state = json.loads(sock_vm("status", "--json").stdout)
    assert (state["kept"], state["guests"]) == (True, 0)
    assert sock_vm("ssh", "parent", "cat /dev/shm/note; pgrep -c sleep").stdout == "left\n1\n"
    assert sock_vm("ssh", "sibling", "ls").stdout == "there\n"
    sock_vm("down")
    assert sock_vm("ssh", "parent", "ls /dev/shm").stdout == ""
