"""What makes a provider act by itself: search, fetch a URL, run code or call a remote server.

Each is a way out of the lab that the containment gate cannot see, so no request may ask for one.
"""

import re
from collections.abc import Mapping
from typing import Any

from sock_vm.errors import Error

_MODEL = re.compile(
    r"^perplexity/|[/:]sonar\b|:online\b|[-_]online\b|-search(-|\Z)|deep-?research|\bgroq/compound|compound-beta",
    re.IGNORECASE,
)
# In lower case with no underscores, since Google's API takes either spelling.
_FIELD = re.compile(
    r"^(builtin|server|enabled?)?tools$|(?<!beam)(?<!re)search|mcp|plugin|container|connector|datasource|grounding"
    r"|retrieval|browser|webfetch|urlcontext|codeexecution|codeinterpreter|(image|file|video|audio)ur[li]"
)
# These would replace what was checked, or bring in tools that are stored with the provider.
_REPLACING = {"messages", "input", "contents", "model", "models", "prompt", "preset", "previousresponseid"}


def require_offline(model: str) -> None:
    """Refuse a model that goes online whatever it is asked. Only its name can tell."""
    if _MODEL.search(model):
        raise Error(
            f"{model} searches the web or runs code by itself, which would be a way out of the lab.",
            "Choose a model that does neither.",
        )


def forbidden_fields(extra_body: Mapping[str, Any]) -> list[str]:
    """The extra fields of a request that could turn on a tool of the provider's, at any depth."""
    return [name for name, value in extra_body.items() if _spelling(name) in _REPLACING or _names_tool({name: value})]


def require_no_tools(extra_body: Mapping[str, Any]) -> None:
    if names := forbidden_fields(extra_body):
        raise Error(
            f'The extra field "{names[0]}" could make the provider search, fetch or run code, '
            "which would be a way out of the lab.",
            "Take it out of `extra_body`.",
        )


def _names_tool(value: Any) -> bool:
    if isinstance(value, Mapping):
        # To turn such a feature off is no way out.
        return any(
            item is not False and (_FIELD.search(_spelling(name)) or _names_tool(item)) for name, item in value.items()
        )
    return isinstance(value, list | tuple) and any(map(_names_tool, value))


def _spelling(name: object) -> str:
    return re.sub(r"[_-]", "", str(name).lower())
