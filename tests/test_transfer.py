import json
import os
import random
import subprocess
import tempfile
import zipfile

import pytest

from sock_vm import transfer
from sock_vm.errors import Error
from sock_vm.lab import image, needs
from sock_vm.lab.home import Home
from tests.command import COMMAND, in_namespaces, sock_vm

DISK = 4 << 20


def home_in(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOCK_VM_HOME", str(folder))
        (home := Home()).create()
        return home


def small_image(home, seed, name="base"):
    chance, built = random.Random(seed), image.locate(home, name)
    built.folder.mkdir()
    with (built.folder / "disk").open("wb") as disk:
        for _ in range(3):
            disk.seek(chance.randrange(DISK - 70_000))
            disk.write(chance.randbytes(chance.randrange(70_000)))
        disk.truncate(DISK - chance.randrange(9))
    (built.folder / "kernel").write_bytes(chance.randbytes(1000))
    (built.folder / "initramfs").write_bytes(bytes(chance.randrange(100)))
    (built.folder / "digest").write_text(chance.randbytes(32).hex())
    return built


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def file(tmp_path):
    transfer.export(small_image(home_in(tmp_path / "from"), 0), tmp_path / "image")
    return tmp_path / "image"


@pytest.fixture
def home(tmp_path):
    small_image(own := home_in(tmp_path / "to"), 99)
    return own


@pytest.mark.parametrize(("seed", "name"), [(1, "base"), (2, "base"), (3, "proliferation")])
def test_an_image_arrives_byte_for_byte_and_sparse_in_place_of_the_own_one_and_its_saves(tmp_path, home, seed, name):
    built = small_image(home_in(tmp_path / "from"), seed, name)
    (home.saves / f"{name}-0123").mkdir()
    (home.saves / "another-0123").mkdir()
    arrived = transfer.install(home, tmp_path / "image", transfer.export(built, tmp_path / "image"))
    assert arrived.folder == image.locate(home, name).folder
    assert contents(arrived.folder) == contents(built.folder)
    assert (arrived.folder / "disk").stat().st_blocks * 512 < DISK / 4
    assert os.listdir(home.saves) == ["another-0123"]


def test_a_cut_or_changed_file_is_refused_or_harmless_and_nothing_is_lost(file, home, tmp_path):
    whole, chance, refused = file.read_bytes(), random.Random(7), 0
    transfer.install(home, file)
    before = contents(home.images)
    for _ in range(60):
        place = chance.choice([chance.randrange(len(whole)), len(whole) - 1 - chance.randrange(900)])
        changed = whole[:place] + bytes([whole[place] ^ 1 << chance.randrange(8)]) + whole[place + 1 :]
        file.write_bytes(chance.choice([changed, changed, whole[:place], whole[place:]]))
        try:
            transfer.install(home, file)
        except Error:
            refused += 1
        assert contents(home.images) == before
    assert refused > 40


def renamed(name):
    def change(listing, members):
        listing["files"][name], members[name] = listing["files"]["kernel"], members["kernel"]

    return change


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (renamed("../../escape"), "matching regex"),
        (lambda listing, _: listing.update(name="../base"), "matching regex"),
        (lambda listing, _: listing.update(recipe="0" * 16), "another recipe"),
        (lambda listing, _: listing["files"].pop("kernel"), "lacks kernel"),
        (lambda listing, _: listing["files"]["disk"].update(size=1 << 50), "larger than"),
        (lambda listing, _: listing["files"]["kernel"].update(extents=[[0, 1000], [0, 1000]]), "overlap"),
        (lambda listing, _: listing["files"]["disk"]["extents"][0].__setitem__(0, 1), "does not match"),
        (lambda _, members: members.update(kernel=bytes(1000)), "does not match"),
        (lambda _, members: members.update(kernel=members["kernel"] + bytes(5 << 20)), "does not match"),
        (lambda _, members: members.update(kernel=b""), "cut short"),
    ],
)
def test_a_file_that_lies_is_refused_and_writes_nothing(file, home, change, words):
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(listing := json.loads(members["image.json"]), members)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in (members | {"image.json": json.dumps(listing)}).items():
            archive.writestr(name, data)
    before = contents(home.path)
    with pytest.raises(Error, match=words):
        transfer.install(home, file)
    assert {name: data for name, data in contents(home.path).items() if name != "machines/lock"} == before


def test_another_file_than_the_one_named_by_its_digest_is_refused(file, home):
    with pytest.raises(Error, match="has the SHA-256"):
        transfer.install(home, file, "0" * 64)


@pytest.fixture
def few_programs():
    """A folder for PATH, open to the lab's user, with only the programs that run a lab."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        for program in (needs.QEMU, "qemu-img", "setpriv", "timeout", "unshare"):
            os.symlink(needs.which(program), f"{folder}/{program}")
        yield folder


@pytest.mark.heavy
def test_a_machine_with_no_network_and_no_build_tools_comes_up_from_an_imported_image(few_programs, tmp_path):
    sha256 = sock_vm("image", "export", tmp_path / "base.image").stdout.split()[-1]
    env = {**os.environ, "SOCK_VM_HOME": str(tmp_path / "home"), "PATH": few_programs}

    def offline(*arguments):
        done = subprocess.run([*in_namespaces("--net"), *COMMAND, *arguments], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    offline("image", "import", tmp_path / "base.image", "--sha256", sha256)
    assert "MISSING  mmdebstrap" in offline("doctor")
    assert "Ready" in offline("up")
    assert json.loads(offline("status", "--json"))["image"] == image.locate(Home()).digest
    assert "1 of 1 passed" in offline("run", "--task", "sock/sibling", "--out", tmp_path / "out")
    offline("disk", "--free")
