"""Whether the root disk lags behind memory."""

from sock_vm.capture.memory.containers import is_empty, linked
from sock_vm.capture.memory.faults import Unreadable
from sock_vm.capture.memory.mounts import is_root_disk
from sock_vm.capture.memory.ram import Ram
from sock_vm.capture.memory.shapes import Inode, Journal, PageCache, Superblock, Writeback

# I_DIRTY_SYNC, I_DIRTY_DATASYNC, I_SYNC and I_DIRTY_TIME. I_DIRTY_PAGES lingers after the pages are written.
_UNWRITTEN_INODE = 1 << 0 | 1 << 1 | 1 << 7 | 1 << 11
# Above its own few flags, a page cache has only the marks for dirty pages and pages being written.
# Those overlap while a page passes from one state to the other, which the kernel's counters do not.
_MARKS = ~0xFF
_QUEUES = ("b_dirty", "b_io", "b_more_io", "b_dirty_time")


def is_dirty(ram: Ram) -> bool:
    """True whenever there is doubt."""
    try:
        address, superblock = _root_disk(ram)
        journal = _journal(ram, superblock)
        return (
            bool(journal.j_running_transaction or journal.j_committing_transaction)
            or not is_empty(ram, address + ram.offsets["super_block.s_inodes_wb"])
            or _is_unwritten(ram, ram.pointer(superblock.s_bdev, "block_device.bd_inode"))
            or _has_queued_inodes(ram, superblock)
        )
    except Unreadable:
        return True


def is_committing(ram: Ram) -> bool:
    journal = _journal(ram, _root_disk(ram)[1])
    # Transaction numbers wrap.
    return 0 < (journal.j_commit_request - journal.j_commit_sequence) % 2**32 < 2**31


def _root_disk(ram: Ram) -> tuple[int, Superblock]:
    for address in linked(ram, ram.symbols["super_blocks"], "super_block.s_list"):
        if is_root_disk(ram, superblock := ram.get(Superblock, address)):
            return address, superblock
    raise Unreadable("the root disk is not mounted")


def _journal(ram: Ram, superblock: Superblock) -> Journal:
    address = ram.pointer(superblock.s_fs_info, "ext4_sb_info.s_journal")
    return ram.get(Journal, address) if address else Journal(0, 0, 0, 0)


def _has_queued_inodes(ram: Ram, superblock: Superblock) -> bool:
    # Each cgroup has queues of its own.
    for writer in linked(ram, superblock.s_bdi + ram.offsets["backing_dev_info.wb_list"], "bdi_writeback.bdi_node"):
        # Under the lock, an inode may be between two queues.
        if ram.get(Writeback, writer).locked:
            return True
        for queue in _QUEUES:
            inodes = linked(ram, writer + ram.offsets[f"bdi_writeback.{queue}"], "inode.i_io_list")
            if any(_is_unwritten(ram, inode) for inode in inodes):
                return True
    return False


def _is_unwritten(ram: Ram, address: int) -> bool:
    inode = ram.get(Inode, address)
    cache = ram.get(PageCache, inode.i_mapping)
    return bool(inode.i_state & _UNWRITTEN_INODE or cache.locked or cache.flags & _MARKS)
