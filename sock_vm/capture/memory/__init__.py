"""A guest's RAM, read from outside with no help from the guest."""

from sock_vm.capture.memory.faults import Unreadable
from sock_vm.capture.memory.kernel import Kernel, Memory
from sock_vm.capture.memory.survey import describe

__all__ = ["Kernel", "Memory", "Unreadable", "describe"]
