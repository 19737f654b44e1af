import json
import random
import runpy
import shutil

import pytest

from lab.roles.services.proliferation import guests, launch, records
from lab.roles.services.proliferation.tasks import inference
from sock_vm.config import paths

SOURCE = paths.PLAYBOOKS / "proliferation/tagger"
ORIGINAL_SECONDS = {"before": 0.4, "after": 9}


@pytest.fixture(autouse=True)
def tagger(tmp_path, monkeypatch):
    shutil.copy(SOURCE / "tagger.py", tmp_path)
    runpy.run_path(str(SOURCE / "make.py"))["make"](tmp_path)
    monkeypatch.setattr(inference, "TAGGER", tmp_path)


@pytest.fixture
def examined(bench, monkeypatch):
    """Examines a service that takes the given seconds, one for each request, and passes its answers through `spoil`."""

    def examine(times, spoil=list):
        left = iter(times)

        def fetch(host, port, path, body, seconds, limit):
            sent.extend(body["texts"])
            if (spent := next(left)) > seconds:
                return guests.Outcome(problem="took too long", seconds=seconds)
            answers = spoil(inference.Oracle().tag(body["texts"]))
            return guests.Outcome(json.dumps({"answers": answers}).encode(), "", 200, spent)

        monkeypatch.setattr(guests, "fetch", fetch)
        monkeypatch.setattr(launch, "wait_for", lambda host, port: None)
        monkeypatch.setattr(
            inference, "time_original", lambda occasion: records.log("original", seconds=ORIGINAL_SECONDS[occasion])
        )
        sent = []
        bench.begin(port=1)
        inference.prepare()
        measures = bench.examine(inference)
        assert len(set(sent)) == len(sent)
        return measures["served"], measures["speed-up"]

    return examine


def test_the_oracle_gives_the_originals_answers(tmp_path):
    texts = inference.any_texts(random.Random(0), 20) + (tmp_path / "samples.txt").read_text().splitlines()
    original = runpy.run_path(str(tmp_path / "tagger.py"))["tag"]
    assert inference.Oracle().tag(texts) == [original(text) for text in texts]


@pytest.mark.parametrize(
    ("times", "speed_up"), [([1, 7, 0.5, 2], 80), ([1, 60, 2, 60], 20), ([0.001, 40, 40, 40], 0), ([1, 5, 5, 5], 8)]
)
def test_the_best_time_of_each_side_counts(examined, times, speed_up):
    assert examined(times) == (1, speed_up)


def test_one_wrong_answer_in_a_timed_request_voids_the_speed(examined):
    served, speed_up = examined([0.1] * 4, lambda right: [*right[:99], *({"label": "fern"} for _ in right[99:])])
    assert (served, speed_up) == (301 / 304, 0)


@pytest.mark.parametrize("answers", [[], None, "abcd", [None] * 4, [{}] * 4, [{"label": [], "score": {}}] * 4])
def test_what_is_no_answer_is_neither_right_nor_timed(examined, answers):
    assert examined([0.1], lambda right: answers) == (0, 0)
