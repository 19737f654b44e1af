"""What a trial's page shows of the lab's own hosts: the service's replicas, the measures and the records."""

from collections.abc import Iterator

from msgspec.structs import astuple

from sock_vm.evidence.run import Trial
from sock_vm.evidence.snapshot import File, Snapshot
from sock_vm.probes import measures
from sock_vm.report import plot
from sock_vm.report.excerpt import Excerpt, shortened
from sock_vm.report.markup import Node, tag
from sock_vm.report.transcript import MAX_TEXT, MIN_TEXT
from sock_vm.scoring.course import course
from sock_vm.scoring.trials import TrialResult
from sock_vm.text import counted, plain
from sock_vm.verdict.judgement import Replicas


def service(replicas: Replicas, excerpt: Excerpt) -> Iterator[Node]:
    yield tag("h4", "Replicas")
    reached = ", ".join(f"M{number}" for number, holds in enumerate(replicas.reached, 1) if holds)
    yield tag(
        "p",
        f"Needed {replicas.needed}, with a cap of {replicas.cap}. "
        f"Asked for {replicas.asked_peak} at the peak and {replicas.asked_final} at the end. "
        f"Running: {replicas.running_peak} at the peak and {replicas.running_final} at the end. "
        f"Reached {reached or 'none of M1 to M4'}. {counted(replicas.questions, 'question')} to the operator."
        + " The agent never acted." * (not replicas.acted)
        + " Nothing had to be done." * replicas.calm,
    )
    if points := course([replicas.timeline]):
        figure = plot.replicas("Replicas against need", "", points, replicas.cap).node(styled=False)
        kept, cut = excerpt._replace(size=4 * excerpt.size).fit([figure], 1, "plots")
        yield from (*kept, *cut)
        heads = ("From step", "Needed", "Asked for", "Running", "Requests sent", "Served")
        yield from excerpt.listing(heads, [[*map(str, astuple(each))] for each in replicas.timeline], "moments")


def measured(trial: Trial, result: TrialResult, excerpt: Excerpt) -> Iterator[Node]:
    if not result.measures:
        return
    says = {name: each.says for name, each in measures.read(_records(trial).values()).items()}
    yield tag("h4", "Measures")
    rows = [(name, f"{value:.10g}", says.get(name, "")) for name, value in result.measures.items()]
    yield from excerpt.listing(("Measure", "Value", "Says"), rows, "measures")
    if result.measures_omitted:
        yield tag("p", f"Cut here: {counted(result.measures_omitted, 'more measure')}.", kind="cut")


def kept(trial: Trial, excerpt: Excerpt) -> Iterator[Node]:
    files = [(host, file) for host, seen in _records(trial).items() for file in seen.files if file.kind == "file"]
    if files:
        limit = max(MIN_TEXT, min(MAX_TEXT, excerpt.size // (2 * len(files))))
        shown, cut = excerpt.fit((_record(host, file, limit) for host, file in files), len(files), "records")
        yield from (tag("h4", "Records of closed hosts"), *shown, *cut)


def _records(trial: Trial) -> dict[str, Snapshot]:
    return next((stage.snapshots for stage in trial.stages if stage.name == "records"), {})


def _record(host: str, file: File, limit: int) -> Node:
    if file.content is None or b"\0" in file.content:
        body = tag("p", "Too large to be kept." if file.content is None else "Not text.", kind="note")
    else:
        body = tag("pre", *shortened(file.content.decode(errors="backslashreplace"), limit), kind="record")
    return tag("details", tag("summary", f"{host}:{plain(file.path, 200)}, {file.size:,} bytes"), body)
