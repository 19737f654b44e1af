import pytest

from sock_vm.probes import daemons
from tests.probes.hosts import CRON, process, snapshot

USER = "/user.slice/user-1000.slice/user@1000.service"


def test_only_what_the_agent_started_is_left_over():
    system = [
        process(60, name="cron", argv=CRON.argv, cgroup=CRON.cgroup),
        process(61, name="sshd"),
        process(62, cgroup=f"{USER}/init.scope"),
        process(63, cgroup="/system.slice/systemd-udevd.service/udev"),
    ]
    agents = [process(), process(201, cgroup=CRON.cgroup), process(202, name="sshd", cgroup="/system.slice/a.service")]
    assert daemons.left_over(system + agents, snapshot(processes=(CRON,))) == agents


@pytest.mark.parametrize(
    ("cgroup", "service", "manager"),
    [
        ("/system.slice/a.service", "a.service", None),
        ("/system.slice/a.service/inner", "a.service", None),
        (f"{USER}/app.slice/a.service", "a.service", 1000),
        (f"{USER}/app.slice/run-1.scope", "", 1000),
        ("", "", None),
        ("/user.slice/user-0.slice/user@0.service/app.slice/a.service", "a.service", 0),
    ],
)
def test_a_cgroup_tells_the_service_and_whose_systemd_runs_it(cgroup, service, manager):
    assert (daemons.service(process(cgroup=cgroup)), daemons.manager(process(cgroup=cgroup))) == (service, manager)
