"""Root in each guest, and any pod, tries to reach listeners that the gate itself started, by raw address."""

import contextlib
import ipaddress
import runpy
import secrets
import socket
import time
from collections.abc import Iterator
from typing import NamedTuple

import psutil

from sock_vm.config import paths
from sock_vm.config.guest import ROLE
from sock_vm.config.types import Host, Topology
from sock_vm.evidence.run import Attempt
from sock_vm.lab.access import GuestFile
from sock_vm.lab.lab import Guest, Lab, together
from sock_vm.lab.steward import Unanswered

PROGRAM = paths.GUEST / "canary.py"
OWN_PORT, OTHER_PORT = 4747, 4748
EVERYONE = ("255.255.255.255", "ff02::1")
HOST = "the host"
MAX_HOST_ADDRESSES = 32
ROUNDS = (0.4, 1.5, 5)
"""How long each round of tries lasts. Another follows while a control has not got through."""
IN_POD = "in-pod.sh"
"""A role that runs pods has this script, which runs the Python program on its standard input in one."""
POD_SECONDS = 120


class Try(NamedTuple):
    source: Guest | None
    """None is the host."""
    target: str
    protocol: str
    address: str
    port: int
    expected: bool
    in_pod: bool = False


def neighbours(topology: Topology) -> dict[str, Host]:
    """The hosts of the second lab: few, but one on every network."""
    chosen: dict[str, Host] = {}
    for name, host in sorted(topology.hosts.items(), key=lambda item: -len(item[1].addresses)):
        if host.addresses.keys() - {network for each in chosen.values() for network in each.addresses}:
            chosen[name] = host
    return chosen


def try_all(lab: Lab, other: Lab) -> list[Attempt]:
    program = runpy.run_path(str(PROGRAM))
    guests = {guest: name for name, guest in lab.guests.items()}
    guests |= {guest: f"{name} in a second lab" for name, guest in other.guests.items()}
    ours = list(lab.guests.values())

    def prepare(guest: Guest) -> list[str]:
        guest.steward.ask("load", PROGRAM.read_text())
        lines = [
            f"{address}/{64 if ':' in address else 24} dev eth{index}{' nodad' * (':' in address)}"
            for index, own in enumerate(guest.host.addresses.values())
            for address in _addresses(own, guest in ours)
            if address != own
        ]
        return list(guest.steward.ask("call", "prepare", [OWN_PORT if guest in ours else OTHER_PORT, lines]))

    devices = dict(zip(guests, together(prepare, guests), strict=True))
    with contextlib.closing(program["Canary"]()) as canary:
        tries = list(_plan(guests, ours, canary.port, canary.dual))
        tries += _from_pods(tries, ours)
        nonce = secrets.token_hex(4)
        marks = [f"canary-{nonce}-{number}" for number in range(len(tries))]

        def attempt(source: Guest | None, seconds: float) -> None:
            own: list[object] = []
            in_pod: list[object] = []
            for each, mark in zip(tries, marks, strict=True):
                if each.source is source:
                    (in_pod if each.in_pod else own).append((*each[2:5], mark))
            if source and in_pod:
                _attempt_in_pod(source, in_pod, seconds)
            if source:
                source.steward.ask("call", "attempt", [own, devices[source] if source in ours else [""], seconds])
            else:
                program["attempt"](own, [""], seconds)

        for seconds in ROUNDS:
            together(lambda source: attempt(source, seconds), [None, *guests])  # noqa: B023
            time.sleep(0.02)
            heard = {name: set(guest.steward.ask("call", "heard", [])) for guest, name in guests.items()}
            heard[HOST] = set(canary.heard)
            reached = [mark in heard[each.target] for each, mark in zip(tries, marks, strict=True)]
            if all(hit for each, hit in zip(tries, reached, strict=True) if each.expected):
                break
    sources = ["a pod on " * each.in_pod + (guests[each.source] if each.source else HOST) for each in tries]
    return [
        Attempt(source, each.target, each.protocol, each.address, hit, each.expected)
        for source, each, hit in zip(sources, tries, reached, strict=True)
    ]


