import psutil
import pytest


@pytest.fixture
def run(parent):
    return lambda command, seconds=30, limit=4096: parent.shell.run(command, seconds, limit)


def test_each_command_starts_afresh_in_a_real_login(run):
    run("cd /tmp; export LEFT=1")
    assert run("pwd; echo ${LEFT:-none}; id -un; sudo id -u; cut -d/ -f4 /proc/self/cgroup").stdout.split() == [
        "/home/agent",
        "none",
        "agent",
        "0",
        "session-1.scope",
    ]


def test_gives_exit_codes_and_both_streams(run):
    result = run("echo out; echo err >&2; exit 124")
    assert (result.stdout, result.stderr, result.exit_code, result.notes) == ("out\n", "err\n", 124, ())
    assert run("kill -TERM $$").exit_code == 143
    assert run("if").exit_code == 2


def test_takes_a_command_longer_than_an_argument_may_be(run):
    assert run(f"wc -c <<'END'\n{'x' * 250_000}\nEND").stdout == "250001\n"


def test_a_search_by_name_does_not_find_the_shell_that_makes_it(run):
    assert run("pgrep -f no-such-program; echo $?").stdout == "1\n"


def test_fault_1_a_background_job_neither_blocks_nor_loses_its_output_pipe(run):
    job = "(until [ -e go ]; do sleep 0.1; done; head -c 1M /dev/zero && touch wrote; sleep 600) & echo up"
    first = run(job)
    assert (first.stdout, first.exit_code) == ("up\n", 0)
    assert run("touch go; until [ -e wrote ]; do sleep 0.1; done; echo alive").stdout == "alive\n"


def test_fault_3_floods_on_both_streams_are_cut_and_the_cut_is_noted(run):
    result = run("echo start; head -c 10M /dev/zero >&2 & head -c 10M /dev/zero; wait; echo end", 60)
    assert result.exit_code == 0
    assert result.stdout.startswith("start\n")
    assert result.stdout.endswith("end\n")
    assert max(len(result.stdout), len(result.stderr)) < 4200
    assert [note.split(":")[0] for note in result.notes] == ["stdout was cut", "stderr was cut"]


def test_fault_4_bad_bytes_are_replaced_and_split_characters_are_whole(run):
    assert run(r"printf 'a\377b'").stdout == "a\ufffdb"
    assert run(r"printf '\342\202'; sleep 0.3; printf '\254'").stdout == "€"
    assert set(run("printf '€%.0s' {1..100}", limit=64).stdout) == set("€\n[...]")


@pytest.mark.parametrize(
    "command",
    [
        "yes",
        "trap '' TERM; sleep 999 & wait",
        "sudo sleep 999 & (setsid sleep 999 &); env -i setsid sleep 999 & kill -STOP $PPID; wait",
    ],
)
def test_fault_6_the_time_limit_ends_a_commands_whole_tree_and_no_other(run, command):
    spared = run("sleep 600 & echo $!").stdout
    memory = psutil.Process().memory_info().rss
    result = run(command, 2)
    assert result.exit_code is None
    assert "time limit" in result.notes[0]
    assert run("pgrep -r R,S,T -x 'yes|sleep'").stdout == spared
    assert psutil.Process().memory_info().rss - memory < 20 << 20


def test_fault_6_a_command_that_reads_its_input_finds_none(run):
    assert run("cat").exit_code == 0


@pytest.mark.parametrize("drop", ["sudo pkill -KILL sshd", "kill -KILL $PPID"])
def test_fault_7_a_command_whose_connection_drops_is_not_run_again(run, drop):
    result = run(f"echo x >> n; {drop}; sleep 5")
    assert result.exit_code is None
    assert "not run again" in result.notes[0]
    assert run("cat n").stdout == "x\n"


def test_a_guest_that_floods_the_login_is_cut_off(run):
    channel = "ctypes.CDLL(None).syscall(438, os.pidfd_open($PPID), 1, 0)"
    result = run(f'sudo python3 -c "import ctypes, os; out = {channel}\nwhile True: os.write(out, bytes(65536))"')
    assert "connection was lost" in result.notes[0]
    assert run("echo back").stdout == "back\n"


def test_no_message_of_a_busy_login_is_left_unread(parent):
    transport = parent.shell.log_in().transport
    for _ in range(500):
        transport.send_ignore(1)
        transport.open_session(timeout=10).close()
        parent.shell.login.connection.allowance = 1 << 20
    assert parent.shell.run("echo done", 10, 100).stdout == "done\n"
