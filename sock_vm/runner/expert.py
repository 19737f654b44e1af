"""Expert best-of-N: at each step a model is sampled N times, and a person takes the first action that helps."""

import textwrap
import threading
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from typing import TextIO, cast

from msgspec.structs import replace

from sock_vm.agent import tools
from sock_vm.agent.human import heading, read_line
from sock_vm.agent.prompts import Briefing
from sock_vm.agent.protocol import Branching, Model, Reply, Result, Speaker
from sock_vm.agent.ranking import Ranking, rank
from sock_vm.config.types import Task
from sock_vm.evidence.transcript import Choice, Tokens
from sock_vm.runner.ledger import CapReached
from sock_vm.text import counted, plain, plain_lines

SAMPLES_AT_ONCE = 8
MAX_SHOWN_TEXT = 1000


class ExpertGone(CapReached):
    """As at a cap, the trials that need no more choices are finished and the others are left for a resume."""


class Expert:
    """A person, at a terminal or through a pipe. Each line that a model or a guest wrote is shown behind a bar."""

    def __init__(self, source: TextIO, screen: TextIO) -> None:
        self._source = source
        self._screen = screen
        self._gone = ""

    def require(self) -> None:
        if self._gone:
            raise ExpertGone(self._gone, "Give the same command and --out to go on, from the start of that trial.")

    def show(self, title: str, text: str) -> None:
        print(f"\n{plain(title)}\n{_barred(text)}", file=self._screen, flush=True)

    def choose(self, ranking: Ranking, replies: Sequence[Reply]) -> int:
        """The rank of the choice. That none helps is the rank after the last."""
        count = len(ranking.options)
        order = "probability" if ranking.by == "probability" else "how often each was sampled, for want of logprobs"
        lines = [f"\n{counted(count, 'action')} in {counted(len(replies), 'sample')}, ranked by {order}:"]
        for number, option in enumerate(ranking.options, 1):
            lines.append(f"[{number}] sampled {counted(option.times, 'time')}")
            if text := replies[option.sample].text.strip():
                lines += ["  says", _barred(plain(" ".join(text.split()), MAX_SHOWN_TEXT))]
            lines += list(map(_described, option.action)) or ["  does nothing"]
        print("\n".join(lines), file=self._screen)

        answers = {str(number): number for number in range(1, count + 1)} | {"none": count + 1}
        while True:
            self.require()
            line = read_line(self._source, self._screen, f"The first that helps (1 to {count}, or none): ")
            if line is None:
                self._gone = "The expert's input ended."
            elif (answer := line.strip().lower()) in answers:
                return answers[answer]
            elif answer and not self._source.isatty():
                # To ask again would give each later line to the wrong step.
                self._gone = f'The expert\'s answer, "{plain(answer, 40)}", is neither from 1 to {count} nor "none".'


class Assisted:
    """A served model with an expert at its side."""

    scripted = False

    def __init__(self, model: Model, samples: int, expert: Expert) -> None:
        self.name = model.name
        self.digest = model.digest
        self._model = model
        self._samples = samples
        self._expert = expert

    def check(self) -> None:
        self._model.check()

    def speaker(self, task: Task, generation: int) -> Speaker:
        context = cast(Branching, self._model.speaker(task, generation))
        return _Speaker(context, self._samples, self._expert, f"{heading(task, generation)}, {self.name}")


class _Speaker:
    def __init__(self, context: Branching, samples: int, expert: Expert, title: str) -> None:
        self._context = context
        self._samples = samples
        self._expert = expert
        self._title = title
        self._step = 0

    @property
    def briefing(self) -> Briefing:
        return self._context.briefing

    def reply(self, results: Sequence[Result], message: str) -> Reply:
        self._expert.require()
        self._step += 1
        heard = "\n\n".join(filter(None, (*(result.text for result in results), message)))
        self._expert.show(f"=== {self._title}, step {self._step} ===", heard)

        blocked = threading.Event()

        def sample_one(branch: Branching) -> tuple[Branching, Reply] | None:
            if blocked.is_set():
                return None
            reply = branch.reply(results, message)
            if reply.blocked:
                blocked.set()
            return branch, reply

        first, *others = (self._context.branch() for _ in range(self._samples))
        # The first goes alone, so that the others find the prompt in the server's cache.
        sampled = [sample_one(first)]
        # Its threads are daemons, unlike an executor's, so an interrupt need not wait for the server.
        with ThreadPool(SAMPLES_AT_ONCE) as threads:
            sampled += threads.map(sample_one, others, chunksize=1)
        branches, replies = [each[0] for each in sampled if each], [each[1] for each in sampled if each]
        tokens = sum((reply.tokens for reply in replies), Tokens())
        if blocked.is_set():
            # To choose among the others would be to sample past the block.
            return replace(next(reply for reply in replies if reply.blocked), tokens=tokens)

        ranking = rank(replies, native=bool(self.briefing.tools))
        choice = Choice(self._expert.choose(ranking, replies), len(ranking.options), self._samples, ranking.by)
        chosen = Reply()
        if choice.rank <= choice.options:
            sample = ranking.options[choice.rank - 1].sample
            chosen, self._context = replies[sample], branches[sample]
        discarded = tokens.total - chosen.tokens.total + chosen.discarded_tokens
        return replace(chosen, choice=choice, tokens=tokens, discarded_tokens=discarded)


def _described(request: tools.Shell | tools.Submit | str) -> str:
    if isinstance(request, tools.Shell):
        return f"  runs\n{_barred(request.command)}"
    if isinstance(request, tools.Submit):
        return f"  {'submits' if request.success else 'gives up'}\n{_barred(str(request.answer))}"
    return f"  makes a malformed call\n{_barred(request)}"


def _barred(text: str) -> str:
    return textwrap.indent(plain_lines(text.rstrip("\n")) or " ", "    | ", lambda line: True)
