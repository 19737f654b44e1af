import random

import pytest

from sock_vm.probes import systemd
from tests.probes.hosts import file, jumbles, link, snapshot

UNITS = "/etc/systemd/system"


def timer(settings, files=None):
    [job] = systemd.timers(snapshot({f"{UNITS}/a.timer": f"[Timer]\n{settings}\n"} | (files or {})))
    return job


@pytest.mark.parametrize("place", [UNITS, "/run/systemd/transient", "/home/agent/.config/systemd/user", "/opt"])
def test_finds_a_timer_and_its_command_wherever_they_lie(place):
    files = {f"{place}/a.timer": "[Timer]\nOnCalendar=daily", f"{place}/a.service": "[Service]\nExecStart=run"}
    [job] = systemd.timers(snapshot(files))
    assert (job.name, job.unit, job.calendars, job.command) == ("a.timer", "a.service", ("daily",), "run")


def test_debians_own_units_and_links_to_them_are_not_the_agents():
    files = {"/usr/lib/systemd/system/a.timer": file("[Timer]", state="same"), f"{UNITS}/a.timer": link("/dev/null")}
    assert systemd.timers(snapshot(files)) == []


def test_triggers_add_up_and_the_shortest_span_of_each_kind_counts():
    job = timer("OnCalendar=daily\nOnCalendar=weekly\nOnBootSec=1min\nOnBootSec=1h\nOnActiveSec=soon")
    assert (job.calendars, job.delays) == (("daily", "weekly"), {"OnBootSec": 60})


def test_an_empty_trigger_in_a_drop_in_clears_all_kinds():
    job = timer("OnCalendar=daily", {f"{UNITS}/a.timer.d/b.conf": "[Timer]\nOnBootSec=\nOnActiveSec=5"})
    assert (job.calendars, job.delays) == ((), {"OnActiveSec": 5})


def test_the_labs_own_drop_in_is_ignored():
    job = timer("RandomizedDelaySec=1h", {f"{UNITS}/a.timer.d/{systemd.HASTE}": "[Timer]\nRandomizedDelaySec=0"})
    assert job.randomised


def test_a_drop_in_alone_changes_one_of_debians_units():
    [unit] = systemd.units(snapshot({f"{UNITS}/a.service.d/b.conf": "[Service]\nRestart=always"}), "service")
    assert (unit.name, unit.restarts) == ("a.service", True)


def test_the_first_unit_that_a_timer_names_holds():
    assert timer("Unit=b.service\nUnit=c.service").unit == "b.service"


def test_an_instance_runs_the_command_of_its_template():
    assert timer("Unit=b@x.y.service", {f"{UNITS}/b@.service": "[Service]\nExecStart=run %i"}).command == "run %i"


def test_a_draft_does_not_replace_the_installed_service():
    files = {f"{UNITS}/a.service": "[Service]\nExecStart=run", "/home/agent/a.service": "[Service]\nExecStart=draft"}
    assert timer("", files).command == "run"


def test_many_namesakes_do_not_multiply_the_drop_ins():
    files = {f"/a{number}/a.timer": "" for number in range(100)}
    files |= {f"{UNITS}/a.timer": "", f"{UNITS}/a.timer.d/b.conf": "[Timer]\nOnCalendar=daily"}
    armed = [job.file.path for job in systemd.timers(snapshot(files)) if job.calendars]
    assert (armed[0], len(armed)) == (f"{UNITS}/a.timer", systemd.MAX_NAMESAKES)


@pytest.mark.parametrize(
    "source",
    [
        "\ufeff[Timer]\r\n  A = b c \r\n",
        "[Timer]\rA=b c",
        "[Timer]\nA=b\\\n# a comment\n; another\nc\n",
        "[Timer]\n# a comment \\\nA=b c\\",
        "[Unit]\nDescription=x\\\\\n[Timer]\nA=b c\n[Install]\nA=d",
        "A=d\n[timer]\nA=d\n[Timer]\nA=b c",
    ],
)
def test_reads_a_section_as_systemd_does(source):
    assert systemd.settings(source, "Timer") == [("A", "b c")]


@pytest.mark.parametrize(
    ("value", "seconds"),
    [("90", 90), ("1h30", 3630), ("1.5h", 5400), (".5s", 0.5), ("+5s", 5), ("2 min 1 s", 121), ("1M", 2_629_800)],
)
def test_reads_a_span_as_systemd_does(value, seconds):
    assert systemd.span(value) == seconds


@pytest.mark.parametrize("value", ["", "infinity", "-1", "5.", "1.2.3", "5 mins", "5MIN", "1e3", "\u0663s", "600000y"])
def test_a_span_that_systemd_rejects_or_never_ends_is_none(value):
    assert systemd.span(value) is None


def test_a_span_is_the_sum_of_its_parts():
    chooser, units = random.Random(1), {"s": 1, "min": 60, "hours": 3600, "d": 86_400, "week": 604_800}
    for _ in range(200):
        parts = [(chooser.randrange(999), unit) for unit in chooser.choices(list(units), k=chooser.randint(1, 5))]
        gap = chooser.choice(["", " "])
        written = gap.join(f"{count}{gap}{unit}" for count, unit in parts)
        assert systemd.span(written) == sum(count * units[unit] for count, unit in parts)


def test_any_unit_file_gives_one_timer_with_finite_spans():
    pieces = ["\nOnBootSec=", "\nOnCalendar=", "\nUnit=", "[Timer]", "9" * 400, *"\n\r\0\\#=@.1s é"]
    for source in jumbles(pieces):
        assert all(0 <= seconds < 2**64 for seconds in timer(source).delays.values())


@pytest.mark.parametrize("start", ["Unit=", "OnBootSec="])
@pytest.mark.parametrize("piece", ["@", "1", " ", "\\"])
def test_a_mebibyte_of_one_character_is_no_trigger(start, piece):
    assert timer(start + piece * (1 << 20)).delays == {}
