"""Whose turn it is to have an agent at work."""

import contextlib
import threading
from collections import deque
from collections.abc import Iterator


class Floor:
    """So many seats, given in the order that they were asked for. It starts with none."""

    def __init__(self) -> None:
        self._seats = 0
        self._queue: deque[object] = deque()
        self._changed = threading.Condition()

    def add_seats(self, count: int) -> None:
        with self._changed:
            self._seats += count
            self._changed.notify_all()

    def join(self) -> object:
        """Take a place in the queue, which must be used with `seat` or given up with `leave`."""
        with self._changed:
            self._queue.append(place := object())
            return place

    def leave(self, place: object) -> None:
        with self._changed:
            if place in self._queue:
                self._queue.remove(place)
                self._changed.notify_all()

    @contextlib.contextmanager
    def seat(self, place: object) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._seats and self._queue[0] is place)
            self._seats -= 1
            self.leave(place)
        try:
            yield
        finally:
            self.add_seats(1)
