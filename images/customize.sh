#!/bin/sh
# Runs inside the new Debian tree, with the playbooks to play as its arguments.
# Leaves the kernel and the initramfs's files in /tmp/boot, for the host to take out.
set -eu
cd /tmp/build

# Unpacked, not installed: the guest keeps neither Ansible nor an initramfs generator.
kernel=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ {print $2}')
apt-get -qq -o APT::Sandbox::User=root download "$kernel" busybox-static lz4 ansible-core \
    python3-jinja2 python3-markupsafe python3-packaging python3-resolvelib python3-yaml
for package in *.deb; do dpkg-deb --extract "$package" tools; done

version=${kernel#linux-image-}
mkdir -p /usr/lib/modules /tmp/boot/initramfs
mv "tools/lib/modules/$version" /usr/lib/modules/
depmod "$version"

# QEMU enters the bare ELF kernel directly (PVH), which spares the guest from unpacking it.
python3 images/unpack_kernel.py "tools/boot/vmlinuz-$version" | tools/usr/bin/lz4 -dc >/tmp/boot/kernel

cp tools/bin/busybox images/init /tmp/boot/initramfs/
modprobe --set-version "$version" --show-depends --all virtio_pci virtio_blk virtio_console virtio_net |
    awk '$1 == "insmod" && !seen[$2]++ {printf "%s /tmp/boot/initramfs/%02d.ko\n", $2, ++n}' | xargs -L1 cp

for playbook in "$@"; do
    LC_ALL=C.UTF-8 HOME=/tmp/build ANSIBLE_REMOTE_TMP=/tmp/build/remote ANSIBLE_PIPELINING=1 \
        PYTHONPATH=/tmp/build/tools/usr/lib/python3/dist-packages \
        python3 tools/usr/bin/ansible-playbook --connection local --inventory guest, \
        --extra-vars ansible_python_interpreter=/usr/bin/python3 "playbooks/$playbook" </dev/null
done

dpkg-query --show >/tmp/boot/packages

# Nothing of the build machine stays, and each host gets an identity of its own at first boot.
rm -rf /tmp/build /etc/ssh/ssh_host_* /var/lib/dbus/machine-id /etc/dpkg/dpkg.cfg.d/99mmdebstrap
for file in /etc/hostname /etc/resolv.conf; do : >"$file"; done
