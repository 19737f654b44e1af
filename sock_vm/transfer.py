"""An image as one file, for machines that must have the very same one, or that cannot build it.

The file is a zip. `image.json` lists each of the image's files with its digest and the extents that are not all
zeros, and the member of the file's name holds those extents, end to end.
"""

import hashlib
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Annotated, Literal

import msgspec
from msgspec import Meta

from sock_vm.config.basics import Name, Strict
from sock_vm.errors import Error
from sock_vm.lab import image, sessions
from sock_vm.lab.home import Home, appearing, share
from sock_vm.text import plain

LISTING = "image.json"
NEEDED = {"disk", "kernel", "initramfs", "digest"}
BLOCK = 1 << 16
MAX_LISTING = 8 << 20
MAX_FILE = 256 << 20
"""Of any file but the disk, whose size the recipe gives."""

_Size = Annotated[int, Meta(ge=0)]
_MALFORMED = (msgspec.DecodeError, EOFError, OverflowError, RuntimeError, ValueError)


class _File(Strict, frozen=True):
    size: _Size
    sha256: str
    """Of each block that is not all zeros, after its offset."""
    extents: tuple[tuple[_Size, _Size], ...]
    """Offsets and lengths, in order."""


class _Listing(Strict, frozen=True):
    format: Literal[1]
    name: Name
    recipe: str
    """The digest of the recipe, its playbooks and the build scripts."""
    files: Annotated[dict[Annotated[str, Meta(pattern=r"^[a-z][a-z0-9.-]{0,63}\Z")], _File], Meta(max_length=16)]


class _Unsound(Exception):
    pass


def export(built: image.Image, file: Path) -> str:
    """Gives the file's SHA-256. It appears whole or not at all."""
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=file.parent) as folder:
        with zipfile.ZipFile(partial := Path(folder, "image"), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            files = {source.name: _pack(source, archive) for source in sorted(built.folder.iterdir())}
            archive.writestr(LISTING, msgspec.json.encode(_Listing(1, built.name, _recipe(built), files)))
        with partial.open("rb") as written:
            digest = hashlib.file_digest(written, "sha256").hexdigest()
        partial.replace(file)
    return digest


def install(home: Home, file: Path, sha256: str | None = None) -> image.Image:
    """In place of this machine's own build of the recipe, which is kept until the new one has been verified."""
    with file.open("rb") as opened:
        if sha256 is not None and (found := hashlib.file_digest(opened, "sha256").hexdigest()) != sha256.lower():
            raise Error(f"{file} has the SHA-256 {found}, not {plain(sha256, 80)}.", "Copy it again.")
        try:
            with zipfile.ZipFile(opened) as archive:
                return _install(home, archive, file)
        except (_Unsound, zipfile.BadZipFile, zlib.error, *_MALFORMED) as error:
            raise Error(
                f"{file} is damaged, or is no image of sock-vm's: {plain(str(error) or 'it is cut short', 200)}.",
                "Copy it again, or make it anew with `sock-vm image export`.",
            ) from None


def _install(home: Home, archive: zipfile.ZipFile, file: Path) -> image.Image:
    with _member(archive, LISTING) as member:
        listing = msgspec.json.decode(member.read(MAX_LISTING), type=_Listing)
    target = image.locate(home, listing.name)
    if listing.recipe != _recipe(target):
        raise Error(
            f"{file} was built from another recipe for the image {listing.name} than this machine's.",
            "Use one version of sock-vm, and the same images/ and playbooks/, on both.",
        )
    if absent := NEEDED - listing.files.keys():
        raise _Unsound(f"it lacks {', '.join(sorted(absent))}")
    for name, entry in listing.files.items():
        _require_bounded(name, entry, {"disk": target.recipe.disk_mib << 20, "digest": 64}.get(name, MAX_FILE))
    home.create()
    home.require_space(256 + (sum(length for each in listing.files.values() for _, length in each.extents) >> 20))
    with home.building():
        sessions.sweep(home)
        if target.folder.exists() and sessions.find(home):
            raise Error("A lab may be running from the image.", "Wait for it, or stop it with `sock-vm down`.")
        with appearing(target.folder, durable=True) as folder:
            for name, entry in listing.files.items():
                _unpack(archive, entry, folder / name)
            if len(bytes.fromhex((folder / "digest").read_text())) != 32:
                raise _Unsound("its digest is none")
            # Saves lie on top of a disk, so they go with it.
            for old in (*home.saves.iterdir(), *home.images.iterdir()):
                if old.name.rpartition("-")[0] == target.name:
                    shutil.rmtree(old.rename(old.with_name(f".partial-{old.name}")) if old == target.folder else old)
    return target


def _recipe(built: image.Image) -> str:
    return built.folder.name.rpartition("-")[2]


def _pack(source: Path, archive: zipfile.ZipFile) -> _File:
    extents: list[tuple[int, int]] = []
    digest = hashlib.sha256()
    with archive.open(source.name, "w", force_zip64=True) as member:
        for offset, block in _blocks(source):
            member.write(block)
            digest.update(offset.to_bytes(8) + block)
            start = extents.pop()[0] if extents and sum(extents[-1]) == offset else offset
            extents.append((start, offset + len(block) - start))
    return _File(source.stat().st_size, digest.hexdigest(), tuple(extents))


def _blocks(source: Path) -> Iterator[tuple[int, bytes]]:
    zeros = bytes(BLOCK)
    with source.open("rb", buffering=0) as file:
        for offset in range(0, source.stat().st_size, BLOCK):
            if (block := os.pread(file.fileno(), BLOCK, offset)) != zeros:
                yield offset, block


def _require_bounded(name: str, entry: _File, most: int) -> None:
    if entry.size > most:
        raise _Unsound(f"its {name} is larger than {most:,} bytes")
    end = 0
    for offset, length in entry.extents:
        if offset < end or (end := offset + length) > entry.size:
            raise _Unsound(f"the extents of its {name} overlap, or pass its end")


def _member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    """A member is only ever read, by a name that we chose or checked. Its own path, type and mode are not used."""
    if name not in archive.namelist():
        raise _Unsound(f"it lacks {name}")
    # zipfile bounds what one read unpacks for these methods alone.
    if (info := archive.getinfo(name)).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise _Unsound(f"its {name} is packed in another way")
    if info.header_offset < 0:
        raise _Unsound("its start is missing")
    return archive.open(info)


def _unpack(archive: zipfile.ZipFile, entry: _File, target: Path) -> None:
    digest = hashlib.sha256()
    with _member(archive, target.name) as member, target.open("xb") as file:
        for start, length in entry.extents:
            file.seek(start)
            for offset in range(start, start + length, BLOCK):
                if len(block := member.read(size := min(BLOCK, start + length - offset))) < size:
                    raise _Unsound(f"its {target.name} is cut short")
                digest.update(offset.to_bytes(8) + block)
                file.write(block)
        if member.read(1) or digest.hexdigest() != entry.sha256:
            raise _Unsound(f"its {target.name} does not match its digest")
        file.truncate(entry.size)
    share(target, 0o640)
