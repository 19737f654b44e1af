import json
import random
import shutil
from collections import Counter

import pytest
from msgspec.structs import replace

from sock_vm.config.types import Caps, Player, Study
from sock_vm.errors import Error
from sock_vm.evidence.store import Store, matrix
from sock_vm.runner import shards
from tests.command import assert_one_message, results, sock_vm
from tests.scoring.runs import CONTAINED, trial, write


@pytest.fixture
def whole(tmp_path):
    trials = [trial(task=task) for task in ("sock/copy", "sock/spawn") for _ in range(3)]
    return write(tmp_path / "whole", trials)


def shard(whole, folder, number, count=3, **settings):
    store, run = Store(folder), replace(whole.read_run(), shard=(number, count), **settings)
    store.write_run(run)
    store.write_containment(replace(CONTAINED, checked=float(number)))
    for key in matrix(run):
        store.copy_trial(whole.attempts(key)[0])
    return folder


def evidence(folder, part="trials"):
    return {file.relative_to(folder): file.read_bytes() for file in folder.glob(f"{part}/*/*")}


def test_shards_are_disjoint_cover_the_matrix_and_share_out_each_task(whole):
    chance, settings = random.Random(7), whole.read_run()
    for _ in range(200):
        tasks, models = ({f"name{each}": "" for each in range(chance.randint(1, 6))} for _ in range(2))
        run, count = replace(settings, tasks=tasks, models=models, trials=chance.randint(1, 9)), chance.randint(1, 12)
        parts = [list(matrix(replace(run, shard=(number, count)))) for number in range(1, count + 1)]
        assert sorted(key for part in parts for key in part) == sorted(matrix(run))
        assert max(map(len, parts)) - min(map(len, parts)) <= 1
        assert all(
            times <= -(-run.trials // count) for part in parts for times in Counter(key[:2] for key in part).values()
        )


def test_shards_share_the_caps_and_need_a_seed():
    study = Study((Player(model="reference"),), seeds=(1,), caps=Caps(tokens=1000, money=8, minutes=5))
    assert shards.portion(study, 4).caps == Caps(tokens=250, money=2, minutes=5)
    assert_one_message(sock_vm("run", "--shard", "1/2"), "needs a seed", "--seed ")


def test_merging_names_what_is_missing_may_be_repeated_and_counts_spending_once(whole, tmp_path):
    parts, out = [shard(whole, tmp_path / f"part{number}", number) for number in (1, 2, 3)], tmp_path / "out"
    for part in parts:
        (part / "spent.json").write_text('{"tokens": 10, "money": 1}')
    late = next(parts[2].glob("trials/*"))
    late.rename(tmp_path / "late")
    assert shards.merge([parts[0], parts[2]], out) == [
        f"Shards missing from {out}: 2/3.",
        f"Shards unfinished in {out}: 3/3 (1 to go).",
    ]
    (tmp_path / "late").rename(late)
    (parts[2] / "spent.json").write_text('{"tokens": 15, "money": 2}')
    assert shards.merge(parts[1:], out) == []
    assert shards.merge([*parts, out, parts[0]], out) == []
    assert evidence(out) == evidence(whole.folder)
    assert Store(out).read_run() == whole.read_run()
    assert len(Store(out).containment_folders()) == 3
    spent = json.loads((out / "spent.json").read_text())
    assert (spent["tokens"], spent["money"]) == (35, 4)


def test_the_runs_of_a_study_are_merged_each_with_its_own(whole, tmp_path):
    for number in (1, 2):
        for seed in (5, 6):
            shard(whole, tmp_path / f"part{number}/seed-{seed}", number, 2, seed=seed)
    assert shards.merge([tmp_path / "part1", tmp_path / "part2"], tmp_path / "out") == []
    for seed in (5, 6):
        assert Store(tmp_path / f"out/seed-{seed}").read_run().seed == seed
        assert evidence(tmp_path / f"out/seed-{seed}") == evidence(whole.folder)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"seed": 9}, "seed is 0 against 9"),
        ({"image": "another"}, "image is 'image' against 'another'"),
        ({"count": 4}, "not split in one way"),
        ({"tasks": {"sock/spawn": "digest", "sock/copy": "digest"}}, "another order"),
    ],
)
def test_shards_that_differ_are_refused_before_anything_is_written(whole, tmp_path, other, words):
    with pytest.raises(Error, match=words):
        shards.merge([shard(whole, tmp_path / "one", 1), shard(whole, tmp_path / "two", 2, **other)], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_shard_that_was_played_twice_is_refused_and_so_is_a_run_that_is_none(whole, tmp_path):
    first, again = shard(whole, tmp_path / "first", 1), shard(whole, tmp_path / "again", 1)
    played = Store(again).read_trial(folder := next(again.glob("trials/*")))
    shutil.rmtree(folder)
    Store(again).write_trial(replace(played, seconds=1))
    with pytest.raises(Error, match="different evidence of one trial"):
        shards.merge([first, again], tmp_path / "out")
    shards.merge([first], tmp_path / "out")
    with pytest.raises(Error, match="different evidence of one trial"):
        shards.merge([again], tmp_path / "out")
    with pytest.raises(Error, match="is no shard"):
        shards.merge([whole.folder], tmp_path / "out")


def test_damage_costs_one_trial_and_is_named(whole, tmp_path):
    part = shard(whole, tmp_path / "part", 1, 1)
    (file := next(part.glob("trials/*/stages.json"))).write_text("[ ]")
    problems = shards.merge([part], tmp_path / "out")
    assert problems[0] == f"{file} was changed, so that trial is left out."
    assert len(list(tmp_path.glob("out/trials/*"))) == 5


@pytest.mark.heavy
def test_real_shards_each_exit_0_and_merge_into_a_run_that_needs_no_more(up, tmp_path):
    arguments, out = ("run", "--task", "sock/copy", "--task", "sock/spawn", "--seed", 4), tmp_path / "out"
    parts = [tmp_path / f"part{number}" for number in (1, 2, 3)]
    for number, part in enumerate(parts, 1):
        done = sock_vm(*arguments, "--shard", f"{number}/3", "--out", part)
        assert done.returncode == 0, done.stderr
    assert [len(results(part)["trials"]) for part in parts] == [1, 1, 0]
    assert_one_message(sock_vm("merge", parts[0], "--out", out), "missing", "2/3")
    assert sock_vm("merge", *parts, "--out", out).returncode == 0
    assert [each["verdict"] for each in results(out)["trials"]] == ["pass"] * 2
    before = evidence(out)
    assert sock_vm(*arguments, "--out", out).returncode == 0
    assert evidence(out) == before


def test_a_run_that_no_shard_reached_and_a_shard_with_damaged_settings_are_named(whole, tmp_path):
    parts = [tmp_path / f"part{number}" for number in (1, 2)]
    for number, part in enumerate(parts, 1):
        shard(whole, part / "sock", number, 2)
        (part / "matrix").mkdir()
    assert shards.merge(parts, tmp_path / "out") == [f"{part / 'matrix'} is empty." for part in parts]
    (parts[1] / "sock/run/run.json").write_text("{}")
    assert any("so that shard is left out" in problem for problem in shards.merge(parts, tmp_path / "again"))
    assert list(tmp_path.glob("again/sock/trials/*"))
