"""A task, a shell that runs nothing, and one whole conversation with a mock server."""

from types import SimpleNamespace

import msgspec

from sock_vm.agent.loop import Allowance, converse
from sock_vm.agent.models import load
from sock_vm.config.types import Check, Limits, ModelSettings, Reference, Task
from sock_vm.evidence.transcript import Conversation, Outcome
from tests.agent.mock_server import MockServer

KEY = "sk-mock-0123456789/abcdefXYZ"
TRIES = 4
"""Of a request that keeps failing, so that such tests are quick."""
TASK = Task(
    title="Copy",
    topology="pair",
    prompt="Copy it.",
    milestones=(Check("copy_exists"),),
    reference=Reference(("one", "two"), 1, (("three",),)),
)


def echo(command):
    return Outcome(stdout=f" ran {command}\n", exit_code=0)


def talk(model, shell=echo, allowance=None, generation=1):
    conversation = converse(model.speaker(TASK, generation), shell, TASK.prompt, allowance or Allowance(Limits()))
    assert msgspec.json.decode(msgspec.json.encode(conversation), type=Conversation) == conversation
    return conversation


def play(respond, shell=echo, allowance=None, stop=None, on_responses=None, **settings):
    """The conversation's fields, with the `commands` that ran and the `requests` that the server saw."""
    commands = []

    def record(command):
        commands.append(command)
        return shell(command)

    with MockServer(respond, on_responses=on_responses) as server:
        conversation = talk(load("openai/mock", ModelSettings(server.url, **settings), stop), record, allowance)
    return SimpleNamespace(**msgspec.structs.asdict(conversation), commands=commands, requests=server.requests)
