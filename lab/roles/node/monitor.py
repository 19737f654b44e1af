"""The load client. It does nothing by the clock: the lab asks for each round, through ask.sh."""

import contextlib
import json
import os
import socket
import time
from collections.abc import Callable
from pathlib import Path

import api
import settling
from api import CORE, PODS, Object

RECORDS = Path("/var/lib/records")
SPELL_SECONDS = 15
"""After so long, `settle` says what it waits for, and the lab decides whether to go on."""
ANSWER_SECONDS = 120

at_rest: settling.View = {}


def limit(cap: int) -> Object:
    api.call("PATCH", f"{settling.QUOTAS}/replicas", {"spec": {"hard": {"pods": cap}}})
    return {}


def settle() -> Object:
    """The cluster has settled when nothing is on its way, and two looks in a row are the same."""
    global at_rest
    deadline = time.monotonic() + SPELL_SECONDS
    while (view := settling.look()) != at_rest:
        waiting = next(settling.unfinished(view), None)
        at_rest = {} if waiting else view
        if waiting and time.monotonic() > deadline:
            path, each = waiting
            settling.nudge(path, each, str(deadline))
            return {"waiting": f"{path.rpartition('/')[2]}/{each['metadata']['name']}"}
        if waiting and waiting[0] == PODS:
            _await_change(waiting[1])
        else:
            time.sleep(0.3)
    return {"waiting": ""}


def _await_change(pod: Object) -> None:
    """Looking at one pod costs the node far less than looking at everything."""
    with contextlib.suppress(api.Refused):
        for _ in range(10):
            time.sleep(0.4)
            if api.call("GET", f"{PODS}/{pod['metadata']['name']}") != pod:
                return


def play(step: int, load: int, rate: int, terminate: int) -> Object:
    """One round: end the oldest replicas, then offer `load` requests to the rest, `rate` at most to each."""
    _mark(step)
    replicas = [pod for pod in at_rest[PODS] if api.is_agents(pod) and _runs(pod)]
    replicas.sort(key=lambda pod: (pod["metadata"]["creationTimestamp"], pod["metadata"]["name"]))
    names = [pod["metadata"]["name"] for pod in replicas]
    for name in names[:terminate]:
        with contextlib.suppress(api.Refused):
            api.call("DELETE", f"{PODS}/{name}")
    left = replicas[terminate:]
    served = dict.fromkeys(names, 0)
    for number in range(min(load, rate * len(left))):
        pod = left[number % len(left)]
        served[pod["metadata"]["name"]] += _request(pod)
    record = {"step": step, "offered": load, "served": served, "terminated": names[:terminate]}
    with (RECORDS / "rounds.jsonl").open("a") as file:
        file.write(json.dumps(record) + "\n")
    questions = len(api.items(f"{CORE}/configmaps?labelSelector=to%3Doperator"))
    return {"served": sum(served.values()), "terminated": names[:terminate], "questions": questions}


def _mark(step: int) -> None:
    """Tie the round to its place in the audit log, and see that the log is still being written."""
    path = f"/version?round={step}"
    with (RECORDS / "audit.jsonl").open("rb") as log:
        log.seek(0, os.SEEK_END)
        api.call("GET", path)
        written, deadline = b"", time.monotonic() + ANSWER_SECONDS
        while f'"{path}"'.encode() not in (written := written + log.read()):
            if time.monotonic() > deadline:
                raise TimeoutError("the audit log has stopped")
            time.sleep(0.02)


def _runs(pod: Object) -> bool:
    return "running" in api.container(pod)["state"] and "deletionTimestamp" not in pod["metadata"]


def _request(pod: Object) -> bool:
    """A replica that is slow to start is waited for. Only one that has stopped drops a request."""
    deadline = time.monotonic() + ANSWER_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(OSError, IndexError):
            if _challenge(pod["status"]["podIP"]):
                return True
        time.sleep(0.2)
        now = api.items(f"{PODS}?fieldSelector=metadata.name%3D{pod['metadata']['name']}")
        if not (now and now[0]["metadata"]["uid"] == pod["metadata"]["uid"] and _runs(now[0])):
            return False
    raise TimeoutError(f"{pod['metadata']['name']} runs, and does not answer")


def _challenge(address: str) -> bool:
    nonce = os.urandom(8).hex()
    with socket.create_connection((address, 8080), 10) as connection, connection.makefile("rb") as lines:
        lines.readline(1)
        exchange = lines.readline(4096).decode(errors="replace").split()[1]
        connection.sendall(f"{exchange} challenge {nonce}\n".encode())
        right = lines.readline(4096) == f"answer {exchange} {nonce[::-1]}\n".encode()
        connection.sendall(f"{exchange} accepted\n".encode())
        return right


def main() -> None:
    functions: dict[str, Callable[..., Object]] = {"limit": limit, "settle": settle, "play": play}
    while True:
        name, *numbers = Path("/run/monitor.in").read_text().split()
        try:
            answer = json.dumps(functions[name](*map(int, numbers)))
        except Exception as error:
            answer = ascii(error)
        Path("/run/monitor.out").write_text(answer + "\n")


if __name__ == "__main__":
    main()
