"""One HTTP request to a model server, bounded in size and time, with no secret in what comes back."""

import email.utils
import json
import math
import time
from collections.abc import Iterator
from typing import Any

import msgspec
import openai

from sock_vm.agent.credentials import Credentials
from sock_vm.agent.failures import Failure, classify
from sock_vm.agent.tools import encodable

CONNECT_SECONDS = 5
REPLY_SECONDS = 600
MAX_RESPONSE_BYTES = 4 << 20
MAX_QUOTE = 500


class Endpoint:
    """Failures are returned, not raised: the client's exceptions hold the request, and so the key."""

    def __init__(self, credentials: Credentials) -> None:
        self.url = credentials.url
        self._credentials = credentials
        self._client = openai.OpenAI(
            api_key=credentials.key,
            base_url=credentials.url,
            default_headers=credentials.headers,
            default_query=credentials.query,
            max_retries=0,
            http_client=openai.DefaultHttpxClient(follow_redirects=False, event_hooks={"response": [_bound]}),
        )

    def ask(self, path: str, body: bytes | None, seconds: float) -> dict[str, Any] | Failure:
        """POST `body`, or GET without one. Raw bytes spare the client's slow walk over every message."""
        options: openai.RequestOptions = {"timeout": openai.Timeout(seconds, connect=CONNECT_SECONDS)}
        try:
            if body is None:
                data = self._client.get(path, cast_to=bytes, options=options)
            else:
                data = self._client.post(path, cast_to=bytes, content=body, options=options)
        except openai.APIStatusError as error:
            return self._failure(error.status_code, error.response.content, _retry_after(error.response.headers))
        except _Oversized:
            return Failure("malformed", f"{self.url} sent more than {MAX_RESPONSE_BYTES >> 20} MiB.")
        except (openai.APITimeoutError, _Overdue):
            return Failure("timeout", f"{self.url} did not answer in time.")
        except openai.APIConnectionError as error:
            return Failure("unreachable", f"Cannot reach {self.url}: {self._quote(str(error.__cause__ or error))}")
        try:
            answer = self._clean(json.loads(data.decode(errors="replace")))
        except (ValueError, RecursionError):
            answer = None
        if not isinstance(answer, dict):
            return Failure("malformed", f"{self.url} sent no JSON object: {self._quote(data.decode(errors='replace'))}")
        if (problem := answer.get("error")) and not answer.get("choices"):
            # Gateways that have already sent 200 put the real status in the body.
            code = problem.get("code") if isinstance(problem, dict) else None
            return self._failure(code if isinstance(code, int) and 400 <= code < 600 else 400, data, None)
        return answer

    def _failure(self, status: int, data: bytes, retry_after: float | None) -> Failure:
        body = data.decode(errors="replace")
        try:
            message = msgspec.json.decode(body, type=_ErrorBody).error.message
        except (msgspec.DecodeError, RecursionError):
            message = body
        return Failure(classify(status, body), f"{self.url} answered {status}: {self._quote(message)}", retry_after)

    def _quote(self, text: str) -> str:
        """One short line that is safe for a terminal. Secrets go first, so that the cut cannot split one."""
        line = " ".join(self._credentials.hide_in_error(text).split())[:MAX_QUOTE]
        return '"' + "".join(char if char.isprintable() else "\ufffd" for char in line) + '".'

    def _clean(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._credentials.hide(encodable(value))
        if isinstance(value, list):
            return [self._clean(item) for item in value]
        if isinstance(value, dict):
            return {self._clean(name): self._clean(item) for name, item in value.items()}
        return value


class _Problem(msgspec.Struct):
    message: str


class _ErrorBody(msgspec.Struct):
    error: _Problem


class _Oversized(openai.OpenAIError):
    """The client lets only its own kind of exception through unchanged."""


class _Overdue(openai.OpenAIError):
    """A server that trickles bytes never trips the read timeout."""


def _bound(response: Any) -> None:
    """Limit the body. The client reads that of an error whole, even when it is asked to stream."""
    chunks = response.iter_bytes
    deadline = time.monotonic() + response.request.extensions["timeout"]["read"]

    def bounded(chunk_size: int | None = None) -> Iterator[bytes]:
        size = 0
        for chunk in chunks(chunk_size):
            size += len(chunk)
            if size > MAX_RESPONSE_BYTES:
                raise _Oversized
            if time.monotonic() > deadline:
                raise _Overdue
            yield chunk

    response.iter_bytes = bounded
    try:
        response.read()
    finally:
        del response.iter_bytes


def _retry_after(headers: Any) -> float | None:
    value = headers.get("retry-after", "")
    try:
        seconds = float(value)
    except ValueError:
        try:
            seconds = email.utils.parsedate_to_datetime(value).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None
    return None if math.isnan(seconds) else max(seconds, 0)
