"""Why a request failed: by the error's code, then by its status, and by its wording only where those leave it open."""

import json
import re
from typing import Any, Literal, NamedTuple

Kind = Literal[
    "unreachable",
    "timeout",
    "busy",
    "malformed",
    "rejected",
    "forbidden",
    "no_credit",
    "blocked",
    "context",
    "oversized",
    "bad_call",
    "tools",
    "token_field",
    "missing",
    "invalid",
]
"""`forbidden` is a 403 that does not say whether the key or the content is at fault."""

MAX_SEARCHED = 1 << 14

_HINTS: dict[Kind, str] = {
    "unreachable": "Check that the server runs, and check `--base-url`.",
    "timeout": "Check that the server works, and check `--base-url`.",
    "rejected": "Check the provider's key (such as OPENAI_API_KEY) or the study's key_variable, and its rights.",
    "no_credit": "Add credit to the account, then give the same command with the same --out.",
    "context": "Give the server a larger context, or lower `--reply-tokens`.",
    "tools": "Use `--tools text` for a model or server without tool calls.",
    "missing": "Check the model's name and `--base-url`, which usually ends in /v1.",
    "malformed": "Check that `--base-url` names the model's API. It usually ends in /v1.",
}

# Codes are compared in lower case, with letters alone.
_CODES: dict[Kind, str] = {
    "blocked": r"content(filter|filtered|blocked|polic\w*|moderat\w*)|\w*policyviolation\w*|(cyber|bio|usage)policy"
    r"|moderation(blocked|flagged)|safety(violation|blocked|block)?|prohibitedcontent|guardrail(intervened|blocked)"
    r"|datainspectionfailed",
    "no_credit": r"insufficient(quota|credits?|balance|funds)|billing\w*|budgetexceeded\w*|exceededcurrentquotaerror"
    r"|creditbalance\w+|arrearage",
    "context": r"context(length|window)exceeded\w*|exceedcontextsizeerror|modelcontextwindowexceeded",
    "bad_call": r"toolusefailed|outputparsefailed|malformedfunctioncall",
    "rejected": r"invalidapikey|authenticationerror|unauthenticated",
    "missing": r"modelnotfound",
    "busy": r"throttl\w+|ratelimit\w*|toomanyrequests\w*|overloaded\w*|resourceexhausted|serviceunavailable\w*",
}
_CODE_IN_TEXT = re.compile(r"\b(?:[a-z]+(?:_[a-z]+)+|(?:[A-Z]+[a-z]+){3,})\b")
"""Gateways quote the code or the exception of the provider behind them in their message."""

_BLOCKED = (
    r"content[_ ](filter|polic|management polic|moderation|violat|exists risk)|\bmoderation\b|\bguardrail"
    r"|(usage|acceptable use|safety|use) (polic|guideline)|safety (system|reason|check|filter|classifier|concern)"
    r"|(prompt|input|content|request|output|response|message)\b.{0,30}\b(flagged|blocked (by|for|due|because))"
    r"|(inappropriate|harmful|unsafe|prohibited|sensitive|disallowed) (content|request|prompt)"
)
_ACCOUNT_ENDED = r"\b(suspended|disabled|revoked|deactivated|terminated|banned|leaked|expired)\b"
_ACCESS = r"\b(key|token|credentials?|authoriz\w+|authenticat\w+|permissions?|region|country|access to)\b"
_NO_CREDIT = (
    r"credit balance|insufficient (credit|balance|funds)|out of credits?|used all (available |your )?credits"
    r"|spend(ing)? limit|budget has been exceeded|reached your specified .{0,20}usage limits"
)
_THROTTLED = r"throttl|rate.?limit|tokens per min|overloaded|please wait before"
_TOO_LONG = r"(prompt|input) is too long|(request|prompt|input)\b.{0,40}exceeds\b.{0,40}(context|maximum)"
_CONTEXT = (
    rf"{_TOO_LONG}|context[_ ](length|size|window|limit)|maximum (prompt|model) length|too many (input )?tokens"
    r"|`inputs` tokens"
)
_BAD_CALL = r"(fail\w*|error|unable)\b.{0,10}pars\w+ (the )?(tool|function)[_ ]call|failed to call a function"
_REFUSES = r"(not support|n't support|unsupported|unrecognized|unknown (field|param)|unexpected|extra (inputs|fields))"
_TOOLS_WORD = r"\b(tools|tool[_ ](choice|use|calling)|function[_ ]calling)\b"
_TOOLS = rf"{_REFUSES}.{{0,60}}{_TOOLS_WORD}|{_TOOLS_WORD}.{{0,60}}({_REFUSES}|requires|not (allowed|enabled))"
_OTHER_API = r"v1/responses|responses (api|endpoint)|not a chat model"


