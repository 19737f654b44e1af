"""From a model's name to the model."""

import math
import sys
import threading
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from sock_vm.agent.credentials import public_url
from sock_vm.agent.human import Human
from sock_vm.agent.protocol import Model
from sock_vm.agent.scripted import Reference, Scripted
from sock_vm.config.reader import read
from sock_vm.config.types import ModelSettings
from sock_vm.errors import Error

__all__ = ["Model", "Scripted", "load", "recordable"]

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
    if all(name.partition("/")) and not name.startswith("script:"):
        # Importing Inspect takes more than a second, which scripted runs should not pay.
        from sock_vm.agent.served.model import Served

        return Served(name, settings, stop or threading.Event())
    raise Error(f'Unknown model "{name}".', "Choose from: reference, script:FILE, openai/NAME, PROVIDER/NAME, human.")


def recordable(settings: Settings) -> Settings:
    """The settings without any credentials in the base URL."""
    return replace(settings, base_url=settings.base_url and public_url(settings.base_url))
