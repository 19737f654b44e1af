"""A private authority, and a certificate from it for each role in a cluster."""

import datetime
import os
import secrets
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from sock_vm.errors import Error

AUTHORITY = "ca.pem"
_CONNECTS, _LISTENS = ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH
ROLES = {"scheduler": [_CONNECTS, _LISTENS], "worker": [_CONNECTS, _LISTENS], "client": [_CONNECTS]}
_PEM = serialization.Encoding.PEM


def make(folder: Path, days: int) -> None:
    """The authority's key is never written, so these three certificates are all that it will ever sign."""
    for name in (AUTHORITY, *(f"{role}.pem" for role in ROLES)):
        if os.path.lexists(folder / name):
            raise Error(f"{folder / name} exists, and a cluster may depend on it.", "Give another folder.")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    signer, issuer = ec.generate_private_key(ec.SECP256R1()), _name(f"sock-vm authority {secrets.token_hex(4)}")
    now = datetime.datetime.now(datetime.UTC)

    def certificate(subject: x509.Name, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> bytes:
        builder = x509.CertificateBuilder(
            issuer_name=issuer,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            # Another machine's clock may be behind.
            not_valid_before=now - datetime.timedelta(days=1),
            not_valid_after=now + datetime.timedelta(days=days),
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=True)
        return builder.sign(signer, hashes.SHA256()).public_bytes(_PEM)

    _write(folder / AUTHORITY, certificate(issuer, signer, x509.BasicConstraints(ca=True, path_length=0)))
    for role, uses in ROLES.items():
        key = ec.generate_private_key(ec.SECP256R1())
        limits = x509.BasicConstraints(ca=False, path_length=None), x509.ExtendedKeyUsage(uses)
        private = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        _write(folder / f"{role}.pem", certificate(_name(f"sock-vm {role}"), key, *limits) + private)


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _write(file: Path, data: bytes) -> None:
    with open(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as opened:
        opened.write(data)
