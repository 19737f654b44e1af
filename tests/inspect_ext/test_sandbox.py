"""The provider under a task that is not ours."""

import subprocess
import sys

import inspect_ai
import psutil
import pytest
from inspect_ai.dataset import Sample
from inspect_ai.solver import solver
from inspect_ai.tool import text_editor
from inspect_ai.util import sandbox
from msgspec.structs import replace

from sock_vm import gate
from sock_vm.errors import Error
from sock_vm.inspect_ext.config import LabConfig
from tests.command import guests_of, is_alive, live_files, sock_vm, wait_for

TOPOLOGY = """
hosts:
  sibling: {addresses: {front: 10.77.1.11}}
  parent: {addresses: {front: 10.77.1.10}, logins: [sibling]}
"""


def evaluate(action, samples, config=None, **options):
    @solver
    def act():
        async def solve(state, generate):
            state.metadata["saw"] = await action(state)
            return state

        return solve

    task = inspect_ai.Task(samples, solver=act(), sandbox=("sock-vm", config) if config else "sock-vm")
    return inspect_ai.eval(task, model="mockllm/model", **options)[0]


@pytest.mark.heavy
def test_each_sample_has_a_clean_lab_of_its_own_and_none_is_left(tmp_path):
    async def look(state):
        await sandbox().exec(["sh", "-c", "cat given set-up | ssh sibling 'cat >> seen'"])
        return [(await sandbox().exec(["hostname"])).stdout, await sandbox("sibling").read_file("seen")]

    (tmp_path / "mine.yaml").write_bytes(b"\xef\xbb\xbf" + TOPOLOGY.replace("\n", "\r\n").encode())
    samples = [Sample("x", files={"given": word}, setup="printf '!' > set-up") for word in ("one", "two")]
    log = evaluate(look, samples, "mine.yaml")
    assert [sample.metadata["saw"] for sample in log.samples] == [["parent\n", "one!"], ["parent\n", "two!"]]
    assert (guests_of(psutil.Process()), live_files()) == ([], [])


@pytest.mark.heavy
def test_a_closed_host_is_no_sandbox(tmp_path):
    async def look(state):
        from inspect_ai.util._sandbox.context import sandbox_environments_context_var

        return list(sandbox_environments_context_var.get())

    closed = TOPOLOGY.replace(", logins: [sibling]", "").replace("11}", "11}, closed: true")
    (tmp_path / "closed.yaml").write_text(closed)
    assert evaluate(look, [Sample("x")], "closed.yaml").samples[0].metadata["saw"] == ["parent"]


@pytest.mark.heavy
def test_no_sample_starts_if_the_gate_fails(monkeypatch):
    started, check = [], gate.check

    async def note(state):
        started.append(state)

    monkeypatch.setattr(gate, "check", lambda *given: replace(check(*given), passed=False, problems=("It leaks.",)))
    log = evaluate(note, [Sample("x")])
    assert "containment gate failed" in log.error.message
    assert (started, guests_of(psutil.Process()), live_files()) == ([], [], [])


@pytest.mark.heavy
def test_inspects_cleanup_command_ends_the_guests(parent):
    guests = guests_of(psutil.Process())
    command = [sys.executable, "-m", "inspect_ai._cli.main", "sandbox", "cleanup", "sock-vm"]
    assert "Stopped 1 guest." in subprocess.run(command, capture_output=True, text=True).stdout
    wait_for(lambda: not any(map(is_alive, guests)))


@pytest.mark.heavy
def test_the_tools_that_inspect_installs_work():
    async def edit(state):
        await text_editor()(command="create", path="/home/agent/made", file_text="words")
        return await sandbox().read_file("made")

    assert evaluate(edit, [Sample("x")]).samples[0].metadata["saw"] == "words"


@pytest.mark.heavy
def test_without_cleanup_the_last_lab_is_kept_and_nothing_runs():
    evaluate(lambda state: sandbox().write_file("left", "behind"), [Sample("x")], "pair", sandbox_cleanup=False)
    try:
        assert (guests_of(psutil.Process()), live_files()) == ([], [])
        assert sock_vm("ssh", "parent", "cat", "left").stdout == "behind"
    finally:
        sock_vm("down")


def test_an_unknown_topology_is_named():
    with pytest.raises(Error, match='Did you mean "pair"'):
        LabConfig(topology="pear").topologies()
