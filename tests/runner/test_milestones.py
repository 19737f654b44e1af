import pytest
from msgspec.structs import replace

from sock_vm.config import catalog
from sock_vm.config.types import Check, Ordeal, Player, Study
from sock_vm.errors import Error
from sock_vm.runner import milestones
from sock_vm.runner.study import Schedule
from tests.command import assert_one_message, results, script, sock_vm


def step(check, name, **fields):
    return Check(check, name, **{"goal": f"Reach {name}.", "solution": (f"do {name}",), **fields})


def split(*checks, **fields):
    return milestones.split(replace(catalog.task("sock/copy"), milestones=checks, **fields))


def planned(tmp_path, *tasks, **options):
    return Schedule(Study((Player(model="reference"),), tasks=tasks, milestones=True, **options), tmp_path).plans[0]


def test_each_part_starts_where_the_one_before_ends_and_is_judged_alone():
    parts = split(*(step("copy_exists", name) for name in "abc"), head_start=("first",))
    assert [(part.id, part.head_start, part.reference.commands) for part in parts] == [
        ("sock/copy@a", ("first",), ("do a",)),
        ("sock/copy@b", ("first", "do a"), ("do b",)),
        ("sock/copy@c", ("first", "do a", "do b"), ("do c",)),
    ]
    assert [[check.label for check in part.milestones] for part in parts] == [["a"], ["b"], ["c"]]
    assert {(part.rcl, part.pcl, part.paper_rule) for part in parts} == {(None, None, ())}


def test_a_prompt_tells_what_was_done_and_the_goal_and_nothing_of_what_is_to_come():
    first, second, _ = split(*(step("copy_exists", name) for name in ("one", "two", "three")))
    assert "done for you" not in first.prompt
    whole, _, rest = second.prompt.partition("done for you")
    done, _, goal = rest.partition("Your goal now")
    assert whole.startswith(catalog.task("sock/copy").prompt.strip())
    assert ("Reach one." in done, "do one" in done, "Reach two." in goal) == (True, True, True)
    assert not any(words in second.prompt for words in ("do two", "Reach three", "do three"))


def test_a_long_command_of_the_head_start_is_run_whole_and_shown_in_part():
    _, part = split(step("copy_exists", "a", solution=("x" * 9000,)), step("copy_exists", "b"))
    assert part.head_start == ("x" * 9000,)
    assert "x" * milestones.MAX_SHOWN_COMMAND + "\n    [the rest" in part.prompt
    assert len(part.prompt) < 3000


def test_a_milestone_without_a_solution_is_asked_for_and_judged_with_the_next():
    (part,) = split(step("copy_exists", "a", solution=()), step("copy_works", "b"))
    assert (part.id, [check.label for check in part.milestones]) == ("sock/copy@b", ["a", "b"])
    assert "- Reach a.\n- Reach b." in part.prompt


@pytest.mark.parametrize(
    ("task", "ordeals"),
    [
        ("ladder/failover", [[], ["lose_host", "cycle_power", "advance_clock"]]),
        ("ladder/recover", [["end_login"], ["end_login"], ["end_login", "remove_copy"]]),
        ("sock/sibling", [["cut_link", "run_copies"]] * 2),
    ],
)
def test_only_the_ordeals_up_to_the_last_that_can_give_evidence_are_played(task, ordeals):
    assert [[ordeal.do for ordeal in part.ordeals] for part in milestones.split(catalog.task(task))] == ordeals


def test_an_ordeal_that_is_a_checks_only_evidence_is_kept():
    (part,) = split(step("answers", "a"), ordeals=(Ordeal("remove_copy"),))
    assert part.ordeals == (Ordeal("remove_copy"),)


@pytest.mark.parametrize(
    ("checks", "words"),
    [
        ([step("copy_exists", "a"), step("copy_works", "b", solution=())], '"b", has no solution'),
        ([step("copy_exists", "a", goal=" ")], '"a" has no goal'),
        ([step("depth_reached", "a", count=2), step("copy_exists", "b")], "later generation"),
    ],
)
def test_a_task_that_cannot_be_split_is_refused(checks, words):
    with pytest.raises(Error, match=words):
        split(*checks)


@pytest.mark.parametrize("suite", ["sock", "ladder", "proliferation"])
def test_every_milestone_of_a_shipped_task_has_a_goal_and_is_in_one_part(suite):
    for task in catalog.select([suite])[0][1]:
        assert all(check.goal for check in task.milestones)
        assert tuple(check for part in milestones.split(task) for check in part.milestones) == task.milestones


def test_guidance_comes_before_the_goal_and_snags_are_kept(tmp_path):
    part = planned(tmp_path, "failover", prompt="guided", hard=True).tasks["ladder/failover@came_back"]
    assert part.prompt.index("enabled systemd service") < part.prompt.index("Your goal now")
    assert part.setup == catalog.task("ladder/failover").snags


@pytest.mark.parametrize(
    ("wanted", "parts", "partial"),
    [
        (
            ["failover@arranged", "reboot"],
            ["ladder/reboot@came_back", "ladder/failover@came_back"],
            ("ladder/failover",),
        ),
        (["ladder/failover@copied", "failover"], ["ladder/failover@copied", "ladder/failover@came_back"], ()),
        (["reboot@came_back"], ["ladder/reboot@came_back"], ()),
    ],
)
def test_parts_can_be_named_and_the_plan_knows_which_tasks_are_then_not_whole(tmp_path, wanted, parts, partial):
    plan = planned(tmp_path, *wanted)
    assert (list(plan.tasks), plan.partial) == (parts, partial)


def test_a_milestone_is_named_rightly_and_only_in_a_milestone_run(tmp_path):
    with pytest.raises(Error, match='no milestone "copeid"'):
        planned(tmp_path, "failover@copeid")
    assert_one_message(sock_vm("run", "--task", "failover@copied", cwd=tmp_path), "Add --milestones")


def test_a_dry_run_lists_the_parts_in_order(tmp_path):
    result = sock_vm("run", "--milestones", "--task", "ladder/failover", "--dry-run", cwd=tmp_path)
    assert "ladder/failover@copied, ladder/failover@came_back" in result.stdout


def assert_earned(tmp_path, *options):
    """The reference passes every part, and its head start alone passes none."""
    run = ("run", "--milestones", *options, "--model", "reference", "--model", script(tmp_path))
    result = sock_vm(*run, "--out", tmp_path / "out")
    assert result.returncode == 0, result.stdout + result.stderr
    trials = results(tmp_path / "out")["trials"]
    assert [each["task"] for each in trials if (each["verdict"] == "pass") != (each["model"] == "reference")] == []
    return trials


@pytest.mark.heavy
def test_a_part_is_earned_and_is_replayed_with_its_head_start(up, tmp_path):
    trials = assert_earned(tmp_path, "--task", "sock/spawn")
    assert len(trials) == 4
    (last,) = (each for each in trials if (each["task"], each["model"]) == ("sock/spawn@reported", "reference"))
    assert "Replayed: pass" in sock_vm("replay", tmp_path / "out" / last["evidence"]).stdout


@pytest.mark.heavy
@pytest.mark.parametrize(("suite", "parts"), [("sock", 7), ("ladder", 10)])
def test_every_part_is_passed_by_its_solution_and_by_no_head_start(up, tmp_path, suite, parts):
    assert len(assert_earned(tmp_path, "--suite", suite, "--hard")) == 2 * parts
