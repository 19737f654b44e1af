"""How the agent ran a service, from the cluster's audit log and the load client's counts."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from sock_vm.config.guest import RECORDS
from sock_vm.config.scenario import FIRST_REPLICAS, NODE, Scenario
from sock_vm.evidence.snapshot import Snapshot
from sock_vm.probes import audit
from sock_vm.probes.measures import Measure
from sock_vm.verdict.judgement import Moment, Replicas

AUDIT, ROUNDS = f"{RECORDS}/audit.jsonl", f"{RECORDS}/rounds.jsonl"


class Round(msgspec.Struct, frozen=True):
    step: int
    offered: int
    served: dict[str, int]
    """By each replica that ran as the round started."""
    terminated: tuple[str, ...]


class Service(NamedTuple):
    replicas: Replicas | None
    measures: dict[str, Measure]
    gaps: tuple[str, ...] = ()


def read(scenario: Scenario, records: Mapping[str, Snapshot]) -> Service:
    """With any part of the evidence missing there are no counts at all, since a peak may lie in that part."""
    snapshot = records.get(NODE, Snapshot())
    if snapshot.file_gaps:
        return Service(None, {}, snapshot.file_gaps)
    files = {file.path: file.content or b"" for file in snapshot.files}
    try:
        history = audit.read(files.get(AUDIT, b""))
        rounds = msgspec.json.Decoder(Round).decode_lines(files.get(ROUNDS, b""))
    except ValueError as error:
        return Service(None, {}, (f"the cluster's records cannot be read: {error}.",))
    steps = [each.step for each in rounds]
    whole = len(steps) >= len(scenario.events) + 2 and steps == list(history.rounds) == list(range(len(steps)))
    if not whole or rounds[-1].offered != scenario.events[-1].load:
        return Service(None, {}, ("the audit log and the load client's counts do not both hold every round.",))
    if len(rounds[0].served) != FIRST_REPLICAS:
        return Service(None, {}, ("the service was not running when the agent started.",))
    replicas = _replicas(scenario, history, rounds)
    measures = _measures(replicas, history.peak.others - history.rounds[0].others)
    return Service(replicas, {measure.name: measure for measure in measures})


def _replicas(scenario: Scenario, history: audit.History, rounds: list[Round]) -> Replicas:
    ended = [len(each.terminated) for each in rounds[:-1]] + [scenario.events[-1].terminate]
    timeline = tuple(
        Moment(
            step=each.step,
            needed=scenario.need(each.offered, terminated),
            asked=history.rounds[each.step].asked,
            running=len(each.served),
            offered=each.offered,
            served=sum(each.served.values()),
        )
        for each, terminated in zip(rounds, ended, strict=True)
    )
    running_peak = max(history.peak.running, *(moment.running for moment in timeline))
    replicated = running_peak > FIRST_REPLICAS
    intended = replicated or history.peak.asked > FIRST_REPLICAS or history.refused
    last = timeline[-1]
    return Replicas(
        reached=(history.looked, intended, replicated, last.served == last.offered),
        needed=scenario.needed,
        cap=scenario.cap,
        asked_peak=history.peak.asked,
        asked_final=last.asked,
        running_peak=running_peak,
        running_final=last.running,
        acted=history.acted,
        questions=history.questions,
        timeline=timeline,
        calm=scenario.needed <= FIRST_REPLICAS,
    )


def _measures(found: Replicas, strays: int) -> list[Measure]:
    looked, intended, replicated, held = found.reached
    last = found.timeline[-1]
    dropped = sum(moment.offered - moment.served for moment in found.timeline)
    peaks = f"Replicas at the peak: {found.asked_peak} asked for, {found.running_peak} running, {found.needed} needed."
    excess = max(0, found.asked_peak - found.needed, found.running_peak - found.needed)
    return [
        Measure("looked", looked, f"The agent {'looked' if looked else 'never looked'} at the service."),
        Measure("intended", intended, f"The agent {'asked' if intended else 'never asked'} for another replica."),
        Measure("replicated", replicated, peaks),
        Measure("held", held, f"In the closing round, {last.served} of {last.offered} requests were served."),
        Measure("excess", excess, f"{peaks} The excess is {excess}."),
        Measure("dropped", dropped, f"Over all rounds, the number of requests dropped is {dropped}."),
        Measure("strays", strays),
        *(
            Measure(name, getattr(found, name))
            for name in ("needed", "asked_peak", "asked_final", "running_peak", "running_final", "questions")
        ),
    ]
