"""What a trial changed on a guest's disk, read from descriptors of its image files. Nothing is mounted or written."""

from sock_vm.capture.disk.baseline import index
from sock_vm.capture.disk.changes import Disk

__all__ = ["Disk", "index"]