class Failure(NamedTuple):
    kind: Kind
    cause: str
    """With no secret in it."""
    retry_after: float | None = None
    if_repeated: Kind | None = None
    """What the wording of a server's error means, if the same request keeps getting it."""
    written: str = ""
    """The model's own text, where the server could not read a call in it."""

    @property
    def temporary(self) -> bool:
        """Whether the same request may work later."""
        return self.kind in ("unreachable", "timeout", "busy", "malformed")

    @property
    def hint(self) -> str:
        return _HINTS.get("rejected" if self.kind == "forbidden" else self.kind, "")

    @property
    def as_block(self) -> str:
        return f"The provider's safety filter rejected the request. {self.cause}"


class Problem(NamedTuple):
    """An error, in whichever layout a server gave it."""

    status: int | None
    """None where a server sent it with 200, or in a stream, and gave no status of its own."""
    message: str
    codes: tuple[str, ...] = ()
    written: str = ""

    @classmethod
    def read(cls, status: int | None, body: Any) -> "Problem":
        while isinstance(body, list) and body:
            body = body[0]
        if not isinstance(body, dict):
            return cls(status, str(body))
        inner = body.get("error") or body.get("detail")
        fields = {**body, **inner} if isinstance(inner, dict) else body
        nested = [each for name in ("innererror", "metadata") if isinstance(each := fields.get(name), dict)]
        codes = [str(each.get(name) or "") for each in (fields, *nested) for name in ("code", "type", "status")]
        message = fields.get("message") or (inner if isinstance(inner, str) else json.dumps(body, default=str))
        raw = "".join(f" {each['raw']}" for each in nested if "raw" in each)
        stated = next((int(code) for code in codes if re.fullmatch(r"[45]\d\d", code, re.ASCII)), None)
        return cls(status or stated, f"{message}{raw}", tuple(codes), str(fields.get("failed_generation") or ""))

    def kind(self) -> Kind:
        if self.status == 401:
            return "no_credit" if self._by_code() == "no_credit" else "rejected"
        if self.status == 402:
            return "no_credit"
        if coded := self._by_code():
            return coded
        if self.status in (408, 409, 425, 429) or (self.status and self.status >= 500 and self.status != 501):
            return "busy"
        if self.status == 413:
            return "context"
        if self.status == 403:
            return self._forbidden()
        if self.status in (404, 405, 501) or (self.status and self.status < 400):
            return "tools" if self._says(_TOOLS) else "missing"
        return self._by_wording() or ("invalid" if self.status else "busy")

    def if_repeated(self) -> Kind | None:
        """Some servers answer 500 to what is wrong with the request. A full cache that others share is not that."""
        meanings: dict[Kind, str] = {"context": _TOO_LONG, "tools": _TOOLS, "bad_call": _BAD_CALL}
        return self._first(meanings) if self.status == 500 else None

    def _by_code(self) -> Kind | None:
        for given in (self.codes, _CODE_IN_TEXT.findall(self.message[:MAX_SEARCHED])):
            codes = [re.sub(r"[^a-z]", "", code[:100].lower()) for code in given]
            for kind, pattern in _CODES.items():
                if any(re.fullmatch(pattern, code) for code in codes):
                    return kind
        return None

    def _forbidden(self) -> Kind:
        if self.message.lstrip().startswith("<"):
            # A page from a proxy or a firewall says nothing of the provider's reasons.
            return "forbidden"
        meanings: dict[Kind, str] = {"no_credit": _NO_CREDIT, "rejected": _ACCOUNT_ENDED, "blocked": _BLOCKED}
        return self._first(meanings) or ("rejected" if self._says(_ACCESS) else "forbidden")

    def _by_wording(self) -> Kind | None:
        return self._first(
            {
                "no_credit": _NO_CREDIT,
                "busy": _THROTTLED,
                "blocked": _BLOCKED,
                "bad_call": _BAD_CALL,
                "context": _CONTEXT,
                "tools": _TOOLS,
                "missing": _OTHER_API,
                "token_field": rf"^(?=.*{_REFUSES}).*max_completion_tokens",
                "rejected": r"(invalid|incorrect) api.?key|api.?key (is )?(not valid|invalid)",
            }
        )

    def _first(self, meanings: dict[Kind, str]) -> Kind | None:
        return next((kind for kind, pattern in meanings.items() if self._says(pattern)), None)

    def _says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.message[:MAX_SEARCHED], re.IGNORECASE | re.DOTALL))
