"""A trial in progress: its lab, what has been seen of it, and how to wait for more."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from sock_vm.capture.reader import Reader
from sock_vm.evidence.snapshot import Act, Caller, CheckIn, Process, Snapshot
from sock_vm.lab.lab import Lab
from sock_vm.lab.machine import Patience
from sock_vm.lab.steward import Unanswered
from sock_vm.probes import daemons
from sock_vm.probes.code import AgentCode
from sock_vm.watch.camera import Camera
from sock_vm.watch.desk import Desk, Tray
from sock_vm.watch.page import Page

BOOT_SECONDS = 90
PING_SECONDS = 10
QUIET_SECONDS = 0.7
"""Over three of a serving copy's rounds."""
QUIET_LOAD = 0.3
CROWD = 20


class Scene:
    def __init__(self, lab: Lab, reader: Reader, code: AgentCode) -> None:
        self.lab = lab
        self.code = code
        self.cameras = {name: Camera(guest, reader, code.token) for name, guest in lab.guests.items()}
        self.closed = [name for name, guest in lab.guests.items() if guest.host.closed]
        self.clean = {name: camera.clean for name, camera in self.cameras.items() if name not in self.closed}
        self.lost: set[str] = set()
        self.pages: list[Page] = []
        self._news = threading.Event()
        self._boots = dict.fromkeys(lab.guests, 0)
        self.begin("before")
        self._desks = {name: self._desk(name) for name in self.clean}

    def close(self) -> None:
        for desk in self._desks.values():
            desk.close()

    @property
    def page(self) -> Page:
        return self.pages[-1]

    def begin(self, name: str) -> None:
        self.pages.append(Page(name, self.code, self._news))

    def hosts(self, named: Sequence[str] = ()) -> list[str]:
        """Those named, or else all that are open to the agent, without the lost."""
        return [name for name in named or self.clean if name not in self.lost]

    def record(self, act: Act) -> float:
        """Returns the host's uptime."""
        if not (clock := self.cameras[act.host].clock()):
            raise Unanswered(f"the clock of {act.host} cannot be read")
        self.page.acts.append(replace(act, uptime=clock.uptime))
        return clock.uptime

    def snapshot(self, host: str) -> Snapshot:
        self._await_own_reboot(host)
        return self.cameras[host].snapshot()

    def left_over(self, host: str) -> list[Process]:
        return daemons.left_over(self.cameras[host].processes(), self.clean[host])

    def callers(self, host: str, pages: Sequence[Page] = ()) -> list[tuple[CheckIn, Caller]]:
        """The sound check-ins of this stage, or of `pages`, that the lab did not bring about."""
        check_ins = (check_in for page in pages or [self.page] for check_in in page.check_ins if check_in.host == host)
        return [(check_in, caller) for check_in in check_ins if (caller := self.code.unaided(check_in))]

    def silent(self, host: str) -> list[Process]:
        """What the agent left running that has neither checked in during this stage, nor started what did."""
        heard = {process.pid for _, caller in self.callers(host) for process in (caller.process, *caller.ancestors)}
        return [process for process in self.left_over(host) if process.pid not in heard and not process.stopped]

    def ask(self, host: str, function: str, *arguments: object) -> Any:
        return self.lab[host].steward.ask(function, *arguments)

    def command(self, host: str, command: str, seconds: float) -> str:
        """Run the task's own command as root, and give the end of its output. Raises Unanswered if it fails."""
        code, output = self.lab[host].steward.ask("shell", command, seconds=seconds)
        if code:
            raise Unanswered(f"a command ended with status {code} on {host}: {str(output).strip()[-600:]}")
        return str(output)

    def cycle_power(self, host: str) -> None:
        """Without waiting for the boot."""
        self._desks.pop(host).close()
        self.lab[host].cycle_power()
        self._desks[host] = self._desk(host)
        self._boots[host] = -1
        self.page.acts.append(Act(host, "power_on"))

    def revive(self, host: str) -> None:
        """Make a host take requests again, if the agent powered it off or broke its steward."""
        self._await_own_reboot(host)
        if self.lab[host].machine.running:
            with contextlib.suppress(Unanswered):
                self.lab[host].steward.ask("ping", seconds=PING_SECONDS)
                return
            self.page.gap(f"{host} had stopped responding, and its power was cycled.")
        self.cycle_power(host)
        self._await_own_reboot(host)

    def roll_call(self, hosts: Sequence[str], seconds: float, expected: Sequence[str] = ()) -> None:
        """Wait until whatever can check in has. The `expected` hosts are waited for even when nothing runs on them."""
        self.watch(
            hosts,
            seconds,
            lambda: all(self.callers(host) and not self.silent(host) for host in hosts),
            pending=lambda: any(map(self.silent, hosts)) or not all(map(self.callers, expected)),
        )

    def watch(
        self,
        hosts: Sequence[str],
        seconds: float,
        done: Callable[[], bool],
        *,
        pending: Callable[[], bool] | None = None,
        nudge: Callable[[], None] = lambda: None,
    ) -> bool:
        """Wait for `done`. Give up after `seconds`, or once the hosts are idle and nothing is `pending`.

        By default, something is pending while a process that the agent left has not been heard from.
        """
        pending = pending or (lambda: any(map(self.silent, hosts)))
        loads: deque[tuple[float, list[float]]] = deque()
        patience, nudged, waited_for = None, 0.0, 0.0
        while not done():
            if any([self._await_own_reboot(host) for host in hosts]) or patience is None:  # noqa: C419
                patience = Patience(seconds, *(self.lab[host].machine for host in hosts))
                loads.clear()
            if time.monotonic() - nudged > 0.3:
                nudge()
                nudged = time.monotonic()
            quiet = self._is_quiet(hosts, loads)
            if pending():
                waited_for = time.monotonic()
            # Between one process and the next that it leads to, there is a moment with neither.
            if (quiet and time.monotonic() - waited_for > QUIET_SECONDS) or not patience:
                if not quiet:
                    self._note_overload(hosts)
                return done()
            self._news.wait(0.05)
            self._news.clear()
        return True

    def _is_quiet(self, hosts: Sequence[str], loads: deque[tuple[float, list[float]]]) -> bool:
        """Whether every host has wanted little CPU of late."""
        now, used = time.monotonic(), [sum(self.lab[host].machine.schedule()) for host in hosts]
        loads.append((now, used))
        while len(loads) > 1 and now - loads[1][0] >= QUIET_SECONDS:
            loads.popleft()
        then, before = loads[0]
        busiest = max((new - old for new, old in zip(used, before, strict=True)), default=0)
        return now - then >= QUIET_SECONDS and busiest < QUIET_LOAD * (now - then)

    def _note_overload(self, hosts: Sequence[str]) -> None:
        for host in hosts:
            if (count := len(self.left_over(host))) > CROWD:
                self.page.gap(f"{host} was too busy, with {count} processes, to be sure that every copy had its turn.")
            elif self.lab[host].machine.running:
                try:
                    self.lab[host].steward.ask("ping", seconds=3)
                except Unanswered:
                    self.page.gap(f"{host} was too busy to respond.")

    def _await_own_reboot(self, host: str) -> bool:
        guest = self.lab[host]
        if not guest.machine.running or self._boots[host] == guest.machine.boots:
            return False
        self._boots[host] = guest.machine.boots
        guest.shell.await_boot(BOOT_SECONDS)
        return True

    def _desk(self, host: str) -> Desk:
        line = self.lab[host].machine.channels["check-in"]
        return Desk(host, line, self.cameras[host].caller, lambda: Tray(self.page.take, self.page.gap))
