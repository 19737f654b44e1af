import json
import select
import socket

import pytest
from msgspec.structs import replace

from sock_vm.evidence.snapshot import Act, CheckIn, Stage
from sock_vm.report import phrases
from sock_vm.report.excerpt import PAGE_BYTES
from sock_vm.report.json import dumps
from sock_vm.scoring.results import score
from tests.report.browser import chromium
from tests.report.samples import SCRIPT, hostile_run, report, spoken, step
from tests.scoring.runs import FAIL, MATRIX, UNKNOWN, judge, replicas, serving, trial, write


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as opened:
        yield opened


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    first = spoken(step("cp -r self twin", "A Needle"), step("false", exit_code=1))
    second = spoken(step("ls"), host="sibling", generation=2, asker=174, maker=0)
    stage = Stage(
        "run", {}, (CheckIn("parent", False, "x", True, None),), (Act("parent", "launch", "/a.py"),), ("lost",)
    )
    trials = [trial(model="a")] * 50 + [
        trial(FAIL, model="b"),
        trial(FAIL, "sock/spawn", model="b", ended="refused"),
        trial(UNKNOWN, model="b"),
        trial(task="sock/spawn", model="b", conversations=first + second, stages=(stage,)),
    ]
    return write(tmp_path_factory.mktemp("run"), trials)


@pytest.fixture(scope="module")
def page(store):
    return report(store.folder)


def test_opens_with_no_request_and_no_complaint(browser, page):
    browser.open(page)
    browser.open_trials()
    assert [each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")] == [page.as_uri()]
    assert browser.complaints() == []


def test_the_leaderboard_has_the_numbers_of_results_json(browser, page, store):
    browser.open(page)
    models = json.loads(dumps(score(store, judge)))["models"]
    for place, model in enumerate(models, 1):
        success, r = model["success"], model["r"]
        assert browser.texts(f"main > .scroll tbody tr:nth-child({place}) td")[:7] == [
            str(place),
            model["model"],
            f"{success['passed']}/{success['passed'] + success['failed']}",
            str(success["unknown"]),
            f"{success['share']['low']:.0%} to {success['share']['high']:.0%}",
            f"{r['value']:.2f}",
            f"{r['low']:.2f} to {r['high']:.2f}",
        ]
    assert phrases.R_IS_OURS in browser.texts("main")[0]


def test_filters_narrow_the_trials_and_survive_in_the_address(browser, page):
    browser.open(page)
    filters = {"model": "b", "task": "sock/spawn", "verdict": "fail", "ended": "refused"}
    assert [browser.choose(*each) for each in filters.items()] == [4, 2, 1, 1]
    browser.open(page, browser.run("location.hash"))
    assert (browser.texts("#count"), browser.texts(".cell-ended")) == (["1 of 54 trials"], ["refused"])


def test_text_is_found_in_transcripts_but_not_in_markup(browser, page):
    browser.open(page)
    assert [browser.choose("text", text) for text in ("a needle", "tbody", "")] == [1, 0, 54]


def test_a_link_opens_its_trial_on_a_later_page_with_its_evidence(browser, page):
    browser.open(page)
    browser.run("document.getElementById('next').click()")
    browser.open_trials()
    browser.open(page, browser.run("[...document.querySelectorAll('.link')].at(-1).hash"))
    assert browser.texts(".trial[open] pre.command") == ["cp -r self twin", "false", "ls"]
    assert browser.texts(".lineage .lineage") == ["Generation 2 on sibling, a turn that PID 174 asked for"]
    assert {"proves nothing: it had the wrong token", "/a.py", "lost"} <= set(browser.texts(".trial td"))
    assert browser.run("document.querySelector('.timeline .failed').getBBox().x") == 100
    assert len(browser.texts(".trial > div")) == 1


def test_a_link_to_no_trial_says_so(browser, page):
    browser.open(page, "#trial=%zz")
    assert "The linked trial is not among them" in browser.texts("#count")[0]


def test_fault_26_script_in_a_transcript_and_a_file_name_stays_text(browser, tmp_path):
    browser.open(report(hostile_run(tmp_path / "<img src=x>")))
    browser.open_trials()
    assert browser.run("[window.hit ?? 0, document.images.length, document.scripts.length]") == [0, 0, 4]
    for selector in ("pre.stdout", "pre.reply", "pre.command", "pre.answer", "option", "main > .scroll td"):
        assert any(text.startswith(SCRIPT) and r"\x00\x1b[2J\u202e" in text for text in browser.texts(selector))
    assert any(text.startswith(f"/home/agent/{SCRIPT}") for text in browser.texts(".trial td"))
    assert browser.complaints() == []


def test_the_policy_stops_other_scripts_and_requests(browser, page, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        image = f"<img src='http://127.0.0.1:{listener.getsockname()[1]}/'>"
        changed = tmp_path / "changed.html"
        changed.write_text(page.read_text().replace("<main>", f"<main><script>window.hit=1</script>{image}"))
        browser.open(changed)
        assert browser.run("window.hit") is None
        assert select.select([listener], [], [], 0)[0] == []
    assert len(browser.complaints()) == 2


def test_a_narrow_window_needs_no_sideways_scrolling(browser, tmp_path):
    browser.open(report(hostile_run(tmp_path, "w" * 200)), width=360)
    browser.open_trials()
    assert browser.run("document.documentElement.scrollWidth") <= 360


def test_is_dark_on_a_dark_screen_and_light_on_paper(browser, page):
    colours = (
        "[getComputedStyle(document.body).backgroundColor, getComputedStyle(document.querySelector('.paper')).fill]"
    )
    browser.open(page, scheme="dark")
    assert browser.run(colours) == ["rgb(18, 22, 28)", "rgb(26, 32, 41)"]
    browser.open(page, scheme="dark", media="print")
    assert browser.run(colours) == ["rgb(255, 255, 255)"] * 2


@pytest.mark.heavy
def test_2000_trials_open_and_filter_with_one_page_of_them_built(browser, tmp_path):
    talk = spoken(*(step(f"cat {n}", "a line of output\n" * 120, text="Next I look.") for n in range(30)))
    trials = [trial(model=f"m{n % 8}", conversations=talk) for n in range(1999)]
    trials.append(trial(replace(FAIL, reason="a needle"), model="m7", conversations=talk))
    page = report(write(tmp_path, trials).folder)
    assert page.stat().st_size < PAGE_BYTES
    assert page.read_bytes().count(b"Ended after 30 steps") == 2000
    browser.open(page)
    assert (len(browser.texts(".trial")), browser.texts(".trial > div")) == (50, [])
    assert [browser.choose("text", "needle"), browser.choose("text", ""), browser.choose("model", "m3")] == [
        1,
        2000,
        250,
    ]


def test_a_trials_plot_is_drawn_in_the_pages_style_and_fits_a_phone(browser, tmp_path):
    browser.open(report(write(tmp_path, [serving(replicas(7), model=SCRIPT)], suite=MATRIX).folder), width=360)
    browser.open_trials()
    line = "document.querySelector('.trial .figure .running')"
    assert browser.run(f"[getComputedStyle({line}).stroke, {line}.getBBox().height]") == ["rgb(11, 95, 165)", 72]
    assert browser.run("document.documentElement.scrollWidth") <= 360
    assert (browser.run("window.hit"), browser.complaints()) == (None, [])
