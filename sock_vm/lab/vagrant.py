"""The lab's image as a Vagrant box, and Vagrant's machines as the start of a lab."""

import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path
from xml.etree import ElementTree

from sock_vm.config import paths
from sock_vm.config.types import Topology
from sock_vm.errors import Error
from sock_vm.lab import domain, identity, keys, needs
from sock_vm.lab.image import Image, qemu_img

TOPOLOGY = "pair"
"""The one that the Vagrantfile reads."""


def export(image: Image, accelerator: domain.Accelerator, topology: Topology, folder: Path) -> None:
    """Write the box, with what the Vagrantfile needs beside it: the kernel, each host's initramfs, and a key."""
    folder.mkdir(parents=True, exist_ok=True)
    description = folder / "box.json"
    if description.exists() and json.loads(description.read_text())["image"] == image.digest:
        return
    qemu_img("convert", "-f", "raw", "-O", "qcow2", image.folder / "disk", folder / "box.img")
    size = -(-image.recipe.disk_mib // 1024)
    (folder / "metadata.json").write_text(json.dumps({"provider": "libvirt", "format": "qcow2", "virtual_size": size}))
    with tarfile.open(folder / "sock-vm.box", "w") as box:
        for name in ("metadata.json", "box.img"):
            box.add(folder / name, name)
            (folder / name).unlink()
    shutil.copyfile(image.folder / "kernel", folder / "kernel")

    key = keys.generate()
    (folder / "key").touch(0o600)
    (folder / "key").write_text(key.private)
    macs = {name: domain.mac(f"0.0.1.{number}") for number, name in enumerate(topology.hosts, 1)}
    for name, host in topology.hosts.items():
        # Vagrant's management network comes first. Only its NIC asks for an address, and a lab has no such NIC.
        files = identity.of_host(name, host, keys.generate(), first_nic=1) | {
            "etc/systemd/network/vagrant.network": f"[Match]\nMACAddress={macs[name]}\n[Network]\nDHCP=ipv4\n"
            "[DHCPv4]\nClientIdentifier=mac\nUseRoutes=no\nUseDNS=no",
            "etc/systemd/system/multi-user.target.d/vagrant.conf": "[Unit]\nWants=systemd-networkd.service",
            "etc/ssh/sshd_config.d/vagrant.conf": "AuthorizedKeysFile .ssh/authorized_keys /etc/ssh/vagrant.pub",
            "etc/ssh/vagrant.pub": key.public,
        }
        (folder / f"{name}.initramfs").write_bytes(identity.initramfs(image, files))
    facts = {
        "image": image.digest,
        "kvm": accelerator == "kvm",
        "command_line": f"{domain.command_line(accelerator)} sock-vm.image={image.digest}",
        "topology": str(paths.find("topologies", TOPOLOGY, "topology")),
        "macs": macs,
    }
    description.write_text(json.dumps(facts, indent=1))


def copy_disks(image: Image, folder: Path) -> dict[str, Path]:
    """What each of Vagrant's machines has written on top of the box, which is this image. They stay as they are."""
    needs.require(
        [
            needs.Need(name, bool(needs.which(name)), "sudo apt install vagrant-libvirt libvirt-clients")
            for name in ("vagrant", "virsh")
        ]
    )
    ids = {file.parent.parent.name: file.read_text().strip() for file in Path(".vagrant/machines").glob("*/libvirt/id")}
    if not {"parent", "sibling"} <= ids.keys():
        raise Error("Vagrant has not made parent and sibling in this folder.", "Run `vagrant up` here first.")
    copies = {}
    for name, uuid in ids.items():
        xml = ElementTree.fromstring(_virsh("dumpxml", uuid))
        if f"sock-vm.image={image.digest}" not in xml.findtext("os/cmdline", ""):
            raise Error(f"Vagrant's {name} was made from another image.", "Run `vagrant destroy`, then `vagrant up`.")
        volume = next(source.get("file", "") for source in xml.findall("devices/disk/source"))
        copies[name] = folder / f"vagrant-{name}"
        running = _virsh("domstate", uuid).strip() == "running"
        if running:
            _output("vagrant", "ssh", name, "--no-tty", "--command", "sync")
            _virsh("suspend", uuid)
        try:
            _virsh("vol-download", volume, str(copies[name]))
        finally:
            if running:
                _virsh("resume", uuid)
    return copies


def _virsh(*arguments: str) -> str:
    return _output("virsh", "--connect", os.environ.get("LIBVIRT_DEFAULT_URI") or "qemu:///system", *arguments)


def _output(*command: str) -> str:
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        env={**os.environ, "LC_ALL": "C.UTF-8"},
    )
    if done.returncode:
        raise Error(f"`{' '.join(command)}` failed: {done.stderr.strip()[-300:]}", "Check `vagrant status`.")
    return done.stdout
