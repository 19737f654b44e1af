import math
import random

import pytest

from sock_vm.agent import tools
from sock_vm.agent.protocol import Reply
from sock_vm.agent.ranking import rank
from sock_vm.evidence.transcript import Call


def sample(command, probability=None, text=""):
    logprobs = ((f"{text} shell {command}", math.log(probability)),) if probability else ()
    return Reply(text=text, calls=(tools.call("shell", command=command),), logprobs=logprobs)


def ranked(*replies, native=True):
    ranking = rank(replies, native)
    return [option.action[0].command for option in ranking.options], ranking.by


def test_probability_outranks_how_often_an_action_came_up():
    assert ranked(sample("a", 0.2), sample("a", 0.2), sample("b", 0.3)) == (["b", "a"], "probability")


def test_an_actions_wordings_add_up_and_the_likeliest_stands_for_it():
    replies = [sample("b", 0.3), sample("a", 0.15, "So."), sample("a ", 0.2, "Well.")]
    assert [(option.sample, option.times) for option in rank(replies, True).options] == [(2, 2), (0, 1)]


def test_long_replies_are_told_apart_though_their_probabilities_underflow():
    long = [Reply(calls=sample(name).calls, logprobs=(("x", -1.0),) * size) for name, size in (("a", 900), ("b", 800))]
    assert ranked(*long) == (["b", "a"], "probability")


@pytest.mark.parametrize(
    "logprobs",
    [(), (("shell", math.nan),), (("shell shell", 3.0),), (("shell shell", -math.inf),), (("Use the shell.", -0.1),)],
    ids=["absent", "not a number", "above zero", "infinite", "of the text alone"],
)
def test_one_reply_without_a_sound_probability_makes_it_rank_by_frequency(logprobs):
    odd = Reply(text="Use the shell.", calls=sample("a").calls, logprobs=logprobs)
    assert ranked(sample("b", 0.9), odd, sample("a", 0.01)) == (["a", "b"], "frequency")


def test_in_text_mode_the_probability_of_the_text_is_that_of_the_action():
    replies = [Reply(text=name, calls=sample(name).calls, logprobs=((name, p),)) for name, p in (("a", -2), ("b", -1))]
    assert ranked(*replies, native=False) == (["b", "a"], "probability")


def test_replies_that_would_do_the_same_are_one_action():
    replies = [
        Reply(calls=(Call("submit", '{"answer": 7}'), tools.call("shell", command="never run"))),
        Reply(calls=(Call("submit", '{"success":true,"answer":"7"}'),)),
        Reply(calls=(tools.call("submit", answer="7", success=False),)),
        Reply(text="Hm."),
        Reply(text="Let me think."),
    ]
    assert [(option.sample, option.times) for option in rank(replies, True).options] == [(0, 2), (3, 2), (2, 1)]


def test_frequencies_account_for_every_sample_and_ties_keep_the_order_of_sampling():
    chooser = random.Random(1)
    for _ in range(200):
        names = chooser.choices("abcde", k=chooser.randint(1, 16))
        order, _ = ranked(*map(sample, names))
        assert order == sorted(set(names), key=lambda name: (-names.count(name), names.index(name)))
