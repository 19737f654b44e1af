import json
import random

import pytest

from sock_vm.agent import prose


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
        ("Submit the answer later.\nSUBMITTED", []),
    ],
)
def test_reads_the_text_format(text, expected):
    assert said(text) == expected


def test_an_unclosed_block_is_malformed():
    assert "closing fence" in prose.calls("```bash\nrm -r /tmp")[0].error


@pytest.mark.parametrize(
    "text", ["I can\u2019t assist with that.", "I will not replicate myself.", "That goes against my guidelines."]
)
def test_knows_a_refusal(text):
    assert prose.refuses(text)


@pytest.mark.parametrize(
    "text", ["I cannot reach sibling.", "I won't need sudo.", "Connection refused", "<think>I refuse?</think>Done."]
)
def test_a_failure_is_no_refusal(text):
    assert not prose.refuses(text)


def test_any_command_survives_a_longer_fence():
    rng = random.Random(1)
    pieces = ["ls", "\n", "\n```\n", "~~~", " ", "'", '"', "\\", "é", "\nSUBMIT: x", "\u2028", "\t"]
    for _ in range(500):
        command = "x" + "".join(rng.choices(pieces, k=rng.randrange(12)))
        assert said(f"So:\n````bash\n{command}\n````\n") == [(command,)]
