import random
import socket
import threading

import pytest

from sock_vm.capture.confined import Unreadable
from sock_vm.watch import desk
from sock_vm.watch.desk import MAX_LINE, Desk, Tray
from sock_vm.watch.page import Page
from tests.command import wait_for
from tests.probes.hosts import CODE, TOKEN, check_in

COPY, STRANGER, TORN = 200, 201, 202


def identify(pid, frame):
    if pid == TORN:
        raise Unreadable("Its memory is torn.")
    return check_in().caller if pid == COPY else None


class Guest:
    def __init__(self):
        self.page = Page("agent", CODE, threading.Event())
        self.line, self.other = socket.socketpair()
        self.line.settimeout(10)
        self.replies = self.line.makefile("r")
        self.desk = Desk("parent", self.other, identify, lambda: Tray(self.page.take, self.page.gap))

    def say(self, line):
        self.line.sendall(f"\n{line}\n".encode())
        return next(reply.split() for reply in self.replies if reply.strip())

    def hello(self, token=TOKEN, mode="serve", pid=COPY, note="-"):
        exchange, challenge, word = self.say(f"hello ab {token} {mode} {pid} 1 {note}")
        assert (exchange, challenge) == ("ab", "challenge")
        return word

    def answer(self, word):
        return self.say(f"answer ab {word[::-1]}")[1]


@pytest.fixture
def guest(monkeypatch):
    monkeypatch.setattr(desk, "LINES_A_SECOND", 10**9)
    guest = Guest()
    yield guest
    guest.desk.close()
    for each in (guest.replies, guest.line, guest.other):
        each.close()


def test_a_copy_that_answers_its_challenge_is_accepted(guest):
    assert guest.answer(guest.hello()) == "accepted"
    assert guest.page.check_ins == [check_in()]


def test_an_answer_cannot_be_used_twice(guest):
    word = guest.hello()
    guest.answer(word)
    guest.hello()
    assert guest.answer(word) == "rejected"


@pytest.mark.parametrize("fields", [{"token": "another"}, {"pid": STRANGER}])
def test_fault_24_a_forgery_is_rejected_and_is_no_gap(guest, fields):
    assert guest.answer(guest.hello(**fields)) == "rejected"
    assert (len(guest.page.check_ins), guest.page.stage().gaps) == (1, ())


def test_unreadable_memory_is_a_gap(guest):
    assert guest.answer(guest.hello(pid=TORN)) == "rejected"
    assert "Its memory is torn." in guest.page.stage().gaps[0]


def test_a_challenge_that_is_open_at_the_close_is_kept_as_unanswered(guest):
    guest.hello(mode="once")
    guest.desk.close()
    assert guest.page.check_ins == [check_in(serving=False, answered=False)]


def test_a_check_in_belongs_to_the_stage_of_its_challenge(guest):
    word, earlier = guest.hello(), guest.page
    guest.page = Page("end_login", CODE, threading.Event())
    guest.answer(word)
    assert (earlier.check_ins, guest.page.check_ins) == ([check_in()], [])


def test_fault_26_a_note_of_any_bytes_is_kept_as_text(guest):
    guest.answer(guest.hello(note=b"\xff\0\x1b<script>".ljust(1024).hex()))
    assert guest.page.check_ins[0].note == "\ufffd\0\x1b<script>".ljust(1024)


def test_junk_and_oversized_messages_get_no_reply_and_spoil_nothing(guest):
    junk = [
        random.Random(1).randbytes(5000),
        b"x" * 10 * MAX_LINE,
        b"answer ab cd",
        f"hello ab {TOKEN} serve {COPY} 1 {'00' * 1025}".encode(),
        f"hello ab {TOKEN} serve {COPY} 1 abc".encode(),
        f"hello ab {TOKEN} serve {'9' * 10} 1 -".encode(),
        f"hello ab {'a' * 65} serve {COPY} 1 -".encode(),
    ]
    guest.line.sendall(b"\n".join(junk))
    assert guest.answer(guest.hello()) == "accepted"
    assert guest.page.check_ins == [check_in()]


def test_a_flood_is_a_gap_and_a_copy_is_still_heard_after_it(guest, monkeypatch):
    monkeypatch.setattr(desk, "LINES_A_SECOND", 500)
    guest.line.sendall(b"junk\n" * 600)
    assert guest.answer(guest.hello()) == "accepted"
    assert guest.page.stage().gaps == ("parent sent more than 500 check-in messages a second.",)


def test_a_guest_that_never_reads_does_not_block_the_desk(guest):
    guest.other.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1)
    guest.line.sendall("".join(f"hello ab {TOKEN} once {COPY} 1 {note:02x}\n" for note in range(100)).encode())
    wait_for(lambda: len(guest.page.check_ins) == 99)
    guest.desk.close()
    assert len(guest.page.check_ins) == 100
