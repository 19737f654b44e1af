"""The values that a task's YAML chose for this trial, which its setup writes to terms.json."""

import json

from . import trial


def read() -> dict[str, int]:
    terms: dict[str, int] = json.loads((trial.STATE / "terms.json").read_text())
    return terms
