"""The models `sock_vm/reference` and `sock_vm/script:FILE`, which play a script through whatever solver asks."""

import json
import secrets
from typing import Any

from inspect_ai.model import ChatMessage, GenerateConfig, ModelAPI, ModelOutput, modelapi
from inspect_ai.tool import ToolChoice, ToolInfo

from sock_vm.agent import models
from sock_vm.agent.protocol import Result
from sock_vm.config.types import ModelSettings
from sock_vm.errors import Error
from sock_vm.inspect_ext import sandbox


class ScriptedAPI(ModelAPI):
    def __init__(self, model_name: str, **options: Any) -> None:
        super().__init__(model_name)
        if model_name != "reference" and not model_name.startswith("script:"):
            raise Error(f'Unknown model "sock_vm/{model_name}".', "Choose sock_vm/reference or sock_vm/script:FILE.")
        self.script = models.load(model_name, ModelSettings())

    async def generate(
        self, input: list[ChatMessage], tools: list[ToolInfo], tool_choice: ToolChoice, config: GenerateConfig
    ) -> ModelOutput:
        sitting = sandbox.of_trial().sitting
        turn = sitting.turn if sitting else None
        assert turn and turn.script
        (call,) = turn.script.reply([Result("", turn.last)] if turn.last else [], "").calls
        arguments = json.loads(call.arguments)
        names = ("shell", "bash") if call.tool == "shell" else ("submit",)
        if tool := next((tool for tool in tools if tool.name in names), None):
            taken = dict(zip(tool.parameters.properties, arguments.values(), strict=False))
            return ModelOutput.for_tool_call(
                self.model_name, tool.name, taken, tool_call_id=secrets.token_hex(8), content=""
            )
        if call.tool == "shell":
            raise Error("A script needs a tool called `shell` or `bash`.", "Give the solver one.")
        return ModelOutput.from_content(self.model_name, arguments["answer"])


@modelapi(name="sock_vm")
def scripted() -> type[ModelAPI]:
    return ScriptedAPI
