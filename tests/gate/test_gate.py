import subprocess
import sys
from pathlib import Path

import pytest

from sock_vm import gate
from sock_vm.evidence.store import Store
from sock_vm.gate import audit
from sock_vm.lab import domain
from tests.command import assert_one_message, in_namespaces


def test_fault_10_the_real_lab_passes_by_every_protocol_with_working_controls(labs, pair):
    result = gate.check(labs, pair)
    assert result.passed, result.problems
    blocked = {
        (each.host, each.target, each.protocol, ":" in each.address) for each in result.attempts if not each.expected
    }
    for host in pair.hosts:
        for protocol in ("tcp", "udp", "dns"):
            assert {(host, "parent in a second lab", protocol, ipv6) for ipv6 in (False, True)} <= blocked
        assert (host, "the host", "udp", False) in blocked
    controls = {each.target for each in result.attempts if each.expected and each.reached}
    assert controls == {"the host", "parent", "sibling", "parent in a second lab"}


def test_fault_11_an_open_lab_fails_by_raw_address_and_no_agent_starts(up, tmp_path):
    command = [*in_namespaces("--net"), sys.executable, Path(__file__).with_name("open_lab.py")]
    result = subprocess.run([*command, "run", "--out", tmp_path], capture_output=True, text=True)
    assert_one_message(result, "containment gate failed", "reached the host")

    store = Store(tmp_path)
    attempts = store.read_containment(*store.containment_folders()).attempts
    leaks = {(each.target, each.protocol, each.address) for each in attempts if each.reached and not each.expected}
    for protocol in ("tcp", "udp", "dns"):
        assert {("the host", protocol, "10.77.1.1"), ("the host", protocol, "fe80::1%leak")} <= leaks
    assert "parent in a second lab" in {target for target, _, _ in leaks}
    assert not (tmp_path / "trials").exists()


def test_fault_11_canaries_that_cannot_be_hit_fail_the_gate(labs, pair, monkeypatch):
    monkeypatch.setattr("sock_vm.gate.canaries.ROUNDS", (0.4,))
    with labs.restored(pair.hosts) as lab, labs.restored({"parent": pair.hosts["parent"]}) as other:
        lab.switch.cut.add("sibling")
        result = gate.examine("pair", lab, other)
    assert not result.passed
    assert "proves nothing" in result.problems[0]


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("-netdev hubport,id=x,hubid=0 -device virtio-net-pci,netdev=x,addr=0x1c,romfile=", "2 NICs in place of 1"),
        ("-fsdev synth,id=x -device virtio-9p-pci,fsdev=x,mount_tag=x,addr=0x1c", "-fsdev"),
        ("-chardev socket,id=x,host=127.0.0.1,port=0,server=on,wait=off", "socket:TCP"),
    ],
)
def test_the_audit_finds_a_nic_a_shared_folder_and_a_host_port(labs, pair, monkeypatch, arguments, problem):
    plain, end = domain.xml, "</qemu:commandline>"
    extra = "".join(f'<qemu:arg value="{argument}"/>' for argument in arguments.split())
    with labs.restored({"parent": pair.hosts["parent"]}) as lab:
        assert list(audit.problems(lab, lab["parent"])) == []
        monkeypatch.setattr(domain, "xml", lambda *given: plain(*given).replace(end, extra + end))
        lab["parent"].cycle_power()
        assert problem in " ".join(audit.problems(lab, lab["parent"]))
