from sock_vm.evidence.snapshot import Act, Caller
from sock_vm.probes.schedulers import Schedules
from tests.probes.hosts import CRON, process, snapshot

TABLE = "/var/spool/cron/crontabs/agent"
TIMER = {"/etc/systemd/system/a.timer": "[Timer]\nOnCalendar=daily\n"}
SERVICE = "/system.slice/a.service"


def starter(files, started, *ancestors, cleared=None):
    schedules = Schedules(snapshot(files, processes=(CRON,)), snapshot(processes=(CRON,)))
    start = schedules.starter(Caller(started, ancestors), [Act("parent", "stop", uptime=cleared)] if cleared else [])
    return start and start.kind


def test_a_descendant_of_cron_was_started_by_cron():
    assert starter({TABLE: "@daily run\n"}, process(parent=CRON.pid, cgroup=CRON.cgroup), CRON) == "cron"


def test_fault_24_a_process_that_is_only_named_cron_starts_nothing():
    assert starter({TABLE: "@daily run\n"}, process(), process(100, name="cron")) is None


def test_fault_24_nor_does_one_that_has_moved_into_crons_cgroup_too():
    forged = process(100, name="cron", parent=1, cgroup=CRON.cgroup)
    assert starter({TABLE: "@daily run\n"}, process(parent=100, cgroup=CRON.cgroup), forged) is None


def test_crons_cgroup_counts_only_once_all_else_was_ended():
    orphan = process(cgroup=CRON.cgroup, started=20)
    found = [starter({TABLE: "@daily run\n"}, orphan, cleared=cleared) for cleared in (None, 21, 19)]
    assert found == [None, None, "cron"]


def test_a_timer_started_the_service_that_names_it_as_its_trigger():
    assert starter(TIMER, process(cgroup=SERVICE, trigger="a.timer")) == "timer"
    assert starter(TIMER, process(cgroup=SERVICE)) is None
    assert starter(TIMER, process(cgroup="/system.slice/b.service", trigger="a.timer")) is None


def test_fault_24_a_trigger_that_a_unit_file_sets_is_not_believed():
    files = TIMER | {"/etc/systemd/system/a.service": "[Service]\nEnvironment=TRIGGER_UNIT=a.timer\n"}
    assert starter(files, process(cgroup=SERVICE, trigger="a.timer")) is None


def test_a_job_may_start_a_service_through_a_script():
    files = {TABLE: "@daily ~/go\n", "/home/agent/go": "sudo systemctl start a\n"}
    assert starter(files, process(cgroup=SERVICE), cleared=10) == "cron"
    assert starter(files, process(cgroup="/system.slice/b.service"), cleared=10) is None
