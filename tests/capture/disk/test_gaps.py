import json
import os
import random
import struct

import pytest

from sock_vm.capture.disk import gaps, walk
from tests.capture.disk.images import BLOCK, Chain, look, run


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("zap_block 0", "superblock is gone"),
        ("feature inline_data", "unsupported ext4 feature"),
        ("feature encrypt", "unsupported ext4 feature"),
        ("ssv log_block_size 0", "geometry"),
        ("ssv blocks_count 3000", "geometry was changed"),
        ("set_bg 1 inode_table 5", "geometry was changed"),
        ("sif <8> size 4096", "journal was moved"),
        ("sif /etc/crontab flags 0x10000000", "/etc/crontab: it has inline data"),
        ("sif /etc flags 0x80800", "/etc: it is encrypted"),
        ("sif /etc/crontab block[0] 0", "/etc/crontab: its extent tree is damaged"),
        ("sif /etc/crontab block[5] 99999999", "outside the disk"),
        ("clri /etc/crontab", "/etc/crontab: its inode is damaged"),
        ("zap_block -f /etc 0", "/etc: a block of the folder is damaged"),
        ("sif /etc size 0", "/etc: the folder's first block"),
        ("sif /etc size 0x10000000000", "/etc: the folder is too large"),
        ("ln / /etc/loop", "/etc/loop: the folder has another name"),
        ("ln <8> /etc/journal", "impossible entry"),
    ],
)
def test_damage_is_a_gap_and_the_rest_is_kept(chain, command, reason):
    chain.debugfs(chain.put("/usr/kept", b"kept"))
    chain.debugfs(command)
    seen = chain.changes()
    assert any(reason in gap for gap in seen.gaps), seen.gaps
    assert (seen.contents["/usr/kept"], seen.removed) == (b"kept", [])


@pytest.mark.parametrize("name", [b"cron/ab", b"cron\0ab", b"crontab"])
def test_a_name_that_linux_would_not_write_is_a_gap(chain, name):
    chain.debugfs(chain.put("/etc/forgery", b""))
    start = chain.block_of("/etc") * BLOCK
    chain.patch(start + chain.read(start, BLOCK).index(b"forgery"), name)
    assert chain.changes().gaps == ["Cannot read all of /etc: the folder has an impossible entry."]


def test_an_extent_tree_that_shares_its_nodes_is_not_walked_for_ever(chain):
    chain.debugfs(chain.put("/nodes", b"x" * 5 * BLOCK), chain.put("/bomb", b"x"))
    blocks = [chain.block_of("/nodes", position) for position in range(5)]
    chain.patch(blocks[0] * BLOCK, struct.pack("<4HI IHHI", 0xF30A, 1, 340, 0, 0, 0, 1, 0, blocks[0]))
    for depth in range(1, 5):
        branches = struct.pack("<3I", 0, blocks[depth - 1], 0) * 340
        chain.patch(blocks[depth] * BLOCK, struct.pack("<4HI", 0xF30A, 340, 340, depth, 0) + branches)
    root = {0: 0x1F30A, 1: 0x50004, 4: blocks[4], 5: 0}
    chain.debugfs(*(f"sif /bomb block[{slot}] {word}" for slot, word in root.items()))
    assert chain.changes().gaps == ["Cannot read all of /bomb: its extents are out of order."]


@pytest.mark.parametrize(
    ("name", "depth", "kept", "reason"), [("d", 300, walk.MAX_DEPTH, "too deep"), ("d" * 255, 20, 16, "too long")]
)
def test_nesting_past_the_limits_is_a_gap(chain, name, depth, kept, reason):
    chain.debugfs(*[f"mkdir {name}", f"cd {name}"] * depth)
    seen = chain.changes()
    assert len(seen.files) == kept
    assert len(seen.gaps) == 1 and reason in seen.gaps[0] and len(seen.gaps[0]) < 300


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [(walk, "MAX_ENTRIES", 50), (walk, "MAX_BYTES_OF_PATHS", 500), (gaps, "MAX_WORK", 200)],
)
def test_a_flood_is_a_gap_and_spares_what_is_always_wanted(chain, monkeypatch, module, limit, value):
    chain.debugfs(*(f"mkdir /flood{number}" for number in range(100)))
    monkeypatch.setattr(module, limit, value)
    seen = chain.changes(["/etc/cron.d"])
    assert seen.gaps and len(seen.files) > 30
    assert seen.states["/etc/cron.d/daily"] == "same"


def test_many_faults_make_few_sentences(chain):
    chain.debugfs(*(f"ln / /loop{number}" for number in range(50)))
    assert len(chain.changes().gaps) == gaps.MAX_GAPS + 1


@pytest.mark.parametrize("size", [0, 100_000, 330_000])
def test_an_overlay_that_is_cut_short_is_a_gap(chain, size):
    chain.debugfs("mkdir /new")
    os.truncate(chain.overlay(), size)
    assert "cut short" in chain.changes(rebuild=False).gaps[0]


@pytest.mark.parametrize("seed", range(4))
def test_random_damage_never_raises_and_never_loses_a_file_quietly(tmp_path, seed):
    chance = random.Random(seed)
    chain = Chain(tmp_path, cluster=BLOCK, features="64bit" if seed < 3 else "^extent,^64bit")
    scattered = (b"x" * BLOCK + bytes(BLOCK)) * 8
    edits = ["mkdir /new", chain.put("/new/file", scattered), "symlink /new/link x", "rm /etc/crontab"]
    if seed % 2:
        chain.journal(*edits, options="-c" if seed == 1 else "")
        # A last commit that is damaged cannot be told from one that was never written, so it holds nothing.
        chain.debugfs("journal_open", "journal_write -r 3000", "journal_close")
    else:
        chain.debugfs(*edits)
    overlay = chain.overlay()
    sound = overlay.read_bytes()
    # Only QEMU writes the layer's own tables, so the damage is kept to the guest's data.
    parts = [part for part in json.loads(run("qemu-img", "map", "--output=json", overlay)) if part["depth"] == 0]
    data = [range(part["offset"], part["offset"] + part["length"]) for part in parts if part["data"]]
    spots = [(at, span.stop - at) for span in data for at in span if sound[at] not in b"\0x\xff"]
    noticed = 0
    with chain.opened() as (disk, fd), overlay.open("r+b", buffering=0) as file:
        truth = look(disk, fd)
        for _ in range(200):
            at, room = chance.choice(spots)
            size = min(room, chance.choice([1, 2, 4, 64]))
            os.pwrite(file.fileno(), chance.choice([bytes(size), b"\xff" * size, chance.randbytes(size)]), at)
            seen = look(disk, fd, ["/etc"])
            os.pwrite(file.fileno(), sound[at : at + size], at)
            noticed += bool(seen.gaps)
            # Without checksums, damage may amount to an edit that Linux would accept.
            if seed == 1 and not seen.gaps:
                assert truth.contents.items() <= seen.contents.items()
    assert noticed > 5
