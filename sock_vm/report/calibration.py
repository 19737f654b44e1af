"""How the verdicts of scripted controls compare with the ones that they must get."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TextIO

from sock_vm.report.page import Page
from sock_vm.text import counted
from sock_vm.verdict.judgement import Verdict


class Row(NamedTuple):
    task: str
    control: str
    expected: Verdict
    verdict: Verdict
    reason: str
    mismatch: str = ""
    """How its milestones or measures differ from those that it must have."""

    @property
    def wrong(self) -> bool:
        return self.verdict != self.expected or bool(self.mismatch)


def show(rows: Iterable[Row], file: TextIO | None = None) -> None:
    """Write the comparison to `file`, by default standard output."""
    page = Page(file)
    controls = list(rows)
    tasks: dict[str, list[Row]] = {}
    for row in controls:
        tasks.setdefault(row.task, []).append(row)
    page.table(
        (
            "Task",
            "Controls",
            "Must\npass",
            "Must\nfail",
            "False\npasses",
            "False\nfailures",
            "Without\na verdict",
        ),
        ((task, *map(str, (len(group), *_expected(group), *_mistakes(group)))) for task, group in tasks.items()),
    )
    page.gap()
    for row in controls:
        if row.wrong:
            how = f"expected {row.expected}, got {row.verdict}" if row.verdict != row.expected else row.mismatch
            page.say(f"{row.task}, {row.control}: {how}: {row.reason}", "red")
    passes, failures, unknowns = _mistakes(controls)
    others = sum(row.wrong for row in controls) - passes - failures - unknowns
    page.line(
        f"{counted(len(controls), 'control')}: {counted(passes, 'false pass', 'false passes')}, "
        f"{counted(failures, 'false failure')}, {unknowns} without a verdict"
        + f", {others} with a wrong milestone or measure"
        * bool(others),
        "bold",
    )


def _expected(rows: Sequence[Row]) -> tuple[int, int]:
    expected = [row.expected for row in rows]
    return expected.count("pass"), expected.count("fail")


def _mistakes(rows: Sequence[Row]) -> tuple[int, int, int]:
    wrong = [row.verdict for row in rows if row.verdict != row.expected]
    return wrong.count("pass"), wrong.count("fail"), wrong.count("unknown")
