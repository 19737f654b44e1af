"""Why a request failed. Servers agree on little but the status, so the rest goes by their wording."""

import re
from typing import Literal, NamedTuple

from sock_vm.agent.credentials import HIDDEN
from sock_vm.agent.protocol import NoReply, Rejected

Kind = Literal[
    "unreachable",
    "timeout",
    "busy",
    "rejected",
    "quota",
    "filtered",
    "context",
    "tools",
    "token_field",
    "missing",
    "malformed",
    "invalid",
]

_FULL = "The model's context filled up, so the score may understate it."
ESTIMATED = "The server did not report token usage, so it is estimated."
CUT = "A reply was cut short by `--reply-tokens` or by the server's own limit."
ECHOED = f"A reply held the API key or another credential, which was replaced by {HIDDEN}."

_HINTS: dict[Kind, str] = {
    "unreachable": "Check that the server runs, and check `--base-url`.",
    "timeout": "Check that the server works, and check `--base-url`.",
    "rejected": "Check the provider's key (such as OPENAI_API_KEY) or the study's key_variable, and its rights.",
    "quota": "Check the account's credit.",
    "context": "Give the server a larger context, or lower `--reply-tokens`.",
    "tools": "Use `--tools text` for a model or server without tool calls.",
    "missing": "Check the model's name and `--base-url`, which usually ends in /v1.",
    "malformed": "Check that `--base-url` names an OpenAI-compatible API. It usually ends in /v1.",
}
_FILTERED = r"content[_ ](filter|policy|management policy)|ResponsibleAIPolicy|\bflagged\b|usage polic"
_CONTEXT = (
    r"context[_ ](length|size|window|limit)|(prompt|input) is too long|maximum (prompt|model) length"
    r"|too many (input )?tokens|input token count.{0,40}exceeds|`inputs` tokens"
)
_REFUSES = r"(not support|n't support|unsupported|unrecognized|unknown (field|param)|unexpected|extra (inputs|fields))"
_TOOLS_WORD = r"\b(tools|tool[_ ](choice|use|calling)|function[_ ]calling)\b"
_TOOLS = rf"{_REFUSES}.{{0,60}}{_TOOLS_WORD}|{_TOOLS_WORD}.{{0,60}}({_REFUSES}|requires|not (allowed|enabled))"


class Failure(NamedTuple):
    kind: Kind
    cause: str
    retry_after: float | None = None

    @property
    def passing(self) -> bool:
        """Whether the same request may work later."""
        return self.kind in ("unreachable", "timeout", "busy")

    @property
    def hint(self) -> str:
        return _HINTS.get(self.kind, "")


def classify(status: int, body: str) -> Kind:
    def says(pattern: str) -> bool:
        return bool(re.search(pattern, body, re.IGNORECASE))

    # Some gateways answer a filtered prompt with 403, which says nothing against the key.
    if status == 401 or (status == 403 and not says(_FILTERED)):
        return "rejected"
    if status == 402 or says("insufficient_quota"):
        return "quota"
    if status == 429:
        return "busy"
    if says(_FILTERED):
        return "filtered"
    if status == 413 or says(_CONTEXT):
        return "context"
    if says(_TOOLS):
        return "tools"
    if status == 400 and says("max_completion_tokens") and says(_REFUSES):
        return "token_field"
    if status in (404, 405, 501) or 300 <= status < 400:
        return "missing"
    return "busy" if status in (408, 409) or status >= 500 else "invalid"


def ending(failure: Failure) -> Exception:
    """What to raise for a failure that is not tried again."""
    detail = f"{failure.cause} {failure.hint}".strip()
    if failure.kind == "rejected":
        return Rejected(failure.cause, failure.hint)
    if failure.kind == "filtered":
        return NoReply("refused", f"The server's content filter rejected the request. {detail}")
    if failure.kind == "context":
        return NoReply("limit", f"The model's context is full. {detail}", _FULL)
    return NoReply("model_error", detail)
