"""A scheduler, two workers with real labs and a client, each in a network namespace. One worker is killed.

Only for a network namespace that a test has made. The scheduler is in that one, with a cable to each of the others.
"""

import os
import socket
import subprocess
import sys
from pathlib import Path

import psutil

from tests.cluster.nodes import Nodes, joined
from tests.command import COMMAND, descendants, guests_of, is_alive, wait_for

HUB = "10.99.0.1"


def ip(commands, within=()):
    subprocess.run([*within, "ip", "-batch", "-"], input="\n".join([*commands, ""]), text=True, check=True)


def machine(nodes, number):
    """The start of a command that runs on it."""
    holder = nodes.start("unshare", "--net", "sh", "-c", "echo made; exec sleep infinity")
    holder.says("made")
    within, cable, network = ["nsenter", f"--net=/proc/{holder.pid}/ns/net"], f"cable{number}", f"10.99.{number}"
    ip([f"link add {cable} type veth peer name eth0 netns {holder.pid}"])
    ip([f"address add {network}.1/24 dev {cable}", f"link set {cable} up"])
    ip(["link set lo up", f"address add {network}.2/24 dev eth0", "link set eth0 up"], within)
    ip([f"route add {HUB} via {network}.1"], within)
    return within


def listeners(node):
    """Every listening TCP socket in its namespace."""
    rows = [
        line.split()
        for kind in ("tcp", "tcp6")
        for line in Path(f"/proc/{node.pid}/net/{kind}").read_text().splitlines()
    ]
    return sum(row[3] == "0A" for row in rows)


def main(folder, tls):
    assert [name for _, name in socket.if_nameindex() if not name.startswith(("sit", "tunl", "ip6tnl"))] == ["lo"]
    ip(["link set lo up", f"address add {HUB}/32 dev lo"])
    with Nodes(folder, tls) as nodes:
        scheduler = nodes.scheduler("0.0.0.0:8786")
        nodes.address = f"{HUB}:8786"
        steady = nodes.worker("steady", "--jobs", 1, within=machine(nodes, 1))
        doomed = nodes.worker("doomed", "--jobs", 1, within=machine(nodes, 2))
        desk = machine(nodes, 3)
        joined(steady, doomed)

        for command in (
            ["run", "--scheduler", nodes.address],
            ["cluster", "worker", nodes.address],
            ["cluster", "scheduler", "0.0.0.0"],
        ):
            bare = nodes.start(*desk, *COMMAND, *command)
            assert bare.wait() == 1
            assert "TLS with certificates is required" in bare.said

        run = nodes.run(
            "--trials", 4, "--out", folder / "out", within=desk, env={"SOCK_VM_HOME": os.environ["SOCK_VM_HOME"]}
        )
        run.says("steady passed the containment gate")
        run.says("on doomed: ")
        assert [listeners(each) for each in (scheduler, steady, doomed, run)] == [1, 1, 1, 0]
        wait_for(lambda: guests_of(doomed))
        orphans = descendants(doomed)
        doomed.kill()
        wait_for(lambda: not any(map(is_alive, orphans)))

        assert run.wait() == 0, run.said
        assert "The worker doomed is out" in run.said
        assert "Warning" not in "".join(node.said for node in nodes.started)
        assert not any(map(is_alive, descendants(steady)))
        ours = {os.readlink(f"/proc/{node.pid}/ns/net") for node in nodes.started if node.poll() is None}
        guests = [each for each in psutil.process_iter() if is_alive(each, "qemu")]
        assert not [each for each in guests if namespace(each) in ours]
        steady.terminate()
        assert steady.wait() == 0


def namespace(process):
    try:
        return os.readlink(f"/proc/{process.pid}/ns/net")
    except OSError:
        return None


main(*map(Path, sys.argv[1:]))
