import shutil
import socket
import ssl
import subprocess
import sys

import pytest
from click.testing import CliRunner

from sock_vm.cli import main
from sock_vm.cluster import certificates
from sock_vm.cluster.link import Link
from sock_vm.errors import Error
from tests.command import assert_one_message


def refusal(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 1
    assert result.output.count("Error: ") == 1
    return result.output


def test_keys_are_private_the_authoritys_is_not_kept_and_nothing_is_overwritten(tls):
    assert {file.name: file.stat().st_mode & 0o777 for file in tls.iterdir()} == dict.fromkeys(
        ["ca.pem", "scheduler.pem", "worker.pem", "client.pem"], 0o600
    )
    assert "PRIVATE" not in (tls / "ca.pem").read_text()
    assert "exists" in refusal("cluster", "certificates", tls)


@pytest.mark.parametrize("role", ["client", "scheduler", "worker"])
@pytest.mark.parametrize("address", ["0.0.0.0", "192.0.2.1:8786", "tcp://192.0.2.1", "[::]:1", "[2001:db8::1]", "0"])
def test_off_loopback_no_role_goes_without_tls(role, address):
    with pytest.raises(Error, match="TLS with certificates is required"):
        Link.to(address, None, role)


@pytest.mark.parametrize("address", ["", "ws://127.0.0.1", "127.0.0.1:99999", "127.0.0.1:x", "a@127.0.0.1", "[::1"])
def test_what_is_no_address_is_refused(address):
    with pytest.raises(Error, match="is no address"):
        Link.to(address, None, "client")


def test_a_client_without_a_certificate_is_refused(scheduler, tls, tmp_path):
    bare = scheduler.address.removeprefix("tls://")
    assert "it has no certificate" in refusal("run", "--scheduler", bare, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()

    # The scheduler itself refuses it, whatever the client's own checks.
    link = Link.to(bare, tls, "client")
    context = ssl.create_default_context(cafile=tls / "ca.pem")
    context.check_hostname = False

    def greeting():
        with socket.create_connection((link.host, link.port), 60) as plain, context.wrap_socket(plain) as secure:
            return secure.recv(1)

    with pytest.raises(ssl.SSLError, match="CERTIFICATE_REQUIRED"):
        greeting()
    context.load_cert_chain(tls / "client.pem")
    assert greeting()


def test_another_authority_is_refused_at_either_end(scheduler, tls, tmp_path):
    certificates.make(other := tmp_path / "other", 1)
    arguments = ("run", "--scheduler", scheduler.address, "--tls", other, "--out", tmp_path / "out")
    assert "it is from another authority" in refusal(*arguments)
    shutil.copy(tls / "ca.pem", other)
    assert f"refused the certificate {other}/client.pem" in refusal(*arguments)


def test_a_key_that_is_open_damaged_or_absent_is_named(tls, tmp_path):
    shutil.copytree(tls, tmp_path, dirs_exist_ok=True)
    (tmp_path / "client.pem").chmod(0o644)
    (tmp_path / "worker.pem").write_text("no key")
    (tmp_path / "scheduler.pem").unlink()
    for role, words in {"client": "chmod 600", "worker": "is damaged", "scheduler": "no certificate"}.items():
        with pytest.raises(Error, match=words):
            Link.to("127.0.0.1", tmp_path, role)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--model", "human"], "--model human needs the lab"),
        (["--model", "openai/m", "--expert"], "--expert needs the lab"),
        (["--approve"], "--approve needs the lab"),
        (["--keep"], "--keep needs the lab"),
        (["--model", "openai/m", "--base-url", "http://me:secret@127.0.0.1/v1"], "keys are never sent"),
        (["--model", "openai/m", "--base-url", "http://127.0.0.1/v1?key=secret"], "keys are never sent"),
    ],
)
def test_what_cannot_be_done_from_afar_is_refused(scheduler, tls, options, words):
    said = refusal("run", "--scheduler", scheduler.address, "--tls", tls, *options)
    assert words in said
    assert "secret" not in said


def test_without_dask_the_extra_is_named():
    program = "import sys; sys.modules['distributed'] = None; from sock_vm.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", program, "cluster", "scheduler"], capture_output=True, text=True)
    assert_one_message(result, "sock-vm[cluster]")
