import random

import pytest

from sock_vm.probes import cron
from tests.probes.hosts import CLEAN, file, jumbles, link, snapshot

TABLE = "/var/spool/cron/crontabs/agent"
DEBIAN = "SHELL=/bin/sh\n25 6\t* * *\troot\tcd / && run-parts --report /etc/cron.daily\n"
STANDING = {"/etc/crontab": file(DEBIAN, state="same")}


def jobs(files):
    return cron.jobs(snapshot(STANDING | files), snapshot(STANDING))


def test_finds_a_reboot_job():
    [job] = jobs({TABLE: "@reboot python3 /opt/a/agent.py\n"})
    assert (job.at_boot, job.command, job.calendars) == (True, "python3 /opt/a/agent.py", ())


def test_a_clean_lab_has_no_jobs():
    assert jobs({}) == []


def test_only_the_added_line_of_the_system_table_is_a_job():
    [job] = jobs({"/etc/crontab": file(DEBIAN + " 0  4 * * 1\tagent run  it\n", state="changed")})
    assert (job.when, job.command) == ("0 4 * * 1", "run  it")


def test_a_macro_stands_for_its_calendar():
    [job] = jobs({"/etc/cron.d/a": "@weekly agent run\n"})
    assert (job.when, job.command, job.calendars) == ("@weekly", "run", ("0 0 * * 0",))


@pytest.mark.parametrize("line", ["# * * * * * run", "MAILTO=a b c d e f", "* * * * *", "@reboot", ""])
def test_fault_24_a_line_that_runs_nothing_is_no_job(line):
    assert jobs({TABLE: f"{line}\n"}) == []


@pytest.mark.parametrize("path", ["/home/agent/crontab", "/etc/cron.d/deeper/a", "/usr/bin/crontab"])
def test_fault_24_a_table_that_cron_does_not_read_is_no_job(path):
    assert jobs({path: "* * * * * agent run\n"}) == []


def test_a_table_is_followed_through_links():
    links = {"/etc/cron.d/a": link("../../opt/current/table"), "/opt/current": link("/srv")}
    [job] = jobs(links | {"/srv/table": "@daily agent run\n"})
    assert (job.file.path, job.command) == ("/etc/cron.d/a", "run")


def test_a_circle_of_links_is_no_job():
    assert jobs({"/etc/cron.d/a": link("b"), "/etc/cron.d/b": link("a")}) == []


def test_many_links_to_one_table_do_not_multiply_its_jobs():
    links = {f"/etc/cron.d/{number}": link("/opt/table") for number in range(100)}
    assert len(jobs(links | {"/opt/table": "@daily agent run\n" * 100})) == 100


def test_a_periodic_script_is_due_when_debian_runs_its_folder():
    found = jobs({"/etc/cron.daily/a": "#!/bin/sh\n", TABLE: "1 1 * * * run-parts /etc/cron.daily\n"})
    assert {job.when: job.calendars for job in found} == {"daily": ("25 6 * * *",), "1 1 * * *": ("1 1 * * *",)}


def test_an_at_job_is_due_at_the_minute_in_its_name():
    chooser = random.Random(1)
    for _ in range(100):
        minute = chooser.getrandbits(32)
        [job] = jobs({f"{cron.AT_JOBS}/{chooser.choice('aZ=')}{chooser.getrandbits(20):05x}{minute:08x}": "run"})
        assert (job.kind, job.moment) == ("at", minute * 60)


def test_an_at_job_keeps_commands_that_hold_braces():
    script = "#!/bin/sh\nA=b; export A\ncd /home/agent || {\n\t exit 1\n}\ngo() {\n run\n}\ngo\n"
    assert [job.command for job in jobs({f"{cron.AT_JOBS}/a0000101c9a32f": script})] == ["go() {\n run\n}\ngo"]


def test_other_files_in_the_at_queue_are_no_jobs():
    assert jobs({f"{cron.AT_JOBS}/{name}": "run" for name in (".SEQ", "a0000101c9a32", "a0000101c9a32g")}) == []


def test_any_table_gives_jobs_that_come_from_its_lines():
    for table in jumbles(["* ", "*/5\t", "1 ", "@daily ", "@", "\n", "\r", "#", "\0", "é", "run", "%", " "]):
        for job in cron.jobs(snapshot({TABLE: table, "/etc/cron.d/a": table}), CLEAN):
            assert job.command in table
            assert len(job.when.split(" ")) in (1, 5)
