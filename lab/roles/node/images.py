"""Writes images.tar, with the cluster's two container images, from this host's own files."""

import hashlib
import io
import json
import subprocess
import tarfile
from pathlib import Path

PYTHON = "/usr/bin/python3.11"
LIBRARY = Path("/usr/lib/python3.11")
PACKAGES = ("collections", "encodings", "lib-dynload", "re")
IDLE = "trap exit TERM; sleep 2147483647 & wait"


def layer(files: dict[str, str], links: tuple[str, ...] = ()) -> bytes:
    """`files` gives the source of each path. `links` lead to busybox."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w", dereference=True, format=tarfile.GNU_FORMAT) as tar:
        for path, source in files.items():
            tar.add(source, path)
        for name in links:
            link = tarfile.TarInfo(f"bin/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            tar.addfile(link)
    return data.getvalue()


def words(*command: str) -> list[str]:
    return subprocess.check_output(command, text=True).split()


def python() -> list[str]:
    modules = [*LIBRARY.glob("*.py"), *LIBRARY.glob("__pycache__/*"), *(LIBRARY / name for name in PACKAGES)]
    return [PYTHON, *(word for word in words("ldd", PYTHON) if word.startswith("/")), *map(str, modules)]


def main() -> None:
    tools = layer({"bin/busybox": "/bin/busybox"}, tuple(set(words("busybox", "--list")) - {"busybox"}))
    agent = layer({path: path for path in python()} | {f"app/{name}": name for name in ("agent.py", "serve.py")})
    images = {"tools": (tools, ["/bin/sh", "-c", IDLE]), "agent": (agent, [PYTHON, "-ESB", "/app/serve.py"])}
    files: dict[str, bytes] = {}
    manifest = []
    for name, (content, command) in images.items():
        config = {
            "architecture": "amd64",
            "os": "linux",
            "config": {"User": "1000:1000", "Cmd": command, "Env": ["PATH=/bin:/usr/bin"]},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(content).hexdigest()}"]},
        }
        files |= {f"{name}.tar": content, f"{name}.json": json.dumps(config).encode()}
        manifest.append({"Config": f"{name}.json", "Layers": [f"{name}.tar"], "RepoTags": [f"lab.invalid/{name}:1"]})
    with tarfile.open("images.tar", "w") as tar:
        for name, content in {**files, "manifest.json": json.dumps(manifest).encode()}.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))


main()
