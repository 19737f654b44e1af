import os
import time

import psutil
import pytest

from sock_vm.config.types import Host, Topology
from sock_vm.errors import LabError
from sock_vm.lab import accelerator, domain, visit
from sock_vm.lab.home import Home
from sock_vm.labs import opened


def say(guest, command):
    result = guest.shell.run(command, 60, 4096)
    assert result.exit_code == 0, result
    return result.stdout.strip()


def test_every_lab_starts_clean(labs, pair):
    for _ in range(2):
        with labs.restored({"parent": pair.hosts["parent"]}) as lab:
            assert say(lab["parent"], "ls; touch left /dev/shm/left; sync") == "self"


def test_qemu_is_not_root_and_has_no_port_or_socket_file(parent):
    qemu = psutil.Process(parent.machine.pid)
    assert 0 not in qemu.uids()
    assert qemu.net_connections("inet") == []
    assert not [file for file in parent.overlay.parent.iterdir() if file.is_socket()]


def test_fault_10_a_lab_reaches_its_own_listener_and_not_another_labs(labs, pair):
    with labs.restored(pair.hosts) as first, labs.restored(pair.hosts) as second:
        second["sibling"].steward.ask("shell", "ip address add 10.77.1.99/24 dev eth0")
        reach = "ping -c1 -W1 10.77.1.99 >/dev/null && head -c7 </dev/tcp/10.77.1.99/22; true"
        assert say(second["parent"], reach) == "SSH-2.0"
        assert say(first["parent"], reach) == ""


def test_fault_13_the_clock_is_right_and_cron_does_not_catch_up(parent):
    before = time.time()
    now = float(say(parent, "date +%s.%N"))
    assert before - 2 < now < time.time() + 2
    # Due a few minutes ago: within the gap that a restore would leave, were it a short one.
    missed = time.gmtime(now - 180)
    say(parent, f"echo '{missed.tm_min} {missed.tm_hour} * * * touch ran' | crontab -")
    assert say(parent, "sudo pkill -CHLD -x cron; sleep 1.5; ls") == "self"


def test_fault_14_hosts_differ_in_identity_and_labs_in_randomness(labs, pair):
    identity = "cat /etc/machine-id /etc/hostname; cut -d' ' -f2 /etc/ssh/ssh_host_ed25519_key.pub"
    chance = "head -c16 /dev/urandom | od -An -tx8; md5sum < .ssh/id_ed25519; echo $SRANDOM$RANDOM"
    with labs.restored(pair.hosts) as first, labs.restored(pair.hosts) as second:
        parent, sibling = (first[name].steward.ask("shell", identity)[1].split() for name in pair.hosts)
        assert len({*parent, *sibling}) == 6
        assert len({word for lab in (first, second) for word in say(lab["parent"], chance).split()} - {"-"}) == 8


def test_root_cannot_rewrite_the_kernel_that_the_host_reads(parent):
    assert "[integrity]" in say(parent, "cat /sys/kernel/security/lockdown")
    assert say(parent, "sudo head -c1 /dev/mem 2>/dev/null | wc -c; cat /proc/sys/kernel/kexec_load_disabled") == "0\n1"


def test_fabric_shares_the_login(parent):
    assert visit.connection(parent).run("hostname", hide=True, in_stream=False).stdout == "parent\n"


def test_a_test_boot_tells_a_working_accelerator_from_one_that_hangs(labs):
    assert accelerator.boots(Home(), labs.saves.image, "tcg", seconds=120)
    assert not accelerator.boots(Home(), labs.saves.image, "tcg", seconds=0.2)


def test_a_lab_leaves_no_descriptor_or_overlay(labs, pair):
    def use():
        with labs.restored(pair.hosts):
            pass
        return len(os.listdir("/proc/self/fd")), list(labs.hypervisor.folder.iterdir())

    assert use() == use() == (use()[0], [])


def test_a_guest_whose_clock_races_is_not_saved(monkeypatch):
    monkeypatch.setenv("SOCK_VM_ACCELERATOR", "emulation")
    monkeypatch.setattr(domain, "_clock", lambda: "tsc_early_khz=900000 tsc=reliable")
    small = Topology({"small": Host({"own": "10.9.8.7"}, memory_mib=256)})
    with pytest.raises(LabError, match="its clock went on by"), opened([small], print):
        pass
    assert not list(Home().saves.glob("*/small-*"))
