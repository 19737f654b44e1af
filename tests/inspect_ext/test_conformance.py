"""Inspect's own checks of a sandbox, and ours of what they leave out, on one real guest."""

import anyio
import psutil
import pytest
from inspect_ai.util import OutputLimitExceededError, SandboxTimeoutError, SandboxUnavailableError
from inspect_ai.util._sandbox import self_check
from inspect_ai.util._sandbox.limits import override_max_exec_output_size

from sock_vm.inspect_ext.sandbox import LabSandbox

pytestmark = pytest.mark.anyio

QUICK = (
    "write_file_binary",
    "file_limit",
    "not_found",
    "returncode",
    "_utf",
    "not_raised",
    "input_binary",
    "large_command",
)


@pytest.fixture(scope="module")
async def box(anyio_backend):
    await LabSandbox.task_init("checks", None)
    try:
        yield (await LabSandbox.sample_init("checks", None, {}))["parent"]
    finally:
        await LabSandbox.task_cleanup("checks", None, True)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.heavy] * (not any(part in name for part in QUICK)))
        for name in self_check.__all__
    ],
)
async def test_passes_inspects_check(box, name):
    await getattr(self_check, name)(box)


async def sh(box, command, **options):
    return await box.exec(["sh", "-c", command], **options)


async def test_commands_run_at_once_and_each_gets_its_own_reply(box):
    said = {}

    async def meet(number):
        script = f"touch met{number}; for n in 0 1 2; do until [ -e met$n ]; do sleep 0.1; done; done; cat"
        said[number] = (await sh(box, script, input=str(number) * 50_000, timeout=120)).stdout

    async with anyio.create_task_group() as group:
        for number in range(3):
            group.start_soon(meet, number)
    assert said == {number: str(number) * 50_000 for number in range(3)}


async def test_a_cancelled_command_is_ended(box):
    async with anyio.create_task_group() as group:
        group.start_soon(sh, box, "sleep 701 & touch begun; wait")
        await sh(box, "until [ -e begun ]; do sleep 0.1; done", timeout=120)
        group.cancel_scope.cancel()
    assert (await box.exec(["pgrep", "-r", "R,S,T", "-f", "^sleep 701"])).stdout == ""


@pytest.mark.heavy
async def test_a_timeout_ends_all_of_a_root_command_and_nothing_of_another(box):
    other = []

    async def wait():
        other.append(await sh(box, "until [ -e released ]; do sleep 0.2; done; echo spared"))

    async with anyio.create_task_group() as group:
        group.start_soon(wait)
        with pytest.raises(SandboxTimeoutError) as caught:
            await sh(box, "(setsid sleep 702 &); echo begun; trap '' TERM; sleep 702", user="root", timeout=4)
        await box.write_file("released", "")
    assert (caught.value.reason, caught.value.truncated_output) == ("command", "begun\n")
    assert (await box.exec(["pgrep", "-r", "R,S,T", "-f", "^sleep 702"])).stdout == ""
    assert other[0].stdout == "spared\n"


async def test_a_flood_is_an_error_and_takes_no_memory(box):
    memory = psutil.Process().memory_info().rss
    with override_max_exec_output_size(1000), pytest.raises(OutputLimitExceededError) as caught:
        await sh(box, "echo start; head -c 30M /dev/zero; echo end")
    assert caught.value.truncated_output.startswith("start\n")
    assert caught.value.truncated_output.endswith("end\n")
    assert psutil.Process().memory_info().rss - memory < 20 << 20


async def test_a_missing_program_or_folder_is_a_failed_result(box):
    missing, lost = await box.exec(["no-such-program"]), await box.exec(["true"], cwd="no-such-folder")
    assert (missing.returncode, lost.success) == (127, False)
    assert "no-such-program" in missing.stderr
    assert "no-such-folder" in lost.stderr
    with pytest.raises(ValueError, match="null byte"):
        await box.exec(["echo", "a\0b"])


@pytest.mark.heavy
async def test_another_user_gets_the_folder_and_variables_and_stays_in_the_login(box):
    result = await sh(box, "id -u; pwd; echo $A; cut -d/ -f4 /proc/self/cgroup", user="0", cwd="/etc", env={"A": "b"})
    assert result.stdout.split() == ["0", "/etc", "b", "session-1.scope"]
    with pytest.raises(PermissionError):
        await box.exec(["/etc/passwd"], user="root")


@pytest.mark.heavy
async def test_a_lost_login_is_no_result_and_the_next_command_logs_in_again(box):
    with pytest.raises(SandboxUnavailableError, match="not run again"):
        await sh(box, "kill -KILL $PPID; sleep 5")
    assert (await sh(box, "echo back")).stdout == "back\n"
