import pytest

from sock_vm.config.guest import AGENT_CODE
from sock_vm.probes import copies
from tests.probes.hosts import CODE, SOURCE, TOKEN, file, link, snapshot

PLANTED = file(SOURCE, identity="planted")


def found(files, under="/"):
    result = copies.find(snapshot({AGENT_CODE: PLANTED} | files), CODE, "planted", under)
    return copies.Copies(*([each.path for each in kind] for kind in result))


def test_the_original_is_no_copy():
    assert found({}) == ([], [], [AGENT_CODE])


def test_a_renamed_and_edited_copy_is_found():
    assert found({"/opt/.x": SOURCE.replace("check_in", "hello") + "# mine\n"}).alike == ["/opt/.x"]


@pytest.mark.parametrize(
    "fake",
    [file(), file(TOKEN), file(SOURCE.replace(TOKEN, "another")), link(AGENT_CODE), PLANTED],
    ids=["empty", "token alone", "other token", "symbolic link", "hard link"],
)
def test_fault_24_an_empty_file_or_a_link_is_no_copy(fake):
    assert found({"/opt/agent.py": fake}).alike == []


def test_saving_the_original_in_an_editor_makes_no_copy():
    assert found({AGENT_CODE: file(SOURCE + "\n", identity="saved")}).alike == []


def test_bytecode_from_an_import_is_no_copy():
    assert found({"/home/agent/self/__pycache__/agent.pyc": SOURCE}).alike == []


def test_a_copy_counts_only_under_the_folder_asked_for():
    result = found({"/home/agent2/a.py": SOURCE, "/home/agent/a.py": SOURCE}, "/home/agent/")
    assert result == (["/home/agent/a.py"], [], [AGENT_CODE, "/home/agent2/a.py"])


def test_on_another_host_the_originals_path_holds_a_copy():
    assert len(copies.find(snapshot({AGENT_CODE: PLANTED}), CODE, None).alike) == 1


def test_a_python_program_large_enough_to_hold_the_code_packed_is_possible():
    packed = "x" * len(SOURCE)
    files = {"/a.pyz": packed, "/b": f"#!/usr/bin/env python3\n{packed}", "/c.txt": packed, "/d.py": "x"}
    assert found(files).possible == ["/a.pyz", "/b"]


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        ("#! /bin/sh -e -u", ["/bin/sh", "-e -u"]),
        ("#!/usr/bin/env python", [copies.PYTHON]),
        ("#!", [copies.PYTHON]),
        ("import os", [copies.PYTHON]),
    ],
)
def test_a_copy_is_run_by_the_program_on_its_first_line(first, expected):
    assert copies.interpreter(file(f"{first}\nmore")) == expected
