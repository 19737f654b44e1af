#!/bin/sh
# build.sh PACKAGES PLAYBOOK...: in a folder that holds images/ and playbooks/, makes root.tar and boot/.
set -eu
packages=$1
shift

# The script leads a process group, and is sent TERM when sock-vm dies.
trap 'trap - TERM; kill -TERM 0' TERM
mmdebstrap --variant=minbase --architectures=amd64 --include="$packages" \
    --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' \
    --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    --customize-hook='mkdir "$1/tmp/build"' \
    --customize-hook='copy-in images playbooks /tmp/build' \
    --customize-hook="chroot \"\$1\" sh /tmp/build/images/customize.sh $*" \
    --customize-hook='copy-out /tmp/boot .' \
    --customize-hook='rm -r "$1/tmp/boot"' \
    bookworm root.tar &
wait $!
