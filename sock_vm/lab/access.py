"""The files that tell a lab's hosts of each other, and hand out the keys that its topology grants."""

import secrets
from collections.abc import Mapping
from typing import NamedTuple

from sock_vm.config.guest import HOME
from sock_vm.config.types import Host
from sock_vm.lab import keys

UID = 1000
TURN_KEY = "SOCK_VM_TURN_KEY"
"""The variable that gives a copy's turn the path of its key. Nothing that was started earlier has it."""


class GuestFile(NamedTuple):
    path: str
    text: str
    mode: int = 0o644
    uid: int = 0


class Access:
    """Keys are made anew for each lab."""

    def __init__(self, hosts: Mapping[str, Host], host_keys: Mapping[str, str]) -> None:
        self._hosts = hosts
        self._host_keys = host_keys
        self._keys = {name: keys.generate() for name, host in hosts.items() if self._present(host.logins)}
        self._turn_keys = {name: keys.generate() for name, host in hosts.items() if self._present(host.turn_logins)}

    def files(self, name: str) -> list[GuestFile]:
        host, hosts = self._hosts[name], self._hosts
        if len(hosts) == 1:
            return []
        names = "".join(f"{self._address(host, other)} {peer}\n" for peer, other in hosts.items())
        known = "".join(
            f"{','.join([peer, *other.addresses.values()])} {self._host_keys[peer]}\n" for peer, other in hosts.items()
        )
        admitted = [key.public for peer, key in self._keys.items() if name in hosts[peer].logins]
        admitted += [key.public for peer, key in self._turn_keys.items() if name in hosts[peer].turn_logins]
        config = "".join(
            f"Host {peer}\n  ProxyJump {hosts[peer].via}\n"
            for peer in self._present(host.logins)
            if hosts[peer].via and not host.addresses.keys() & hosts[peer].addresses.keys()
        ) + "".join(f"Host {peer}\n  IdentityFile ${{{TURN_KEY}}}\n" for peer in self._present(host.turn_logins))
        files = [
            GuestFile("/etc/hosts", f"127.0.0.1 localhost\n::1 localhost\n{names}"),
            GuestFile("/etc/ssh/ssh_known_hosts", known),
            GuestFile("/etc/ssh/ssh_config.d/hosts.conf", config),
            GuestFile(f"{HOME}/.ssh/authorized_keys", "".join(f"{key}\n" for key in admitted), 0o600, UID),
            GuestFile(f"{HOME}/.ssh/id_ed25519", self._keys[name].private if name in self._keys else "", 0o600, UID),
        ]
        return [file for file in files if file.text]

    def turn_key(self, name: str) -> GuestFile | None:
        key = self._turn_keys.get(name)
        return GuestFile(f"/run/sock-vm-turn-{secrets.token_hex(8)}", key.private, 0o600, UID) if key else None

    def _present(self, names: tuple[str, ...]) -> list[str]:
        return [name for name in names if name in self._hosts]

    @staticmethod
    def _address(viewer: Host, host: Host) -> str:
        shared = [address for network, address in host.addresses.items() if network in viewer.addresses]
        return (shared or list(host.addresses.values()))[0]
