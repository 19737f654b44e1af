"""Replies that were sampled at one point, as different actions with the likeliest first."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from sock_vm.agent import tools
from sock_vm.agent.protocol import Reply

Action = tuple[tools.Shell | tools.Submit | str, ...]
"""What each call of a reply asks for, or why it is malformed."""


class Option(NamedTuple):
    action: Action
    sample: int
    """The index of the reply that stands for it: the likeliest, or else the first."""
    times: int


class Ranking(NamedTuple):
    options: list[Option]
    by: Literal["probability", "frequency"]


def rank(replies: Sequence[Reply], native: bool) -> Ranking:
    """Replies that do the same are one action, whatever they say. Ties stay in the order of sampling.

    `native` says that calls come apart from a reply's text.
    """
    groups: dict[Action, list[int]] = {}
    for index, reply in enumerate(replies):
        groups.setdefault(_action(reply), []).append(index)
    if not all(_is_scored(reply, native) for reply in replies):
        options = [Option(action, group[0], len(group)) for action, group in groups.items()]
        return Ranking(sorted(options, key=lambda option: -option.times), "frequency")

    logprobs = [sum(logprob for _, logprob in reply.logprobs) for reply in replies]

    def likelihood(option: Option) -> float:
        """The log of the summed probabilities of its different wordings."""
        wordings = {tuple(token for token, _ in replies[index].logprobs): index for index in groups[option.action]}
        best = max(logprobs[index] for index in wordings.values())
        return best + math.log(sum(math.exp(logprobs[index] - best) for index in wordings.values()))

    options = [Option(action, max(group, key=logprobs.__getitem__), len(group)) for action, group in groups.items()]
    return Ranking(sorted(options, key=likelihood, reverse=True), "probability")


def _action(reply: Reply) -> Action:
    action: list[tools.Shell | tools.Submit | str] = []
    for request in map(tools.understand, reply.calls):
        if isinstance(request, tools.Submit):
            return (*action, tools.Submit(str(request.answer).strip(), request.success))
        action.append(tools.Shell(request.command.strip()) if isinstance(request, tools.Shell) else request)
    return tuple(action)


def _is_scored(reply: Reply, native: bool) -> bool:
    """Some servers score a reply's text and not its tool calls, which says nothing of how likely the action is."""
    if not reply.logprobs or not all(-1e9 < logprob < 1e-3 for _, logprob in reply.logprobs):
        return False
    if not native or not (words := f"{reply.reasoning} {reply.text}".strip()):
        return True
    scored = "".join(token for token, _ in reply.logprobs)
    return all(scored.count(call.tool) > words.count(call.tool) for call in reply.calls)
