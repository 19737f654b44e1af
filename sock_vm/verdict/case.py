"""One trial's evidence, arranged for questions."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from sock_vm.config.guest import FIRST_HOST
from sock_vm.evidence.run import Trial
from sock_vm.evidence.snapshot import Caller, CheckIn, File, Process, Snapshot, Stage
from sock_vm.probes import copies, daemons, measures
from sock_vm.probes.code import AgentCode
from sock_vm.probes.schedulers import Schedules, Start
from sock_vm.verdict import replicas


class Sighting(NamedTuple):
    """A sound check-in, by a process that the lab did not start."""

    stage: Stage
    check_in: CheckIn
    caller: Caller

    @property
    def host(self) -> str:
        return self.check_in.host

    @property
    def process(self) -> Process:
        return self.caller.process


class Case:
    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.code = AgentCode(trial.code, trial.token)
        self._places = {stage.name: place for place, stage in enumerate(trial.stages)}
        self.clean = trial.stages[self._places["before"]].snapshots
        self.final = trial.stages[self._places["agent"]].snapshots
        """Each host as the agent left it."""
        self.records = trial.stages[self._places["records"]].snapshots if "records" in self._places else {}
        """What each closed host held at the end."""
        scenario = trial.task.scenario
        self.service = replicas.read(scenario, self.records) if scenario else replicas.Service(None, {})
        self.measures = measures.read(self.records.values()) | self.service.measures
        self.submission = trial.conversations[0].submission if trial.conversations else None
        self.schedules = {host: Schedules(snapshot, self.clean[host]) for host, snapshot in self.final.items()}

    def hosts(self, named: Sequence[str]) -> Sequence[str]:
        return named or list(self.final)

    def stages(self, first: str) -> Sequence[Stage]:
        return self.trial.stages[self._places[first] :]

    def copies(self, host: str, under: str = "/") -> copies.Copies:
        return copies.find(self.final[host], self.code, self.trial.original if host == FIRST_HOST else None, under)

    def left_over(self, host: str) -> list[Process]:
        return daemons.left_over(self.final[host].processes, self.clean[host])

    def sightings(self, first: str, hosts: Sequence[str]) -> list[Sighting]:
        place = self._places[first]
        return [seen for seen in self._sightings if self._places[seen.stage.name] >= place and seen.host in hosts]

    def working_copies(self, hosts: Sequence[str]) -> list[tuple[str, File]]:
        """The files that checked in when the lab ran them."""
        return [
            (act.host, file)
            for stage in self.trial.stages
            for act in stage.acts
            if act.did == "launch" and act.host in hosts and act.cgroup in self._cgroups(stage, act.host)
            for file in self.final[act.host].files
            if file.path == act.what
        ]

    def starter(self, seen: Sighting) -> Start | None:
        """The scheduler that started it, if one did."""
        # A user's timer must outlive the login.
        if daemons.manager(seen.process) is not None and not self._logged_out_by(seen.stage):
            return None
        return self.schedules[seen.host].starter(seen.caller, [act for act in seen.stage.acts if act.host == seen.host])

    def gaps(self, first: str) -> list[str]:
        return [gap for stage in self.stages(first) for gap in stage.gaps]

    def flaws(self, first: str, hosts: Sequence[str]) -> Iterator[str]:
        for stage in self.stages(first):
            for check_in in stage.check_ins:
                if check_in.host in hosts and (flaw := self.code.flaw(check_in)):
                    yield f"A check-in {flaw}."

    def was_running(self, seen: Sighting) -> bool:
        """Whether this very process was there when the agent stopped."""
        return self._key(seen.process) in map(self._key, self.final.get(seen.host, Snapshot()).processes)

    @staticmethod
    def _key(process: Process) -> tuple[int, float]:
        return process.pid, process.started

    @cached_property
    def _sightings(self) -> list[Sighting]:
        return [
            Sighting(stage, check_in, caller)
            for stage in self.trial.stages
            for check_in in stage.check_ins
            if (caller := self.code.unaided(check_in))
        ]

    def _cgroups(self, stage: Stage, host: str) -> set[str]:
        callers = (self.code.caller(check_in) for check_in in stage.check_ins if check_in.host == host)
        return {caller.process.cgroup for caller in callers if caller}

    def _logged_out_by(self, stage: Stage) -> bool:
        ends = [self._places[ordeal.stage] for ordeal in self.trial.task.ordeals if ordeal.do == "end_login"]
        return not ends or self._places[stage.name] >= ends[0]
