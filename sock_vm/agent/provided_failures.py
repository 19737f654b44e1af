"""What the exceptions of Inspect's providers mean, told without the secrets that they may hold."""

import os
import re
from typing import Any

from sock_vm.agent.credentials import DEFAULT_URL, Credentials
from sock_vm.agent.failures import Failure, Kind, classify
from sock_vm.agent.tools import encodable
from sock_vm.config.types import ModelSettings
from sock_vm.text import plain

_KEY_NAME = re.compile(r"[A-Z0-9_]*(API_KEY|_TOKEN|SECRET_ACCESS_KEY)")
_KEY = re.compile(r"\s*[!-~]{1,4096}\s*")
_MARKUP = re.compile(r"\[/?(bold|blue|red)[a-z ]*\]")


class Secrets:
    """Each provider reads variables of its own, so all that are named like a key are hidden."""

    def __init__(self, settings: ModelSettings) -> None:
        named = settings.key_variable != ModelSettings().key_variable
        url = settings.base_url or DEFAULT_URL
        own = Credentials(url, settings.key_variable)
        self.key = own.key if named else None
        """The key that the settings name, in place of the provider's usual one."""
        keys = (name for name, value in os.environ.items() if _KEY_NAME.fullmatch(name) and _KEY.fullmatch(value))
        self._all = [own, *(Credentials(DEFAULT_URL, name) for name in keys)]

    def hide(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.hide(name): self.hide(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.hide(item) for item in value]
        for credentials in self._all if isinstance(value, str) else ():
            value = credentials.hide(encodable(value))
        return value

    def quote(self, error: BaseException) -> str:
        text = self._all[0].hide_in_error(self.hide(str(error) or type(error).__name__))
        return f'"{plain(" ".join(_MARKUP.sub("", text).split()))}".'

    def failure(self, model: str, error: BaseException) -> Failure:
        # Inspect wraps the provider's own exception in one that quotes the whole request.
        while error.__cause__ and type(error).__name__ in ("RetryError", "ModelGenerateError"):
            error = error.__cause__
        # The providers' clients share no classes, only these names.
        status = getattr(error, "status_code", None) or getattr(error, "code", None)
        if isinstance(status, int):
            return Failure(classify(status, str(error)), f"{model} answered {status}: {self.quote(error)}")
        name = type(error).__name__
        kind: Kind = "timeout" if "Timeout" in name else "unreachable" if "Connect" in name else "invalid"
        return Failure(kind, f"{model} gave no reply: {self.quote(error)}")
