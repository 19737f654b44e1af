import os
import random

import pytest

from sock_vm.capture.disk import index
from sock_vm.errors import Error
from sock_vm.evidence.snapshot import File
from tests.capture.disk.images import BLOCK, FILES, Chain, look, run


def test_an_untouched_disk_has_no_changes(chain):
    assert chain.changes() == ({}, {}, [], [])


def test_describes_a_new_file(chain):
    fields = {"mode": "0104750", "uid": 70000, "generation": 9, "crtime": "@1000", "crtime_extra": 250_000_000 << 2}
    chain.debugfs(chain.put("/etc/new", b"hello"), *(f"sif /etc/new {key} {value}" for key, value in fields.items()))
    number = chain.debugfs("stat /etc/new").split("Inode: ")[1].split()[0]
    seen = chain.changes()
    assert seen.files == {"/etc/new": File("/etc/new", "file", 0o4750, 70000, 5, f"disk:{number}:9", 1000.25, "new")}
    assert seen.contents == {"/etc/new": b"hello"}


def test_reads_no_more_than_is_asked(chain):
    chain.debugfs(chain.put("/big", b"x" * 9000), f"sif /big size {1 << 40}")
    chain.overlay()
    with chain.opened() as (disk, overlay):
        [(file, read)], _ = disk.changes(overlay, (), [])
        assert (file.size, read(0), read(5000), read(20_000)) == (1 << 40, b"", b"x" * 5000, b"x" * 9000 + bytes(11000))


def test_reads_links_and_other_kinds(chain):
    chain.debugfs(f"symlink /short {'s' * 59}", f"symlink /long {'l' * 60}", "mknod pipe p", "mkdir /folder")
    seen = chain.changes()
    assert {path: (file.kind, seen.contents[path]) for path, file in seen.files.items()} == {
        "/short": ("link", b"s" * 59),
        "/long": ("link", b"l" * 60),
        "/pipe": ("other", b""),
        "/folder": ("folder", b""),
    }


def test_a_name_that_is_not_utf8_is_escaped(chain):
    chain.debugfs(chain.put("/é\udcff", b""))
    assert chain.changes().states == {"/é\\xff": "new"}


@pytest.mark.parametrize("features", ["extent", "^extent,^64bit"])
def test_reads_a_scattered_file_with_holes(tmp_path, features):
    chain = Chain(tmp_path, features=features)
    content = b"".join(bytes([block % 2 * block]) * BLOCK for block in range(60)) + b"end"
    far = content + bytes(1100 * BLOCK) + b"far"
    chain.debugfs(chain.put("/holes", far))
    chain.overlay()
    with chain.opened() as (disk, overlay):
        [(_, read)], _ = disk.changes(overlay, (), [])
        assert read(1 << 30) == far


def test_space_that_was_only_reserved_reads_as_zeroes(chain):
    chain.debugfs(chain.put("/old", b"x" * 9000), "rm /old", chain.put("/new", b""), "fallocate /new 0 2")
    chain.debugfs("sif /new size 9000")
    assert chain.changes().contents == {"/new": bytes(9000)}


def test_reads_a_folder_with_a_hash_index(chain):
    names = [f"/etc/{'n' * 100}{number}" for number in range(200)]
    chain.debugfs(*(f"symlink {name} x" for name in names))
    run("sh", "-c", 'e2fsck -fyD "$0"; [ $? -le 1 ]', chain.work)
    assert "Root node dump" in chain.debugfs("htree /etc")
    seen = chain.changes()
    assert (seen.states, seen.removed, seen.gaps) == (dict.fromkeys(names, "new"), [], [])


def test_times_alone_are_no_change(chain):
    chain.debugfs(*(f"sif /etc/crontab {time} @5" for time in ("atime", "mtime", "ctime")))
    assert chain.changes().states == {}


@pytest.mark.parametrize("path", ["/", "/etc", "/etc/crontab"])
@pytest.mark.parametrize("field", ["uid", "gid"])
def test_a_new_owner_is_a_change(chain, path, field):
    chain.debugfs(f"sif {path} {field} 4321")
    assert chain.changes().states == {path: "changed"}


def test_a_write_behind_the_inodes_back_changes_every_name(chain):
    chain.debugfs("ln /usr/bin/tool /etc/alias", "sif /etc/alias links_count 2")
    chain.save()
    chain.patch(chain.block_of("/usr/bin/tool", 3) * BLOCK, b"!")
    seen = chain.changes()
    assert seen.states == {"/usr/bin/tool": "changed", "/etc/alias": "changed"}
    assert seen.contents["/etc/alias"][3 * BLOCK : 3 * BLOCK + 2] == b"!\x01"


