import pytest

from sock_vm.capture.disk.crc32c import crc32c
from sock_vm.capture.disk.journal import MAGIC
from tests.capture.disk.images import BLOCK, Chain, run


def commit(chain, *steps, options="-c"):
    """Each step is one transaction: a command, or the new start of /etc/crontab."""
    block = chain.block_of("/etc/crontab")
    for step in steps:
        command = step if isinstance(step, str) else chain.log({block: step.ljust(BLOCK, b"\0")})
        chain.debugfs(f"journal_open {options}", command, "journal_close")


def crontab(chain):
    seen = chain.changes(["/etc/crontab"])
    return seen.contents["/etc/crontab"], seen.gaps


def journal_offset(chain, position):
    return chain.block_of("<8>", position) * BLOCK


@pytest.mark.parametrize("features", ["64bit", "^64bit"])
@pytest.mark.parametrize("options", ["", "-c -v 2", "-c -v 3"])
def test_finds_a_file_that_is_only_in_the_journal(tmp_path, features, options):
    chain = Chain(tmp_path, features=features)
    chain.journal("mkdir /new", chain.put("/new/file", b"x" * 5000), options=options)
    assert "new" not in chain.debugfs("ls /")
    seen = chain.changes()
    assert (seen.contents, seen.gaps) == ({"/new": b"", "/new/file": b"x" * 5000}, [])


def test_the_last_commit_wins(chain):
    commit(chain, b"first..", b"second.")
    assert crontab(chain) == (b"second.", [])


def test_a_transaction_without_a_commit_is_left_out(chain):
    commit(chain, b"first..", chain.log({chain.block_of("/etc/crontab"): bytes(BLOCK)}).replace(" -b", " -c -b"))
    assert crontab(chain) == (b"first..", [])


@pytest.mark.parametrize("features", ["64bit", "^64bit"])
def test_a_revoke_cancels_earlier_copies_only(tmp_path, features):
    chain = Chain(tmp_path, features=features)
    commit(chain, b"first..", f"journal_write -r {chain.block_of('/etc/crontab')}")
    assert crontab(chain) == (b"# jobs\n", [])
    commit(chain, b"second.")
    assert crontab(chain) == (b"second.", [])


def test_a_block_that_starts_like_the_journals_own_is_restored(chain):
    commit(chain, MAGIC + b"abc")
    assert crontab(chain) == (MAGIC + b"abc", [])


def test_the_log_wraps_around(chain):
    commit(chain, b"wrapped")
    descriptor, copy, end = (chain.read(journal_offset(chain, position), BLOCK) for position in (1, 2, 3))
    for position, block in ((1023, descriptor), (1, copy), (2, end), (3, bytes(BLOCK))):
        chain.patch(journal_offset(chain, position), block)
    superblock = journal_offset(chain, 0)
    chain.patch(superblock + 28, (1023).to_bytes(4))
    chain.patch(superblock + 252, bytes(4))
    chain.patch(superblock + 252, crc32c(0xFFFFFFFF, chain.read(superblock, 1024)).to_bytes(4))
    assert crontab(chain) == (b"wrapped", [])


def test_what_the_clean_lab_left_in_its_journal_is_no_change(chain):
    chain.journal(chain.put("/booted", b"x"))
    chain.save()
    commit(chain, b"changed")
    assert chain.changes().states == {"/etc/crontab": "changed"}
    run("e2fsck", "-y", "-E", "journal_only", chain.work)
    assert chain.changes().states == {"/etc/crontab": "changed"}


def test_emptying_the_clean_labs_journal_removes_what_it_held(chain):
    chain.journal(chain.put("/booted", b"x"))
    chain.save()
    chain.patch(journal_offset(chain, 0) + 28, bytes(4))
    assert chain.changes().removed == ["/booted"]


@pytest.mark.parametrize("offset", [0, 2000])
@pytest.mark.parametrize("position", [4, 5, 6], ids=["descriptor", "copy", "commit"])
def test_damage_in_the_middle_of_the_log_is_a_gap(chain, position, offset):
    commit(chain, b"first..", b"second.", f"journal_write -r {chain.block_of('/usr/bin/tool')}")
    chain.patch(journal_offset(chain, position) + offset, b"!")
    content, gaps = crontab(chain)
    assert content == b"first.."
    assert len(gaps) == 1 and "journal" in gaps[0]


@pytest.mark.parametrize(("offset", "data"), [(0, bytes(BLOCK)), (16, b"\xff"), (28, b"\xff"), (43, b"\x20")])
def test_a_journal_that_cannot_be_replayed_is_a_gap(chain, offset, data):
    chain.debugfs("mkdir /kept")
    chain.patch(journal_offset(chain, 0) + offset, data)
    seen = chain.changes()
    assert seen.states == {"/kept": "new"}
    assert "journal" in seen.gaps[0]


def test_a_wrong_first_sequence_number_is_a_gap(chain):
    commit(chain, b"skipped")
    chain.patch(journal_offset(chain, 0) + 24, b"\x01")
    assert "superblock fails its checksum" in crontab(chain)[1][0]


def test_a_log_that_linux_would_discard_is_a_gap(chain):
    commit(chain, b"forged.")
    chain.debugfs("feature -needs_recovery")
    assert "disowns" in crontab(chain)[1][0]
