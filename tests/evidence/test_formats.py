"""format-1.tar.gz is a run of sock/copy that release 0.1.0 made on a stand-in model, with that release's results."""

import subprocess
from pathlib import Path

from sock_vm.evidence.store import Store, matrix
from tests.command import results, sock_vm


def holds(new, old):
    """Whether `new` has all that `old` has. It may have more keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_a_run_in_format_1_opens_whole_and_scores_as_it_did(tmp_path):
    subprocess.run(["tar", "xzf", Path(__file__).with_name("format-1.tar.gz")], cwd=tmp_path, check=True)
    store = Store(tmp_path / "run")
    then = results(store.folder)
    assert sock_vm("score", store.folder).returncode == sock_vm("report", store.folder).returncode == 0
    assert holds(results(store.folder), then)
    (key,) = matrix(store.read_run())
    assert store.read_trial(store.attempts(key)[0]).task.limits.token_limit == 200_000
