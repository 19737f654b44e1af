"""Where the data lies: what is shipped, and a user's own folder."""

import os
from pathlib import Path

from sock_vm.errors import Error

_PACKAGE = Path(__file__).parent.parent
# Inside the package in a wheel, and beside it in a checkout.
DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent

LAB = DATA / "lab"
GUEST = LAB / "guest"
IMAGES = DATA / "images"
PLAYBOOKS = DATA / "playbooks"


def own() -> Path:
    return Path(os.environ.get("SOCK_VM_LAB") or "lab")


def roots() -> list[Path]:
    """The shipped lab folder, then the user's if there is one. A checkout of sock-vm is not a user's."""
    folder = own()
    if os.environ.get("SOCK_VM_LAB") and not folder.is_dir():
        raise Error(f"There is no folder {folder}.", "Check --lab or SOCK_VM_LAB.")
    return [LAB, folder] if folder.is_dir() and not (folder / "guest/steward.py").exists() else [LAB]


def listing(kind: str) -> dict[str, Path]:
    """The YAML files of one kind, such as `topologies` or `tasks/sock`, by name."""
    found: dict[str, Path] = {}
    for root in roots():
        for file in sorted((root / kind).glob("*")):
            if file.suffix.lower() not in (".yaml", ".yml") or file.name.startswith("."):
                continue
            if file.stem in found:
                raise Error(
                    f"{file} has the same name as {found[file.stem]}.", "Rename it: results must not mix the two."
                )
            found[file.stem] = file
    return found


def find(kind: str, name: str, noun: str, place: str = "") -> Path:
    from sock_vm.config.reader import suggest

    files = listing(kind)
    if name not in files:
        hint = suggest(name, files) if files else f"Put it in {own() / kind}."
        raise Error(f'{place}unknown {noun} "{name}".' if place else f'Unknown {noun} "{name}".', hint)
    return files[name]


def role(name: str) -> dict[str, Path]:
    """The files of a role, by their paths within it. None if there is no such role."""
    folder = next((root / "roles" / name for root in roots() if (root / "roles" / name / "start.sh").is_file()), None)
    files = sorted(file for file in folder.rglob("*") if file.is_file()) if folder else []
    return {str(file.relative_to(str(folder))): file for file in files if "__pycache__" not in file.parts}
