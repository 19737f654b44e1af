import stat
import struct

import pytest

from sock_vm.capture.memory import Memory, files
from sock_vm.capture.memory.mounts import Mounted
from sock_vm.capture.memory.paging import DIRECT_MAP, KERNEL_MAP, PAGE, PAGE_STRUCTS
from sock_vm.capture.memory.shapes import Dentry, Inode, Page, PageCache, Seqcount, XarrayNode

SUPERBLOCK = 0x51


def entry(machine, name, children=None, hashed=1, **inode):
    mode = (stat.S_IFREG if children is None else stat.S_IFDIR) | 0o640
    inode = machine.put(Inode, **{"i_mode": mode, "i_sb": SUPERBLOCK, **inode})
    dentry = machine.put(Dentry, name=machine.store(name), length=len(name), hashed=hashed, d_inode=inode)
    machine.link(dentry + machine.offsets["dentry.d_subdirs"], "dentry.d_child", children or [])
    return dentry


@pytest.fixture
def read(machine, monkeypatch):
    def read(*mounts):
        mounted = [Mounted(path, root, SUPERBLOCK, 21, whole) for path, root, whole in mounts]
        monkeypatch.setattr(files, "memory_mounts", lambda *_: mounted)
        gaps = []
        return {file.path: (file, content) for file, content in machine.memory.files(gaps)}, gaps

    return read


def test_lists_files_folders_and_links_but_no_devices_or_deleted_files(machine, read):
    children = [
        entry(machine, b"sub", [entry(machine, b"odd\xff", i_ino=7, i_generation=9)]),
        entry(machine, b"link", i_mode=stat.S_IFLNK, i_size=6, i_link=machine.store(b"target")),
        entry(machine, b"null", i_mode=stat.S_IFCHR),
        entry(machine, b"deleted", hashed=0),
    ]
    found, gaps = read(("/run", entry(machine, b"/", children), True))
    assert (list(found), gaps) == (["/run", "/run/link", "/run/sub", "/run/sub/odd\\xff"], [])
    assert found["/run/sub/odd\\xff"][0].identity == "mem:21:7:9"
    assert found["/run/link"][1](99) == b"target"


def test_a_tree_that_is_bound_elsewhere_is_listed_once(machine, read):
    part = entry(machine, b"part", [entry(machine, b"x")])
    root = entry(machine, b"/", [part])
    found, _ = read(("/a", part, False), ("/b", root, True), ("/c", root, True))
    assert list(found) == ["/b", "/b/part", "/b/part/x"]


def test_a_file_that_a_newer_mount_replaces_is_a_gap(machine, read):
    older, newer = (entry(machine, b"/", [entry(machine, b"x", i_size=size)]) for size in (1, 2))
    found, gaps = read(("/m", older, True), ("/m", newer, True))
    assert found["/m/x"][0].size == 2
    assert gaps == ["Could not read a file at /m/x: another file has the same path."]


@pytest.mark.parametrize(("name", "inode"), [(b"a/b", {}), (b"..", {}), (b"a", {"i_sb": 1}), (b"a", {"i_mode": 0})])
def test_a_torn_entry_is_a_gap_and_spares_the_rest(machine, read, name, inode):
    found, gaps = read(("/m", entry(machine, b"/", [entry(machine, name, **inode), entry(machine, b"ok")]), True))
    assert (list(found), len(gaps)) == (["/m", "/m/ok"], 1)


def test_too_many_entries_are_a_gap(machine, read, monkeypatch):
    monkeypatch.setattr(files, "MAX_ENTRIES", 3)
    found, gaps = read(("/m", entry(machine, b"/", [entry(machine, b"%d" % n) for n in range(9)]), True))
    assert (len(found), gaps) == (3, ["Could not read all of /m: more than 3 files in memory."])


def test_a_rename_under_way_is_a_gap(machine, read):
    machine.put(Seqcount, machine.symbols["rename_lock"], sequence=3)
    assert "rename" in read()[1][0]


def test_holes_and_pages_never_written_are_zeros_and_a_stray_page_is_a_gap(machine, read):
    cache, slots = machine.allocate(), [0] * 64
    structs = machine.allocate(32 * PAGE, PAGE)
    machine.symbols["init_top_pgt"] = machine.allocate(PAGE, PAGE)
    for start in range(0, 32 * PAGE, PAGE):
        machine.map(machine.symbols["init_top_pgt"], PAGE_STRUCTS + start, structs + start)
    machine.symbols["init_top_pgt"] += KERNEL_MAP - DIRECT_MAP
    for index, flags, mapping in ((0, 4, cache), (2, 0, cache), (3, 4, 1), (4, 4, cache)):
        frame = machine.allocate(PAGE, PAGE)
        machine.write(frame, b"x" * PAGE)
        place = (frame - DIRECT_MAP) // PAGE * machine.ram.size(Page)
        machine.put(Page, structs + place, flags=flags, mapping=mapping, index=index)
        slots[index] = PAGE_STRUCTS + place
    machine.put(PageCache, cache, head=machine.put(XarrayNode, slots=struct.pack("<64Q", *slots)) + 2)
    file = entry(machine, b"f", i_mapping=cache, i_size=4 * PAGE + 5)
    machine.memory = Memory(machine.ram)
    found, gaps = read(("/m", entry(machine, b"/", [file]), True))
    assert (found["/m/f"][1](3), gaps) == (b"xxx", [])
    assert found["/m/f"][1](1 << 20) == b"x" * PAGE + bytes(3 * PAGE) + b"xxxxx"
    assert gaps == ["Could not read the content of /m/f: a page belongs elsewhere."]
