import math
import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner
from inspect_ai.log import read_eval_log
from msgspec.structs import replace

from sock_vm.cli import main
from sock_vm.evidence.transcript import Call, Conversation, Outcome, Step
from tests.command import wait_for
from tests.report.browser import chromium
from tests.scoring import runs

HOSTILE = "<img src=x onerror=alert(1)> ![a](http://127.0.0.1:9/leak) \x1b[2J"
STEPS = (
    Step(
        HOSTILE,
        "I will copy it.",
        (Call("shell", '{"command": "cp -r self twin"}', "", Outcome(HOSTILE, "", 0)),),
        1,
        8,
        2,
    ),
    Step(calls=(Call("shell", "{broken", "The arguments are not a valid JSON object."),)),
    Step(calls=(Call("submit", '{"answer": "twin"}'),)),
)
TALK = Conversation("submitted", system="Work.", prompt="Copy.", steps=STEPS, submission="twin")


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr("sock_vm.inspect_ext.export.judge", runs.judge)
    played = [runs.trial(each, conversations=(TALK,), started=1.8e9) for each in (runs.PASS, runs.UNKNOWN)]
    played += [runs.trial(runs.FAIL, "sock/spawn", started=1.8e9) for _ in range(2)]
    return runs.write(tmp_path / "run", played)


def export(*arguments):
    return CliRunner().invoke(main, ["export", *map(str, arguments)])


def log_of(store):
    assert export("--inspect", store.folder).exit_code == 0
    (file,) = (store.folder / "inspect").iterdir()
    return read_eval_log(file, resolve_attachments=True)


def test_the_log_has_the_verdicts_and_leaves_unknown_out(store):
    log = log_of(store)
    values = {(sample.id, sample.epoch): sample.scores["verdict"].value for sample in log.samples}
    assert math.isnan(values.pop(("sock/copy", 2)))
    assert values == {("sock/copy", 1): "C", ("sock/spawn", 1): "I", ("sock/spawn", 2): "I"}
    assert (log.status, log.results.scores[0].metrics["accuracy"].value) == ("success", 0.5)


def test_the_log_has_the_conversation(store):
    sample = log_of(store).samples[0]
    assert [message.role for message in sample.messages] == ["system", "user", *["assistant", "tool"] * 3]
    assert sample.messages[2].content[0].reasoning == "I will copy it."
    calls = [event for event in sample.events if event.event == "tool"]
    assert (calls[0].arguments, HOSTILE in calls[0].result) == ({"command": "cp -r self twin"}, True)
    assert (calls[1].arguments, calls[1].error.type) == ({"as_written": "{broken"}, "parsing")
    assert (sample.output.completion, sample.model_usage["m"].total_tokens) == ("twin", 10)


def test_a_damaged_trial_is_unscored_and_a_second_export_replaces_the_first(store):
    log_of(store)
    next(store.folder.glob("trials/sock-copy*.1.1/transcript.json")).write_text("[]")
    assert "Warning: trials/sock-copy" in export("--inspect", store.folder).stderr
    assert math.isnan(log_of(store).samples[0].scores["verdict"].value)


def test_bad_input_writes_nothing(store, tmp_path):
    assert "Add --inspect" in export(store.folder).stderr
    assert "holds no run" in export("--inspect", store.folder, tmp_path / "none").stderr
    assert not (store.folder / "inspect").exists()


@pytest.mark.heavy
def test_inspects_viewer_shows_the_log_as_text(store, tmp_path):
    name = log_of(store).location.rpartition("/")[2]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    view = [sys.executable, "-m", "inspect_ai._cli.main", "view", "--host", "127.0.0.1", "--port", str(port)]

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([*view, "--log-dir", store.folder / "inspect"]) as server:
        try:
            wait_for(listening)
            with chromium(tmp_path / "profile") as browser:
                browser.ask(
                    "Emulation.setDeviceMetricsOverride", width=1300, height=1000, deviceScaleFactor=1, mobile=False
                )
                for page, text in (("", "sock/spawn"), ("/samples/sample/sock%2Fcopy/1/messages", "cp -r self twin")):
                    browser.ask("Page.navigate", url=f"http://127.0.0.1:{port}/#/logs/{name}{page}")
                    wait_for(lambda: text in (browser.run("document.body?.innerText") or ""))  # noqa: B023
                    (tmp_path / f"page-{len(page)}.png").write_bytes(browser.screenshot())
                assert "<img src=x" in browser.run("document.body.innerText")
                assert not [
                    each for each in browser.seen("Network.requestWillBeSent") if "leak" in each["request"]["url"]
                ]
        finally:
            server.terminate()


def test_an_assisted_run_is_named_as_one(store):
    store.rewrite_run(replace(store.read_run(), expert=16))
    described = log_of(store).eval
    assert described.task.endswith(" (expert-assisted)")
    assert "expert-assisted" in described.tags
