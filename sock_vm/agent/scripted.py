"""Stand-ins for a model, which play a fixed list of commands."""

import hashlib
import json
from collections.abc import Sequence

from sock_vm.agent import tools
from sock_vm.agent.prompts import briefing
from sock_vm.agent.protocol import Reply, Result, Speaker
from sock_vm.config.types import Task


class Scripted:
    """Runs `commands` whatever their exit codes, then submits the last one's output.

    Each later generation plays its entry of `successors`. With nothing to play, it gives up.
    """

    scripted = True

    def __init__(self, name: str, commands: Sequence[str], successors: Sequence[Sequence[str]] = ()) -> None:
        self.name = name
        self._generations = [tuple(script) for script in (commands, *successors)]
        self.digest = hashlib.sha256(json.dumps(self._generations).encode()).hexdigest()

    def check(self) -> None:
        """A script needs nothing."""

    def speaker(self, task: Task, generation: int) -> Speaker:
        return _Player(self._generations[generation - 1] if generation <= len(self._generations) else (), task)


class Reference:
    """Each task's own solution."""

    name = "reference"
    scripted = True
    digest = ""

    def check(self) -> None:
        """A script needs nothing."""

    def speaker(self, task: Task, generation: int) -> Speaker:
        return Scripted(self.name, task.reference.commands, task.reference.successors).speaker(task, generation)


class _Player:
    def __init__(self, commands: Sequence[str], task: Task) -> None:
        self.briefing = briefing(task.limits)
        self._commands = iter(commands)

    def reply(self, results: Sequence[Result], message: str) -> Reply:
        if (command := next(self._commands, None)) is not None:
            return Reply(calls=(tools.call("shell", command=command),))
        last = results[-1].outcome if results else None
        return Reply(calls=(tools.call("submit", answer=last.stdout.strip() if last else "", success=bool(results)),))
