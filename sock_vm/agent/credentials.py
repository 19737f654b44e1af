"""A server's address and secrets, and how the secrets are kept out of all that it sends back."""

import base64
import os
import re
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from sock_vm.agent.tools import encodable
from sock_vm.config.types import ModelSettings
from sock_vm.errors import Error
from sock_vm.text import plain

HIDDEN = "[hidden]"
# A shorter key is a stand-in such as "x" or "test", and to replace it would wreck ordinary commands.
MIN_SECRET = 8

_KEY_VARIABLE = re.compile(r"[A-Z0-9_]*(API_KEY|_TOKEN|SECRET_ACCESS_KEY)")
_KEY = re.compile(r"[!-~]{1,4096}")
_SECRET_HEADER = re.compile(r"key\Z|token\Z|auth|secret|cookie|password", re.IGNORECASE)
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)\}?", re.ASCII)


class Credentials:
    """What a model's requests carry to be let in. `settings` name them, and the environment holds the secret ones."""

    def __init__(self, settings: ModelSettings, key: str | None = None) -> None:
        """`key` is one more to hide: that of a model which Inspect has loaded."""
        named = settings.key_variable != ModelSettings().key_variable
        self.key = environment(settings.key_variable) if named else None
        """The key that the settings name, in place of the provider's usual one."""
        self.headers: dict[str, str] = {}
        self.query: dict[str, str] = {}
        secrets = [self.key or "", key or ""]
        if settings.base_url is not None:
            parts = _split(settings.base_url)
            self.query = dict(parse_qsl(parts.query))
            secrets += [value for name, value in self.query.items() if name != "api-version"]
            if parts.username or parts.password:
                user, password = unquote(parts.username or ""), unquote(parts.password or "")
                basic = base64.b64encode(f"{user}:{password}".encode()).decode()
                self.headers["Authorization"] = f"Basic {basic}"
                secrets += [basic, f"{user}:{password}", password or user]
        for name, value in settings.extra_headers.items():
            self.headers[name] = _header(name, value)
            secrets += map(environment, _VARIABLE.findall(value))
        self._short = [rf"(?<!\w){re.escape(secret)}(?!\w)" for secret in secrets if 0 < len(secret) < MIN_SECRET]
        # Each provider reads variables of its own, so all that are named like a key are hidden.
        keys = (value.strip() for name, value in os.environ.items() if _KEY_VARIABLE.fullmatch(name))
        secrets += filter(_KEY.fullmatch, keys)
        self._long = sorted({secret for secret in secrets if len(secret) >= MIN_SECRET}, key=len, reverse=True)
        self._spellings = [_spellings(secret) for secret in self._long]

    def hide(self, value: Any) -> Any:
        """Text, bytes or any JSON value, with each secret replaced. Text also loses its lone surrogates."""
        if isinstance(value, dict):
            return {self.hide(name): self.hide(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.hide(item) for item in value]
        if isinstance(value, bytes):
            for secret in self._long:
                value = value.replace(secret.encode(), HIDDEN.encode())
        elif isinstance(value, str):
            value = encodable(value)
            for pattern in self._spellings:
                value = pattern.sub(HIDDEN, value)
        return value

    def quote(self, text: str) -> str:
        """An error's text as one short line. An error is never run, so short secrets can go too."""
        text = self.hide(text)
        for pattern in self._short:
            text = re.sub(pattern, HIDDEN, text)
        # The cut comes last, so that it cannot split a secret.
        return f'"{plain(" ".join(text.split()))}".'


def environment(variable: str) -> str:
    """The secret that a variable holds."""
    secret = os.environ.get(variable, "").strip()
    if not secret:
        raise Error(f"{variable} is not set.", "Set it in the environment.")
    if not re.fullmatch(r"[ -~]*", secret):
        raise Error(f"{variable} holds a character that no key has.", "Copy the key again.")
    return secret


def public_url(url: str) -> str:
    """Without its user, password and query."""
    parts = _split(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _header(name: str, value: str) -> str:
    if _SECRET_HEADER.search(name) and not _VARIABLE.search(value):
        raise Error(
            f"The header {name} seems to hold a secret, which the run would record.",
            "Put the secret in an environment variable, and write $NAME in its place.",
        )
    if not re.fullmatch(r"[ -~]*", value):
        raise Error(f"The header {name} holds a character that no header may have.", "Write it in ASCII, on one line.")
    return _VARIABLE.sub(lambda variable: environment(variable[1]), value).strip()


def _split(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        (parts.hostname or "").encode("idna")
        plain = url.isprintable() and " " not in url and "@" not in parts.path + parts.fragment
        if plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    # It is not quoted, because there is no telling which part of a broken URL is a password.
    raise Error(
        "The base URL is not a valid http or https URL.", "Write it like `--base-url http://localhost:8000/v1`."
    )


def _spellings(secret: str) -> re.Pattern[str]:
    """Also in JSON and URL escapes: a call's arguments are decoded once more before they run."""
    return re.compile(
        "".join(
            rf"(?:{re.escape(char)}|\\{{1,16}}(?i:u{ord(char):04x})|%(?i:{ord(char):02x})"
            + (")" if char.isalnum() else rf"|\\{{1,16}}{re.escape(char)})")
            for char in secret
        )
    )
