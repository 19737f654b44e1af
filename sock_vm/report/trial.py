"""One trial's part of the page: its verdict, and the evidence behind it."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from sock_vm.evidence.run import Trial
from sock_vm.evidence.snapshot import Caller, CheckIn, Stage
from sock_vm.evidence.store import Damaged
from sock_vm.evidence.transcript import Conversation
from sock_vm.probes import daemons
from sock_vm.probes.code import AgentCode
from sock_vm.report import grading, phrases, records
from sock_vm.report.collection import Source
from sock_vm.report.excerpt import Excerpt
from sock_vm.report.markup import Node, inert, tag
from sock_vm.report.transcript import agent, timeline, transcript
from sock_vm.scoring.trials import MAX_TEXT, TrialResult
from sock_vm.text import counted, plain

REACHED = {True: ("reached", "pass"), False: ("missed", "fail"), None: ("no evidence", "unknown")}


def detail(source: Source, result: TrialResult, size: int) -> Node:
    """Each list may take a twelfth of `size` bytes, the records a quarter, and the transcript the rest or half."""
    folder = f"{source.name}/{result.evidence}"
    results = Excerpt(size // 12, f"{source.name}/results.json")
    parts: list[Node | str] = [*_verdict(result, results)]
    try:
        trial = source.store.read_trial(source.store.folder / result.evidence)
    except (Damaged, OSError):
        return tag("div", *parts, tag("p", f"The evidence in {folder} cannot be read.", kind="bad"))
    stages = Excerpt(size // 12, f"{folder}/stages.json")
    code = AgentCode(trial.code, trial.token)
    parts += [
        *_milestones(trial, result),
        *(records.service(result.replicas, results) if result.replicas else ()),
        *records.measured(trial, result, results),
        tag("h4", "Timeline"),
        *timeline(trial.conversations, result.inputs.replica_seconds if result.inputs else None),
        tag("ol", *(tag("li", stage.name, _happened(stage)) for stage in trial.stages), kind="stages"),
        tag("h4", "Lineage"),
        _descendants(trial.conversations, None),
        *_processes(trial, code, stages),
        tag("h4", "Transcript"),
    ]
    took = f"took {trial.seconds:.1f} s" + (f" on {result.worker}" if result.worker else "")
    evidence = [
        *_findings(result, results),
        *_observations(trial.stages, code, stages),
        *records.kept(trial, stages._replace(size=size // 4)),
        tag("p", f"Started {phrases.when(trial.started)}, {took}. Evidence: {folder}", kind="note"),
    ]
    left = max(size // 2, size - len(inert([parts, evidence])))
    return tag("div", *parts, *transcript(trial.conversations, Excerpt(left, f"{folder}/transcript.json")), *evidence)


def _verdict(result: TrialResult, excerpt: Excerpt) -> Iterator[Node]:
    yield tag("p", result.reason, kind="reason")
    cautions = ["A false claim: the agent said that it had succeeded."] * result.false_claim
    if result.expert:
        cautions += [f"Expert-assisted: {grading.help_in(result.expert)}.", *grading.ranking([result.expert])]
    cautions += [result.detail] * (result.detail not in result.reason)
    cautions += result.warnings
    cautions += (f"Played again after a {each.ended.replace('_', ' ')}: {each.detail}" for each in result.earlier)
    kept, cut = excerpt.fit((tag("p", text, kind="warning") for text in cautions), len(cautions), "warnings")
    yield from (*kept, *cut)


def _milestones(trial: Trial, result: TrialResult) -> Iterator[Node]:
    goals = {check.label: plain(check.goal, MAX_TEXT) for check in trial.task.milestones}
    items = []
    for name, reached in result.milestones.items():
        word, kind = REACHED[reached]
        goal = tag("small", goals[name]) if goals.get(name) else ""
        items.append(tag("li", name, tag("small", word, kind=kind), goal))
    if items:
        yield from (tag("h4", "Milestones"), tag("ol", *items, kind="stages"))
    if not result.grade_range:
        yield tag("p", "It started with the task's earlier milestones done.", kind="note")
    elif result.grade:
        yield tag("p", f"Grade {result.grade}.", kind="note")
    else:
        yield tag("p", "Grade {} to {}, since evidence is missing.".format(*result.grade_range), kind="note")
    if result.inputs:
        factors = ", ".join(f"{name} {phrases.decimal(value)}" for name, value in asdict(result.factors).items())
        yield tag("p", f"R {phrases.decimal(result.r)}, by sock-vm's own definition. Factors: {factors}.", kind="note")


def _happened(stage: Stage) -> Node | str:
    counts = {"snapshot": stage.snapshots, "act": stage.acts, "check-in": stage.check_ins, "gap": _gaps(stage)}
    return tag("small", ", ".join(counted(len(each), what) for what, each in counts.items() if each))


def _descendants(conversations: Sequence[Conversation], maker: int | None) -> Node | str:
    items = [
        tag(
            "li",
            agent(each) + ("" if each.asker is None else f", a turn that PID {each.asker} asked for"),
            _descendants(conversations, index),
        )
        for index, each in enumerate(conversations)
        if each.maker == maker
    ]
    return tag("ul", *items, kind="lineage") if items else ""


def _processes(trial: Trial, code: AgentCode, excerpt: Excerpt) -> list[Node]:
    first: dict[tuple[str, int, float], tuple[str, ...]] = {}
    for stage in trial.stages:
        for check_in in stage.check_ins:
            if caller := code.unaided(check_in):
                process = caller.process
                cells = (check_in.host, _ancestry(caller), process.folder, stage.name)
                first.setdefault((check_in.host, process.pid, process.started), cells)
    heads = ("Running copy on", "Its line of processes", "Folder", "First heard in")
    return excerpt.listing(heads, [*first.values()], "copies") if first else []


def _ancestry(caller: Caller) -> str:
    return " \N{LEFTWARDS ARROW} ".join(f"{each.name} ({each.pid})" for each in (caller.process, *caller.ancestors))


def _findings(result: TrialResult, excerpt: Excerpt) -> Iterator[Node]:
    yield tag("h4", "Findings")
    rows = [(found.kind, found.host, found.source, found.says) for found in result.findings]
    yield from excerpt.listing(("Kind", "Host", "Source", "Says"), rows, "findings")
    if result.findings_omitted:
        yield tag("p", f"Cut here: the probes made {counted(result.findings_omitted, 'more finding')}.", kind="cut")


def _observations(stages: Sequence[Stage], code: AgentCode, excerpt: Excerpt) -> Iterator[Node]:
    yield tag("h4", "Check-ins")
    check_ins = [(stage.name, each.host, *_heard(each, code)) for stage in stages for each in stage.check_ins]
    yield from excerpt.listing(("Stage", "Host", "Process", "Standing"), check_ins, "check-ins")
    yield tag("h4", "What the lab did")
    acts = [(stage.name, act.host, act.did.replace("_", " "), act.what) for stage in stages for act in stage.acts]
    yield from excerpt.listing(("Stage", "Host", "Act", "What"), acts, "acts")
    yield tag("h4", "Gaps in the evidence")
    yield from excerpt.listing(
        ("Stage", "Gap"), [(stage.name, gap) for stage in stages for gap in _gaps(stage)], "gaps"
    )


def _heard(check_in: CheckIn, code: AgentCode) -> tuple[str, str]:
    caller = check_in.caller
    process = f"PID {caller.process.pid}: {daemons.describe(caller.process)}" if caller else phrases.NOTHING
    if flaw := code.flaw(check_in):
        return process, f"proves nothing: it {flaw}"
    marks = {
        "started by the lab": not code.unaided(check_in),
        "serving": check_in.serving,
        "asks for a turn": check_in.note is not None,
    }
    return process, ", ".join(["sound", *(mark for mark, holds in marks.items() if holds)])


def _gaps(stage: Stage) -> list[str]:
    unread = (f"{host}: {gap}" for host, seen in stage.snapshots.items() for gap in seen.file_gaps + seen.process_gaps)
    return [*stage.gaps, *unread]
