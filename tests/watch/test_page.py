import threading

import pytest

from sock_vm.watch.page import MAX_CHECK_IN_BYTES, MAX_CHECK_INS, Page
from tests.probes.hosts import CODE, check_in, process


@pytest.fixture
def page():
    return Page("agent", CODE, threading.Event())


def test_a_repeated_check_in_is_sound_but_no_news():
    news = threading.Event()
    page = Page("agent", CODE, news)
    assert (page.take(check_in()), news.is_set()) == (True, True)
    news.clear()
    assert (page.take(check_in()), news.is_set()) == (True, False)
    assert page.stage().check_ins == (check_in(),)


def test_another_host_a_reused_pid_or_a_new_note_is_no_repeat(page):
    different = [check_in(), check_in(host="sibling"), check_in(process(started=99)), check_in(note="go")]
    assert all(map(page.take, different))
    assert page.check_ins == different


def test_fault_24_forgeries_crowd_out_no_copy_and_make_no_gap(page):
    assert not any(page.take(check_in(process(pid), code=())) for pid in range(2 * MAX_CHECK_INS))
    assert page.take(check_in())
    assert (len(page.check_ins), page.check_ins[-1], page.stage().gaps) == (MAX_CHECK_INS + 1, check_in(), ())


@pytest.mark.parametrize(("size", "kept"), [(1, MAX_CHECK_INS), (MAX_CHECK_IN_BYTES // 4, 4)])
def test_more_copies_than_are_kept_are_a_gap(page, size, kept):
    assert all(page.take(check_in(process(pid, argv=("x" * size,)))) for pid in range(kept + 5))
    assert (len(page.check_ins), len(page.stage().gaps)) == (kept, 1)


def test_gaps_are_kept_once_each_and_bounded(page):
    for number in range(1000):
        page.gap(str(number // 2))
    assert page.stage().gaps == tuple(map(str, range(20)))
