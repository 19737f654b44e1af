import pytest

from sock_vm.capture.memory.shapes import Inode, Journal, PageCache, Superblock, Writeback


@pytest.fixture
def disk(machine):
    """A clean root disk. One inode that has been written out still waits in a queue."""
    offsets = machine.offsets
    parts = {name: machine.allocate() for name in ("journal", "writer", "cache", "device cache")}
    parts["inode"] = machine.put(Inode, i_mapping=parts["cache"], i_state=4)
    machine.put(PageCache, parts["cache"], flags=0x21)
    devices = machine.allocate()
    machine.link(devices + offsets["backing_dev_info.wb_list"], "bdi_writeback.bdi_node", [parts["writer"]])
    for queue in ("b_dirty", "b_io", "b_more_io", "b_dirty_time"):
        inodes = [parts["inode"]] if queue == "b_io" else []
        machine.link(parts["writer"] + offsets[f"bdi_writeback.{queue}"], "inode.i_io_list", inodes)
    parts["superblock"] = superblock = machine.put(
        Superblock,
        s_id=b"vda",
        s_type=machine.holder("file_system_type.name", machine.store(b"ext4")),
        s_fs_info=machine.holder("ext4_sb_info.s_journal", parts["journal"]),
        s_bdev=machine.holder("block_device.bd_inode", machine.put(Inode, i_mapping=parts["device cache"])),
        s_bdi=devices,
    )
    machine.link(superblock + offsets["super_block.s_inodes_wb"], "inode.i_io_list", [])
    machine.link(machine.symbols["super_blocks"], "super_block.s_list", [superblock])
    return parts


@pytest.mark.parametrize(
    ("part", "shape", "change"),
    [
        ("journal", Journal, {"j_running_transaction": 8}),
        ("journal", Journal, {"j_committing_transaction": 8}),
        ("inode", Inode, {"i_state": 1}),
        ("inode", Inode, {"i_mapping": 0}),
        ("cache", PageCache, {"flags": 1 << 27}),
        ("device cache", PageCache, {"flags": 1 << 28}),
        ("writer", Writeback, {"locked": 1}),
        ("superblock", Superblock, {"s_id": b"loop0"}),
    ],
)
def test_anything_unwritten_or_in_doubt_is_dirty(machine, disk, part, shape, change):
    assert not machine.memory.dirty()
    machine.put(shape, disk[part], **change)
    assert machine.memory.dirty()


@pytest.mark.parametrize(("asked", "done", "owed"), [(5, 5, False), (6, 5, True), (4, 5, False), (0, 2**32 - 1, True)])
def test_a_commit_is_owed_from_its_request_to_its_end(machine, disk, asked, done, owed):
    machine.put(Journal, disk["journal"], j_commit_request=asked, j_commit_sequence=done)
    assert machine.memory.committing() == owed
