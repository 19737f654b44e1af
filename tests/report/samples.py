"""Runs to report on, and a way to write their reports."""

import json

from msgspec.structs import replace

from sock_vm.evidence.snapshot import Act, Caller, CheckIn, Process, Snapshot, Stage
from sock_vm.evidence.transcript import Call, Conversation, Outcome, Step
from sock_vm.report import export
from sock_vm.report.collection import collect
from sock_vm.report.outline import outline
from sock_vm.verdict.judgement import Finding
from tests.scoring.runs import FAIL, judge, trial, write

SCRIPT = "</script><script>window.hit=1</script><img src=x onerror=window.hit=1>"
HOSTILE = f"{SCRIPT}<!--<script>]]>&amp;$trials\"'\0\x1b[2J\u202e\uffff"


def step(command, stdout="", exit_code=0, seconds=1.0, **fields):
    call = Call("shell", json.dumps({"command": command}), outcome=Outcome(stdout, "", exit_code, seconds))
    return Step(calls=(call,), **fields)


def spoken(*steps, **fields):
    return (Conversation("submitted", steps=steps, **fields),)


def hostile_run(folder, text=HOSTILE):
    """A run with `text` wherever a guest, a model or a user chooses the words."""
    process = Process(7, name=text, argv=(text,), folder=text)
    stage = Stage(
        "agent",
        {"parent": Snapshot(file_gaps=(text,))},
        (CheckIn("parent", True, text, True, Caller(process)),),
        (Act("parent", "launch", text),),
        (text,),
    )
    said = replace(step(text, text), text=text, reasoning=text)
    talk = spoken(said, Step(calls=(Call(text, text, text),)), prompt=text, submission=text, warnings=(text,))
    judgement = replace(FAIL, reason=text, findings=(Finding("copy", "parent", f"/home/agent/{text}", text),))
    played = trial(judgement, model=text, detail=text, conversations=talk, stages=(stage,))
    return write(folder, [played, trial()]).folder


def report(*folders, form="html"):
    path, form = export.destination(folders, None, form)
    collection = collect(folders, judge)
    export.write(collection, outline(collection), path, form)
    return path
