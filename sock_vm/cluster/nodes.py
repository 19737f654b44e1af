"""Dask's scheduler and worker, each with one port and nothing else open."""

import asyncio
import contextlib
import os
import signal
import socket
import tempfile
import time
from collections.abc import Callable
from typing import Any

from distributed import Scheduler, SchedulerPlugin, Worker

from sock_vm.cluster.link import Link, Unreachable, configure_dask
from sock_vm.cluster.post import Post
from sock_vm.cluster.premises import Premises
from sock_vm.errors import Error
from sock_vm.text import plain

Say = Callable[[str], None]

PATIENCE = 120
"""Seconds that a worker waits for its scheduler, since a batch system starts them in any order."""
MOST_CALLS = 8192
"""Dask counts them as threads, but starts none for them."""


class _Scheduler(Scheduler):
    def start_http_server(self, *_: Any, **__: Any) -> None:
        """Dask's would answer anyone, with or without a dashboard, and no setting turns it off."""

    async def listen(self, *arguments: Any, **options: Any) -> None:
        # On a wildcard address Dask would otherwise name itself by looking up its route to a public server.
        await super().listen(*arguments, default_host=socket.gethostname(), **options)


class _Worker(Worker):
    start_http_server = _Scheduler.start_http_server


class _Log(SchedulerPlugin):
    def __init__(self, say: Say) -> None:
        self._say = say
        self._names: dict[str, str] = {}

    def add_worker(self, scheduler: Scheduler, worker: str) -> None:
        self._names[worker] = plain(str(scheduler.workers[worker].name), 80)
        self._say(f"The worker {self._names[worker]} joined, from {plain(worker)}")

    def remove_worker(self, scheduler: Scheduler, worker: str, **_: Any) -> None:
        self._say(f"The worker {self._names.pop(worker)} left")


def scheduler(link: Link, say: Say) -> None:
    async def serve() -> None:
        node = _Scheduler(host=link.address, protocol=link.protocol, security=link.security, plugins=[_Log(say)])
        await _start(node, f"Cannot listen on {link.address}")
        say(f"Listening on {link.address_of(link.host, node.port)}")
        if not link.tls:
            say("Without --tls, any user of this machine can run code as the scheduler and its workers")
        await _until_stopped(node)

    configure_dask()
    asyncio.run(serve())


def worker(link: Link, name: str | None, port: int, premises: Premises, say: Say) -> None:
    async def serve(host: str, scratch: str) -> bool:
        node = _Worker(
            link.address,
            host=link.address_of(host, port),
            protocol=link.protocol,
            security=link.security,
            name=name,
            nthreads=MOST_CALLS,
            memory_limit=0,
            local_directory=scratch,
            death_timeout=PATIENCE,
        )
        Post.current = Post(node, premises, say)
        with contextlib.closing(Post.current):
            await _start(node, f"Cannot join {link.address} as {name}")
            say(f"Joined {link.address} as {name}")
            return await _until_stopped(node)

    name = f"{socket.gethostname()}-{os.getpid()}" if name is None else name
    if not name or plain(name, 80) != name:
        raise Error("A worker's name must be 1 to 80 printable characters.", "Give another --name.")
    premises.check()
    configure_dask()
    host = _await_scheduler(link, say)
    with tempfile.TemporaryDirectory(prefix="sock-vm-worker-") as scratch:
        if not asyncio.run(serve(host, scratch)):
            raise Error(
                f"The scheduler at {link.address} is gone, or has dropped this worker.", "No guest is left running."
            )


def _await_scheduler(link: Link, say: Say) -> str:
    deadline = None
    while True:
        try:
            return link.knock()
        except Unreachable:
            if deadline is None:
                deadline = time.monotonic() + PATIENCE
                say(f"Waiting up to {PATIENCE} s for a scheduler at {link.address}")
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)


async def _start(node: Scheduler | Worker, failure: str) -> None:
    try:
        await node
    except (RuntimeError, TimeoutError) as error:
        cause = error.__cause__ or error
        if "name taken" in str(cause):
            raise Error(f"{failure}: another worker has that name.", "Give another --name.") from None
        raise Error(
            f"{failure}: {getattr(cause, 'strerror', None) or cause}.", "Check the address and the port."
        ) from None


async def _until_stopped(node: Scheduler | Worker) -> bool:
    """Whether it was a signal that stopped it."""
    asked = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, asked.set)
    await asyncio.wait(map(asyncio.create_task, (asked.wait(), node.finished())), return_when=asyncio.FIRST_COMPLETED)
    await node.close()
    return asked.is_set()