def test_a_write_past_the_end_of_a_file_is_no_change(chain):
    chain.patch(chain.block_of("/etc/crontab") * BLOCK + 100, b"!")
    assert chain.changes().states == {}


def test_a_renamed_folder_brings_its_subtree(chain):
    chain.debugfs("ln /usr/share/a /moved", "unlink /usr/share/a")
    seen = chain.changes()
    assert seen.states == dict.fromkeys(["/moved", "/moved/b", "/moved/b/two", "/moved/one"], "new")
    assert seen.removed == ["/usr/share/a"]


def test_a_folder_that_became_a_link_loses_its_entries(chain):
    chain.debugfs("unlink /etc/cron.d", "symlink /etc/cron.d /usr")
    seen = chain.changes()
    assert (seen.states, seen.removed) == ({"/etc/cron.d": "changed"}, ["/etc/cron.d/daily", "/etc/cron.d/more"])


def test_lists_what_is_always_wanted(chain):
    chain.debugfs(chain.put("/etc/cron.d/job", b"x"))
    seen = chain.changes(["/etc/cron.d/", "/usr/bin/tool", "/absent/path", "/etc/crontab/below"])
    same = dict.fromkeys(["/etc/cron.d", "/etc/cron.d/daily", "/etc/cron.d/more", "/usr/bin/tool"], "same")
    assert (seen.states, seen.gaps) == ({**same, "/etc/cron.d/job": "new"}, [])
    assert seen.contents["/usr/bin/tool"] == FILES["usr/bin/tool"]


def test_one_disk_reads_an_overlay_afresh_each_time(chain):
    overlay = chain.overlay()
    with chain.opened() as (disk, fd):
        assert look(disk, fd).states == {}
        run("qemu-io", "-c", f"write -P 65 {chain.block_of('/etc/crontab') * BLOCK} 2", overlay)
        assert look(disk, fd).contents == {"/etc/crontab": b"AAjobs\n"}


def test_an_unreadable_clean_lab_is_an_error():
    with open(os.devnull) as empty, pytest.raises(Error, match="clean lab"):
        index(empty.fileno(), empty.fileno())


def random_edits(chain, chance, tree, count):
    """Edit `tree`, which maps paths to a mode and a content that no other file has, and yield the commands."""
    for _ in range(count):
        folders = ["", *(path for path, (_, content) in tree.items() if content is None)]
        fresh = f"{chance.choice(folders)}/{chance.choice('abcde')}"
        old = chance.choice(list(tree)) if tree else fresh
        subtree = [path for path in tree if f"{path}/".startswith(f"{old}/")]
        action = chance.choice(["file", "file", "folder", "folder", "mode", "move", "remove"])
        if action == "file" and fresh not in tree:
            tree[fresh] = (0o600, chance.randbytes(chance.choice([9, 4096, 20_000])))
            yield from (chain.put(fresh, tree[fresh][1]), f"sif {fresh} mode 0100600")
        elif action == "folder" and fresh not in tree:
            tree[fresh] = (0o700, None)
            yield from (f"mkdir {fresh}", f"sif {fresh} mode 040700")
        elif action == "mode" and old in tree:
            tree[old] = (chance.randrange(0o10000), tree[old][1])
            yield f"sif {old} mode {(0o40000 if tree[old][1] is None else 0o100000) | tree[old][0]}"
        elif action == "move" and old in tree and fresh not in tree and not fresh.startswith(f"{old}/"):
            tree.update({fresh + path.removeprefix(old): tree.pop(path) for path in subtree})
            yield from (f"ln {old} {fresh}", f"unlink {old}")
        elif action == "remove":
            for path in sorted(subtree, reverse=True):
                yield f"{'rmdir' if tree.pop(path)[1] is None else 'rm'} {path}"


@pytest.mark.parametrize("seed", range(12))
def test_random_edits_match_the_truth(tmp_path, seed):
    chance = random.Random(seed)
    features = chance.choice(["metadata_csum,64bit", "metadata_csum_seed,orphan_file", "^64bit,^metadata_csum"])
    chain = Chain(tmp_path, features=features, cluster=chance.choice([512, 4096, 65536, 1 << 20]))
    tree = {}
    chain.debugfs(*random_edits(chain, chance, tree, 80))
    chain.save()
    clean = dict(tree)
    (chain.journal if seed % 2 else chain.debugfs)(*random_edits(chain, chance, tree, 40))
    seen = chain.changes()
    expected = {
        path: ("changed" if path in clean else "new", mode, content or b"")
        for path, (mode, content) in tree.items()
        if clean.get(path) != (mode, content)
    }
    assert {path: (file.state, file.mode, seen.contents[path]) for path, file in seen.files.items()} == expected
    assert seen.removed == sorted(path for path in clean.keys() - tree if os.path.dirname(path) in {"/", *tree})
    assert seen.gaps == []
