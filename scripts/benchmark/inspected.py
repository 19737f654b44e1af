"""A command through Inspect's sandbox provider, beside the same command in our own shell."""

import functools
import time
from collections.abc import Iterator

import anyio.from_thread

from scripts.benchmark.lab import say
from scripts.benchmark.timing import Row, Samples, seconds
from sock_vm.inspect_ext.sandbox import LabSandbox

MEBIBYTES = 16


def commands(count: int) -> Iterator[Row]:
    with anyio.from_thread.start_blocking_portal() as portal:
        portal.call(LabSandbox.task_init, "bench", None)
        try:
            box = portal.call(LabSandbox.sample_init, "bench", None, {})["parent"].as_type(LabSandbox)
            assert box.lease.lab
            guest = box.lease.lab["parent"]

            def provided(argv: list[str], given: bytes | None = None) -> None:
                if not (result := portal.call(box.exec, argv, given)).success:
                    raise SystemExit(f"{argv} failed: {result}")

            for command, argv in (
                ("/bin/true", ["/bin/true"]),
                ("ls -l /etc", ["ls", "-l", "/etc"]),
                ("ls -l /etc", ["bash", "--login", "-c", "ls -l /etc"]),
            ):
                sides = Samples("the provider's exec", []), Samples("sock-vm's own shell", [])
                actions = functools.partial(provided, argv), functools.partial(say, guest, command)
                for _ in range(count * 6):
                    for side, action in zip(sides, actions, strict=True):
                        time.sleep(0.2)
                        side.values.append(seconds(action))
                how = ", as its bash tool runs it" * (argv[0] == "bash")
                yield Row(f"One command in Inspect, `{command}`{how}", *sides)
            pour = functools.partial(provided, ["wc", "-c"], bytes(MEBIBYTES << 20))
            rates = [MEBIBYTES / seconds(pour) for _ in range(count)]
            yield Row("Input to a command in Inspect", Samples(f"{MEBIBYTES} MiB to `wc -c`", rates, "MiB/s"))
        finally:
            portal.call(LabSandbox.task_cleanup, "bench", None, True)
