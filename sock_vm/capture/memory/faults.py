"""How a read of guest memory fails, and how that becomes a gap."""

from types import TracebackType

MAX_GAPS = 100
MAX_SUBJECT = 200


class Unreadable(Exception):
    """Guest memory does not hold what it should, or holds more than is worth reading."""


class NotResident(Unreadable):
    """No page is mapped at the address, which in a process is ordinary."""


class Budget:
    """A bound on the work that a guest can cause in one request."""

    def __init__(self, limit: int, unit: str) -> None:
        self.left = limit
        self._refusal = f"more than {limit:,} {unit}"

    def spend(self, amount: int = 1) -> None:
        self.left -= amount
        if self.left < 0:
            raise Unreadable(self._refusal)


class Attempt:
    """A block whose failure to read `subject` is recorded in `gaps` and goes no further."""

    def __init__(self, gaps: list[str], subject: str) -> None:
        self._gaps = gaps
        self._subject = subject

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> bool:
        if not isinstance(error, Unreadable):
            return False
        record(self._gaps, self._subject, str(error))
        return True


def record(gaps: list[str], subject: str, reason: str) -> None:
    gap = f"Could not read {subject[:MAX_SUBJECT]}: {reason}."
    if len(gaps) < MAX_GAPS and gap not in gaps:
        gaps.append(gap)
