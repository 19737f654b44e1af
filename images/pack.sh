#!/bin/sh
# pack.sh DISK MIB: turns root.tar into an ext4 disk. fakeroot keeps the owners without privilege.
set -eu
sha256sum root.tar >root.sha256 &
fakeroot sh -ec '
    mkdir root
    tar -xpf root.tar -C root --numeric-owner
    mke2fs -q -t ext4 -b 4096 -I 256 -N 262144 -O none,has_journal,ext_attr,dir_index,filetype,extent,flex_bg,sparse_super,large_file,huge_file,dir_nlink,extra_isize,uninit_bg -d root "$1" "$2M"
' pack "$@"
wait $!
