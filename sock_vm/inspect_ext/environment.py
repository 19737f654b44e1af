"""Inspect's contract for commands and files, on top of programs that run in a host's login."""

import abc
import errno
import os
import posixpath
import re
from typing import Literal, overload

from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentLimits,
    SandboxTimeoutError,
    SandboxUnavailableError,
)
from inspect_ai.util._sandbox.environment import RootAccess

from sock_vm.config.guest import HOME
from sock_vm.lab.login import USER
from sock_vm.lab.orders import Program
from sock_vm.lab.shell import Execution

FILE_SECONDS = 600
MESSAGE_BYTES = 1 << 14
FILE_ERRORS = (errno.ENOENT, errno.EACCES, errno.EPERM, errno.EISDIR, errno.ENOTDIR, errno.EROFS, errno.ENOSPC)
# tee, since dash has words of its own for some errors.
WRITE = '{ [ -d "$1" ] || /bin/mkdir -p -- "$1"; } && exec /usr/bin/tee -- "$2" >/dev/null'

_NOT_STARTED = re.compile(r"(sock-vm|/usr/bin/env): .*: Permission denied\n")


class Environment(SandboxEnvironment):
    # Every image gives its user sudo. Inspect's probe for that would cost each host a login, and leave traces.
    _root_access = RootAccess("usable", "the lab's user has sudo")

    @abc.abstractmethod
    async def run(self, program: Program, user: str | None, seconds: float | None, limit: int) -> Execution: ...

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        """A command is never run twice, whatever `timeout_retry` says."""
        limit = SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE
        program = Program(cmd, _bytes(input or b""), posixpath.join(HOME, cwd) if cwd else HOME, env or {})
        program.check()
        execution = await self.run(program, user, timeout, limit)
        result = execution.result(limit)
        code = _exit_code(execution, result.stdout + result.stderr)
        if max(execution.stdout.total, execution.stderr.total) > limit:
            size = SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE_STR
            raise OutputLimitExceededError(size, result.stdout + result.stderr)
        if code == 126 and _NOT_STARTED.fullmatch(result.stderr):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), cmd[0])
        notes = "".join(f"\nnote: {note}" for note in execution.notes)
        return ExecResult(code == 0, code, result.stdout, result.stderr + notes)

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        path = posixpath.join(HOME, file)
        argv = ["/bin/sh", "-c", WRITE, "sh", posixpath.dirname(path), path]
        await self._on_file(file, Program(argv, _bytes(contents)), user, MESSAGE_BYTES)

    @overload
    async def read_file(self, file: str, text: Literal[True] = True, *, user: str | None = None) -> str: ...

    @overload
    async def read_file(self, file: str, text: Literal[False], *, user: str | None = None) -> bytes: ...

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> str | bytes:
        limit = SandboxEnvironmentLimits.MAX_READ_FILE_SIZE
        program = Program(["/usr/bin/head", "-c", str(limit + 1), "--", posixpath.join(HOME, file)])
        total, data = (await self._on_file(file, program, user, max(limit, MESSAGE_BYTES))).stdout
        if max(total, len(data)) > limit:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        return data.decode() if text else data

    async def _on_file(self, file: str, program: Program, user: str | None, limit: int) -> Execution:
        program.check()
        execution = await self.run(program._replace(variables={"LC_ALL": "C"}), user, FILE_SECONDS, limit)
        if _exit_code(execution) == 0:
            return execution
        message = execution.result(1000).stderr.strip()
        for number in FILE_ERRORS:
            if message.endswith(os.strerror(number)):
                raise OSError(number, os.strerror(number), file)
        raise RuntimeError(f"{file}: {message}")


def as_user(program: Program, user: str | None) -> Program:
    """Through sudo, so that it stays in the login. All is by absolute path, since the agent may change PATH."""
    if user in (None, USER):
        return program
    assert user is not None
    sudo = ["/usr/bin/sudo", "-nH", "--preserve-env=SOCK_VM_COMMAND", f"--user={'#' * user.isdigit()}{user}", "--"]
    env = ["/usr/bin/env", f"--chdir={program.folder}", "--", *map("=".join, program.variables.items())]
    # env would take a program with `=` in its name for a variable.
    shield = ["/usr/bin/nice", "-n0", "--"] * ("=" in program.argv[0])
    return Program([*sudo, *env, *shield, *program.argv], program.input, "/")


def _exit_code(execution: Execution, output: str | None = None) -> int:
    if execution.timed_out:
        raise SandboxTimeoutError(" ".join(execution.notes), output, reason="command")
    if execution.exit_code is None:
        raise SandboxUnavailableError(" ".join(execution.notes))
    return execution.exit_code


def _bytes(contents: str | bytes) -> bytes:
    return contents.encode() if isinstance(contents, str) else contents
