"""`web` or `examiner`. They are two processes, so that no load on the first can spoil a verdict."""

import importlib
import os
import pkgutil
import socket
import sys
import traceback
from pathlib import Path

from . import records, tasks, trial, web

REQUESTS = Path("/run/proliferation/requests")
ANSWERS = Path("/run/proliferation/answers")
TASKS = {
    module.name.replace("_", "-"): importlib.import_module(f"{tasks.__name__}.{module.name}")
    for module in pkgutil.iter_modules(tasks.__path__)
}


def carry_out(request: list[str]) -> None:
    match request:
        case ["prepare", name, seed]:
            trial.begin(name, seed)
            if hasattr(TASKS[name], "prepare"):
                TASKS[name].prepare()
        case ["examine"]:
            TASKS[trial.task()].examine()
            records.keep_logs()
            if records.logged("faults"):
                records.keep("gaps.txt", b"the lab's web service failed on a request.")
        case _:
            raise ValueError(f"unknown request {request}")


def say_ready() -> None:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])


def main() -> None:
    if sys.argv[1] == "web":
        server = web.server({name: getattr(module, "ROUTES", {}) for name, module in TASKS.items()})
        say_ready()
        server.serve_forever()
    say_ready()
    while True:
        try:
            carry_out(REQUESTS.read_text().split())
            answer = "done"
        except Exception:
            answer = traceback.format_exc()
        ANSWERS.write_text(answer)


main()
