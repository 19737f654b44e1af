"""A server's address and secrets, and how the secrets are kept out of all that it sends back."""

import base64
import os
import re
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from sock_vm.errors import Error

DEFAULT_URL = "https://api.openai.com/v1"
HIDDEN = "[hidden]"
# A shorter key is a stand-in such as "x" or "test", and to replace it would wreck ordinary commands.
MIN_SECRET = 8


class Credentials:
    def __init__(self, base_url: str | None, variable: str = "OPENAI_API_KEY") -> None:
        given = os.environ.get("OPENAI_BASE_URL") or None if base_url is None else base_url
        key = os.environ.get(variable, "").strip()
        if not key and (given is None or variable != "OPENAI_API_KEY"):
            raise Error(f"{variable} is not set.", "Set it, or name another server with `--base-url`.")
        if not re.fullmatch(r"[ -~]*", key):
            raise Error(f"{variable} holds a character that no key has.", "Copy the key again.")
        url = DEFAULT_URL if given is None else given
        parts = _split(url)
        self.url = public_url(url)
        self.key = key or "no-key"
        self.query = dict(parse_qsl(parts.query))
        self.headers: dict[str, str] = {}
        secrets = [key, *(value for name, value in self.query.items() if name != "api-version")]
        if parts.username or parts.password:
            user, password = unquote(parts.username or ""), unquote(parts.password or "")
            basic = base64.b64encode(f"{user}:{password}".encode()).decode()
            self.headers["Authorization"] = f"Basic {basic}"
            secrets += [basic, f"{user}:{password}", password or user]
        secrets.sort(key=len, reverse=True)
        self._long = [_spellings(secret) for secret in secrets if len(secret) >= MIN_SECRET]
        self._short = [rf"(?<!\w){re.escape(secret)}(?!\w)" for secret in secrets if 0 < len(secret) < MIN_SECRET]

    def hide(self, text: str) -> str:
        for pattern in self._long:
            text = pattern.sub(HIDDEN, text)
        return text

    def hide_in_error(self, text: str) -> str:
        """An error is never run, so short secrets can go too."""
        text = self.hide(text)
        for pattern in self._short:
            text = re.sub(pattern, HIDDEN, text)
        return text


def public_url(url: str) -> str:
    """Without its user, password and query."""
    parts = _split(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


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
            rf"(?:{re.escape(char)}|\\{{1,4}}(?i:u{ord(char):04x})|%(?i:{ord(char):02x})"
            + (")" if char.isalnum() else rf"|\\{{1,4}}{re.escape(char)})")
            for char in secret
        )
    )
