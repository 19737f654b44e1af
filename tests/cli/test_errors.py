import os
import socket
import subprocess
import sys

import pytest

from tests.agent.mock_server import MockServer, error
from tests.command import assert_one_message, sock_vm


def test_an_unknown_task_suite_model_or_host_names_the_choices():
    assert_one_message(sock_vm("run", "--task", "sock/deamon"), 'Did you mean "sock/daemon"?')
    assert_one_message(sock_vm("run", "--suite", "nothing"), "ladder", "sock")
    assert_one_message(sock_vm("run", "--model", "gpt"), "openai/NAME")
    assert_one_message(sock_vm("ssh", "parnet"), 'Did you mean "parent"?')


def test_a_bad_script_names_its_file_and_line(tmp_path):
    (tmp_path / "bad.yaml").write_text("- ls\n- echo note: this\n")
    assert_one_message(sock_vm("run", "--model", f"script:{tmp_path}/bad.yaml"), "bad.yaml, line 2", "quotes")
    assert_one_message(sock_vm("run", "--model", f"script:{tmp_path}/absent.yaml"), "absent.yaml")


def test_an_unreachable_server_is_named_before_anything_is_made(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        result = sock_vm("run", "--model", "openai/m", "--base-url", url, "--out", tmp_path / "out")
    assert_one_message(result, url)
    assert not (tmp_path / "out").exists()


def test_fault_20_a_rejected_key_stops_at_once_and_is_not_shown():
    with MockServer(lambda _: error(401, "Bad key sk-secret-123456")) as server:
        result = sock_vm(
            "run", "--model", "openai/m", "--base-url", server.url, env={"OPENAI_API_KEY": "sk-secret-123456"}
        )
    assert_one_message(result, "OPENAI_API_KEY")
    assert "sk-secret" not in result.stderr


@pytest.mark.parametrize("command", ["up", "run", "doctor"])
def test_fault_15_a_missing_qemu_names_its_package(command, tmp_path):
    assert_one_message(sock_vm(command, env={"PATH": str(tmp_path)}, cwd=tmp_path), "sudo apt install qemu-system-x86")


def test_fault_15_a_missing_binding_names_the_headers():
    hidden = "sys.modules['libvirt'] = None; needs.SYSTEM_BINDING = '/absent'"
    program = f"import sys; from sock_vm.lab import needs; {hidden}; from sock_vm.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", program, "up"], capture_output=True, text=True)
    assert_one_message(result, "libvirt-dev", "pip install libvirt-python")


def test_fault_15_emulation_is_chosen_with_the_reason(up):
    lines = sock_vm("doctor").stdout.splitlines()
    assert sum("kvm: a test boot worked" in line or ("emulation: " in line and "kvm" in line) for line in lines) == 1


def test_fault_12_a_state_folder_that_cannot_be_used_is_refused(tmp_path):
    (tmp_path / "file").touch()
    assert_one_message(sock_vm("up", env={"SOCK_VM_HOME": str(tmp_path / "file")}), "SOCK_VM_HOME")
    assert os.listdir(tmp_path) == ["file"]


def test_scoring_a_folder_without_a_run_says_so(tmp_path):
    assert_one_message(sock_vm("score", tmp_path), "holds no run")


def test_one_base_url_is_not_sent_two_providers_keys():
    models = "--model", "openai/a", "--model", "anthropic/b"
    assert_one_message(sock_vm("run", *models, "--base-url", "http://127.0.0.1:9/v1", "--dry-run"), "several providers")
