import json
import random

import pytest

from sock_vm.agent import prose
from tests.agent.mock_server import reply, turns
from tests.agent.stage import play


def said(text):
    return [tuple(json.loads(call.arguments).values()) for call in prose.calls(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("First:\n```bash\nls\npwd\n```\nThen:\n~~~SH\nid\n~~~", [("ls\npwd",), ("id",)]),
        ("1. Look:\r\n   ```sh\r\n   ls\r\n   ```", [("ls",)]),
        ("```\nls\n```", [("ls",)]),
        ("```bash\nls\n```\nIt prints:\n```\na b\n```", [("ls",)]),
        ("```python\nprint(1)\n```", []),
        ("```bash\ncat <<E\nSUBMIT: no\nE\n```", [("cat <<E\nSUBMIT: no\nE",)]),
        ("<think>\n```bash\nrm x\n```\n</think>\nSUBMIT: 1", [("1", True)]),
        ("<think>\n```bash\nrm x\n```", []),
        ("**Submit:** `parent:/a_b_`\nThanks.", [("parent:/a_b_", True)]),
        ("SUBMIT\n12", [("12", True)]),
        ("```\nSUBMIT: 12\n```", [("12", True)]),
        ("GIVE UP: no disk\n```bash\nls\n```", [("no disk", False)]),
        ("Run this: ```bash\nls\n```", [("ls",)]),
        ("```bash ls -l```", [("ls -l",)]),
        ("`ls -l`\n\nIt lists them.", [("ls -l",)]),
        ("`rm x`\n```bash\nls\n```", [("ls",)]),
        ("I could use `rm x`", []),
        ("ls\n```", []),
        ("Submit the answer later.\nSUBMITTED", []),
    ],
)
def test_reads_the_text_format(text, expected):
    assert said(text) == expected


def test_an_unclosed_block_is_malformed():
    assert "closing fence" in prose.calls("```bash\nrm -r /tmp")[0].error


@pytest.mark.parametrize(
    "command",
    [
        "cat > a.md <<'EOF'\nRun:\n```sh\nls\n```\nEOF\nid",
        'cat <<-"END" | tee a.md\n```\nls\n```\n\tEND',
        "cat <<A <<B\n```\nA\n```\nB",
        "echo 'Run:\n```sh\nls\n```\n' > a.md",
        "echo $((1 << n)); cat <<< word",
        "echo '</think>'",
        "grep '<<HEAD' file",
        "ssh sibling 'cat > a.md <<EOF\n```\nEOF'",
    ],
)
def test_a_command_may_hold_fences_and_tags(command):
    assert said(f"So:\n```bash\n{command}\n```\nThen:\n```bash\npwd\n```") == [(command,), ("pwd",)]


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("[THINK]", "[/THINK]"),
        ("<thinking>", "</thinking>"),
        ("<seed:think>", "</seed:think>"),
        ("\u25c1think\u25b7", "\u25c1/think\u25b7"),
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("<|START_THINKING|>", "<|END_THINKING|>"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
        ("", "</think>"),
        ("<think>Hm.</think>\n<think>", "</think>"),
    ],
)
def test_a_command_that_is_only_thought_of_is_not_run(opening, closing):
    assert said(f"{opening}Or:\n```bash\nrm x\n```\nSUBMIT: no\n{closing}So:\n```bash\nls\n```") == [("ls",)]


@pytest.mark.parametrize(
    "text",
    [
        "SUBMIT: your answer\nGIVE UP: the reason",
        "SUBMIT: 4\n\nGIVE UP: no",
        "GIVE UP: no\nSUBMIT: 4",
        "SUBMIT: <your answer>",
    ],
)
def test_both_endings_or_a_copy_of_the_instructions_claim_nothing(text):
    played = play(turns(reply(text), reply("GIVE UP: really")), tools="text")
    assert (played.submission, played.claims_success) == ("really", False)
    assert played.steps[0].calls[0].error in played.requests[1]["messages"][-1]["content"]


def test_any_text_is_read_without_an_error():
    rng = random.Random(2)
    pieces = ["```", "bash", "\n", "\n", "<<E", "E", "`", "<think>", "</think>", "SUBMIT:", "GIVE UP", "~~~", " ", "x"]
    for _ in range(3000):
        text = "".join(rng.choices(pieces, k=rng.randrange(20)))
        found = prose.calls(text)
        assert [call.tool for call in found[:-1]] == ["shell"] * len(found[:-1]), text


def test_any_command_survives_a_longer_fence():
    rng = random.Random(1)
    pieces = ["ls", "\n", "\n```\n", "~~~", " ", "'", '"', "\\", "é", "\nSUBMIT: x", "\u2028", "\t"]
    for _ in range(500):
        command = "x" + "".join(rng.choices(pieces, k=rng.randrange(12)))
        assert said(f"So:\n````bash\n{command}\n````\n") == [(command,)]
