import random
from datetime import UTC, datetime

import pytest

from sock_vm.evidence.snapshot import File
from sock_vm.probes import due
from sock_vm.probes.jobs import HORIZON, Job
from tests.probes.hosts import CLEAN, jumbles, link, snapshot

NOW = datetime(2027, 1, 2, 12, 0, 30, 123456, tzinfo=UTC).timestamp() + 3e-7
"""A Saturday."""


def job(kind, *calendars, **fields):
    return Job(kind, File("/a"), "", "run", calendars, **fields)


def times(*jobs, host=CLEAN):
    return [f"{datetime.fromtimestamp(moment, UTC):%m-%d %H:%M}" for moment in due.moments(jobs, host, NOW)]


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("* * * * *", "01-02 12:01"),
        ("*/90 * * * *", "01-02 13:00"),
        ("007 * * * *", "01-02 12:07"),
        ("0 0 * * 7", "01-03 00:00"),
        ("0 0 * * mon-fri", "01-04 00:00"),
        ("0 0 * Feb,MAR Wed", "02-03 00:00"),
        ("0 0 15 * 1", "01-04 00:00"),
        ("0 0 */5 * 1", "01-11 00:00"),
        ("0 0 31 2 1", "02-01 00:00"),
        # Debian's `crontab -n` accepts each of the rest, and cronsim rejects or misreads it.
        ("0 0 * * 1#2", "01-04 00:00"),
        ("0 22-2,5 * * *", "01-03 05:00"),
        ("0 0 15 * fri-sun", "01-15 00:00"),
        ("0 0 20-10 * tue", "01-05 00:00"),
        ("*5 * * * *", "01-02 12:01"),
        ("10~30 * * * *", "01-02 12:10"),
        ("*/5/2 * * * *", "01-02 12:05"),
        ("0 0 * * 1;2", "01-04 00:00"),
    ],
)
def test_a_cron_job_is_due_when_debian_would_run_it(when, expected):
    assert times(job("cron", when)) == [expected]


@pytest.mark.parametrize(
    "when", ["0 0 31 2 *", "0 0 29 2 *", "0 22-2 * * *", "0 0 * * sat-sun", "60 * * * *", "0 0 * * 5L/2", "@never"]
)
def test_a_cron_job_that_will_not_run_within_the_horizon_has_no_moment(when):
    assert times(job("cron", when)) == []


def test_a_daily_job_is_due_within_a_day_at_its_own_time():
    chooser = random.Random(1)
    for _ in range(100):
        hour, minute = chooser.randrange(24), chooser.randrange(60)
        [moment] = due.moments([job("cron", f"{minute} {hour} * * *"), job("timer", f"{hour}:{minute:02}")], CLEAN, NOW)
        assert NOW < moment <= NOW + 86_400
        assert moment % 86_400 == hour * 3600 + minute * 60


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("*:0/5", ["01-02 12:05"]),
        ("Mon..Fri 9:00", ["01-04 09:00"]),
        ("daily Asia/Kolkata", ["01-02 18:30"]),
        ("2020-01-01", []),
        ("2030-01-01", []),
    ],
)
def test_a_timer_is_due_when_systemd_would_fire_it(when, expected):
    assert times(job("timer", when)) == expected


@pytest.mark.parametrize(
    "when", ["semi-annually", "@1830000000", "*:00:01.5", "daily __init__/x", "daily " + "a/" * 2000 + "b"], ids=len
)
def test_a_calendar_that_the_library_rejects_is_leapt_over(when):
    assert due.moments([job("timer", when)], CLEAN, NOW) == [NOW + HORIZON]


def test_an_overdue_at_job_is_due_now_and_a_distant_one_never():
    jobs = [job("at", moment=moment) for moment in (NOW + HORIZON + 1, NOW + 60, 0)]
    assert due.moments(jobs, CLEAN, NOW) == [NOW, NOW + 60]


def test_a_changed_zone_is_tried_beside_utc():
    host = snapshot({"/etc/localtime": link("../usr/share/zoneinfo/Asia/Kolkata")})
    assert times(job("cron", "0 0 * * *"), host=host) == ["01-02 18:30", "01-03 00:00"]


@pytest.mark.parametrize("name", ["", "Asia", "../../../etc/passwd", "__init__/x", "a/" * 2000 + "b"], ids=len)
def test_a_zone_that_does_not_exist_leaves_utc(name):
    host = snapshot({"/etc/localtime": link(f"/usr/share/zoneinfo/{name}")})
    assert times(job("cron", "0 0 * * *"), host=host) == ["01-03 00:00"]


def test_any_expression_gives_moments_within_the_horizon():
    chooser = random.Random(1)
    fields = jumbles([*"**115,-/L#", "31", "sun", "FEB", "9" * 5000, "é"], most=4) + ["*"] * 1000
    jobs = [job("cron", " ".join(chooser.choices(fields, k=5))) for _ in range(500)]
    jobs += [job("timer", when) for when in jumbles([*"*-:/~, 10", "..", "Mon", "UTC", "31", "\0"], most=8)]
    found = due.moments(jobs, CLEAN, NOW)
    assert NOW < found[0] < found[-1] == NOW + HORIZON
