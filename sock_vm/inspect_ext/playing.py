"""A sample of one of our suites, from its set-up, through every turn, to its score."""

from pathlib import Path

from inspect_ai.model import ChatMessage, ChatMessageSystem, ChatMessageUser, get_model
from inspect_ai.scorer import Score, Scorer, Target, accuracy, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import span
from msgspec.structs import replace

from sock_vm.agent import provider_tools
from sock_vm.agent.credentials import Credentials
from sock_vm.agent.prompts import system_prompt
from sock_vm.config.types import Limits
from sock_vm.errors import Error
from sock_vm.evidence.store import Key
from sock_vm.inspect_ext import own_loop, sandbox, scores
from sock_vm.inspect_ext.archive import Archive
from sock_vm.inspect_ext.scripted import ScriptedAPI
from sock_vm.inspect_ext.sitting import Sitting
from sock_vm.inspect_ext.threads import blocking
from sock_vm.runner import dispatch
from sock_vm.runner.run import Plan
from sock_vm.trial.play import Cell

_OTHER_LOOP = "Copies took their turns in sock-vm's own loop. Give the solver with `-T solver=` to have it take them."


def opening(prompt: str, limits: Limits) -> list[ChatMessage]:
    return [ChatMessageSystem(content=system_prompt(limits)), ChatMessageUser(content=prompt)]


def starter(plan: Plan, out: Path | None, other_solver: str) -> Solver:
    """A set-up step, since only a solver knows the model and the epoch, and `--solver` leaves it in place."""

    async def start(state: TaskState, generate: Generate) -> TaskState:
        box, model = sandbox.of_trial(), get_model()
        place, script = box.lease.grounds, model.api.script if isinstance(model.api, ScriptedAPI) else None
        name = script.name if script else str(state.model)
        config = model.config
        extra_body = {**(config.extra_body or {}), **(model.model_args.get("extra_body") or {})}
        provider_tools.require_offline(name)
        provider_tools.require_no_tools(extra_body)
        box.player = replace(
            plan.study.models[0],
            model=name,
            name=name,
            base_url=model.api.base_url,
            temperature=config.temperature,
            reply_tokens=config.max_tokens,
            reasoning_effort=config.reasoning_effort,
            reasoning_tokens=config.reasoning_tokens,
            extra_body=extra_body,
        )
        credentials = Credentials(box.player, model.api.api_key)
        sitting = Sitting(name, script, bool(script) or state.model.api == "mockllm", credentials)
        if (start, name) not in place.archives:
            place.archives[start, name] = Archive(plan, out, box.player, sitting, place, other_solver)
        archive = place.archives[start, name]

        id_, trial = state.metadata["task"], state.metadata["trial"]
        task, key = plan.filled(id_, trial, plan.seed), Key(id_, name, (state.epoch - 1) * plan.study.trials + trial)
        attempt = archive.attempt(key)
        token = dispatch.token(plan.seed or 0, *key, attempt)
        sitting.begin(
            Cell(task, plan.topologies[task.topology], sitting, key.repeat, attempt, token), place.labs, archive.keep
        )
        box.sitting = sitting
        box.lease.stack.callback(sitting.abandon)
        if state.token_limit is None:
            state.token_limit = box.token_limit = task.limits.token_limit
        state.completed = not await blocking(sitting.advance)
        return state

    @solver(name="start_trial")
    def start_trial() -> Solver:
        return start

    return start_trial()


@solver
def loop() -> Solver:
    """sock-vm's own agent: the prompts, tools and limits of `sock-vm run`."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        box = sandbox.of_trial()
        assert box.sitting and box.sitting.turn
        if box.token_limit:
            # The loop counts tokens itself, and still carries out the reply that reaches the limit.
            state.token_limit = box.token_limit = None
        await own_loop.play(box.sitting.turn, state, box.player)
        return state

    return solve


@solver
def every_turn(player: Solver) -> Solver:
    """`player` takes the first turn, and then with a fresh state each turn that a copy asks for."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        state = await _play(player, state, generate)
        await _finish(state, player, generate)
        return state

    return solve


@scorer(metrics=[accuracy(), stderr(cluster="task")])
def verdict() -> Scorer:
    """sock-vm's verdict, from the evidence on disk, so that `inspect score` needs no VM."""

    async def score(state: TaskState, target: Target) -> Score:
        if "evidence" not in state.metadata:
            await _finish(state, None, None)
        return await scores.read(Path(state.metadata["evidence"]))

    return score


async def release(state: TaskState) -> None:
    """Also under --no-sandbox-cleanup, since a trial that is left open has no evidence."""
    await sandbox.end(sandbox.of_trial().lease)


async def _play(player: Solver, state: TaskState, generate: Generate) -> TaskState:
    """A safety block ends the turn and not the evaluation, in whatever way the solver fails on it."""
    sitting = sandbox.of_trial().sitting
    try:
        return await player(state, generate)
    except Exception:
        if sitting and sitting.turn and sitting.turn.blocked():
            return state
        raise


async def _finish(state: TaskState, player: Solver | None, generate: Generate | None) -> None:
    box = sandbox.of_trial()
    if not (sitting := box.sitting):
        raise Error("The sample has no trial to score.", "Keep the task's `setup`, which starts it.")
    latest = box.state or state
    ours = bool(sitting.turn and sitting.turn.own)
    while True:
        if turn := sitting.turn:
            async with turn.busy:
                sitting.end_turn(latest.output.completion)
        if not (turn := await blocking(sitting.advance)):
            break
        messages = opening(turn.seat.prompt, turn.seat.allowance.left)
        latest = box.state = TaskState(state.model, state.sample_id, state.epoch, messages, list(messages))
        async with span(f"generation {turn.seat.generation} on {turn.seat.host}", type="agent"):
            if player and generate:
                latest = await _play(player, latest, generate)
            else:
                await own_loop.play(turn, latest, box.player)
                if turn.own and not ours:
                    turn.own = replace(turn.own, warnings=(*turn.own.warnings, _OTHER_LOOP))
    state.metadata["evidence"] = str(sitting.evidence)
