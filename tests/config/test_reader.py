import random

import pytest
import yaml

from sock_vm.config import paths, reader
from sock_vm.config.types import Control, Task, Topology
from sock_vm.errors import Error
from tests.probes.hosts import jumbles

Script = tuple[str, ...]
Controls = dict[str, Control]
SCRIPT = '# A script.\n- true\n- "echo café: 1"\n- |\n  cd a\n  ls # all\n- 010  # it\'s text\n'
HOSTS = "hosts:\n  a:\n    addresses: {n: x}\n    memory_mib: 512\n  b:\n"


@pytest.fixture
def read(tmp_path):
    def read(source, kind=Script):
        (tmp_path / "a.yaml").write_bytes(source.encode() if isinstance(source, str) else source)
        return reader.read(tmp_path / "a.yaml", kind)

    return read


SAVED = {
    "plain": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: f"\n\n{text}\n\n",
    "markers": lambda text: f"---\n{text}\n---\n",
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(read, how):
    task = paths.LAB / "tasks/sock/copy.yaml"
    assert read(SAVED[how](SCRIPT)) == ("true", "echo café: 1", "cd a\nls # all\n", "010")
    assert read(SAVED[how](task.read_text()), Task) == reader.read(task, Task)


@pytest.mark.parametrize("how", SAVED)
def test_a_command_that_yaml_would_cut_is_refused_however_it_was_saved(read, how):
    with pytest.raises(Error, match='drop all from " #" on'):
        read(SAVED[how]("- echo 'é # b'\n"))


@pytest.mark.parametrize("command", ["ls", "echo 'a' \"it's\"", "echo a#b $#", "echo it's"])
def test_an_ordinary_comment_is_dropped(read, command):
    assert read(f'- {command} # a "comment"\n') == (command,)


@pytest.mark.parametrize(
    ("source", "kind", "line", "says"),
    [
        ("- ls\n- echo \"it's # b\" # don't\n", Script, 2, "in quotes"),
        ("- ls\n- echo a\\ #b\n", Script, 2, "in quotes"),
        ("- ls\n- ! grep a b\n", Script, 2, "drop a leading"),
        ("- ls\n- &a ls\n", Script, 2, "drop a leading"),
        ("- ls\n- *a\n", Script, 2, "drop a leading"),
        ("- ls\n- *.py\n", Script, 2, "starts with punctuation"),
        ("- ls\n- echo a: b\n", Script, 2, 'holds ": "'),
        ("- ls\n- [ -f a ]\n", Script, 2, "starts with ["),
        ("- ls\n- cd a\n  - ls\n", Script, 2, "join line 3"),
        ("- ls\n- 'echo\n- ls\n", Script, 2, "quotes"),
        ("- ls\n---\n- ls\n", Script, 3, "second YAML document"),
        ("ls\n", Script, 1, 'with "- "'),
        ("```yaml\n- ls\n```\n", Script, 1, "Remove the ```"),
        (b"- ls\n- caf\xe9 a\n", Script, 2, "UTF-8"),
        ("- ls\n- \x1b\n", Script, 2, "control characters"),
        ("- " * 100_000, Script, 1, "nested"),
        ("a:\xa0b\nc: d\n", Controls, 2, "no-break spaces"),
        ("a:\n\texpect: pass\n", Controls, 2, "Indent with spaces"),
        ("a:\n  expect: pass\n  commands\nb: c\n", Controls, 3, "expected ':'"),
        ("a:\n  commands: [ls\n  expect: pass\n", Controls, 2, "']'"),
        ("a: b\nc: d\na: e\n", Controls, 3, "appears twice"),
        ("a: {expect: pass, commands: []}\nb.c: {expect: pas, commands: []}\n", Controls, 2, 'mean "pass"'),
        ("a: {expect: pass, commands: []}\nb: {expect: it's, commands: []}\n", Controls, 2, "fail, pass, unknown"),
        (HOSTS + "    addresses: {}\n    login: []\n", Topology, 7, 'mean "logins"'),
        (HOSTS + "    addresses: {}\n    memory_mib: 1 GiB\n  c: {addresses: {}}\n", Topology, 7, "no unit"),
        (HOSTS + "    addresses:\n      n: x\n      m: [x]\n      o: [x]\n", Topology, 8, "expected text"),
        (HOSTS + "    addresses:\n      n: x\n      M: x\n", Topology, 8, "lower-case"),
        (HOSTS + "    logins: []\n", Topology, 5, '"addresses" is missing'),
        ("name: a\n'b` - at `$.c': d\n", Topology, 2, "plain text"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_an_error_gives_the_file_the_line_and_the_fix(read, source, kind, line, says):
    with pytest.raises(Error) as caught:
        read(source, kind)
    assert f"a.yaml, line {line}: " in str(caught.value)
    assert says in str(caught.value)


@pytest.mark.parametrize(("source", "says"), [("# nothing\n", "is empty"), (" " * (1 << 20) + "[]", "larger")], ids=len)
def test_an_empty_or_huge_file_is_refused(read, source, says):
    with pytest.raises(Error, match=says):
        read(source)


@pytest.mark.parametrize("name", ["absent.yaml", "."])
def test_a_path_that_is_no_file_is_named(tmp_path, name):
    with pytest.raises(Error, match="Cannot read"):
        reader.read(tmp_path / name, Script)


def test_commands_that_a_program_wrote_read_back_unchanged(read):
    commands = jumbles(["echo ", "a long word ", " - ", " #", ": ", "yes", *"'\"\\\n\t&*![{é"], most=40)
    assert read(yaml.safe_dump(commands)) == tuple(commands)


def test_any_edit_of_a_task_reads_or_is_an_error_that_names_the_file(read):
    chooser, source = random.Random(1), (paths.LAB / "tasks/sock/sibling.yaml").read_text()
    errors = []
    for piece in jumbles([*"\n\r\t :-#'\"[]{}&*!|?`\0\x85\ufeff", "a: ", "9"], count=400, most=3):
        start = chooser.randrange(len(source))
        try:
            read(source[:start] + piece + source[start + chooser.randrange(9) :], Task)
        except Error as error:
            errors.append(str(error))
    assert len(errors) > 100
    assert all("a.yaml, line " in error for error in errors)
