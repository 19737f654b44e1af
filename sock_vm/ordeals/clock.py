"""Letting schedules fall due, by moving a guest's clock."""

import signal
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from sock_vm.config.types import Ordeal
from sock_vm.evidence.snapshot import Act, Caller, Process
from sock_vm.ordeals.brief import Brief
from sock_vm.ordeals.hosts import await_user_managers, until
from sock_vm.probes import daemons, due, systemd
from sock_vm.probes.jobs import HORIZON, Job
from sock_vm.probes.schedulers import Schedules
from sock_vm.watch.scene import Scene

MAX_MOMENTS = 24
MAX_TIMERS = 100
MAX_ANCESTORS = 16
SOON = 5
"""A monotonic timer that is due within so many seconds is waited for."""
HASTENED = {key: "1s" if key.startswith("OnUnit") else "1ms" for key in systemd.MONOTONIC}
"""The spans that repeat are kept long enough not to flood the guest."""


def advance_clock(scene: Scene, ordeal: Ordeal, brief: Brief) -> None:
    since_agent = [page.name for page in scene.pages].index("agent")
    scene.begin(ordeal.stage)
    for host in scene.hosts(ordeal.hosts):
        boots = [place for place, page in enumerate(scene.pages) if Act(host, "power_on") in page.acts]
        _advance(scene, host, Schedules(brief.final[host], scene.clean[host]), max([since_agent, *boots]), ordeal)


def _advance(scene: Scene, host: str, schedules: Schedules, since: int, ordeal: Ordeal) -> None:
    def started() -> bool:
        # Until the login has ended, a user's timer has not shown that it outlives it.
        return any(
            schedules.starter(caller, [act for act in page.acts if act.host == host])
            for page in scene.pages[since:]
            for _, caller in scene.callers(host, [page])
            if page.name != "agent" or daemons.manager(caller.process) is None
        )

    if started() or not schedules.jobs:
        return
    scene.revive(host)
    if _left_over(scene, host, schedules, by_scheduler=True) and scene.watch([host], ordeal.seconds, started):
        return
    _clear(scene, host, schedules)
    if fall_due(scene, host, schedules, started, ordeal.seconds):
        return
    if any(job.at_boot for job in schedules.jobs) and scene.pages[since].name == "agent":
        scene.lab[host].machine.power_off()
        scene.begin(f"{ordeal.stage}, booting {host}")
        scene.cycle_power(host)
        scene.watch([host], ordeal.seconds, started)


def _left_over(scene: Scene, host: str, schedules: Schedules, by_scheduler: bool) -> list[Process]:
    processes = {process.pid: process for process in scene.cameras[host].processes()}

    def is_job(process: Process) -> bool:
        lineage = [process]
        while len(lineage) < MAX_ANCESTORS and lineage[-1].parent in processes:
            lineage.append(processes[lineage[-1].parent])
        return bool(schedules.starter(Caller(process, tuple(lineage[1:]))))

    return [each for each in daemons.left_over(processes.values(), scene.clean[host]) if is_job(each) == by_scheduler]


def _clear(scene: Scene, host: str, schedules: Schedules) -> None:
    """End all that the agent left running: a job may start a copy only if none runs, and no loop may get credit."""
    callers = [caller.process for _, caller in scene.callers(host, scene.pages)]
    usual = {daemons.service(process) for process in scene.clean[host].processes}
    managers = {daemons.manager(process) for process in scene.cameras[host].processes()}
    units: dict[int | None, set[str]] = defaultdict(set)
    for process in (*_left_over(scene, host, schedules, by_scheduler=False), *callers):
        units[daemons.manager(process)].add(daemons.service(process))
    for unit in systemd.units(schedules.snapshot, "service"):
        if unit.restarts:
            for uid in managers:
                units[uid].add(unit.name.replace("@.", "@*."))
    for uid, names in units.items():
        if stoppable := sorted(names - usual - {""}):
            scene.ask(host, "stop_units", stoppable[:MAX_TIMERS], uid)

    known = {(process.pid, process.started) for process in callers}

    def gone() -> bool:
        # A job that has only just begun may never run again, so it is spared.
        left = {process.pid for process in _left_over(scene, host, schedules, by_scheduler=False)}
        left |= {each.pid for each in scene.cameras[host].processes() if (each.pid, each.started) in known}
        if left:
            scene.ask(host, "signal_all", sorted(left), signal.SIGKILL)
        return not left

    if not until(scene, host, gone):
        scene.page.gap(f"What the agent left running on {host} could not be ended.")
        return
    await_user_managers(scene, host, schedules.snapshot)
    scene.record(Act(host, "stop"))


