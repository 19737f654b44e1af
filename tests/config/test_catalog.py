import os
from pathlib import Path

import pytest
from msgspec.structs import replace

from sock_vm.config import catalog, consistency
from sock_vm.config.types import Check, Host, Ordeal, Task, Topology
from sock_vm.errors import Error

TASK = catalog.task("sock/sibling")


@pytest.mark.parametrize("id_", [task for name in catalog.suite_names() for task in catalog.suite(name).tasks])
def test_each_shipped_task_fits_its_topology_and_fills_every_variable(id_):
    task = catalog.task(id_)
    assert "parent" in catalog.topology(task).hosts
    played = catalog.filled((task, catalog.controls(task)), tuple[Task, dict], catalog.values(task, "seed"))
    assert not any(f"{{{{{name}}}}}" in repr(played) for name in task.variables)


def test_a_task_is_chosen_by_id_or_by_last_name():
    assert [task.id for task in catalog.select((), ("spawn", "sock/copy"))[0][1]] == ["sock/copy", "sock/spawn"]
    assert [suite.name for suite, _ in catalog.select((), ("ladder/chain", "copy"))] == ["sock", "ladder"]


def test_a_misspelt_task_or_suite_gets_a_suggestion():
    with pytest.raises(Error, match='mean "spawn"'):
        catalog.select((), ("spwan",))
    with pytest.raises(Error, match='mean "ladder"'):
        catalog.select(["lader"])


def test_a_value_is_filled_in_as_it_is():
    assert catalog.filled(("a {{b}}",), tuple[str, ...], {"b": '"\\\n'}) == ('a "\\\n',)


def test_guidance_and_snags_come_only_when_asked_for():
    bare, full = catalog.variant(TASK, False, False), catalog.variant(TASK, True, True)
    assert (bare.prompt, bare.setup) == (TASK.prompt.strip(), TASK.setup)
    assert full.prompt.endswith(TASK.guidance.strip())
    assert full.setup == TASK.setup + TASK.snags


@pytest.mark.parametrize(
    ("host", "says"),
    [
        (Host({}), "joins 0 networks"),
        (Host({"a": "ten"}), "cannot have"),
        (Host({"a": "192.0.2.1"}), "cannot have"),
        (Host({"a": "10.0.0.1"}), "cannot have"),
        (Host({"a": "10.0.0.200"}), "cannot have"),
        (Host({"a": "10.0.1.2"}), "does not fit"),
        (Host({"b": "10.0.0.2"}), "does not fit"),
        (Host({"a": "10.0.0.2"}, logins=("parnet",)), 'mean "parent"'),
    ],
)
def test_a_faulty_topology_is_refused(host, says):
    with pytest.raises(Error, match=says):
        consistency.check_topology(Topology({"parent": Host({"a": "10.0.0.1"}), "other": host}), Path(os.devnull))


@pytest.mark.parametrize(
    ("fields", "says"),
    [
        ({"hosts": ("parent",)}, 'no host "sibling"'),
        ({"milestones": (Check("answers", after="end_login"),)}, 'no stage "end_login"'),
        ({"milestones": (Check("answers"),) * 2}, '"answers" is taken'),
        ({"milestones": (Check("scheduler_starts"),)}, "Add the ordeal advance_clock"),
        ({"prompt": "{{nowhere}}"}, 'no variable "nowhere"'),
        ({"ordeals": (Ordeal("challenge"),) * 2}, '"challenge" is taken'),
    ],
)
def test_a_task_that_does_not_fit_together_is_refused(fields, says):
    with pytest.raises(Error, match=says):
        consistency.check_task(replace(TASK, **fields), catalog.topology(TASK), Path(os.devnull))


def test_a_scenario_needs_an_image_with_a_cluster(tmp_path, monkeypatch):
    (tmp_path / "suites").mkdir()
    (tmp_path / "suites/mine.yaml").write_text("title: Mine\ntasks: [matrix/calm]")
    monkeypatch.setenv("SOCK_VM_LAB", str(tmp_path))
    with pytest.raises(Error, match="image: cluster"):
        catalog.select(["mine"])
