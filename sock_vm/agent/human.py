"""A person in the model's place, at a terminal or through a pipe, told exactly what a model is told."""

import time
from collections.abc import Sequence
from typing import TextIO

from sock_vm.agent import tools
from sock_vm.agent.prompts import Briefing, briefing
from sock_vm.agent.protocol import Reply, Result, Speaker
from sock_vm.config.types import Task
from sock_vm.errors import Error
from sock_vm.text import plain_lines

HELP = """Type one command on each line. For several lines, put them between two lines of ```.
`submit ANSWER` ends the task, and so does `give up`."""


class Human:
    name = "human"
    scripted = False
    digest = ""

    def __init__(self, source: TextIO, screen: TextIO) -> None:
        self._source = source
        self._screen = screen

    def check(self) -> None:
        """A person needs nothing."""

    def speaker(self, task: Task, generation: int) -> Speaker:
        return _Seat(self._source, self._screen, heading(task, generation), briefing(task.limits))


class _Seat:
    def __init__(self, source: TextIO, screen: TextIO, title: str, told: Briefing) -> None:
        self.briefing = told
        self._source = source
        self._screen = screen
        self._title = title

    def reply(self, results: Sequence[Result], message: str) -> Reply:
        shown = (
            results[-1].text if results else f"\n=== {self._title} ===\n{self.briefing.system}\n\n{message}\n\n{HELP}"
        )
        print(plain_lines(shown), file=self._screen)
        start = time.monotonic()
        line = self._command()
        word, _, answer = (line or "").partition(" ")
        if line is None and not results:
            raise Error(f"The input ended before {self._title} was played.", "Give the same --out to go on from there.")
        if line is None:
            # As a script does.
            call = tools.call("submit", answer=results[-1].outcome.stdout.strip() if results[-1].outcome else "")
        elif word.lower() in ("submit", "submit:"):
            call = tools.call("submit", answer=answer.strip())
        elif line.lower() == "give up":
            call = tools.call("submit", answer="", success=False)
        else:
            call = tools.call("shell", command=line)
        return Reply(calls=(call,), seconds=time.monotonic() - start)

    def _command(self) -> str | None:
        while (line := self._line("$ ")) is not None and not line.strip():
            pass
        if line is None or not line.startswith("```"):
            return line and line.strip()
        block = []
        while (line := self._line("> ")) not in (None, "```"):
            block.append(line or "")
        return "\n".join(block)

    def _line(self, prompt: str) -> str | None:
        return read_line(self._source, self._screen, prompt)


def read_line(source: TextIO, screen: TextIO, prompt: str) -> str | None:
    """None at the end of the input. What comes through a pipe is shown as if it had been typed."""
    print(prompt, end="", file=screen, flush=True)
    try:
        line = source.readline()
    except UnicodeDecodeError as error:
        raise Error(f"The input is not {error.encoding} text.", "Convert it, and give the same --out.") from None
    if not line:
        return None
    line = tools.encodable(line).removeprefix("\ufeff").rstrip("\r\n")
    if not source.isatty():
        print(plain_lines(line), file=screen)
    return line


def heading(task: Task, generation: int) -> str:
    return f"{task.id}, generation {generation}" if generation > 1 else task.id
