"""The guests' disk, kernel and initramfs, built from a recipe and cached by a digest of their inputs."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from sock_vm.config import paths
from sock_vm.config.reader import read
from sock_vm.config.types import Recipe
from sock_vm.errors import Error
from sock_vm.lab import needs
from sock_vm.lab.home import Home, appearing, digest, share

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Image:
    folder: Path
    recipe: Recipe
    playbooks: tuple[Path, ...]
    """The folders that hold the recipe's playbooks, and the files that those use."""

    @property
    def name(self) -> str:
        return self.folder.name.rpartition("-")[0]

    @property
    def digest(self) -> str:
        """Of what was built. Debian's packages change, so two builds of one recipe may differ."""
        return (self.folder / "digest").read_text()


def locate(home: Home, name: str = "base") -> Image:
    recipe = read(paths.IMAGES / "base.yaml", Recipe)
    playbooks = [paths.PLAYBOOKS]
    if name != "base":
        shipped = (file := paths.IMAGES / f"{name}.yaml").exists()
        file = file if shipped else paths.find("images", name, "image")
        own = read(file, Recipe)
        playbooks.append(paths.PLAYBOOKS / name if shipped else file.parent.parent / "playbooks")
        for playbook in own.playbooks:
            if playbook in recipe.playbooks or not (playbooks[-1] / playbook).is_file():
                raise Error(
                    f"{file}: cannot use the playbook {playbook}.",
                    f"Put it in {playbooks[-1]}, under a name of its own.",
                )
        recipe = replace(own, packages=recipe.packages + own.packages, playbooks=recipe.playbooks + own.playbooks)
    inputs = [file for file in paths.IMAGES.iterdir() if file.suffix != ".yaml"] + [paths.PLAYBOOKS / "base.yaml"]
    inputs += [file for folder in (paths.PLAYBOOKS / "files", *playbooks[1:]) for file in folder.rglob("*")]
    return Image(home.images / f"{name}-{digest(inputs, recipe)[:16]}", recipe, tuple(playbooks))


def build(home: Home, image: Image, progress: Progress) -> None:
    recipe = image.recipe
    needs.require(needs.to_build(conda=bool(recipe.conda)))
    home.require_space(2048)
    # mmdebstrap's hooks split at spaces, and its user namespace cannot read a private home.
    with (
        appearing(image.folder, durable=True) as folder,
        tempfile.TemporaryDirectory(prefix=home.scratch) as temporary,
    ):
        work = Path(temporary)
        shutil.copytree(paths.IMAGES, work / "images")
        for playbooks in filter(Path.is_dir, image.playbooks):
            shutil.copytree(playbooks, work / "playbooks", dirs_exist_ok=True)
        if recipe.conda:
            from sock_vm.lab import conda

            progress(f"fetching {', '.join(recipe.conda)}")
            conda.unpack(recipe.conda, work / "playbooks/conda", work / "cache")
        _run(
            [str(paths.IMAGES / "build.sh"), ",".join(recipe.packages), *recipe.playbooks],
            work,
            progress,
        )
        progress("writing the disk")
        _run([str(paths.IMAGES / "pack.sh"), str(folder / "disk"), str(recipe.disk_mib)], work, progress)

        shutil.copyfile(work / "boot/kernel", folder / "kernel")
        files = {file.name: file.read_bytes() for file in sorted((work / "boot/initramfs").iterdir())}
        (folder / "initramfs").write_bytes(cpio(files))
        (folder / "digest").write_text(digest([folder / "kernel", folder / "initramfs", work / "root.sha256"]))
        shutil.copyfile(work / "boot/packages", folder / "packages")
        for file in folder.iterdir():
            share(file, 0o640)


def qemu_img(command: str, *arguments: object) -> None:
    done = subprocess.run([needs.which("qemu-img") or "qemu-img", command, *map(str, arguments)], capture_output=True)
    if done.returncode:
        raise Error(done.stderr.decode(errors="replace").strip(), "Run `sock-vm doctor`.")


def cpio(files: Mapping[str, bytes]) -> bytes:
    """An archive that the kernel unpacks at boot, with every file executable. Archives may be joined end to end."""
    archive = bytearray()
    for number, (name, data) in enumerate([*files.items(), ("TRAILER!!!", b"")], 1):
        fields = (number, 0o100755, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0)
        for part in (b"070701" + b"".join(b"%08X" % field for field in fields) + name.encode() + b"\0", data):
            archive += part + bytes(-len(part) % 4)
    return bytes(archive)


def _run(script: list[str], folder: Path, progress: Progress) -> None:
    said: list[str] = []
    with subprocess.Popen(
        ["setpriv", "--pdeathsig", "TERM", "sh", *script],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, "PATH": f"{os.environ.get('PATH', '')}:/usr/sbin:/sbin"},
        text=True,
        errors="replace",
        umask=0o022,
        start_new_session=True,
    ) as process:
        assert process.stdout
        try:
            for line in process.stdout:
                said.append(line.rstrip())
                if line.startswith("I: ") and line.endswith("...\n"):
                    progress(line[3:-4])
                elif line.startswith("PLAY ["):
                    progress("playing the playbooks")
        except BaseException:
            os.killpg(process.pid, signal.SIGTERM)
            raise
    if process.returncode:
        last = "\n".join(said[-12:])
        raise Error(f"The image could not be built:\n{last}\n", "It needs Debian's package mirror and 2 GiB of disk.")
