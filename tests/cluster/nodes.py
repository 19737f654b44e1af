"""Starts schedulers, workers and runs, and ends them all afterwards."""

import contextlib
import json
import os
import re
import subprocess
import sys

from tests.command import COMMAND, ROOT, wait_for

SIMULATED = [sys.executable, "-m", "tests.cluster.simulated"]


class Node(subprocess.Popen):
    def __init__(self, command, log, env):
        self.log = log
        with log.open("w") as file:
            arguments = list(map(str, command))
            super().__init__(arguments, stdin=subprocess.DEVNULL, stdout=file, stderr=file, env=env, cwd=ROOT)

    @property
    def said(self):
        return self.log.read_text()

    def says(self, pattern, seconds=300):
        def heard():
            ended = self.poll() is not None
            match = re.search(pattern, self.said)
            assert match or not ended, self.said
            return match

        return wait_for(heard, seconds)


class Nodes(contextlib.ExitStack):
    def __init__(self, folder, tls=None):
        super().__init__()
        self.folder = folder
        self.tls = ["--tls", tls] if tls else []
        self.address = None
        self.started = []

    def start(self, *command, env=None):
        node = Node(command, self.folder / f"node-{len(self.started)}.log", {**os.environ, **(env or {})})
        self.started.append(node)
        self.callback(node.wait)
        self.callback(node.kill)
        return node

    def scheduler(self, address="127.0.0.1:0", within=()):
        node = self.start(*within, *COMMAND, "cluster", "scheduler", address, *self.tls)
        self.address = node.says(r"Listening on (\S+)")[1]
        return node

    def worker(self, name, *options, within=(), command=COMMAND, env=None):
        return self.start(
            *within, *command, "cluster", "worker", self.address, "--name", name, *self.tls, *options, env=env
        )

    def simulated(self, name, *options, env=None, **behaviour):
        env = {"SIMULATED": json.dumps(behaviour, default=str), **(env or {})}
        return self.worker(name, *options, command=SIMULATED, env=env)

    def run(self, *options, within=(), env=None):
        """From a machine that has no image."""
        env = {"SOCK_VM_HOME": str(self.folder / "no-home"), **(env or {})}
        return self.start(*within, *COMMAND, "run", "--scheduler", self.address, *self.tls, *options, env=env)


def joined(*workers):
    for worker in workers:
        worker.says("Joined")
