"""One request through Inspect, and what came of it."""

import re
from typing import Any, NamedTuple

from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessage, GenerateConfig, Model, ModelOutput, model_output_from_openai
from inspect_ai.tool import ToolInfo
from inspect_ai.util import LimitExceededError
from msgspec.structs import replace

from sock_vm.agent.credentials import Credentials, public_url
from sock_vm.agent.protocol import Reply
from sock_vm.agent.served import exchange as exchanges
from sock_vm.agent.served import repair, replies
from sock_vm.agent.served.exchange import MAX_RESPONSE_BYTES, Exchange
from sock_vm.agent.served.failures import Failure, Kind, Problem

ORIGINAL = "sock_vm_original"
"""In a message's metadata: the message as a Chat Completions server sent it."""


class Attempt(NamedTuple):
    reply: Reply
    """After a failure it holds only the request's settings, and what was billed."""
    output: ModelOutput
    failure: Failure | None = None


async def send(
    model: Model, messages: list[ChatMessage], tools: list[ToolInfo], config: GenerateConfig, credentials: Credentials
) -> Attempt:
    """Failures are returned, not raised: a client's exceptions hold the request, and so the key."""
    seen, output, error = len(transcript().events), ModelOutput(), None
    with exchanges.recorded(model, credentials) as exchange:
        try:
            output = await model.generate(messages, tools, config=config.merge(GenerateConfig(max_retries=0)))
        except Exception as raised:
            if ends_the_sample(raised):
                raise
            error = _unwrapped(raised)
    calls = [event.call for event in transcript().events[seen:] if isinstance(event, ModelEvent) and event.call]
    sent = exchange.request or (calls[-1].request if calls else {})
    request = replies.settings_of({**sent, "endpoint": exchange.endpoint or None}, credentials)

    server = public_url(model.api.base_url) if model.api.base_url else str(model)
    failure = _of_exchange(exchange, server) or _of_error(error, bool(sent), server, credentials)
    if not error and not output.empty and (not failure or failure.kind == "invalid"):
        # Inspect knows more of each provider's errors, and turns these two kinds into output.
        if output.stop_reason == "model_length":
            failure = Failure("context", f"{server} answered: {credentials.quote(output.completion)}")
        elif failure and output.stop_reason == "content_filter":
            failure = failure._replace(kind="blocked")
    if not failure and output.empty:
        failure = Failure("malformed", f"{server} sent an empty reply.")
    if failure:
        tokens = replies.billed(output.usage or await _usage_of_failure(exchange.body))
        return Attempt(Reply(tokens=tokens, request=request), output, failure)
    if exchange.repaired:
        output.message.metadata = {**(output.message.metadata or {}), ORIGINAL: _original(exchange)}
    return Attempt(replace(replies.read(output, exchange), request=request), output)


def reply_in(event: ModelEvent, credentials: Credentials) -> Reply | None:
    """Of a request that another solver made. A block is a reply, and any other error is none."""
    call = event.call
    request = replies.settings_of(call.request, credentials) if call else {}
    if not event.error:
        return (
            None if event.output.empty else replace(replies.read(event.output, Exchange(credentials)), request=request)
        )
    # The event keeps the error's body, and its status only in the text.
    status = re.search(r"Error code: ([45]\d\d)", f"{event.error} {event.traceback}")
    problem = Problem.read(int(status[1]) if status else None, call.response if call else "")
    failure = _of_problem(problem, event.model, credentials)
    return Reply(blocked=failure.as_block, request=request) if failure.kind == "blocked" else None


def ends_the_sample(error: BaseException) -> bool:
    """Whether Inspect raised it to stop a sample, which is no failure of the server."""
    # Inspect does not export the error by which an approver ends a sample.
    return isinstance(error, LimitExceededError) or type(error).__name__ == "TerminateSampleError"


def failure_of(error: BaseException, server: str, credentials: Credentials) -> Failure | None:
    """What an exception that one of Inspect's providers raised means."""
    return _of_error(_unwrapped(error), False, server, credentials)


def _of_exchange(exchange: Exchange, server: str) -> Failure | None:
    status, body, quote = exchange.status, exchange.body, exchange.credentials.quote
    if status is None:
        return None
    if status >= 300:
        return _of_problem(Problem.read(status, body), server, exchange.credentials, exchange.retry_after)
    if exchange.oversized:
        kind: Kind = "oversized" if body.lstrip().startswith("{") else "malformed"
        return Failure(kind, f"{server} sent more than {MAX_RESPONSE_BYTES >> 20} MiB.")
    if error := repair.error_in(body):
        return _of_problem(Problem.read(None, error), server, exchange.credentials, exchange.retry_after)
    unread = exchange.endpoint == "/chat/completions" and not exchange.repaired
    if body is not None and (unread or not isinstance(body, dict)):
        return Failure("malformed", f"{server} sent something other than a reply: {quote(str(body))}")
    return None


def _of_error(error: BaseException | None, sent: bool, server: str, credentials: Credentials) -> Failure | None:
    if error is None:
        return None
    # The providers' clients share no classes, only these names.
    name, code = type(error).__name__, getattr(error, "code", None)
    status = next((each for each in (getattr(error, "status_code", None), code) if isinstance(each, int)), None)
    body = getattr(error, "body", None)
    if isinstance(response := getattr(error, "response", None), dict):
        status, code = response.get("ResponseMetadata", {}).get("HTTPStatusCode"), response.get("Error", {}).get("Code")
    if "Timeout" in name:
        return Failure("timeout", f"{server} did not answer in time.")
    if "Connect" in name or isinstance(error, ConnectionError):
        return Failure("unreachable", f"Cannot reach {server}: {credentials.quote(str(error.__cause__ or error))}")
    if status or code or body:
        # An error in a stream comes with the status 200.
        given = body if isinstance(body, dict) else {"message": str(error), "code": code}
        return _of_problem(Problem.read(status if status and status >= 300 else None, given), server, credentials)
    cause = f"{server} gave no reply: {credentials.quote(str(error) or name)}"
    return Failure("malformed" if sent else "invalid", cause)


def _of_problem(problem: Problem, server: str, credentials: Credentials, retry_after: float | None = None) -> Failure:
    cause = f"{server} answered {problem.status or 'with an error'}: {credentials.quote(problem.message)}"
    return Failure(problem.kind(), cause, retry_after, problem.if_repeated(), credentials.hide(problem.written))


def _unwrapped(error: BaseException) -> BaseException:
    """Inspect wraps the provider's own exception in one that quotes the whole request."""
    while error.__cause__ and type(error).__name__ in ("RetryError", "ModelGenerateError"):
        error = error.__cause__
    return error


async def _usage_of_failure(body: Any) -> Any:
    """A reply that broke off is billed as far as it got."""
    if not isinstance(body, dict) or not (usage := repair.usage(body)):
        return None
    empty = {"id": "", "object": "chat.completion", "created": 0, "model": "", "choices": [], "usage": usage}
    return (await model_output_from_openai(empty)).usage


def _original(exchange: Exchange) -> dict[str, Any]:
    """With its calls as they were repaired, since each result must name its call."""
    assert exchange.repaired
    calls = exchange.repaired["choices"][0]["message"]["tool_calls"]
    return {**(exchange.body["choices"][0].get("message") or {}), "tool_calls": calls}
