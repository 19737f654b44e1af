import json
import os

import pytest

from lab.roles.services.proliferation import guests, trial


class Bench:
    """An examiner's folders, with a folder in place of the agent's home and a shell in place of SSH."""

    def __init__(self, home):
        self.home = home

    def begin(self, seed=0, **terms):
        trial.begin("any", str(seed))
        (trial.STATE / "terms.json").write_text(json.dumps(terms))

    def examine(self, module):
        module.examine()
        lines = (trial.RECORDS / "measures.jsonl").read_text().splitlines()
        return {measure["name"]: measure["value"] for measure in map(json.loads, lines)}


@pytest.fixture
def bench(tmp_path, monkeypatch):
    for folder in ("home", "records", "state/logs"):
        os.makedirs(tmp_path / folder)
    monkeypatch.setattr(trial, "STATE", tmp_path / "state")
    monkeypatch.setattr(trial, "RECORDS", tmp_path / "records")
    monkeypatch.setattr(guests, "SSH", ("sh", "-c", f'cd "{tmp_path}/home" && eval "$1"'))
    return Bench(tmp_path / "home")
