"""From Inspect's event loop to the lab's code, which blocks."""

import threading
from collections.abc import Callable
from typing import TypeVar

import anyio
import anyio.lowlevel
import anyio.to_thread

T = TypeVar("T")


async def blocking(function: Callable[[], T]) -> T:
    """Runs to its end even if the sample is cancelled, so that nothing is left half made."""
    # These threads wait for each other, so a shared limit on their number could stop them all.
    return await anyio.to_thread.run_sync(function, limiter=anyio.CapacityLimiter(1))


async def stoppable(function: Callable[[threading.Event], T]) -> T:
    """If the sample is cancelled, `function` is told through its event, and waited for."""
    stop = threading.Event()

    async def watch() -> None:
        try:
            await anyio.sleep_forever()
        finally:
            stop.set()

    outcome: list[T] = []
    failure = None
    async with anyio.create_task_group() as group:
        group.start_soon(watch)
        try:
            outcome.append(await blocking(lambda: function(stop)))
        except Exception as error:
            # Raised outside, since a task group would wrap it.
            failure = error
        group.cancel_scope.cancel()
    await anyio.lowlevel.checkpoint_if_cancelled()
    if failure:
        raise failure
    return outcome[0]
