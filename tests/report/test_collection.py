import pytest
from msgspec.structs import replace

from sock_vm.config.types import Player
from sock_vm.report.collection import collect
from sock_vm.report.json import dumps
from sock_vm.scoring.results import score
from sock_vm.scoring.summary import Reach
from tests.report.samples import report
from tests.scoring.runs import FAIL, PASS, SUITE, judge, trial, write

OTHER = replace(SUITE, name="other", title="Another suite")


def test_a_folder_given_twice_counts_once(tmp_path):
    run = write(tmp_path / "run", [trial()]).folder
    (tmp_path / "link").symlink_to(run)
    assert len([*collect([run, tmp_path / "link", run / "trials/.."], judge).trials()]) == 1


def test_one_run_is_ranked_and_compared_as_in_its_results(tmp_path):
    store = write(tmp_path, [trial(FAIL, model="a"), trial(model="b"), trial(FAIL, model="b"), trial(model="c")])
    (section,), results = collect([tmp_path], judge).sections, score(store, judge)
    assert (section.ranking, section.comparisons) == (results.ranking, results.comparisons)
    assert list(section.entries) == ["c", "b", "a"]


def test_runs_of_one_suite_stand_side_by_side_and_are_compared(tmp_path):
    one = write(tmp_path / "a/run", [trial(FAIL)] * 5).folder
    two = write(tmp_path / "b/run", [trial()] * 5, seed=2).folder
    (section,) = collect([one, two], judge).sections
    assert {name: model.success.reads for name, model in section.models.items()} == {
        "m in b/run": "5/5",
        "m in a/run": "0/5",
    }
    assert [(pair.model, pair.supported) for pair in section.comparisons] == [("m in b/run", True)]
    assert section.differing == []


@pytest.mark.parametrize(
    ("name", "fields", "settings"),
    [
        ("accelerator", {"accelerator": "kvm"}, {}),
        ("prompt", {}, {"prompt": "guided"}),
        ("hard variant", {}, {"hard": True}),
        ("digest of sock/copy", {}, {"tasks": {"sock/copy": "another"}}),
        ("model settings", {}, {"settings": {"m": Player(model="m", temperature=0.0)}}),
        ("constants of R", {}, {"suite": replace(SUITE, tau_seconds=1)}),
        ("image", {}, {"image": "another"}),
    ],
)
def test_runs_that_differ_are_kept_apart_and_the_difference_is_named(tmp_path, name, fields, settings):
    folders = write(tmp_path / "a", [trial()]).folder, write(tmp_path / "b", [trial(**fields)], **settings).folder
    text = report(*folders, form="md").read_text()
    for part in (f"They differ in: {name}.", f"they also differ in {name} |", "| m in a | 1/1 |", "| m in b | 1/1 |"):
        assert part in text


def test_levels_span_suites_but_not_settings(tmp_path):
    low = write(tmp_path / "low", [trial(task="sock/schedule")]).folder
    high = write(tmp_path / "high", [trial(task="sock/sibling")], suite=OTHER).folder
    guided = write(tmp_path / "guided", [trial(task="sock/daemon")], suite=OTHER, prompt="guided").folder
    collection = collect([low, high, guided], judge)
    assert [section.suite.name for section in collection.sections] == ["sock", "other"]
    assert [(each.rcl, each.pcl) for each in collection.levels] == [(Reach(2, 2),) * 2, (Reach(1, 1),) * 2]
    assert "| m | 2 | 2 | low (sock), high (other) | bare |" in report(low, high, guided, form="md").read_text()


def test_uses_the_constants_that_results_json_was_scored_with(tmp_path):
    store = write(tmp_path, [trial(replace(PASS, replica_seconds=30))])
    results = score(store, judge, replace(SUITE, tau_seconds=5.0))
    store.write_results(dumps(results))
    (source,) = collect([tmp_path], judge).sources
    assert (source.results, source.stale) == (results, False)


@pytest.mark.parametrize("written", [b"", b"[]", b"\xff", b'{"suite": 1}'])
def test_follows_the_evidence_and_says_so_when_results_json_does_not(tmp_path, written):
    write(tmp_path, [trial()]).write_results(written)
    assert "results.json is out of date" in report(tmp_path, form="md").read_text()
