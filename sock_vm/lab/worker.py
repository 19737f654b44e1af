"""The unprivileged process that runs libvirt's embedded driver. Every guest ends when it does.

It starts in the lab's root folder. A request is `[id, function, arguments]`, a reply is
`[id, result, error]`, and an event is `[null, domain, what]`.
"""

import contextlib
import ctypes
import fcntl
import json
import os
import shutil
import signal
import socket
import sys
import threading
import time
from pathlib import Path
from typing import Any

import libvirt
import libvirt_qemu

PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 4, 36, 38
IGNORE_SHARED = [{"capability": "x-ignore-shared", "state": True}]


class Worker:
    def __init__(self, line: socket.socket, root: str) -> None:
        self.line = line
        self.root = root
        self.domains: dict[str, Any] = {}
        self.processes: dict[str, int] = {}
        libvirt.registerErrorHandler(lambda *_: None, None)
        libvirt.virEventRegisterDefaultImpl()
        threading.Thread(target=self._events, daemon=True).start()
        self.connection = libvirt.open(f"qemu:///embed?root={root}")
        self._report(libvirt.VIR_DOMAIN_EVENT_ID_REBOOT, lambda: "reboot")
        self._report(libvirt.VIR_DOMAIN_EVENT_ID_IO_ERROR, lambda *_: "disk_error")
        self._report(libvirt.VIR_DOMAIN_EVENT_ID_LIFECYCLE, self._lifecycle)

    def probe(self) -> None:
        """Have libvirt learn what QEMU can do, which takes seconds and is then cached."""
        self.connection.getCapabilities()

    def start(self, name: str, xml: str, state: str | None) -> tuple[int, int, int]:
        """Returns the PID, the address of the guest's RAM in it, and a descriptor that reads its memory."""
        domain = self.domains[name] = self.connection.createXML(xml, libvirt.VIR_DOMAIN_START_PAUSED)
        pid = int(Path(self.root, "run/qemu", f"{name}.pid").read_text())
        self.processes[name] = os.pidfd_open(pid)
        threading.Thread(target=self._guard, args=(name, pid, _dead_mans_switch(pid)), daemon=True).start()
        if state:
            self._load(name, state)
        address = self.qmp(name, "human-monitor-command", {"command-line": "gpa2hva 0x100000"})
        memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
        domain.resume()
        return pid, int(address.split()[-1], 16) - 0x100000, memory

    def save(self, name: str, state: str) -> None:
        """Write the guest's state, without its RAM if that is shared with a file. The guest stays stopped."""
        path = f"{self.root}/{name}.state"
        with socket.socket(socket.AF_UNIX) as listener, open(state, "wb") as file:
            listener.bind(path)
            listener.listen()
            self.qmp(name, "migrate-set-capabilities", {"capabilities": IGNORE_SHARED})
            self.qmp(name, "migrate-set-parameters", {"max-bandwidth": 1 << 40, "downtime-limit": 60_000})
            self.qmp(name, "migrate", {"uri": f"unix:{path}"})
            with listener.accept()[0] as stream:
                while data := stream.recv(1 << 20):
                    file.write(data)
        while (status := self.qmp(name, "query-migrate", {})["status"]) != "completed":
            if status in ("failed", "cancelled"):
                raise RuntimeError(f"the save {status}")
            time.sleep(0.002)

    def pause(self, name: str) -> None:
        self.domains[name].suspend()

    def resume(self, name: str) -> None:
        self.domains[name].resume()

    def describe(self, name: str, pid: int) -> tuple[str, list[str]]:
        """The live domain, and all that its process holds open but unix sockets."""
        held = []
        for fd in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(OSError):
                held.append(str(fd.readlink()))
                if held[-1].startswith("socket:"):
                    held[-1] = "socket:" + os.getxattr(fd, "system.sockprotoname").rstrip(b"\0").decode()
        return self.domains[name].XMLDesc(), [what for what in held if not what.startswith("socket:UNIX")]

    def kill(self, name: str) -> None:
        self.domains.pop(name, None)
        with contextlib.suppress(KeyError, OSError):
            signal.pidfd_send_signal(self.processes[name], signal.SIGKILL)

    def qmp(self, name: str, command: str, arguments: dict[str, object]) -> Any:
        request = json.dumps({"execute": command, "arguments": arguments})
        reply = json.loads(libvirt_qemu.qemuMonitorCommand(self.domains[name], request, 0))
        if "error" in reply:
            raise RuntimeError(reply["error"]["desc"])
        return reply["return"]

    def answer(self, request: bytes) -> None:
        number, function, arguments = json.loads(request)
        try:
            result, error = getattr(self, function)(*arguments), None
        except Exception as failure:
            result, error = None, str(failure) or repr(failure)
        fds = [result[2]] if function == "start" and result else []
        with contextlib.suppress(OSError):
            socket.send_fds(self.line, [json.dumps([number, result, error]).encode()], fds)
        for fd in fds:
            os.close(fd)

    def _load(self, name: str, state: str) -> None:
        path = f"{self.root}/{name}.state"
        self.qmp(name, "migrate-set-capabilities", {"capabilities": IGNORE_SHARED})
        self.qmp(name, "migrate-incoming", {"uri": f"unix:{path}"})
        with socket.socket(socket.AF_UNIX) as stream:
            stream.connect(path)
            Path(path).unlink()
            with open(state, "rb") as file:
                stream.sendfile(file)
        while self.qmp(name, "query-status", {})["status"] == "inmigrate":
            time.sleep(0.001)

    def _guard(self, name: str, pid: int, switch: tuple[int, int]) -> None:
        """libvirt waits for a dead QEMU to be reaped, and it is ours since we are its subreaper."""
        with contextlib.suppress(ChildProcessError):
            os.waitpid(pid, 0)
        for fd in (*switch, self.processes.pop(name)):
            os.close(fd)
        self._tell(name, "gone")
        Path(self.root, "log/qemu", f"{name}.log").unlink(missing_ok=True)

    def _lifecycle(self, event: int, detail: int) -> str | None:
        by_guest = (event, detail) == (libvirt.VIR_DOMAIN_EVENT_SHUTDOWN, libvirt.VIR_DOMAIN_EVENT_SHUTDOWN_GUEST)
        return "power_off" if by_guest else "stopped" if event == libvirt.VIR_DOMAIN_EVENT_STOPPED else None

    def _report(self, event: int, meaning: Any) -> None:
        def callback(_connection: Any, domain: Any, *details: Any) -> None:
            if what := meaning(*details[:-1]):
                self._tell(domain.name(), what)

        self.connection.domainEventRegisterAny(None, event, callback, None)

    def _tell(self, name: str, what: str) -> None:
        with contextlib.suppress(OSError):
            self.line.send(json.dumps([None, name, what]).encode())

    @staticmethod
    def _events() -> None:
        while True:
            libvirt.virEventRunDefaultImpl()


