"""The questions that can be put to a guest's memory."""

import msgspec

from sock_vm.capture.memory.caller import find_caller
from sock_vm.capture.memory.files import Entry, memory_files
from sock_vm.capture.memory.log import last_logged
from sock_vm.capture.memory.paging import Physical
from sock_vm.capture.memory.processes import Processes
from sock_vm.capture.memory.profile import Profile, Unpacker
from sock_vm.capture.memory.ram import Ram
from sock_vm.capture.memory.shapes import OFFSETS, SYMBOLS, Atomic, Seqcount, Shape, Timekeeper
from sock_vm.capture.memory.writeback import is_committing, is_dirty
from sock_vm.errors import Error
from sock_vm.evidence.snapshot import Caller, Clock, Process

_CLOCK_TRIES = 100
# tk_core has no type in BTF. It is a seqcount and then, aligned, the timekeeper.
_TIMEKEEPER = 8
_NO_CPU = -1


class Memory:
    """One guest's RAM. Only `clock`, `syncs`, `committing` and `panicked` can be trusted while the guest runs.

    Those four and `caller` raise Unreadable when the kernel itself cannot be read.
    """

    def __init__(self, ram: Ram) -> None:
        self._ram = ram

    def clock(self) -> Clock:
        """As of the guest's last timer tick."""
        ram, core = self._ram, self._ram.symbols["tk_core"]
        # A guest that was paused during an update never finishes it, so the last try stands.
        for _ in range(_CLOCK_TRIES):
            before = ram.get(Seqcount, core)
            keeper = ram.get(Timekeeper, core + _TIMEKEEPER)
            if before.sequence % 2 == 0 and ram.get(Seqcount, core) == before:
                break
        nanoseconds = keeper.shifted_nanoseconds >> keeper.shift
        return Clock(keeper.xtime_sec + nanoseconds / 1e9, (keeper.monotonic + keeper.offs_boot + nanoseconds) / 1e9)

    def syncs(self) -> int:
        """Rises when an emergency sync completes. It is 0 again once that record is no longer among the newest."""
        return last_logged(self._ram, b"Emergency Sync complete")

    def committing(self) -> bool:
        """Whether the disk's journal owes a commit. An emergency sync asks for one and does not wait for it."""
        return is_committing(self._ram)

    def dirty(self) -> bool:
        """False only when all that the guest wrote to its root disk is certainly there."""
        return is_dirty(self._ram)

    def panicked(self) -> bool:
        return self._ram.get(Atomic, self._ram.symbols["panic_cpu"]).value != _NO_CPU

    def processes(self, gaps: list[str]) -> list[Process]:
        """Every live user process, by PID."""
        return Processes(self._ram, gaps).all()

    def files(self, gaps: list[str]) -> list[Entry]:
        """Every file, folder and link in memory, each with a function that reads up to so many bytes of it.

        Call those while the guest is still paused. They too add to `gaps`.
        """
        return memory_files(self._ram, gaps)

    def caller(self, pid: int, frame: int, port: str) -> Caller | None:
        """The process that has the virtio port open. `pid` and `frame` are what the check-in claimed."""
        return find_caller(self._ram, pid, frame, port)


class Kernel:
    """One build of the kernel, from the profile that `describe` gave."""

    def __init__(self, profile: bytes) -> None:
        try:
            self._profile = known = msgspec.msgpack.decode(profile, type=Profile)
            self._unpackers = {each: Unpacker(each, known.layouts[each.__name__]) for each in Shape.__subclasses__()}
            if missing := {*SYMBOLS, *OFFSETS} - {*known.symbols, *known.offsets}:
                raise KeyError(missing)
        except (KeyError, msgspec.DecodeError) as error:
            raise Error("The kernel's profile is damaged or out of date.", "Run `sock-vm up` again.") from error

    def memory(self, ram: int, offset: int, size: int) -> Memory:
        """The guest whose `size` bytes of RAM start at `offset` in the descriptor `ram`."""
        return Memory(Ram(Physical(ram, offset, size), self._profile, self._unpackers))
