"""sock-vm inside Inspect: a sandbox provider, the suites as tasks, and logs. Inspect finds them by this import."""

from sock_vm.inspect_ext import sandbox, scripted, tasks
from sock_vm.inspect_ext.config import LabConfig
from sock_vm.inspect_ext.tasks import suite

__all__ = ["LabConfig", "sandbox", "scripted", "suite", "tasks"]
