"""The agent's commands, run in its login with limits on time and output."""

import codecs
import contextlib
import time
from dataclasses import dataclass

from sock_vm.lab.login import Failure, Login, Recording
from sock_vm.lab.machine import Machine, Patience
from sock_vm.lab.steward import Steward, Unanswered
from sock_vm.lab.wire import Wire

LOGIN_SECONDS = 60
KILL_SECONDS = 15


@dataclass(frozen=True)
class Result:
    stdout: str = ""
    stderr: str = ""
    exit_code: int | None = None
    seconds: float = 0
    notes: tuple[str, ...] = ()


class Shell:
    def __init__(self, machine: Machine, steward: Steward, host_key: str, key: str, restored: bool = False) -> None:
        self._machine = machine
        self._steward = steward
        self._keys = host_key, key
        self._wire = Wire(machine)
        self._heard = bytearray()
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
        """Run `command` once. Whatever the guest does, this returns in bounded time and never runs it again."""
        login = self.log_in()
        if not login:
            why = "does not accept the login" if self._machine.running else "is powered off"
            return Result(notes=(f"The command was not run: {self._machine.name} {why}.",))
        start = time.monotonic()
        login.connection.allowance = 4 * output_bytes + (1 << 16)
        self._heard.clear()
        notes = []
        try:
            encoded = command.encode()
            login.channel.settimeout(LOGIN_SECONDS)
            login.channel.sendall(b"%d %d\n%s" % (output_bytes, len(encoded), encoded))
            if not (reply := self._reply(login, Patience(seconds, self._machine), output_bytes)):
                notes.append(f"The command was stopped at the time limit of {seconds:g} s, with all that it started.")
                with contextlib.suppress(Unanswered):
                    self._steward.ask("kill_command", seconds=KILL_SECONDS)
                reply = self._reply(login, Patience(KILL_SECONDS, self._machine), output_bytes)
        except (*Failure, ValueError):
            reply = None
        if not reply:
            self.log_out()
            self._machine.await_stop(0.2)
            cause = "The connection was lost" if self._machine.running else f"{self._machine.name} was powered off"
            notes.append(f"{cause} during the command. It may have run in part, and it is not run again.")
            return Result(seconds=time.monotonic() - start, notes=tuple(notes))

        status, streams = reply
        exit_code = None if notes else status
        for name, (total, kept) in zip(("stdout", "stderr"), streams, strict=True):
            if total > len(kept):
                notes.append(f"{name} was cut: {total} bytes were written, and the middle is left out.")
        stdout, stderr = (_text(*stream) for stream in streams)
        return Result(stdout, stderr, exit_code, time.monotonic() - start, tuple(notes))

    def _reply(self, login: Login, patience: Patience, limit: int) -> tuple[int, list[tuple[int, bytes]]] | None:
        login.channel.settimeout(0.05)
        while True:
            header, newline, body = bytes(self._heard).partition(b"\n")
            if newline:
                status, out_total, out_kept, err_total, err_kept = map(int, header[:100].split())
                if not (0 <= status < 256 and 0 <= out_kept <= limit and 0 <= err_kept <= limit):
                    raise ValueError
                if len(body) >= out_kept + err_kept:
                    return status, [(out_total, body[:out_kept]), (err_total, body[out_kept : out_kept + err_kept])]
            if not self._machine.running:
                raise EOFError
            if not patience:
                return None
            with contextlib.suppress(TimeoutError):
                if not (data := login.channel.recv(1 << 20)):
                    raise EOFError
                self._heard += data


def _text(total: int, kept: bytes) -> str:
    if total <= len(kept):
        return kept.decode(errors="replace")
    # Neither side of the cut shows half a character.
    head = codecs.getincrementaldecoder("utf-8")("replace").decode(kept[: len(kept) // 2])
    tail = kept[len(kept) // 2 :].lstrip(bytes(range(0x80, 0xC0))).decode(errors="replace")
    return f"{head}\n[...]\n{tail}"
