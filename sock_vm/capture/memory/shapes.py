"""All that is read of the kernel, by the kernel's own names.

A shape is some members of the struct that its tag names. A pointer is an int, and an array is bytes.
"""

from msgspec import Struct, field

SYMBOLS = (
    "class_kset",
    "init_pid_ns",
    "init_task",
    "init_top_pgt",
    "mount_lock",
    "panic_cpu",
    "prb",
    "rename_lock",
    "socket_file_ops",
    "super_blocks",
    "tk_core",
)

# Members whose address is wanted, or that are read alone.
OFFSETS = (
    "backing_dev_info.wb_list",
    "bdi_writeback.b_dirty",
    "bdi_writeback.b_dirty_time",
    "bdi_writeback.b_io",
    "bdi_writeback.b_more_io",
    "bdi_writeback.bdi_node",
    "block_device.bd_inode",
    "cgroup.kn",
    "css_set.dfl_cgrp",
    "dentry.d_child",
    "dentry.d_subdirs",
    "device_private.device",
    "device_private.knode_class.n_node",
    "ext4_sb_info.s_journal",
    "file_system_type.name",
    "files_struct.fdt",
    "inode.i_io_list",
    "kset.list",
    "mnt_namespace.list",
    "mount.mnt",
    "mount.mnt_list",
    "nsproxy.mnt_ns",
    "pid.numbers",
    "pid.tasks[1].first",
    "pid_namespace.idr.idr_rt.xa_head",
    "signal_struct.thread_head",
    "socket.sk",
    "subsys_private.klist_devices.k_list",
    "subsys_private.subsys.kobj.entry",
    "subsys_private.subsys.kobj.name",
    "super_block.s_inodes_wb",
    "super_block.s_list",
    "task_struct.pid_links[1]",
    "task_struct.tasks",
    "task_struct.thread_node",
    "unix_address.name[0].sun_path",
    "unix_sock.addr",
)

ENUMS = ("pageflags",)


class Shape(Struct, gc=False):
    """Subclassing is enough to get a struct into the profile."""


class Task(Shape, tag="task_struct"):
    state: int = field(name="__state")
    next_thread: int = field(name="thread_node.next")
    previous_thread: int = field(name="thread_node.prev")
    flags: int
    tgid: int
    comm: bytes
    start_boottime: int
    real_parent: int
    real_cred: int
    thread_pid: int
    signal: int
    mm: int
    fs: int
    files: int
    cgroups: int
    nsproxy: int


class Credentials(Shape, tag="cred"):
    uid: int = field(name="uid.val")


class Pid(Shape, tag="pid"):
    level: int


class PidNumber(Shape, tag="upid"):
    nr: int


class Mappings(Shape, tag="mm_struct"):
    pgd: int
    arg_start: int
    arg_end: int
    env_start: int
    env_end: int


class WorkingFolder(Shape, tag="fs_struct"):
    vfsmount: int = field(name="pwd.mnt")
    dentry: int = field(name="pwd.dentry")


class KernfsNode(Shape, tag="kernfs_node"):
    parent: int
    name: int


class DescriptorTable(Shape, tag="fdtable"):
    max_fds: int
    fd: int


class OpenFile(Shape, tag="file"):
    f_inode: int
    f_op: int
    f_mode: int
    private_data: int


class Socket(Shape, tag="sock"):
    family: int = field(name="__sk_common.skc_family")
    state: int = field(name="__sk_common.skc_state")
    port: int = field(name="__sk_common.skc_num")
    sk_type: int
    sk_protocol: int


class UnixAddress(Shape, tag="unix_address"):
    len: int


class Device(Shape, tag="device"):
    name: int = field(name="kobj.name")
    devt: int


class Mount(Shape, tag="mount"):
    root: int = field(name="mnt.mnt_root")
    superblock: int = field(name="mnt.mnt_sb")
    flags: int = field(name="mnt.mnt_flags")
    mnt_parent: int
    mnt_mountpoint: int


class Superblock(Shape, tag="super_block"):
    s_dev: int
    s_id: bytes
    s_type: int
    s_root: int
    s_bdev: int
    s_bdi: int
    s_fs_info: int


class Dentry(Shape, tag="dentry"):
    hashed: int = field(name="d_hash.pprev")
    name: int = field(name="d_name.name")
    length: int = field(name="d_name.len")
    d_parent: int
    d_inode: int


class Inode(Shape, tag="inode"):
    uid: int = field(name="i_uid.val")
    seconds: int = field(name="i_ctime.tv_sec")
    nanoseconds: int = field(name="i_ctime.tv_nsec")
    i_mode: int
    i_sb: int
    i_ino: int
    i_generation: int
    i_rdev: int
    i_size: int
    i_state: int
    i_link: int
    i_mapping: int


class PageCache(Shape, tag="address_space"):
    head: int = field(name="i_pages.xa_head")
    flags: int = field(name="i_pages.xa_flags")
    locked: int = field(name="i_pages.xa_lock.rlock.raw_lock.val.counter")


class XarrayNode(Shape, tag="xa_node"):
    shift: int
    slots: bytes


class Page(Shape, tag="page"):
    flags: int
    mapping: int
    index: int


class Writeback(Shape, tag="bdi_writeback"):
    locked: int = field(name="list_lock.rlock.raw_lock.val.counter")


class Journal(Shape, tag="journal_s"):
    j_running_transaction: int
    j_committing_transaction: int
    j_commit_request: int
    j_commit_sequence: int


class Seqcount(Shape, tag="seqcount"):
    sequence: int


class Atomic(Shape, tag="refcount_struct"):
    """BTF gives atomic_t no struct name, and this wrapper holds nothing else."""

    value: int = field(name="refs.counter")


class Timekeeper(Shape, tag="timekeeper"):
    shift: int = field(name="tkr_mono.shift")
    shifted_nanoseconds: int = field(name="tkr_mono.xtime_nsec")
    monotonic: int = field(name="tkr_mono.base")
    xtime_sec: int
    offs_boot: int


class LogRing(Shape, tag="printk_ringbuffer"):
    count_bits: int = field(name="desc_ring.count_bits")
    descriptors: int = field(name="desc_ring.descs")
    infos: int = field(name="desc_ring.infos")
    head: int = field(name="desc_ring.head_id.counter")
    size_bits: int = field(name="text_data_ring.size_bits")
    data: int = field(name="text_data_ring.data")


class LogInfo(Shape, tag="printk_info"):
    seq: int
    text_len: int
    facility: int


class LogDescriptor(Shape, tag="prb_desc"):
    state: int = field(name="state_var.counter")
    begin: int = field(name="text_blk_lpos.begin")
    next: int = field(name="text_blk_lpos.next")
