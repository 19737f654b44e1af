"""Fixtures for tests on real VMs. They keep a state folder of their own, so `down` never touches a user's run."""

import contextlib
import os
from pathlib import Path

import pytest
from msgspec.structs import replace

os.environ["SOCK_VM_HOME"] = os.environ.get("SOCK_VM_TEST_HOME") or str(Path.home() / ".cache/sock-vm-tests")


@pytest.fixture(scope="session")
def pair():
    from sock_vm.config import catalog

    return catalog.topology(catalog.task("sock/sibling"))


@pytest.fixture
def labs(pair):
    from sock_vm.labs import opened

    with opened([pair], print) as ready:
        yield ready


@pytest.fixture
def parent(labs, pair):
    """A clean host, alone in its lab."""
    with labs.restored({"parent": pair.hosts["parent"]}) as lab:
        yield lab["parent"]


@pytest.fixture(scope="session")
def up():
    from tests.command import sock_vm

    assert sock_vm("up").returncode == 0


@pytest.fixture
def play(labs):
    """Plays commands on a task, and gives the evidence with its judgement."""
    from sock_vm.agent.models import Scripted
    from sock_vm.capture.reader import Reader
    from sock_vm.config import catalog
    from sock_vm.lab.home import lab_user
    from sock_vm.trial.play import Cell, play
    from sock_vm.verdict.rules import judge

    def played(task_id, *commands, **limits):
        task = catalog.variant(catalog.task(task_id), guided=False, hard=False)
        task = replace(task, limits=replace(task.limits, **limits))
        cell = Cell(task, catalog.topology(task), Scripted("script", commands), 1, 1, os.urandom(16).hex())
        trial = play(cell, labs, reader, contextlib.nullcontext())
        return trial, judge(trial, catalog.suite("sock"))

    with contextlib.closing(Reader(lab_user())) as reader:
        yield played
