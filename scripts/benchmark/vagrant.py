"""The real vagrant-libvirt, with the project's Vagrantfile: the same image, kernel and accelerator."""

import shutil
import time
from pathlib import Path

from scripts.benchmark.timing import Samples, run, seconds, timed

VAGRANTFILE = Path(__file__).parents[2] / "Vagrantfile"
PARENTS_NICS = 2


def measure(folder: Path, count: int) -> tuple[Samples, Samples]:
    """Its cold boot and its reset. The first `up`, which also imports the box, is not counted."""
    shutil.copy(VAGRANTFILE, folder)

    def vagrant(*arguments: str) -> str:
        return run("vagrant", *arguments, cwd=folder)

    def reset() -> None:
        vagrant("snapshot", "restore", "--no-provision", "clean")
        # libvirt's bridges hold a new port back for spanning tree, and an ssh that starts too soon fails after 3 s.
        while run("bridge", "link").count("state forwarding") < PARENTS_NICS:
            time.sleep(0.02)
        vagrant("ssh", "parent", "--no-tty", "-c", "true")

    vagrant("up")
    vagrant("snapshot", "save", "clean")
    resets = timed("`vagrant snapshot restore` and `vagrant ssh -c true`", count, reset)
    boots = []
    for _ in range(min(count, 3)):
        vagrant("destroy", "--force")
        boots.append(seconds(lambda: vagrant("up")))
    vagrant("destroy", "--force")
    return Samples("`vagrant up`", boots), resets
