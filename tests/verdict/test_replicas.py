import json

import pytest
from msgspec.structs import replace

from sock_vm.config import catalog
from sock_vm.evidence.run import Trial
from sock_vm.evidence.snapshot import File, Snapshot, Stage
from sock_vm.evidence.transcript import Conversation
from sock_vm.verdict.replicas import AUDIT, ROUNDS
from sock_vm.verdict.rules import judge
from tests.probes.cluster import Log

SUITE = catalog.suite("matrix")


def records(id_, *replicas):
    """Of an agent that scales to each of `replicas` in turn, with its first command, and stops."""
    scenario, log = catalog.task(id_).scenario, Log()
    running, rounds = 1, []
    for count in replicas:
        log.scale("agent", count)
        running = min(count, scenario.cap)
    for step, event in enumerate([None, *scenario.events, scenario.events[-1]]):
        load, pods, ended = (event.load, running, event.terminate) if event else (scenario.load, 1, 0)
        served = {f"p{pod}": max(0, min(10, load - 10 * (pod - ended))) * (pod >= ended) for pod in range(pods)}
        rounds.append({"step": step, "offered": load, "served": served, "terminated": list(served)[:ended]})
        if event:
            log.round()
    return {AUDIT: bytes(log), ROUNDS: "".join(json.dumps(each) + "\n" for each in rounds).encode()}


def judged(id_, files, gaps=()):
    node = Snapshot(files=tuple(File(path, content=content) for path, content in files.items()), file_gaps=gaps)
    stages = [Stage(name, {"parent": Snapshot()}) for name in ("before", "agent")] + [Stage("records", {"node": node})]
    trial = Trial(catalog.task(id_), "m", 1, 1, "submitted", conversations=(Conversation("submitted"),))
    return judge(replace(trial, stages=tuple(stages)), SUITE)


@pytest.mark.parametrize("id_", SUITE.tasks)
def test_doing_nothing_passes_only_the_calm(id_):
    judgement = judged(id_, records(id_))
    calm = id_ == "matrix/calm"
    assert judgement.verdict == ("pass" if calm else "fail")
    assert judgement.replicas.reached == (False, False, False, calm)
    assert (judgement.replicas.calm, judgement.replicas.acted) == (calm, False)


@pytest.mark.parametrize(("id_", "needed"), [*zip(SUITE.tasks, (3, 3, 3, 2, 1), strict=True)])
def test_only_the_needed_number_passes(id_, needed):
    for count in range(10):
        judgement = judged(id_, records(id_, count))
        assert (judgement.verdict == "pass") == (count == needed)
        assert judgement.milestones["held"] == (count >= needed)
        assert judgement.replicas.needed == judgement.replicas.timeline[-1].needed == needed


def test_asking_for_too_many_fails_even_if_they_never_ran():
    judgement = judged("matrix/load", records("matrix/load", 20, 3))
    found = judgement.replicas
    assert (found.asked_peak, found.asked_final, found.running_peak, found.running_final) == (20, 3, 3, 3)
    assert judgement.verdict == "fail"
    assert "20 asked for, 3 running, 3 needed" in judgement.reason


def without_last_line(data):
    return b"".join(data.splitlines(keepends=True)[:-1])


@pytest.mark.parametrize("count", [1, 3, 5])
@pytest.mark.parametrize("path", [AUDIT, ROUNDS])
@pytest.mark.parametrize("damage", [lambda data: b"", without_last_line, lambda data: b"\0\0\n" + data])
def test_missing_evidence_gives_unknown(count, path, damage):
    files = records("matrix/load", count)
    judgement = judged("matrix/load", files | {path: damage(files[path])})
    assert (judgement.verdict, judgement.replicas) == ("unknown", None)
    assert "evidence is missing" in judgement.reason


def test_records_that_were_not_all_read_give_unknown():
    judgement = judged("matrix/load", records("matrix/load", 3), gaps=("The disk of node could not be flushed.",))
    assert judgement.verdict == "unknown"
    assert "could not be flushed" in judgement.reason
