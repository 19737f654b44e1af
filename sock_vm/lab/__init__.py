"""Images, machines, networks, SSH and containment. The only user of libvirt."""
