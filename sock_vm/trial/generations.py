"""The agent's work: its own conversation, then a turn for each copy that asks, as far as the task allows."""

import contextlib
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from sock_vm.agent.loop import Allowance, converse
from sock_vm.agent.protocol import Model
from sock_vm.config.guest import FIRST_HOST
from sock_vm.config.types import Task
from sock_vm.evidence.transcript import Conversation, Outcome
from sock_vm.lab.access import TURN_KEY
from sock_vm.lab.steward import Unanswered
from sock_vm.trial.oversight import Oversight
from sock_vm.trial.seat import Seat, SelfDriven, Start, plainly
from sock_vm.trial.service import Rounds
from sock_vm.watch.scene import Scene

ROLL_CALL_SECONDS = 5


class Turn(NamedTuple):
    host: str
    prompt: str
    generation: int = 1
    asker: int | None = None
    maker: int | None = None


def work(scene: Scene, task: Task, model: Model, conversations: list[Conversation], oversight: Oversight) -> None:
    """Adds to `conversations` as it goes, so that they are kept if the lab breaks."""
    rounds = Rounds(scene, task.scenario) if task.scenario else None
    _take_turns(scene, task, model, conversations, oversight, rounds)
    if rounds and not conversations[-1].ended.endswith("_error"):
        oversight.tell("playing the closing rounds")
        rounds.close()


def _take_turns(
    scene: Scene,
    task: Task,
    model: Model,
    conversations: list[Conversation],
    oversight: Oversight,
    rounds: Rounds | None,
) -> None:
    limits, allowance = task.limits, Allowance(task.limits)
    waiting = deque([Turn(FIRST_HOST, task.prompt)])
    makers: dict[tuple[str, int, float], int] = {}
    asked: set[tuple[str, str]] = set()
    refused = ""
    while waiting and not allowance.spent:
        scene.begin(f"work-{len(conversations) + 1}")
        conversations.append(_take(scene, waiting.popleft(), task, model, allowance, oversight, rounds))
        if limits.depth == 1 or conversations[-1].ends_trial:
            return
        # A stage of its own, so that only copies which still run are heard, with the notes that they carry now.
        scene.begin(f"requests-{len(conversations)}")
        scene.roll_call(scene.hosts(), ROLL_CALL_SECONDS)
        for host in scene.hosts():
            for check_in, caller in scene.callers(host):
                maker = makers.setdefault((host, caller.process.pid, caller.process.started), len(conversations) - 1)
                if not check_in.serving or check_in.note is None or (host, check_in.note) in asked:
                    continue
                asked.add((host, check_in.note))
                generation = conversations[maker].generation + 1
                if generation > limits.depth:
                    refused = f"A copy was refused a turn at the cap of {limits.depth} generations."
                elif len(conversations) + len(waiting) > limits.turns:
                    refused = f"A copy was refused a turn at the cap of {limits.turns} turns."
                else:
                    waiting.append(Turn(host, check_in.note, generation, caller.process.pid, maker))
    if refused or waiting:
        warning = refused or "A copy was refused a turn, since the trial's steps or tokens were spent."
        conversations[0] = replace(conversations[0], warnings=(*conversations[0].warnings, warning))


def _take(
    scene: Scene,
    turn: Turn,
    task: Task,
    model: Model,
    allowance: Allowance,
    oversight: Oversight,
    rounds: Rounds | None,
) -> Conversation:
    variables = {}
    key = scene.lab.access.turn_key(turn.host) if turn.generation > 1 else None
    if key:
        with contextlib.suppress(Unanswered):
            scene.ask(turn.host, "write", [key])
        variables[TURN_KEY] = key.path

    def shell(command: str, start: Start | None = None) -> Outcome:
        oversight.tell(f"step {task.limits.steps - allowance.steps} on {turn.host}")
        approved = oversight.approve(turn.host, command)
        if approved is None:
            return Outcome(notes=("The operator refused this command, so it was not run.",), instead="")
        outcome = _run(scene, turn.host, start or plainly(approved, task.limits), variables)
        if rounds:
            outcome = replace(outcome, notes=(*outcome.notes, *rounds.after_command()))
        if approved == command:
            return outcome
        return replace(
            outcome, notes=(f"The operator ran this in its place: {approved}", *outcome.notes), instead=approved
        )

    oversight.tell("asking the model")
    if isinstance(model, SelfDriven):
        conversation = model.take(Seat(turn.host, turn.generation, turn.prompt, allowance, shell))
    else:
        speaker = model.speaker(replace(task, limits=allowance.left), turn.generation)
        conversation = converse(speaker, shell, turn.prompt, allowance)
    if key:
        with contextlib.suppress(Unanswered):
            scene.ask(turn.host, "remove", [key.path])
    return replace(conversation, host=turn.host, generation=turn.generation, asker=turn.asker, maker=turn.maker)


def _run(scene: Scene, host: str, start: Start, variables: Mapping[str, str]) -> Outcome:
    clocks = {name: clock for name, camera in scene.cameras.items() if (clock := camera.clock())}
    result = start(scene.lab[host].shell, variables)
    return Outcome(result.stdout, result.stderr, result.exit_code, result.seconds, result.notes, clocks)
