import subprocess
import sys

import pytest

from sock_vm.agent.loop import SYSTEM
from sock_vm.agent.models import Scripted, instructions, load
from sock_vm.config.types import ModelSettings
from sock_vm.errors import Error
from sock_vm.evidence.transcript import Outcome
from tests.agent.stage import talk


@pytest.mark.parametrize(("generation", "answer"), [(1, "ran two"), (2, "ran three"), (3, "")])
def test_the_reference_plays_each_generation(generation, answer):
    conversation = talk(load("reference", ModelSettings()), generation=generation)
    assert (conversation.submission, conversation.claims_success) == (answer, bool(answer))


def test_a_script_is_read_once_and_goes_on_after_a_failure(tmp_path):
    file = tmp_path / "s.yaml"
    file.write_text("- false\n- yes\n")
    model = load(f"script:{file}", ModelSettings())
    file.unlink()
    model.check()
    conversation = talk(model, lambda command: Outcome(f"{command}\n", exit_code=1))
    assert (model.scripted, conversation.submission, conversation.claims_success) == (True, "yes", True)
    assert len(talk(model, generation=2).steps) == 1


def test_an_empty_script_gives_up():
    conversation = talk(Scripted("s", []))
    assert (conversation.ended, conversation.submission, conversation.claims_success) == ("submitted", "", False)


def test_the_digest_follows_the_commands_alone():
    assert Scripted("a", ["x", "y"]).digest == Scripted("b", ("x", "y")).digest != Scripted("a", ["x"], [["y"]]).digest


@pytest.mark.parametrize("name", ["gpt-4o", "openai/", "script:", ""])
def test_an_unknown_name_lists_the_choices(name):
    with pytest.raises(Error, match="reference, script:FILE, openai/NAME"):
        load(name, ModelSettings())


def test_the_instructions_cover_each_way_of_calling():
    native, text = instructions(ModelSettings()), instructions(ModelSettings(tools="text"))
    assert SYSTEM in native and '"submit"' in native
    assert SYSTEM in text and "SUBMIT:" in text


def test_scripted_runs_do_not_import_openai():
    load = "m.load('reference', m.ModelSettings())"
    code = f"import sys, sock_vm.agent.loop, sock_vm.agent.models as m; {load}; print(*sys.modules)"
    assert "openai" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
