"""Reading one live host."""

import contextlib
import time

from msgspec.structs import replace

from sock_vm.capture.confined import Unreadable
from sock_vm.capture.reader import Live, Reader
from sock_vm.capture.requests import Ram
from sock_vm.config.guest import RECORDS
from sock_vm.evidence.snapshot import Caller, Clock, Process, Snapshot
from sock_vm.lab.lab import Guest
from sock_vm.lab.machine import Patience
from sock_vm.labs import ALWAYS, saved

FLUSH_SECONDS = 60


class Camera:
    def __init__(self, guest: Guest, reader: Reader, token: str) -> None:
        self._guest = guest
        self._reader = reader
        self._token = token
        self._saved = saved(guest.save)
        self.clean = self._saved.clean.snapshot

    def snapshot(self) -> Snapshot:
        """Of a closed host, only its records."""
        machine = self._guest.machine
        gaps = () if self.flush() else (f"The disk of {machine.name} could not be flushed.",)
        with machine.paused():
            live = self._live() if machine.running else None
            if self._guest.host.closed:
                snapshot = self._reader.records(self._saved, self._guest.overlay, RECORDS)
            else:
                snapshot = self._reader.snapshot(self._saved, self._guest.overlay, live, ALWAYS, self._token)
        if live and not machine.running:
            return self.snapshot()
        return replace(snapshot, file_gaps=(*gaps, *snapshot.file_gaps))

    def processes(self) -> list[Process]:
        """Read while the guest runs: good for deciding what to wait for, and no evidence."""
        with contextlib.suppress(Unreadable):
            return self._reader.processes(self._live()) if self._guest.machine.running else []
        return []

    def clock(self) -> Clock | None:
        with contextlib.suppress(Unreadable):
            return self._reader.clock(self._live()) if self._guest.machine.running else None
        return None

    def caller(self, pid: int, frame: int) -> Caller | None:
        return self._reader.caller(self._live(), pid, frame)

    def _live(self) -> Live:
        machine = self._guest.machine
        return Live(machine.memory, Ram(self._saved.clean.profile, machine.ram_address, machine.host.memory_mib << 20))

    def flush(self) -> bool:
        """Have the kernel write all out, and see in its memory that it has. Otherwise new files are missed."""
        machine, reader = self._guest.machine, self._reader
        patience, before = Patience(FLUSH_SECONDS, machine), None
        try:
            if not machine.running or not reader.dirty(self._live()):
                return True
            while machine.running and patience:
                pulse = reader.pulse(self._live())
                if pulse.panicked:
                    # What a crashed kernel had not written is lost, as on any machine.
                    machine.power_off()
                elif before is None or before[1] != machine.boots:
                    before = pulse.syncs, machine.boots
                    machine.press_sync()
                elif pulse.syncs > before[0] and not pulse.committing:
                    return True
                time.sleep(0.002)
        except Unreadable:
            machine.await_stop(1)
        return not machine.running
