"""Where an ext4 file system keeps its inodes, by its superblock and group descriptors."""

import struct

from msgspec import Struct

from sock_vm.capture.disk.gaps import Corrupt
from sock_vm.capture.disk.qcow2 import BLOCK, Image

INODE_SIZE = 256
INODES_PER_BLOCK = BLOCK // INODE_SIZE

_SUPERBLOCK = struct.Struct("<II12xII4xI4xI12xH26xIH6xII120xI26xH80xI")
_MAX_GROUPS = 4096
_NEEDS_RECOVERY, _WIDE = 0x4, 0x80
# filetype, extent, mmp, flex_bg, ea_inode, metadata_csum_seed and large_dir
_SUPPORTED = _NEEDS_RECOVERY | _WIDE | 0x2 | 0x40 | 0x100 | 0x200 | 0x400 | 0x2000 | 0x4000
_BIGALLOC = 0x200


class Geometry(Struct, frozen=True):
    blocks: int
    inodes: int
    first_inode: int
    journal_inode: int
    inodes_per_group: int
    tables: tuple[int, ...]

    def locate(self, inode: int) -> tuple[int, int]:
        """The block that holds an inode, and its offset there."""
        group, position = divmod(inode - 1, self.inodes_per_group)
        block, slot = divmod(position, INODES_PER_BLOCK)
        return self.tables[group] + block, slot * INODE_SIZE


def read_geometry(image: Image) -> Geometry:
    (
        inodes,
        blocks,
        first_block,
        block_shift,
        blocks_per_group,
        inodes_per_group,
        magic,
        first_inode,
        inode_size,
        features,
        read_only_features,
        journal_inode,
        descriptor_size,
        blocks_high,
    ) = _SUPERBLOCK.unpack(image.read(1024, _SUPERBLOCK.size))
    if magic != 0xEF53:
        raise Corrupt("its superblock is gone")
    if features & ~_SUPPORTED or read_only_features & _BIGALLOC:
        raise Corrupt("it uses an unsupported ext4 feature")
    wide = features & _WIDE
    groups = -(-blocks // max(blocks_per_group, 1))
    if (
        (first_block, block_shift, inode_size, blocks_high) != (0, 2, INODE_SIZE, 0)
        or (wide and descriptor_size != 64)
        or not 0 < groups <= _MAX_GROUPS
        or inodes != groups * inodes_per_group
    ):
        raise Corrupt("its geometry is unsupported")
    descriptor = struct.Struct("<8xI28xI20x" if wide else "<8xI20x")
    halves = descriptor.iter_unpack(image.read(BLOCK, groups * descriptor.size))
    tables = tuple(low + (sum(high) << 32) for low, *high in halves)
    return Geometry(blocks, inodes, first_inode, journal_inode, inodes_per_group, tables)


def needs_recovery(image: Image) -> bool:
    """Whether Linux would replay the journal, rather than discard it."""
    return bool(image.read(1024 + 0x60, 1)[0] & _NEEDS_RECOVERY)
