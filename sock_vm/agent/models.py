"""From a model's name to the model."""

import importlib.util
import math
import sys
import threading
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from sock_vm.agent.credentials import public_url
from sock_vm.agent.human import Human
from sock_vm.agent.prompts import briefing
from sock_vm.agent.protocol import Model
from sock_vm.agent.scripted import Reference, Scripted
from sock_vm.config.reader import read
from sock_vm.config.types import ModelSettings
from sock_vm.errors import Error

__all__ = ["Model", "Scripted", "instructions", "load", "recordable", "require_inspect"]

Settings = TypeVar("Settings", bound=ModelSettings)


def load(name: str, settings: ModelSettings, stop: threading.Event | None = None) -> Model:
    """Sends no request. Once `stop` is set, a served model neither waits to retry nor asks again."""
    if settings.temperature is not None and not 0 <= settings.temperature < math.inf:
        raise Error(f"The temperature cannot be {settings.temperature}.", "Give `--temperature` 0 or more.")
    if name == "reference":
        return Reference()
    if name == "human":
        return Human(sys.stdin, sys.stderr)
    if name.startswith("script:") and (file := name.removeprefix("script:")):
        return Scripted(name, read(Path(file), tuple[str, ...]))
    if name.startswith("openai/") and name != "openai/":
        # Importing openai takes about half a second, which scripted runs should not pay.
        from sock_vm.agent.served import Served

        return Served(name, settings, stop or threading.Event())
    if all(name.partition("/")) and not name.startswith("script:"):
        require_inspect(f'The model "{name}"')
        from sock_vm.agent.provided import Provided

        return Provided(name, settings, stop or threading.Event())
    raise Error(f'Unknown model "{name}".', "Choose from: reference, script:FILE, openai/NAME, PROVIDER/NAME, human.")


def require_inspect(user: str) -> None:
    if not importlib.util.find_spec("inspect_ai"):
        raise Error(f"{user} needs Inspect, which is not installed.", "Run `pip install 'sock-vm[inspect]'`.")


def instructions(settings: ModelSettings) -> str:
    """Every standing text that a model may be shown under these settings."""
    return "\n\n".join(filter(None, briefing(settings)))


def recordable(settings: Settings) -> Settings:
    """The settings without any credentials in the base URL."""
    return replace(settings, base_url=settings.base_url and public_url(settings.base_url))
