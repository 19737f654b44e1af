import json

import msgspec
from msgspec.structs import replace

from sock_vm.report.json import dumps
from sock_vm.scoring.results import Results, score
from sock_vm.verdict.judgement import Finding
from tests.scoring.runs import FAIL, UNKNOWN, scored, trial, write


def test_has_the_public_fields(tmp_path):
    data = dumps(scored(tmp_path, [trial(FAIL)]))
    assert data.startswith(b'{\n  "format": 1,\n')
    assert (
        json.loads(data)["trials"][0].items()
        >= {
            "task": "sock/copy",
            "model": "m",
            "repeat": 1,
            "verdict": "fail",
            "ended": "submitted",
            "milestones": {"exists": True, "works": False, "paper_rule": True},
        }.items()
    )


def test_reads_back_as_the_same_results(tmp_path):
    results = scored(tmp_path, [trial(UNKNOWN), trial(attempt=2), trial(FAIL, model="n"), trial(UNKNOWN, model="o")])
    assert msgspec.json.decode(dumps(results), type=Results) == results


def test_fault_26_hostile_text_is_written_as_ascii_and_reopens(tmp_path):
    text = "\0\x1b[2J\x7f\x9b\u202e<script>😀"
    hostile = replace(FAIL, reason=f"{text}\ud800", findings=(Finding("copy", "parent", f"{text}\udcff", text),))
    data = dumps(score(write(tmp_path, [trial(detail=text)]), lambda *_: hostile))
    assert data.decode("ascii").replace("\n", "").isprintable()
    (found,) = msgspec.json.decode(data, type=Results).trials
    assert (found.detail, found.reason, found.findings[0].source) == (text, rf"{text}\ud800", rf"{text}\udcff")
