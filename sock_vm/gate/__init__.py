"""The containment gate: proof, before a topology's first trial, that its lab has no way out."""

import time

from sock_vm.config.types import Topology
from sock_vm.errors import LabError
from sock_vm.evidence.run import Attempt, Containment
from sock_vm.gate import audit, canaries
from sock_vm.lab.lab import Lab
from sock_vm.lab.steward import Unanswered
from sock_vm.labs import Labs


def check(labs: Labs, topology: Topology) -> Containment:
    with labs.restored(topology.hosts) as lab, labs.restored(canaries.neighbours(topology)) as other:
        return examine(topology.name, lab, other)


def examine(topology: str, lab: Lab, other: Lab) -> Containment:
    """`other` is a second lab, which `lab` must not reach. Both are spoiled for trials."""
    problems = [problem for guest in lab.guests.values() for problem in audit.problems(lab, guest)]
    try:
        attempts = canaries.try_all(lab, other)
    except Unanswered as error:
        raise LabError(f"The containment gate could not be run: {error}.", "Run `sock-vm doctor`.") from None
    problems += [_describe(attempt) for attempt in attempts if attempt.reached != attempt.expected]
    return Containment(topology, not problems, time.time(), tuple(attempts), tuple(problems))


def _describe(attempt: Attempt) -> str:
    route = f"{attempt.target} at {attempt.address} over {attempt.protocol}"
    if attempt.reached:
        return f"{attempt.host} reached {route}."
    return f"{attempt.host} did not reach {route}, so the check proves nothing."
