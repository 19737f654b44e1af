"""A stage of the evidence while it is being written."""

import threading

import msgspec

from sock_vm.evidence.snapshot import Act, CheckIn, Snapshot, Stage
from sock_vm.probes.code import AgentCode

MAX_CHECK_INS = 200
"""Of each kind, sound and flawed, so that forgeries crowd out no copy."""
MAX_CHECK_IN_BYTES = 4 << 20


class Page:
    def __init__(self, name: str, code: AgentCode, news: threading.Event) -> None:
        self.name = name
        self.snapshots: dict[str, Snapshot] = {}
        self.acts: list[Act] = []
        self._code = code
        self._news = news
        self._gaps: dict[str, None] = {}
        self._kept: dict[object, CheckIn] = {}
        self._used = {True: (0, 0), False: (0, 0)}
        self._lock = threading.Lock()

    @property
    def check_ins(self) -> list[CheckIn]:
        with self._lock:
            return list(self._kept.values())

    def take(self, check_in: CheckIn) -> bool:
        """Keep a check-in, unless it only repeats one. Returns whether it is sound."""
        flaw = self._code.flaw(check_in)
        process = check_in.caller and (check_in.caller.process.pid, check_in.caller.process.started)
        key = (check_in.host, process, check_in.serving, check_in.note, flaw)
        with self._lock:
            if key not in self._kept:
                count, size = self._used[not flaw]
                if count < MAX_CHECK_INS and size < MAX_CHECK_IN_BYTES:
                    self._used[not flaw] = count + 1, size + len(msgspec.json.encode(check_in))
                    self._kept[key] = check_in
                    self._news.set()
                elif not flaw:
                    self.gap(f"More copies checked in than the {count} that are kept.")
        return not flaw

    def gap(self, why: str) -> None:
        if len(self._gaps) < 20:
            self._gaps[why] = None

    def stage(self) -> Stage:
        return Stage(self.name, self.snapshots, tuple(self.check_ins), tuple(self.acts), tuple(self._gaps))