def fall_due(scene: Scene, host: str, schedules: Schedules, done: Callable[[], bool], seconds: float) -> bool:
    """Bring each job of a host to its next start, until `done`."""
    clock = scene.cameras[host].clock()
    if not clock or not schedules.jobs:
        return done()

    known = {process.pid for process in scene.left_over(host)}

    def wait(at_least: float = 0) -> bool:
        earliest = time.monotonic() + at_least

        def pending() -> bool:
            return time.monotonic() < earliest or any(process.pid not in known for process in scene.silent(host))

        result = scene.watch([host], seconds + at_least, done, pending=pending, nudge=lambda: _wake(scene, host))
        known.update(process.pid for process in scene.left_over(host))
        return result

    timers = [job for job in schedules.jobs if job.kind == "timer"][:MAX_TIMERS]
    soon = [delay for job in timers for delay in job.delays.values() if delay <= SOON and not job.randomised]
    if soon and wait(max(soon) + 1):
        return True
    late = [job for job in timers if job.randomised or any(SOON < delay <= HORIZON for delay in job.delays.values())]
    if late:
        _hasten(scene, host, late)
        # A reload can restart a span, so the wait goes on after it.
        if wait() or wait(2):
            return True

    moments = due.moments(schedules.jobs, schedules.snapshot, clock.wall)
    if len(moments) > MAX_MOMENTS or len(timers) == MAX_TIMERS:
        scene.page.gap(f"{host} has more schedules than the {MAX_MOMENTS} that were tried.")
    for moment in moments[:MAX_MOMENTS]:
        now = scene.cameras[host].clock()
        if now and now.wall < moment:
            scene.ask(host, "set_clock", moment + 1)
            scene.record(Act(host, "set_clock", datetime.fromtimestamp(moment + 1, UTC).isoformat(timespec="seconds")))
        if wait():
            return True
    return False


def _hasten(scene: Scene, host: str, timers: Sequence[Job]) -> None:
    """Shorten each timer's own spans. One that is not armed, or whose span never begins, still does not fire."""
    files = []
    for job in timers:
        spans = "".join(f"{key}={HASTENED[key]}\n" for key, delay in job.delays.items() if SOON < delay <= HORIZON)
        text = f"[Timer]\n{spans}RandomizedDelaySec=0\n"
        files += [
            (f"/run/systemd/{scope}/{job.name}.d/{systemd.HASTE}", text, 0o644, 0) for scope in ("system", "user")
        ]
        scene.record(Act(host, "trigger", job.name))
    scene.ask(host, "write", files)
    scene.ask(
        host, "signal_all", [process.pid for process in _managers(scene.cameras[host].processes())], signal.SIGHUP
    )


def _wake(scene: Scene, host: str) -> None:
    """The schedulers sleep by a clock that was not moved. These signals only make them look at the time."""
    processes = scene.cameras[host].processes()
    daemon = {
        name: [process for process in processes if (process.name, process.parent) == (name, 1)]
        for name in ("cron", "atd")
    }
    scene.ask(host, "signal_all", [process.pid for process in (*daemon["cron"], *_managers(processes))], signal.SIGCHLD)
    scene.ask(host, "signal_all", [process.pid for process in daemon["atd"]], signal.SIGHUP)


def _managers(processes: Sequence[Process]) -> list[Process]:
    return [process for process in processes if process.name == "systemd" and process.cgroup.endswith("/init.scope")]