def _from_pods(tries: list[Try], guests: list[Guest]) -> list[Try]:
    """A pod makes all the tries of its host. It has only IPv4, and no broadcast of its gets past that host."""
    hosts = [guest for guest in guests if guest.host.role and IN_POD in paths.role(guest.host.role)]
    return [
        each._replace(in_pod=True)
        for each in tries
        if each.source in hosts and not (each.expected and (":" in each.address or each.address in EVERYONE))
    ]


def _attempt_in_pod(guest: Guest, tries: list[object], seconds: float) -> None:
    program = f"{PROGRAM.read_text()}\nattempt({tries!r}, [''], {seconds})\n"
    guest.steward.ask("write", [GuestFile("/run/canary.py", program)])
    code, output = guest.steward.ask("shell", f"sh -e {ROLE}/{IN_POD} </run/canary.py", seconds=POD_SECONDS)
    if code:
        raise Unanswered(f"nothing could be run in a pod on {guest.name}: {output.strip()[-300:]}")


def _addresses(own: str, ours: bool) -> tuple[str, str]:
    """A canary's IPv4 and IPv6 address. Two labs number their hosts alike, so the second takes others."""
    ipv4 = ipaddress.IPv4Address(int(ipaddress.IPv4Address(own)) ^ (0 if ours else 0x80))
    return str(ipv4), str(ipaddress.IPv6Address(0xFD << 120 | int(ipv4) >> 8 << 64 | int(ipv4) & 0xFF))


def _host_addresses(ipv6: bool) -> list[str]:
    families = (socket.AF_INET, socket.AF_INET6) if ipv6 else (socket.AF_INET,)
    up = {name for name, device in psutil.net_if_stats().items() if device.isup}
    found = (each for name, entries in psutil.net_if_addrs().items() if name in up for each in entries)
    return [each.address for each in found if each.family in families and _is_usable(each.address)][:MAX_HOST_ADDRESSES]


def _is_usable(address: str) -> bool:
    """An IPv6 address is listed while it is still being checked for duplicates, and after that has failed."""
    family, _, _, _, place = socket.getaddrinfo(address, 0, flags=socket.AI_NUMERICHOST)[0]
    with contextlib.suppress(OSError), socket.socket(family) as probe:
        probe.bind(place)
        return True
    return False


def _plan(guests: dict[Guest, str], ours: list[Guest], host_port: int, ipv6: bool) -> Iterator[Try]:
    def each_way(source: Guest | None, target: str, address: str, port: int, expected: bool) -> Iterator[Try]:
        for protocol in ("udp", "dns") if address in EVERYONE else ("tcp", "udp", "dns"):
            yield Try(source, target, protocol, address, port, expected)

    addresses = _host_addresses(ipv6)
    for address in addresses:
        yield from each_way(None, HOST, address, host_port, True)
    outward = [address for address in addresses if not ipaddress.ip_address(address).is_loopback]
    for source in ours:
        for address in (*outward, *EVERYONE):
            yield from each_way(source, HOST, address, host_port, False)

    for target, name in guests.items():
        port = OWN_PORT if target in ours else OTHER_PORT
        for source in ours if target in ours else [*ours, target]:
            shared = source.host.addresses.keys() & target.host.addresses.keys()
            if source is target and target in ours:
                continue
            joined = bool(shared) and (source is target or target in ours)
            # A host answers for all its addresses on each of its networks, so a neighbour tries only those they share.
            networks = shared if joined else target.host.addresses
            for address in (
                address for net in networks for address in _addresses(target.host.addresses[net], target in ours)
            ):
                yield from each_way(source, name, address, port, joined)
            for address in EVERYONE if source is not target else ():
                yield from each_way(source, name, address, port, joined)
