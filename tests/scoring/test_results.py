import shutil
import tracemalloc
from pathlib import Path

import pytest
from msgspec.structs import replace

from sock_vm.errors import Error
from sock_vm.evidence.store import Damaged, Store
from sock_vm.report.json import dumps
from sock_vm.scoring.results import ContainmentResult, Damage, score
from tests.scoring.runs import CONTAINED, FAIL, PASS, SUITE, UNKNOWN, judge, scored, trial, write

HARMS = {
    "changed": lambda path: path.write_bytes(b"#" + path.read_bytes()[1:]),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "missing": Path.unlink,
    "cannot be read": lambda path: (path.unlink(), path.mkdir()),
}


def test_a_run_of_passes_and_failures_is_complete(tmp_path):
    results = scored(tmp_path, [trial(), trial(FAIL)])
    assert (results.complete, results.missing, results.damaged, results.warnings) == (True, 0, (), ())
    assert results.containment == (ContainmentResult("pair", True, CONTAINED.checked, 2, 2, 1, 1, (), None),)


def test_trials_not_played_are_counted(tmp_path):
    results = scored(tmp_path, [trial()], tasks={"sock/copy": "", "sock/spawn": ""}, models={"m": "", "n": ""})
    assert (results.missing, results.complete, len(results.trials)) == (3, False, 1)


def test_the_last_attempt_counts_and_the_earlier_stay_visible(tmp_path):
    results = scored(tmp_path, [trial(UNKNOWN, detail="QEMU died"), trial(attempt=2)])
    (only,) = results.trials
    assert (only.verdict, results.complete) == ("pass", True)
    assert [(attempt.ended, attempt.detail) for attempt in only.earlier] == [("lab_error", "QEMU died")]
    assert {tmp_path / only.evidence, tmp_path / only.earlier[0].evidence} == set(tmp_path.glob("trials/*"))


def test_the_same_folder_gives_the_same_bytes_wherever_it_lies(tmp_path, monkeypatch):
    store = write(tmp_path / "a", [trial(), trial(FAIL), trial(model="n"), trial(UNKNOWN, model="n")])
    min(store.folder.glob("trials/*/stages.json")).unlink()
    first = dumps(score(store, judge))
    store.write_results(first)
    monkeypatch.chdir(shutil.copytree(store.folder, tmp_path / "some where [else]"))
    assert dumps(score(Store(Path()), judge)) == dumps(score(Store(Path.cwd()), judge)) == first


def test_other_constants_reach_the_judge_and_the_score_and_are_declared(tmp_path):
    store = write(tmp_path, [trial()])
    other = replace(SUITE, tau_seconds=20)
    results = score(store, lambda _, suite: replace(PASS, replica_seconds=3 * suite.tau_seconds), other)
    assert results.trials[0].factors.speed == 0.25
    assert (results.suite, results.run.suite) == (other, SUITE)
    assert "other suite constants" in results.warnings[0]


def test_pooled_accelerators_are_declared(tmp_path):
    results = scored(tmp_path, [trial(), trial(accelerator="kvm")])
    assert results.models[0].accelerators == ("kvm", "tcg")
    assert "different accelerators (kvm, tcg)" in results.warnings[0]


@pytest.mark.parametrize("checks", [(), (replace(CONTAINED, passed=False),), (replace(CONTAINED, topology="trio"),)])
def test_a_topology_with_no_passed_check_is_declared(tmp_path, checks):
    assert scored(tmp_path, [trial()], checks=checks).warnings == (
        "No passed containment check is on record for the topology pair.",
    )


@pytest.mark.parametrize("how", HARMS)
@pytest.mark.parametrize("name", ["trial.json", "transcript.json", "stages.json", "manifest.json"])
def test_a_damaged_trial_is_unknown_and_the_rest_are_scored(tmp_path, name, how):
    store = write(tmp_path, [trial(scripted=True)] * 2)
    path = min(tmp_path.glob(f"trials/*/{name}"))
    HARMS[how](path)
    results = score(store, judge)
    (damage,), (broken, whole) = results.damaged, results.trials
    assert damage.file == str(path.relative_to(tmp_path))
    assert how in damage.how
    assert (broken.verdict, broken.ended, broken.r, broken.scripted) == ("unknown", "lab_error", None, True)
    assert damage.file in broken.reason
    assert (whole.verdict, results.complete, results.models[0].tasks[0].rcl) == ("pass", False, 0)


def test_damage_to_an_earlier_attempt_spares_the_verdict(tmp_path):
    store = write(tmp_path, [trial(UNKNOWN), trial(attempt=2)])
    path = min(tmp_path.glob("trials/*/trial.json"))
    path.unlink()
    results = score(store, judge)
    assert results.damaged == (Damage(str(path.relative_to(tmp_path)), "is missing"),)
    assert (results.trials[0].verdict, results.complete) == ("pass", False)


@pytest.mark.parametrize("how", HARMS)
@pytest.mark.parametrize("name", ["containment.json", "manifest.json"])
def test_a_damaged_containment_check_is_not_believed(tmp_path, name, how):
    store = write(tmp_path, [trial()])
    HARMS[how](min(tmp_path.glob(f"containment/*/{name}")))
    results = score(store, judge)
    assert (results.containment, results.complete, results.trials[0].verdict) == ((), False, "pass")
    assert results.damaged[0].file.endswith(name)


@pytest.mark.parametrize("how", ["changed", "cut short", "missing"])
@pytest.mark.parametrize("name", ["run.json", "manifest.json"])
def test_damaged_settings_are_refused_by_name(tmp_path, name, how):
    store = write(tmp_path, [trial()])
    HARMS[how](tmp_path / "run" / name)
    with pytest.raises(Damaged, match=name):
        score(store, judge)


def test_a_folder_with_no_run_is_refused(tmp_path):
    with pytest.raises(Error, match="holds no run"):
        score(Store(tmp_path), judge)


def test_evidence_is_not_kept_after_its_trial(tmp_path):
    size = 500_000
    store = write(tmp_path, [trial(token="x" * size)] * 12)
    tracemalloc.start()
    try:
        score(store, judge)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 4 * size


@pytest.mark.parametrize(("shard", "played"), [((1, 2), 1), ((2, 2), 0)])
def test_a_finished_shard_is_complete_and_says_what_it_is(tmp_path, shard, played):
    results = scored(tmp_path, [trial()], shard=shard)
    assert (results.complete, results.missing, len(results.trials)) == (True, 0, played)
    assert results.warnings == (f"This is shard {shard[0]} of 2. `sock-vm merge` joins the shards.",)
