import os
import shutil

import pytest
from msgspec.structs import replace

from sock_vm.config.types import Player
from sock_vm.errors import Error
from sock_vm.evidence.run import Containment, Run
from sock_vm.evidence.snapshot import File, Snapshot
from sock_vm.evidence.store import PARTIAL, Damaged, Key, Store, matrix
from tests.verdict.trials import SUITE, trial

TRIAL = trial("sock/copy", "done", parent=Snapshot((File("/a", content=bytes(range(256))),)))
KEY = Key("sock/copy", "m", 1)
RUN = Run("1", SUITE, {"sock/copy": ""}, {}, {"m": ""}, {"m": Player(model="m")}, 1, 0, "bare", False, "image", "tcg")


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path)
    store.write_trial(TRIAL)
    return store


def test_records_read_back_as_they_were_written(store):
    check = Containment("pair", True, 1.5, (), ())
    store.write_run(RUN)
    store.write_containment(check)
    assert store.read_run() == RUN
    assert [store.read_trial(folder) for folder in store.attempts(KEY)] == [TRIAL]
    assert [store.read_containment(folder) for folder in store.containment_folders()] == [check]


def test_a_folder_with_no_run_is_named(tmp_path):
    assert Store(tmp_path).attempts(KEY) == []
    with pytest.raises(Error, match="holds no run"):
        Store(tmp_path).read_run()


def test_the_matrix_goes_repeat_by_repeat():
    keys = matrix(replace(RUN, models={"a": "", "b": ""}, trials=2))
    assert [(key.model, key.repeat) for key in keys] == [("a", 1), ("b", 1), ("a", 2), ("b", 2)]


def test_any_model_gets_a_plain_folder_name_of_its_own():
    names = {str(KEY._replace(model=model)) for model in ("a/b", "a-b", "../a/b", "a\0b", "é" * 999, "\udcff")}
    assert len(names) == 6
    assert all(name.isascii() and name.isprintable() and "/" not in name and len(name) < 100 for name in names)


def test_fault_26_hostile_text_is_kept_and_a_lone_surrogate_is_spelled_out(tmp_path):
    model, store = "script:\udcff.yaml", Store(tmp_path)
    store.write_run(replace(RUN, models={model: ""}))
    store.write_trial(replace(trial("sock/copy", "\ud800\0\x1b[2J<script>é"), model=model))
    [key] = matrix(store.read_run())
    [folder] = store.attempts(key)
    assert store.attempts(KEY._replace(model=model)) == [folder]
    read = store.read_trial(folder)
    assert (read.model, read.conversations[0].submission) == ("script:\\udcff.yaml", "\\ud800\0\x1b[2J<script>é")


@pytest.mark.parametrize("name", ["manifest.json", "trial.json", "transcript.json", "stages.json"])
@pytest.mark.parametrize(
    ("how", "harm"),
    [
        ("is missing", lambda path: path.unlink()),
        ("cut short", lambda path: path.write_bytes(path.read_bytes()[:-2])),
        ("was changed", lambda path: path.write_bytes(b'{"a":' + b"[" * 50_000)),
        ("cannot be read", lambda path: (path.unlink(), path.mkdir())),
    ],
)
def test_damage_names_the_file_and_what_happened(store, name, how, harm):
    [folder] = store.attempts(KEY)
    harm(folder / name)
    with pytest.raises(Damaged, match=how) as caught:
        store.read_trial(folder)
    assert caught.value.path == folder / name


def test_a_trial_that_was_copied_over_another_is_damaged(store):
    [folder] = store.attempts(KEY)
    shutil.copytree(folder, folder.with_name(f"{KEY._replace(repeat=2)}.1"))
    with pytest.raises(Damaged, match="another trial"):
        store.read_trial(*store.attempts(KEY._replace(repeat=2)))


def test_a_newer_format_asks_for_an_upgrade(store):
    [folder] = store.attempts(KEY)
    (folder / "manifest.json").write_text('{"format": 99}')
    with pytest.raises(Error, match="Upgrade"):
        store.read_trial(folder)


def test_a_removed_attempt_is_damage_and_hides_no_later_one(store):
    for attempt in range(2, 12):
        store.write_trial(replace(TRIAL, attempt=attempt))
    for folder in store.attempts(KEY)[:-1]:
        shutil.rmtree(folder)
    folders = Store(store.folder).attempts(KEY)
    assert store.read_trial(folders[-1]).attempt == len(folders) == 11
    with pytest.raises(Damaged, match="is missing"):
        store.read_trial(folders[0])


def test_attempts_stay_current_with_one_listing_of_the_folder(store, monkeypatch):
    listings, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listings.append(path) or listdir(path))
    for attempt in (2, 3):
        Store(store.folder).write_trial(replace(TRIAL, attempt=attempt))
        assert len(store.attempts(KEY)) == attempt
    assert listings == [store.folder / "trials"]


def test_a_written_trial_is_never_replaced(store):
    with pytest.raises(OSError, match=r"not empty|exists"):
        store.write_trial(replace(TRIAL, detail="again"))
    assert store.read_trial(*store.attempts(KEY)) == TRIAL


def test_a_sweep_removes_only_what_was_half_written(store):
    (store.folder / f"{PARTIAL}a" / "folder").mkdir(parents=True)
    store.write_results(b"{}")
    store.sweep()
    assert sorted(path.name for path in store.folder.iterdir()) == ["results.json", "trials"]