def _dead_mans_switch(pid: int) -> tuple[int, int]:
    """A pipe whose closing makes the kernel kill `pid`, which holds even if this process is killed outright."""
    ends = os.pipe()
    for end in ends:
        fcntl.fcntl(end, fcntl.F_SETOWN, pid)
        fcntl.fcntl(end, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)
    return ends


def _reap_orphans() -> None:
    """libvirt probes QEMU as a daemon, which falls to us, and waits 40 s for it unless it is reaped.

    libvirt's own children are left for it to wait on.
    """
    while True:
        with contextlib.suppress(OSError):
            ended = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
            pid = ended.si_pid if ended else 0
            if Path(f"/proc/{pid}/comm").read_text().startswith("qemu") and os.getsid(pid) != os.getpid():
                os.waitpid(pid, 0)
                continue
        time.sleep(0.02)


def _end_children() -> None:
    while True:
        for children in Path("/proc/self/task").glob("*/children"):
            with contextlib.suppress(OSError):
                for pid in children.read_text().split():
                    os.kill(int(pid), signal.SIGKILL)
        try:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.001)
        except ChildProcessError:
            return


def main(fd: str, session: str, root: str, *identity: str) -> None:
    line = socket.socket(fileno=int(fd))
    line.set_inheritable(False)
    if identity:
        uid, gid, *groups = map(int, identity)
        os.setgroups(groups)
        os.setgid(gid)
        os.setuid(uid)
    # Dumpable, because QEMU reaches its files through this process's /proc/PID/cwd.
    for option in (PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS):
        ctypes.CDLL(None).prctl(option, 1, 0, 0, 0)
    os.environ["HOME"] = root
    signal.signal(signal.SIGTERM, lambda *_: line.shutdown(socket.SHUT_RDWR))
    threading.Thread(target=_reap_orphans, daemon=True).start()
    try:
        worker = Worker(line, root)
        while request := line.recv(1 << 16):
            threading.Thread(target=worker.answer, args=(request,), daemon=True).start()
    except libvirt.libvirtError as error:
        line.send(json.dumps([None, "", str(error)]).encode())
    finally:
        _end_children()
        for folder in (root, session):
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
