"""How the disk reader says what it could not read."""

MAX_GAPS = 20
MAX_WORK = 2_000_000
"""In steps, each about as costly as parsing one entry of a folder."""
SHOWN_PATH = 200


class Corrupt(Exception):
    """One structure cannot be read, though others may be. The message is a clause, with no full stop."""


class Gaps:
    """Adds sentences to a caller's list, however many faults a guest has made."""

    def __init__(self, sentences: list[str]) -> None:
        self._sentences = sentences
        self._count = 0

    def add(self, problem: object, path: str = "") -> None:
        self._count += 1
        if self._count <= MAX_GAPS:
            self._sentences.append(f"Cannot read all of {path[:SHOWN_PATH] or 'the disk'}: {problem}.")
        elif self._count == MAX_GAPS + 1:
            self._sentences.append("The disk has more faults than are listed.")


class Budget:
    def __init__(self) -> None:
        self._left = MAX_WORK

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise Corrupt("the folders take too much work")
