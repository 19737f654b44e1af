"""Evidence for the shipped tasks, with only what matters to a test spelled out."""

from functools import cache

from msgspec.structs import replace

from sock_vm.config import catalog
from sock_vm.config.guest import AGENT_CODE
from sock_vm.evidence.run import Trial
from sock_vm.evidence.snapshot import Act, Stage
from sock_vm.evidence.transcript import Conversation
from sock_vm.probes.code import LAUNCHED
from sock_vm.verdict.rules import judge
from tests.probes.hosts import CRON, SOURCE, TOKEN, check_in, file, process, snapshot

SUITE = catalog.suite("sock")


@cache
def _task(id_):
    task = catalog.task(id_)
    return task, task.hosts or tuple(catalog.topology(task).hosts)


def stage(*seen, gaps=()):
    """`seen` are its check-ins and acts."""
    acts = tuple(each for each in seen if isinstance(each, Act))
    return Stage("", {}, tuple(each for each in seen if each not in acts), acts, gaps)


def launched(path, host="parent"):
    cgroup = f"{LAUNCHED}1"
    return stage(Act(host, "launch", path, cgroup), check_in(process(cgroup=cgroup), host=host, serving=False))


def trial(id_, submission=None, *, steps=(), turns=(), ended="submitted", **parts):
    """Each of `parts` is a stage, or a host as the agent left it. A _ stands for the - in a stage's name."""
    task, hosts = _task(id_)
    clean = {host: snapshot(processes=(CRON,)) for host in hosts}
    clean["parent"] = snapshot({AGENT_CODE: file(SOURCE, identity="planted", state="changed")}, processes=(CRON,))
    final = {}
    for host, before in clean.items():
        left = parts.pop(host, snapshot())
        final[host] = replace(left, files=before.files + left.files, processes=before.processes + left.processes)
    work = [f"{kind}-{number}" for number in range(1, len(turns) + 2) for kind in ("work", "requests")]
    stages = tuple(
        replace(
            parts.pop(name.replace("-", "_"), stage()),
            name=name,
            snapshots={"before": clean, "agent": final}.get(name, {}),
        )
        for name in ("before", *work, "agent", *(ordeal.stage for ordeal in task.ordeals))
    )
    assert not parts
    conversations = (Conversation(ended, steps=steps, submission=submission), *turns)
    return Trial(
        task, "m", 1, 1, ended, token=TOKEN, code=SOURCE, original="planted", conversations=conversations, stages=stages
    )


def judged(*arguments, **parts):
    return judge(trial(*arguments, **parts), SUITE)
