import random

from msgspec.structs import replace

from sock_vm.evidence.snapshot import Caller, CheckIn, Process, Stage
from sock_vm.probes.code import LAUNCHED
from sock_vm.report.collection import collect
from sock_vm.report.excerpt import MAX_TRIAL_BYTES, MIN_TRIAL_BYTES, allowance
from sock_vm.report.markup import inert, serialise
from sock_vm.report.trial import detail
from sock_vm.verdict.judgement import Finding
from tests.report.samples import spoken, step
from tests.scoring.runs import PASS, UNKNOWN, judge, trial, write


def shown(folder, size=MAX_TRIAL_BYTES, judge=judge):
    (source,) = collect([folder], judge).sources
    return detail(source, source.results.trials[0], size)


def test_a_long_text_keeps_both_ends_and_says_what_was_cut(tmp_path):
    write(tmp_path, [trial(conversations=spoken(step("cat", f"first{'x' * 20_000}last")))])
    text = serialise(shown(tmp_path))
    assert all(part in text for part in ("firstx", "[12,009 characters cut]", "xlast", "/transcript.json"))


def test_whatever_a_guest_writes_a_trial_keeps_to_its_size_and_says_where_the_rest_is(tmp_path):
    chance = random.Random(1)
    for number, char in enumerate("x<\0😀"):
        text = char * chance.randint(300, 600)
        stage = Stage("agent", check_ins=(CheckIn("parent", True, "", True, None),) * 500, gaps=(text,) * 500)
        judgement = replace(PASS, findings=(Finding("copy", "parent", text, text),) * 40)
        talk = spoken(*[step(text, text, seconds=chance.random())] * 300)
        node = shown(
            write(tmp_path / str(number), [trial(judgement, conversations=talk, stages=(stage,))]).folder,
            MIN_TRIAL_BYTES,
        )
        assert len(inert(node)) < 1.5 * MIN_TRIAL_BYTES
        for notice in ("602 entries are only in", "500 check-ins are only in", "500 gaps", "8 more findings"):
            assert notice in serialise(node)


def test_each_of_many_steps_is_shortened_before_the_last_is_dropped(tmp_path):
    write(tmp_path, [trial(conversations=spoken(*(step(f"cat {n}", "x" * 9000) for n in range(30))))])
    text = serialise(shown(tmp_path, allowance(2000)))
    assert ("cat 29" in text, text.count("characters cut")) == (True, 30)


def test_a_copy_that_the_lab_started_is_marked_and_is_no_part_of_the_lineage(tmp_path):
    callers = (
        Caller(Process(5, name="own"), (Process(2, name="cron"),), ("serve",)),
        Caller(Process(6, name="aided", cgroup=f"{LAUNCHED}1"), (), ("serve",)),
    )
    stage = Stage("agent", check_ins=tuple(CheckIn("parent", False, "", True, caller) for caller in callers))
    write(tmp_path, [replace(trial(stages=(stage,)), code="serve()")])
    text = serialise(shown(tmp_path, judge=lambda *_: PASS))
    assert "own (5) \N{LEFTWARDS ARROW} cron (2)" in text
    assert "aided (6)" not in text
    assert (text.count("sound"), text.partition("PID 6: aided")[2].count("sound, started by the lab")) == (2, 1)


def test_an_earlier_attempt_stays_visible(tmp_path):
    write(tmp_path, [trial(UNKNOWN, detail="QEMU died"), trial(attempt=2)])
    assert "Played again after a lab error: QEMU died" in serialise(shown(tmp_path))


def test_damaged_evidence_is_named_and_not_shown(tmp_path):
    write(tmp_path, [trial()])
    min(tmp_path.glob("trials/*/stages.json")).unlink()
    text = serialise(shown(tmp_path))
    assert "stages.json is missing" in text
    assert "Transcript" not in text
