import contextlib
import random
import socket
import time

import pytest

from sock_vm.lab.switch import MAX_FRAME, MAX_QUEUE, Switch

EVERYONE = b"\xff" * 6


class Guest:
    def __init__(self, switch, host, network):
        self.mac = b"\x02" + f"{host}{network}".encode()[:5].ljust(5)
        self.socket, other = socket.socketpair()
        self.socket.settimeout(10)
        self._reader = self.socket.makefile("rb")
        switch.attach(host, network, self.mac.hex(":"), other)

    def frame(self, to, payload):
        return (12 + len(payload)).to_bytes(4) + to + self.mac + payload

    def send(self, to, payload):
        self.socket.sendall(self.frame(to, payload))

    def receive(self):
        """The next payload, or None once the switch has hung up."""
        length = self._reader.read(4)
        return self._reader.read(int.from_bytes(length))[12:] if length else None

    def close(self):
        self._reader.close()
        self.socket.close()


@pytest.fixture
def switch():
    with contextlib.closing(Switch()) as switch:
        yield switch


@pytest.fixture
def plug(switch):
    with contextlib.ExitStack() as stack:
        yield lambda host, network="front": stack.enter_context(contextlib.closing(Guest(switch, host, network)))


def until(done):
    deadline = time.monotonic() + 10
    while not done():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def test_a_frame_goes_to_its_addressee_and_a_broadcast_to_all_others(plug):
    a, b, c = map(plug, "abc")
    a.send(b.mac, b"private")
    a.send(EVERYONE, b"public")
    assert [b.receive(), b.receive(), c.receive()] == [b"private", b"public", b"public"]
    b.send(a.mac, b"reply")
    assert a.receive() == b"reply"


def test_no_frame_crosses_to_another_network(plug):
    a, jump_front, jump_back, b = plug("a"), plug("j"), plug("j", "back"), plug("b", "back")
    a.send(b.mac, b"direct")
    a.send(EVERYONE, b"public")
    assert [jump_front.receive(), jump_front.receive()] == [b"direct", b"public"]
    jump_back.send(b.mac, b"first")
    assert b.receive() == b"first"


def test_a_cut_link_passes_nothing_either_way(switch, plug):
    a, b, c = map(plug, "abc")
    switch.cut.add("b")
    b.send(EVERYONE, b"out")
    until(lambda: switch.bytes)
    a.send(EVERYONE, b"in")
    assert c.receive() == b"in"
    switch.cut.clear()
    c.send(EVERYONE, b"mended")
    assert a.receive() == b.receive() == b"mended"


def test_frames_arrive_whole_in_order_and_counted_however_they_are_split(switch, plug):
    chooser, a, b = random.Random(1), plug("a"), plug("b")
    payloads = [chooser.randbytes(chooser.randrange(1500)) for _ in range(50)] + [bytes(MAX_FRAME - 12)]
    stream = b"".join(a.frame(b.mac, payload) for payload in payloads)
    while stream:
        size = chooser.choice([1, 3, 700, 5000])
        a.socket.sendall(stream[:size])
        stream = stream[size:]
    assert [b.receive() for _ in payloads] == payloads
    assert switch.bytes == sum(12 + len(payload) for payload in payloads)


def test_a_guest_that_does_not_read_loses_whole_frames_and_stalls_nobody(plug):
    a, deaf, c = map(plug, "abc")
    payload = bytes(60_000)
    count = 8 * MAX_QUEUE // len(payload)
    for _ in range(count):
        a.send(deaf.mac, payload)
    a.send(c.mac, b"through")
    assert c.receive() == b"through"
    queued = [deaf.receive() for _ in range(MAX_QUEUE // len(payload))]
    a.send(deaf.mac, b"end")
    queued += iter(deaf.receive, b"end")
    assert set(queued) == {payload}
    assert len(queued) < count / 2


def test_an_oversized_frame_unplugs_only_its_sender(switch, plug):
    a, b, c = map(plug, "abc")
    a.socket.sendall((MAX_FRAME + 1).to_bytes(4))
    assert a.receive() is None
    b.send(EVERYONE, b"still here")
    assert c.receive() == b"still here"
    assert switch.members() == [("b", "front"), ("c", "front")]


def test_a_host_that_went_away_in_mid_frame_can_be_plugged_in_again(switch, plug):
    a, b = map(plug, "ab")
    a.socket.sendall(a.frame(b.mac, b"torn")[:-1])
    a.close()
    until(lambda: switch.members() == [("b", "front")])
    plug("a").send(b.mac, b"back")
    assert b.receive() == b"back"
