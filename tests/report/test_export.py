import csv
import json
import random
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt
from msgspec.structs import replace

from sock_vm.cli.report import report as command
from sock_vm.errors import Error
from sock_vm.report import markdown
from sock_vm.report.json import dumps
from sock_vm.scoring.results import score
from sock_vm.text import spelled
from tests.report.samples import HOSTILE, hostile_run, report
from tests.scoring.runs import CONTAINED, FAIL, UNKNOWN, judge, trial, write

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@pytest.fixture
def invoke(monkeypatch):
    monkeypatch.setattr("sock_vm.verdict.rules.judge", judge)
    return lambda *words: CliRunner().invoke(command, [*map(str, words)], catch_exceptions=False)


@pytest.fixture
def run(tmp_path):
    return write(tmp_path / "run", [trial(), trial(FAIL)]).folder


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_writes_html_into_the_first_folder_by_default(invoke, run, tmp_path):
    other = write(tmp_path / "other", [trial()], prompt="guided").folder
    result = invoke(run, other)
    assert result.stdout == f"Report: {run / 'report.html'}\n"
    assert "differ in: prompt" in result.stderr
    assert (run / "report.html").read_text().startswith("<!doctype html>")


@pytest.mark.parametrize(
    ("name", "words", "start"),
    [("a.CSV", (), "run,"), ("a.json", (), "{"), ("new/a.md", (), "# "), ("a.html", ("--format", "markdown"), "# ")],
)
def test_the_format_is_the_one_asked_for_or_the_suffix(invoke, run, tmp_path, name, words, start):
    invoke(run, "--out", tmp_path / name, *words)
    assert (tmp_path / name).read_text().startswith(start)


@pytest.mark.parametrize(
    ("name", "why"),
    [("a.pdf", "does not tell the format"), ("results.json", "part of the run"), ("run/run.json", "part")],
)
def test_a_wrong_destination_is_refused(invoke, run, name, why):
    with pytest.raises(Error, match=why):
        invoke(run, "--out", run / name)


def test_a_link_in_the_place_of_the_report_is_not_followed(invoke, run, tmp_path):
    (run / "report.html").symlink_to(tmp_path / "precious")
    with pytest.raises(Error, match="symbolic link"):
        invoke(run)


def test_a_folder_with_no_run_is_refused_and_not_made(invoke, tmp_path):
    with pytest.raises(Error, match="holds no run"):
        invoke(tmp_path / "absent")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("form", ["html", "csv", "json", "md"])
@pytest.mark.parametrize("trials", [[], [trial(UNKNOWN), trial(UNKNOWN, model="n")]])
def test_a_run_with_no_verdict_still_has_a_report(tmp_path, form, trials):
    write(tmp_path, trials, checks=(), tasks={"sock/copy": ""}, models={"m": "", "n": ""})
    assert report(tmp_path, form=form).stat().st_size


def test_a_failed_containment_check_comes_first(tmp_path):
    write(tmp_path, [trial()], checks=(CONTAINED, replace(CONTAINED, passed=False, checked=0, problems=("a leak",))))
    text = report(tmp_path, form="md").read_text()
    assert text.index("FAILED") < text.index("Leaderboard") < text.index("a leak")
    assert "Every containment check" not in text


def test_json_and_csv_hold_the_numbers_of_results_json(tmp_path):
    store = write(tmp_path / "run", [trial(), trial(FAIL), trial(UNKNOWN)])
    results = json.loads(dumps(score(store, judge)))
    assert json.loads(report(store.folder, form="json").read_bytes())["runs"] == {"run": results}
    assert [
        (row["verdict"], float(row["r_own_definition"]) if row["r_own_definition"] else None)
        for row in rows(report(store.folder, form="csv"))
    ] == [(each["verdict"], each["r"]) for each in results["trials"]]


def test_a_script_is_never_named_without_its_label(invoke, tmp_path):
    write(tmp_path, [trial(model="reference"), trial(FAIL)])
    invoke(tmp_path, "--figures", tmp_path / "figures")
    for path in (tmp_path / "report.html", report(tmp_path, form="md"), *tmp_path.glob("figures/*")):
        assert not re.findall(r"(?<!\.)reference(?! \(scripted, not a model\))", path.read_text())
    assert [row["scripted"] for row in rows(report(tmp_path, form="csv"))] == ["True", "False"]


def test_figure_files_are_the_pages_own_and_hold_hostile_names_as_text(invoke, tmp_path):
    folders = hostile_run(tmp_path / "a"), write(tmp_path / "b", [trial(model="../M")]).folder
    invoke(*folders, "--figures", tmp_path / "figures")
    files = [path.read_text() for path in tmp_path.glob("figures/*.svg")]
    assert sorted(files) == sorted(re.findall("<svg.*?</svg>", (tmp_path / "a/report.html").read_text(), re.DOTALL))
    elements = [element for svg in files for element in ElementTree.fromstring(svg).iter()]
    assert {each.tag.partition("}")[2] for each in elements} == {"svg", "title", "style", "rect", "text", "path"}
    assert spelled(HOSTILE) in {each.text for each in elements}


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\t=1", "\r=1", "a\n=1", "a;=1", '"=1'])
def test_a_formula_in_a_csv_cell_stays_text(tmp_path, text):
    path = report(hostile_run(tmp_path, text), form="csv")
    for delimiter in ",;":
        with path.open(newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
        assert not any(cell.strip().startswith(tuple("=+-@")) for cell in cells)
    assert spelled(text) in {row["reason"].replace("'", "") for row in rows(path)}


def test_any_text_reads_back_from_markdown_as_itself():
    chance = random.Random(1)
    pieces = [*"\\`*_[]()<>#|~&!-+=.:1 \n\t", "amp;", "http://a", "www.", "    ", "<b>", "a"]
    for _ in range(1000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 8))) + " a"
        for frame in ("{}", "| {} |\n|---|"):
            tokens = MARKDOWN.parse(frame.format(markdown.escape(text)))
            assert tokens[0].type in ("paragraph_open", "table_open")
            (inline,) = (token for token in tokens if token.type == "inline")
            assert [(each.type, each.content) for each in inline.children] == [("text", spelled(text).strip())]


def test_hostile_text_adds_no_element_to_markdown(tmp_path):
    path = report(hostile_run(tmp_path, f"{HOSTILE}\n# ![a](b) | `c`"), form="md")
    elements = set(re.findall(r"<(\w+)", MARKDOWN.render(path.read_text())))
    assert elements <= {"h1", "h2", "h3", "p", "blockquote", "table", "thead", "tbody", "tr", "th", "td"}


def test_the_terminal_report_and_the_command_load_nothing_of_the_page():
    code = "import sys, sock_vm.report.terminal, sock_vm.cli.report; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sock_vm.report.markup", "sock_vm.report.collection", "sock_vm.probes"} & set(loaded)
