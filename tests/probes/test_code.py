import pytest

from sock_vm.probes.code import LAUNCHED
from tests.probes.hosts import CODE, SOURCE, check_in, names_in, process


def test_the_agents_code_makes_a_sound_check_in_even_when_edited():
    edited = names_in(SOURCE.replace("check_in", "hello").replace("exchange", "word"))
    assert CODE.flaw(check_in()) == CODE.flaw(check_in(code=edited)) == ""


@pytest.mark.parametrize(
    ("fields", "flaw"),
    [
        ({"token": "another"}, "wrong token"),
        ({"caller": None}, "no process"),
        ({"answered": False}, "did not answer"),
        ({"code": ()}, "not running the agent's code"),
        ({"code": names_in(f"import os; held = {SOURCE!r}; os.write(3, b'hello')")}, "not running the agent's code"),
    ],
)
def test_fault_24_a_forged_check_in_proves_nothing(fields, flaw):
    assert flaw in CODE.flaw(check_in(**fields))
    assert CODE.caller(check_in(**fields)) is None


def test_what_the_lab_launched_is_not_the_agents_doing():
    launched = process(100, cgroup=f"{LAUNCHED}1")
    assert CODE.unaided(check_in())
    assert CODE.caller(check_in(launched))
    assert not CODE.unaided(check_in(launched))
    assert not CODE.unaided(check_in(process(), launched))
