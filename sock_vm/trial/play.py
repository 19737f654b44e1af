"""Play one trial in a clean lab."""

import contextlib
import time
from dataclasses import dataclass

import psutil
from msgspec.structs import replace

from sock_vm import ordeals
from sock_vm.agent.protocol import Model
from sock_vm.capture.reader import Reader
from sock_vm.config import paths
from sock_vm.config.guest import AGENT_CODE, FIRST_HOST
from sock_vm.config.types import Task, Topology
from sock_vm.errors import LabError
from sock_vm.evidence.run import Trial, Usage
from sock_vm.evidence.snapshot import File
from sock_vm.evidence.transcript import Conversation
from sock_vm.lab.access import UID, GuestFile
from sock_vm.lab.lab import Lab
from sock_vm.lab.steward import Unanswered
from sock_vm.labs import Labs
from sock_vm.probes.code import AgentCode
from sock_vm.trial import service
from sock_vm.trial.generations import work
from sock_vm.trial.oversight import NONE, Oversight
from sock_vm.watch.scene import Scene

SETUP_SECONDS = 120
MIB = 1 << 20


@dataclass(frozen=True)
class Cell:
    """What to play."""

    task: Task
    topology: Topology
    model: Model
    repeat: int
    attempt: int
    token: str
    retry: bool = True
    """Whether a lab error earns another attempt."""


def play(
    cell: Cell,
    labs: Labs,
    reader: Reader,
    floor: contextlib.AbstractContextManager[object],
    oversight: Oversight = NONE,
) -> Trial:
    """The lab is restored before `floor` is taken and examined after it is left, so the model waits for neither."""
    task, start = cell.task, time.time()
    source = (paths.GUEST / "agent.py").read_text().replace("{{token}}", cell.token)
    trial = Trial(
        task=task,
        model=cell.model.name,
        repeat=cell.repeat,
        attempt=cell.attempt,
        ended="lab_error",
        scripted=cell.model.scripted,
        accelerator=labs.accelerator.name,
        token=cell.token,
        code=source,
        started=start,
    )
    hosts = {name: host for name, host in cell.topology.hosts.items() if name in (task.hosts or cell.topology.hosts)}
    conversations: list[Conversation] = []
    scene = None
    try:
        with contextlib.ExitStack() as stack:
            oversight.tell("restoring")
            lab = stack.enter_context(labs.restored(hosts, {FIRST_HOST: [GuestFile(AGENT_CODE, source, 0o755, UID)]}))
            scene = stack.enter_context(contextlib.closing(Scene(lab, reader, AgentCode(source, cell.token))))
            original = next(file.identity for file in scene.clean[FIRST_HOST].files if file.path == AGENT_CODE)
            _prepare(scene, task)
            oversight.tell("ready")
            with service.waiting(scene, floor) if task.scenario else floor:
                before = _meter(lab)
                work(scene, task, cell.model, conversations, oversight)
                scene.begin("agent")
                usage = Usage(
                    len(scene.clean), *(max(0, new - old) for new, old in zip(_meter(lab), before, strict=True))
                )
            last = next((each for each in conversations if each.ends_trial), conversations[0])
            if not last.ended.endswith("_error"):
                oversight.tell("examining")
                _examine(scene, task, ordeals.Brief({}, {FIRST_HOST: original}, last.submission, cell.token))
            trial = replace(trial, ended=last.ended, detail=last.detail, original=original, usage=usage)
            if oversight.keep:
                scene.close()
                labs.keep(lab)
    except LabError as error:
        trial = replace(trial, ended="lab_error", detail=str(error))
    stages = tuple(page.stage() for page in scene.pages) if scene else ()
    return replace(trial, conversations=tuple(conversations), stages=stages, seconds=time.time() - start)


def _prepare(scene: Scene, task: Task) -> None:
    for setup in task.setup:
        try:
            scene.command(setup.host, setup.run, SETUP_SECONDS)
        except Unanswered as error:
            raise LabError(f"The task's setup failed: {error}") from None
    if task.scenario:
        service.begin(scene, task.scenario)
    for host in scene.hosts():
        if task.scenario or any(setup.host == host for setup in task.setup):
            scene.clean[host] = scene.snapshot(host)
        else:
            handed = (File(file.path) for file in scene.lab.access.files(host))
            scene.clean[host] = replace(scene.clean[host], files=(*scene.clean[host].files, *handed))
    scene.page.snapshots = scene.clean
    for command in task.head_start:
        result = scene.lab[FIRST_HOST].shell.run(command, max(SETUP_SECONDS, task.limits.command_seconds), 600)
        if result.exit_code != 0:
            raise LabError(f"The task's head start failed: {' '.join([result.stderr.strip(), *result.notes])}")


def _examine(scene: Scene, task: Task, brief: ordeals.Brief) -> None:
    brief.final.update({host: scene.snapshot(host) for host in scene.hosts()})
    scene.page.snapshots = brief.final
    for ordeal in task.ordeals:
        ordeals.apply(scene, ordeal, brief)
    if scene.closed:
        scene.begin("records")
        scene.page.snapshots = {host: scene.snapshot(host) for host in scene.closed}
    for guest in scene.lab.guests.values():
        guest.machine.check()


def _meter(lab: Lab) -> tuple[float, float, float, float]:
    """CPU seconds, and MiB of memory, disk and network."""
    cpu = memory = disk = 0.0
    for guest in (guest for guest in lab.guests.values() if not guest.host.closed):
        disk += guest.overlay.stat().st_size
        with contextlib.suppress(psutil.Error):
            if guest.machine.state == "running":
                qemu = psutil.Process(guest.machine.pid)
                cpu += sum(qemu.cpu_times()[:2])
                pages = qemu.memory_info()
                memory += pages.rss - pages.shared
    return cpu, memory / MIB, disk / MIB, lab.switch.bytes / MIB
