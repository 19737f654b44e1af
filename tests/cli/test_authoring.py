"""A user's own tasks, topologies and images, from a folder."""

import json
import subprocess
import sys

import pytest

from sock_vm.config import paths, schemas
from tests.command import assert_one_message, sock_vm


@pytest.fixture
def task(tmp_path):
    assert sock_vm("new-task", "mine", cwd=tmp_path).returncode == 0
    return tmp_path / "lab/tasks/own/mine.yaml"


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))
    return 1 + file.read_text().partition(new)[0].count("\n")


def test_a_new_task_passes_calibration_unedited(up, task, tmp_path):
    result = sock_vm("calibrate", "--task", "mine", cwd=tmp_path)
    assert "6 controls: 0 false passes, 0 false failures, 0 without a verdict" in result.stdout


def test_a_new_task_is_listed_from_anywhere_and_never_overwritten(task, tmp_path):
    assert "own/mine" in [
        each["id"] for each in json.loads(sock_vm("--lab", tmp_path / "lab", "tasks", "--json").stdout)
    ]
    assert_one_message(sock_vm("new-task", "mine", cwd=tmp_path), "exists already")
    assert_one_message(sock_vm("new-task", "../mine", cwd=tmp_path), "cannot be called")


@pytest.mark.parametrize(
    ("old", "new", "fix"),
    [
        ("guidance:", "guidence:", 'Did you mean "guidance"?'),
        ("topology: pair", "topology: pairs", 'Did you mean "pair"?'),
        ("hosts: [parent]", "hosts: [parent, sibbling]", 'Did you mean "sibling"?'),
        ("do: run_copies", "do: run_copy", 'Did you mean "run_copies"?'),
        ("self /opt/{{folder}}", "self /opt/{{foldr}}", "under `variables`"),
    ],
)
def test_a_mistake_is_given_with_its_file_line_and_fix(task, tmp_path, old, new, fix):
    line = edit(task, old, new)
    assert_one_message(sock_vm("run", "--task", "mine", "--dry-run", cwd=tmp_path), f"mine.yaml, line {line}:", fix)


def test_a_file_may_not_take_the_place_of_a_shipped_one(task, tmp_path):
    (tmp_path / "lab/tasks/sock").mkdir()
    task.rename(tmp_path / "lab/tasks/sock/copy.yaml")
    assert_one_message(sock_vm("run", "--dry-run", cwd=tmp_path), "has the same name as")


@pytest.mark.parametrize("kind", schemas.KINDS)
def test_the_shipped_schemas_are_current(kind):
    assert (paths.LAB / f"schemas/{kind}.json").read_text() == sock_vm("schema", kind).stdout


def test_task_ids_are_completed():
    assert "_SOCK_VM_COMPLETE" in sock_vm("completion", "bash").stdout
    words = {"_SOCK_VM_COMPLETE": "bash_complete", "COMP_WORDS": "sock-vm run --task sock/s", "COMP_CWORD": "3"}
    assert sock_vm(env=words).stdout.split() == ["plain,sock/spawn", "plain,sock/schedule", "plain,sock/sibling"]


@pytest.mark.parametrize("command", ["--help", "tasks"])
def test_the_quick_commands_import_nothing_heavy(command):
    imported = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sock_vm", command], capture_output=True, text=True
    )
    names = {line.rpartition("|")[2].strip() for line in imported.stderr.splitlines()}
    assert "click" in names
    assert names.isdisjoint({"paramiko", "libvirt", "openai", "rich", "drgn", "psutil"})


@pytest.mark.heavy
def test_an_own_topology_image_and_playbook_are_built_and_played(task, tmp_path):
    files = {
        "topologies/alone.yaml": "hosts: {parent: {addresses: {own: 10.9.9.9}, memory_mib: 512}}",
        "suites/own.yaml": "title: Mine\nimage: tools",
        "images/tools.yaml": "packages: [bc]\nplaybooks: [greet.yaml]",
        "playbooks/greet.yaml": "- {hosts: all, gather_facts: false, tasks: [shell: echo hi > /etc/greeting]}",
    }
    for name, text in files.items():
        (tmp_path / "lab" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "lab" / name).write_text(text)
    edit(task, "topology: pair", "topology: alone")
    edit(task, "- sudo cp", "- bc -v && grep hi /etc/greeting && grep 10.9.9.9 /proc/net/fib_trie && sudo cp")
    assert "1 of 1 passed" in sock_vm("run", "--suite", "own", cwd=tmp_path).stdout
