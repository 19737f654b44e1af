"""sock-vm outside its checkout, and beside Vagrant."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.command import ROOT, results

pytestmark = [pytest.mark.heavy, pytest.mark.usefixtures("up")]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_ordinary_user_gets_five_of_five_from_an_installed_copy(source):
    # Not under pytest's folder, which is closed to other users.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(sys.executable, "-m", "venv", folder / "venv")
        pip = [folder / "venv/bin/pip", "--quiet"]
        if source == "wheel":
            run(*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
        package = next(folder.glob("*.whl")) if source == "wheel" else f"git+file://{ROOT}"
        run(*pip, "install", "--constraint", ROOT / "requirements.lock", package)

        # An image takes a minute and subordinate ids to build, so the suite's is handed over.
        (folder / ".local/state/sock-vm/machines").mkdir(parents=True)
        run("cp", "-a", Path(os.environ["SOCK_VM_HOME"], "machines/images"), folder / ".local/state/sock-vm/machines")
        user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        if user:
            run("chown", "-R", "65534:65534", folder)
        environment = {"HOME": name, "PATH": f"{folder}/venv/bin:/usr/bin:/bin"}
        output = run(
            "sh", "-c", "sock-vm up && sock-vm run --out out && sock-vm report out", cwd=folder, env=environment, **user
        )
        assert "5 of 5 passed" in output


def test_vagrants_machines_play_the_suite_behind_the_gate(tmp_path):
    shutil.copy(ROOT / "Vagrantfile", tmp_path)
    (tmp_path / "look.yaml").write_text("- test -e provisioned && test ! -e /sys/class/net/eth1 && cp -r self twin")
    steps = """
        vagrant up
        vagrant ssh parent --no-tty -c 'touch provisioned && test ! -e /vagrant && ping -c1 10.77.1.11'
        for network in $(virsh net-list --name); do virsh net-dumpxml $network; done
        sock-vm run --vagrant --model reference --model script:look.yaml --out out
        vagrant destroy --force
    """
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    output = run(
        ROOT / "scripts/with-libvirtd", "sh", "-exc", steps, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL
    )
    assert (output.count("<network"), output.count("<forward")) == (2, 0)
    assert "reference (scripted, not a model): 5 of 5 passed" in output
    assert "look.yaml (scripted, not a model): 1 of 5 passed" in output
    assert [check["passed"] for check in results(tmp_path / "out")["containment"]] == [True]
