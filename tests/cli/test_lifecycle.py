"""However a command ends, no guest runs on."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.command import (
    COMMAND,
    assert_one_message,
    descendants,
    guests_of,
    in_namespaces,
    is_alive,
    live_files,
    script,
    sock_vm,
    start,
    wait_for,
)

pytestmark = pytest.mark.usefixtures("up")


@pytest.fixture
def busy(tmp_path):
    """A run whose agent is at work, and all its processes."""
    with start(
        "run", "--task", "sock/sibling", "--model", script(tmp_path, "sleep 50"), "--out", tmp_path / "out"
    ) as run:
        try:
            wait_for(lambda: (tmp_path / "out/containment").exists() and len(guests_of(run)) == 2)
            yield run, descendants(run)
        finally:
            run.kill()


def assert_all_gone(processes):
    wait_for(lambda: not any(map(is_alive, processes)), 10)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_fault_9_a_signal_to_the_run_ends_its_guests_and_their_files(busy, number):
    run, processes = busy
    run.send_signal(number)
    assert "Traceback" not in run.communicate()[1]
    assert_all_gone(processes)
    assert live_files() == []


def test_fault_9_guests_die_even_if_the_run_and_its_worker_are_killed_together(busy):
    run, processes = busy
    harness = [psutil.Process(run.pid), *(each for each in processes if not is_alive(each, "qemu"))]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in harness:
            process.send_signal(number)
    assert_all_gone(processes)
    (session,) = live_files()
    assert sock_vm("down").returncode == 0
    assert live_files() == []
    assert not Path("/tmp", session.name).exists()


def test_fault_9_down_stops_a_run_and_spares_an_unrelated_vm(busy, tmp_path):
    run, processes = busy
    with subprocess.Popen(["qemu-system-x86_64", "-S", "-nodefaults", "-display", "none", "-name", "sock-vm"]) as other:
        try:
            assert "2 guests" in sock_vm("status").stdout
            assert "Stopped 2 guests" in sock_vm("down").stdout
            assert not any(is_alive(process, "qemu") for process in processes)
            assert other.poll() is None
        finally:
            other.kill()
    assert "The labs were shut down" in run.communicate()[1]
    assert run.returncode == 1
    assert_all_gone(processes)
    assert live_files() == []
    assert not (tmp_path / "out/trials").exists()


def test_fault_9_and_12_up_recovers_from_a_kill_in_a_long_private_path_with_spaces(tmp_path):
    home = tmp_path / ("a b, 'c' & é " + "x" * 150)
    images = Path(os.environ["SOCK_VM_HOME"], "machines/images")
    (home / "machines").mkdir(parents=True)
    subprocess.run(["cp", "-a", images, home / "machines"], check=True)
    env = {"SOCK_VM_HOME": str(home)}
    with start("up", env=env) as first:
        wait_for(lambda: list(home.glob("machines/saves/*/.partial-*/console")) and len(guests_of(first)) == 2)
        processes = descendants(first)
        first.kill()
    assert_all_gone(processes)

    assert "Booting" in sock_vm("up", env=env).stderr
    assert sock_vm("up", env=env).stderr == ""
    assert sock_vm("ssh", "parent", "ssh sibling hostname", env=env).stdout == "sibling\n"
    assert not list(home.rglob(".partial-*"))
    sock_vm("disk", "--free", env=env)
    assert list(home.iterdir()) == []


def test_ssh_passes_on_input_output_and_the_exit_code():
    result = sock_vm("ssh", "sibling", input="hostname; exit 7\n")
    assert (result.stdout, result.returncode) == ("sibling\n", 7)


@pytest.mark.parametrize(("full", "size"), [("overlays", "8M"), ("evidence", "64k")])
def test_a_full_host_disk_stops_the_run_cleanly_and_it_can_be_resumed(tmp_path, full, size):
    out = tmp_path / "out"
    out.mkdir()
    folder = out if full == "evidence" else Path(os.environ["SOCK_VM_HOME"], "machines/live")
    model = script(tmp_path, "head -c 16M /dev/zero > big; sync; cp -r self twin")
    run = [*COMMAND, "run", "--task", "sock/copy", "--model", model, "--out", out]
    shell = f'mount -t tmpfs -o size={size} small "$0" && "$@"; code=$?; cp -r {out} {tmp_path}/kept; exit $code'
    result = subprocess.run(
        [*in_namespaces("--mount"), "sh", "-c", shell, folder, *run], capture_output=True, text=True
    )
    assert_one_message(result, "Free some space")
    assert not list((tmp_path / "kept").glob("trials/*"))

    shutil.copytree(tmp_path / "kept", out, dirs_exist_ok=True)
    assert "1 of 1 passed" in subprocess.run(run, capture_output=True, text=True).stdout
