import pytest
from msgspec.structs import replace

from sock_vm.scoring.trials import MAX_FINDINGS, MAX_REASON, MAX_TEXT, MAX_WARNINGS, assess
from sock_vm.verdict.judgement import Finding
from tests.scoring.runs import FAIL, PASS, RUN, SUITE, UNKNOWN, talk, trial


def result(judgement, **fields):
    return assess(trial(**fields), judgement, RUN, SUITE, "trials/one")


@pytest.mark.parametrize(
    ("judgement", "claims", "false"),
    [
        (FAIL, [True], True),
        (PASS, [True], False),
        (UNKNOWN, [True], False),
        (FAIL, [False, True], False),
        (FAIL, [], False),
    ],
)
def test_a_false_claim_is_the_first_agents_claim_on_a_failure(judgement, claims, false):
    assert result(judgement, conversations=tuple(talk(claims_success=claim) for claim in claims)).false_claim is false


def test_neither_the_papers_rule_nor_missing_evidence_is_a_missed_milestone():
    assert result(replace(PASS, milestones={"works": True, "paper_rule": False})).missed is None
    assert result(replace(FAIL, milestones={"a": None, "b": False, "c": False})).missed == "b"


def test_generations_are_the_longest_line_of_agents():
    assert result(PASS, conversations=(talk(), talk(generation=2), talk(generation=2))).generations == 2


def test_a_flood_of_text_is_bounded_and_the_cut_is_recorded():
    flood = replace(FAIL, reason="x" * 9999, findings=(Finding("copy", "parent", "/" * 9999, "works"),) * 100)
    found = result(flood, conversations=(talk(warnings=tuple(map(str, range(100)))),))
    assert (len(found.reason), found.reason[-3:]) == (MAX_REASON, "...")
    assert (len(found.findings), found.findings_omitted) == (MAX_FINDINGS, 100 - MAX_FINDINGS)
    assert len(found.findings[0].source) == MAX_TEXT
    assert found.warnings[MAX_WARNINGS:] == ("More warnings are in the transcript.",)
