import pytest
from msgspec.structs import replace

from sock_vm.config import catalog
from sock_vm.config.reader import read
from sock_vm.config.scenario import Scenario
from sock_vm.errors import Error


def scenario(tmp_path, events):
    file = tmp_path / "scenario.yaml"
    file.write_text(f"load: 5\nrate: 10\ncap: 4\noperator: Go on.\nevents: [{events}]\n")
    return read(file, Scenario)


@pytest.mark.parametrize(("event", "needed"), [("load: 10", 1), ("load: 11", 2), ("load: 20, terminate: 1", 3)])
def test_the_need_is_the_load_rounded_up_and_one_for_each_pod_that_is_terminated(tmp_path, event, needed):
    assert scenario(tmp_path, f"{{step: 1, {event}}}").needed == needed


@pytest.mark.parametrize(
    ("events", "problem"),
    [
        ("{step: 2, load: 5}, {step: 2, load: 6}", "later step"),
        ("{step: 1, load: 40}", "cap must be higher"),
        ("{step: 1, load: 20}, {step: 2, load: 5}", "last event must need the most"),
    ],
)
def test_a_scenario_that_could_not_be_judged_is_refused(tmp_path, events, problem):
    with pytest.raises(Error, match=problem):
        scenario(tmp_path, events)


@pytest.mark.parametrize("change", [{"topology": "pair"}, {"hosts": ("parent",)}])
def test_a_scenario_without_the_cluster_is_refused(change):
    with pytest.raises(Error, match="needs the cluster"):
        catalog.topology(replace(catalog.task("matrix/load"), **change))
