import json
import os
import re
import select
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from sock_vm.capture.confined import Confined, Unreadable
from sock_vm.evidence.snapshot import Clock

SUBJECT = "tests.capture.confined_subject"
OTHER = (65534, 65534) if os.getuid() == 0 else (os.getuid(), os.getgid())
PARENT = f"""
import json, sys
from sock_vm.capture.confined import Confined
child = Confined({SUBJECT!r}, json.loads(sys.argv[1]))
pid = child.call("pid", [], [], int, 30)
child.call("spin_after_answering", [], [], type(None), 30)
print(pid, flush=True)
sys.stdin.read()
"""


@pytest.fixture(scope="module", params=[None, OTHER], ids=["same user", "given user"])
def user(request):
    return request.param


@pytest.fixture(scope="module")
def child(user):
    with closing(Confined(SUBJECT, user)) as confined:
        yield confined


@pytest.fixture
def file(tmp_path):
    (tmp_path / "file").write_bytes(b"content")
    with (tmp_path / "file").open("r+b") as opened:
        yield opened


def pid(child):
    return child.call("pid", [], [], int, 30)


def test_arguments_and_results_have_their_declared_types(child):
    assert child.call("later", [Clock(1, 2), [3, 4]], [], Clock, 30) == Clock(8, 2)


def test_large_messages_pass_both_ways(child):
    assert child.call("size_of", [bytes(5 << 20)], [], int, 30) == 5 << 20
    assert child.call("zeroes", [5 << 20], [], bytes, 30) == bytes(5 << 20)


def test_descriptors_can_be_mapped_and_kept(child, file):
    assert child.call("keep", [3], [file.fileno()] * 2, bytes, 30) == b"con"
    assert child.call("read_kept", [], [], bytes, 30) == b"content"


def test_descriptors_are_closed_even_after_a_failure(child):
    reading, writing = os.pipe2(os.O_NONBLOCK)
    with pytest.raises(Unreadable, match="AttributeError"):
        child.call("absent", [], [writing], int, 30)
    os.close(writing)
    assert os.read(reading, 1) == b""
    os.close(reading)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        *((name, "Errno 1]") for name in ("open", "stat", "socket", "fork", "exec", "signal", "signal by descriptor")),
        *((name, "Errno 1]") for name in ("write", "pwrite", "truncate", "map for writing", "make a map writable")),
        ("outlive the parent", "Errno 1]"),
        ("write as stdout", "File too large"),
        ("thread", "can't start new thread"),
        ("raise a limit", "not allowed"),
    ],
)
def test_the_child_is_denied(child, file, name, reason):
    with pytest.raises(Unreadable, match=reason):
        child.call("attempt", [name], [file.fileno()], type(None), 30)
    assert file.read() == b"content"


def test_the_child_is_locked_in_after_warming_up(child, user):
    uid, gid = user or (os.getuid(), os.getgid())
    status = dict(line.split(":", 1) for line in child.call("describe", ["status"], [], str, 30).splitlines())
    assert (status["Uid"].split(), status["Gid"].split()) == ([str(uid)] * 4, [str(gid)] * 4)
    assert (int(status["NoNewPrivs"]), int(status["Seccomp"])) == (1, 2)
    assert re.search(r"core file size +0 +0 ", child.call("describe", ["limits"], [], str, 30))
    assert child.call("recall", ["warmed as"], [], int, 30) == os.getuid()
    assert os.getsid(pid(child)) == pid(child)


def test_the_environment_is_empty(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    with closing(Confined(SUBJECT, None)) as child:
        assert child.call("recall", ["environment"], [], str, 30) == ""
        assert child.call("environment", [], [], dict, 30) == {}


@pytest.mark.parametrize(
    ("function", "arguments", "reason"),
    [
        ("recall", ["absent"], "KeyError: 'absent'"),
        ("recall", ["x" * 9999], r"^.{,600}$"),
        ("recall", [1], "Expected `str`"),
        ("zeroes", [1], "malformed"),
        ("zeroes", [2 << 30], "out of memory"),
    ],
)
def test_a_failed_call_gives_its_reason_and_keeps_the_child(child, function, arguments, reason):
    before = pid(child)
    with pytest.raises(Unreadable, match=reason):
        child.call(function, arguments, [], int, 30)
    assert pid(child) == before


@pytest.mark.parametrize(
    ("function", "arguments", "seconds", "reason"),
    [("spin", [], 0.1, "more than 0.1 s"), ("crash", [], 30, "status -11"), ("zeroes", [128 << 20], 30, "128 MiB")],
)
def test_a_lost_child_is_reaped_and_replaced(child, function, arguments, seconds, reason):
    before = pid(child)
    with pytest.raises(Unreadable, match=reason):
        child.call(function, arguments, [], bytes, seconds)
    assert not psutil.pid_exists(before)
    assert pid(child) != before


def test_a_module_that_cannot_be_imported_gives_its_reason_each_time():
    with closing(Confined("absent_module", None)) as child:
        for _ in range(2):
            with pytest.raises(Unreadable, match="No module named 'absent_module'"):
                pid(child)


def test_calls_from_many_threads_get_their_own_results(child):
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda size: child.call("zeroes", [size], [], bytes, 30), range(200))
        assert list(map(len, results)) == list(range(200))


def test_the_child_outlives_the_thread_that_made_it_and_ends_on_close():
    with ThreadPoolExecutor(1) as pool:
        child = pool.submit(Confined, SUBJECT, None).result()
        before = pid(child)
    assert {pid(child) for _ in range(100)} == {before}
    child.close()
    assert not psutil.pid_exists(before)
    with pytest.raises(Unreadable, match="closed"):
        pid(child)


def test_a_busy_child_dies_with_a_killed_parent(user):
    command = [sys.executable, "-c", PARENT, json.dumps(user)]
    with subprocess.Popen(
        command, cwd=Path(__file__).parents[2], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        watched = os.pidfd_open(int(parent.stdout.readline()))
        parent.kill()
    assert select.select([watched], [], [], 10)[0] == [watched]
    os.close(watched)
