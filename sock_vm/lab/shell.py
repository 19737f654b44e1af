"""The agent's commands, run in its login with limits on time and output."""

import codecs
import contextlib
import threading
import time
from dataclasses import dataclass

from sock_vm.lab.login import Failure, Login, Recording
from sock_vm.lab.machine import Machine, Patience
from sock_vm.lab.orders import Orders, Program, Stream
from sock_vm.lab.steward import Steward, Unanswered
from sock_vm.lab.wire import Wire

LOGIN_SECONDS = 60
KILL_SECONDS = 15
NOTHING = Stream()


@dataclass(frozen=True)
class Result:
    stdout: str = ""
    stderr: str = ""
    exit_code: int | None = None
    seconds: float = 0
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Execution:
    """How a command went, with its output as bytes."""

    stdout: Stream = NOTHING
    stderr: Stream = NOTHING
    exit_code: int | None = None
    seconds: float = 0
    notes: tuple[str, ...] = ()
    timed_out: bool = False

    def result(self, output_bytes: int) -> Result:
        """As text, with each stream cut to `output_bytes`."""
        streams = {"stdout": self.stdout, "stderr": self.stderr}
        cuts = (
            f"{name} was cut: {total} bytes were written, and the middle is left out."
            for name, (total, kept) in streams.items()
            if total > min(len(kept), output_bytes)
        )
        stdout, stderr = (_text(kept, total <= len(kept), output_bytes) for total, kept in streams.values())
        return Result(stdout, stderr, self.exit_code, self.seconds, (*self.notes, *cuts))


class Shell:
    def __init__(self, machine: Machine, steward: Steward, host_key: str, key: str, restored: bool = False) -> None:
        self._machine = machine
        self._steward = steward
        self._keys = host_key, key
        self._wire = Wire(machine)
        self._orders: Orders | None = None
        self._lock = threading.Lock()
        self._given_up = False
        self._banner_is_lost = restored
        self.login: Login | None = None

    def resume(self, recording: Recording) -> None:
        self.login = Login(self._wire, *self._keys, LOGIN_SECONDS, recording)
        self._banner_is_lost = False

    def await_boot(self, seconds: float) -> None:
        """The login is offered when a boot is all but over."""
        if not self._logged_in():
            self.log_out()
            with contextlib.suppress(*Failure):
                self._wire.await_banner(Patience(seconds, self._machine))

    def _logged_in(self) -> bool:
        return bool(self.login and self.login.transport.is_active() and not self.login.channel.eof_received)

    def log_in(self, recording: Recording | None = None) -> Login | None:
        """The open login, or a new one. None if the guest allows none within the time limit."""
        if self._logged_in():
            return self.login
        self.log_out()
        if self._banner_is_lost and not self._machine.boots:
            # A restored guest's sshd announced itself before the save, so another must be started.
            self._wire.hang_up()
        self._banner_is_lost, pause = False, 0.25
        # A guest that has shut the login out once is not waited for at length again.
        seconds = 5 if self._given_up else LOGIN_SECONDS
        patience = Patience(seconds, self._machine)
        while not self.login and self._machine.running and patience:
            try:
                if self._wire.await_banner(patience):
                    self.login = Login(self._wire, *self._keys, LOGIN_SECONDS, recording)
            except Failure:
                self._wire.hang_up()
                # Stray bytes may end more than one sshd, and only the last to start is worth a try.
                time.sleep(pause := min(2 * pause, 4))
        self._given_up = self.login is None
        return self.login

    def log_out(self) -> None:
        if self.login:
            self.login.close()
            if not self.login.connection.over:
                self._wire.hang_up()
            self.login = None

    def run(self, command: str, seconds: float, output_bytes: int) -> Result:
        """Run `command` once, in bash. It must be the only command that is running."""
        return self.execute(command, seconds, output_bytes).result(output_bytes)

    def execute(
        self, command: str | Program, seconds: float, output_bytes: int, stop: threading.Event | None = None
    ) -> Execution:
        """Whatever the guest does, this returns in bounded time and never runs the command again.

        Several threads may run programs at once. `stop` ends a command as its time limit would.
        """
        encoded, given = (command.encode(), None) if isinstance(command, str) else (command.encode(), command.input)
        with self._lock:
            if not (login := self.log_in()):
                why = "does not accept the login" if self._machine.running else "is powered off"
                return Execution(notes=(f"The command was not run: {self._machine.name} {why}.",))
            if not self._orders or self._orders.login is not login:
                self._orders = Orders(self._machine, login)
            orders = self._orders
        start = time.monotonic()
        notes: tuple[str, ...] = ()
        with contextlib.suppress(*Failure, ValueError):
            order = orders.place(encoded, given, output_bytes)
            patience = Patience(seconds, self._machine)
            # A program is known by its PID, so it is not stopped before that has been heard.
            if not orders.wait(
                order, lambda: patience and not (stop and stop.is_set() and (order.pid or given is None))
            ):
                when = "early" if patience else f"at the time limit of {seconds:g} s"
                notes = (f"The command was stopped {when}, with all that it started.",)
                with contextlib.suppress(Unanswered):
                    self._steward.ask("kill_command", order.pid, seconds=KILL_SECONDS)
                orders.wait(order, Patience(KILL_SECONDS, self._machine).__bool__)
            if order.status is not None:
                stdout, stderr = order.streams
                status = None if notes else order.status
                return Execution(stdout, stderr, status, time.monotonic() - start, notes, timed_out=bool(notes))
        with self._lock:
            if self.login is login:
                self.log_out()
        self._machine.await_stop(0.2)
        cause = "The connection was lost" if self._machine.running else f"{self._machine.name} was powered off"
        lost = f"{cause} during the command. It may have run in part, and it is not run again."
        return Execution(seconds=time.monotonic() - start, notes=(*notes, lost), timed_out=bool(notes))


def _text(kept: bytes, whole: bool, limit: int) -> str:
    if whole and len(kept) <= limit:
        return kept.decode(errors="replace")
    # Neither side of the cut shows half a character.
    limit = min(limit, len(kept))
    head = codecs.getincrementaldecoder("utf-8")("replace").decode(kept[: limit // 2])
    tail = kept[len(kept) - (limit + 1) // 2 :].lstrip(bytes(range(0x80, 0xC0))).decode(errors="replace")
    return f"{head}\n[...]\n{tail}"
