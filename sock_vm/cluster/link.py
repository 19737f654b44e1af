"""The scheduler's address, and the rule that anything off loopback goes over TLS with certificates at both ends."""

import ipaddress
import logging
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import dask.config
from distributed import Security

from sock_vm.cluster.certificates import AUTHORITY
from sock_vm.errors import Error

DEFAULT_PORT = 8786
SECONDS = 30
_GET_CERTIFICATES = "Give --tls DIR, with the files that `sock-vm cluster certificates DIR` made for this cluster."


class Unreachable(Error):
    """Nothing listens there, or not yet."""


@dataclass(frozen=True)
class Link:
    host: str
    """An IP address, so that the one which was checked is the one that is used."""
    port: int
    role: str
    tls: Path | None

    @classmethod
    def to(cls, address: str, tls: Path | None, role: str) -> Self:
        """Opens no connection."""
        scheme, name, port = _parts(address)
        if scheme == "tcp" and tls:
            raise Error(f"{address} is an address without TLS, but --tls is given.", "Write it as HOST:PORT.")
        try:
            found = socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise Error(f'No machine is called "{name}".', "Check the scheduler's address.") from None
        # IPv4 first: `localhost` is often both, and the scheduler listens on one.
        host = str(min(found, key=lambda each: each[0] != socket.AF_INET)[4][0])
        if not tls and scheme == "tls":
            raise Error(f"{address} needs a certificate, and none is given.", _GET_CERTIFICATES)
        if not tls and not ipaddress.ip_address(host).is_loopback:
            raise Error(f"{address} is not loopback, so TLS with certificates is required.", _GET_CERTIFICATES)
        link = cls(host, port, role, tls)
        if tls:
            link._require_files(tls)
        return link

    @property
    def protocol(self) -> str:
        return "tls" if self.tls else "tcp"

    @property
    def address(self) -> str:
        return self.address_of(self.host, self.port)

    def address_of(self, host: str, port: int) -> str:
        return f"{self.protocol}://{f'[{host}]' if ':' in host else host}:{port}"

    @property
    def security(self) -> Security:
        """Every field is given, so that no configuration of Dask's can weaken it."""
        own = self.tls and str(self.tls / f"{self.role}.pem")
        roles = ("client", "scheduler", "worker")
        return Security(
            require_encryption=bool(self.tls),
            tls_ca_file=self.tls and str(self.tls / AUTHORITY),
            tls_min_version=ssl.TLSVersion.TLSv1_3,
            tls_max_version=None,
            tls_ciphers=None,
            **{f"tls_{role}_{part}": own for role in roles for part in ("cert", "key")},
        )

    def knock(self) -> str:
        """Find out why the scheduler would refuse us, which Dask does not say. Gives our own address towards it."""
        # A scheduler speaks first: at once in the clear, and over TLS only when it has accepted our certificate.
        with self._connected() as plain:
            own = str(plain.getsockname()[0])
            plain.shutdown(socket.SHUT_WR)
            try:
                # The types of TLS's records, with which a server may protest at our silence.
                clear = plain.recv(2) not in (b"", b"\x15\x03")
            except OSError:
                clear = False
        if clear and self.tls:
            raise Error(f"The scheduler at {self.address} does not use TLS.", "Start it with --tls.")
        if not clear and not self.tls:
            raise Error(
                f"The scheduler at {self.address} refused this {self.role}: it has no certificate.", _GET_CERTIFICATES
            )
        if self.tls:
            self._shake_hands()
        return own

    def _shake_hands(self) -> None:
        try:
            with self._connected() as plain, self._context().wrap_socket(plain) as secure:
                reason = "" if secure.recv(1) else "it hung up"
        except ssl.SSLCertVerificationError as error:
            expired = "expired" in error.verify_message or "not yet valid" in error.verify_message
            raise Error(
                f"The scheduler at {self.address} has a certificate that {self.tls}/{AUTHORITY} does not vouch for: "
                + ("it is out of date." if expired else f"it is from another authority ({error.verify_message})."),
                _GET_CERTIFICATES,
            ) from None
        except OSError as error:
            reason = str(getattr(error, "reason", None) or error.strerror or error).lower().replace("_", " ")
        if reason:
            raise Error(
                f"The scheduler at {self.address} refused the certificate {self.tls}/{self.role}.pem ({reason}). "
                "It may be from another authority, or out of date.",
                _GET_CERTIFICATES,
            )

    def _connected(self) -> socket.socket:
        try:
            return socket.create_connection((self.host, self.port), SECONDS)
        except OSError as error:
            raise Unreachable(
                f"Cannot reach a scheduler at {self.address}: {error.strerror or error}.",
                "Start one with `sock-vm cluster scheduler`.",
            ) from None

    def _context(self) -> ssl.SSLContext:
        context: ssl.SSLContext = self.security.get_connection_args(self.role)["ssl_context"]
        return context

    def _require_files(self, folder: Path) -> None:
        own = folder / f"{self.role}.pem"
        for file in (folder / AUTHORITY, own):
            if not file.is_file():
                raise Error(f"There is no certificate {file}.", _GET_CERTIFICATES)
        if own.stat().st_mode & 0o077:
            raise Error(f"{own} holds a key, and is open to other users.", f"Run `chmod 600 {own}`.")
        try:
            self._context()
        except ssl.SSLError:
            raise Error(f"{own} or {folder / AUTHORITY} is damaged.", "Copy them again.") from None


def configure_dask() -> None:
    """We say in our own words what happens, and need none of Dask's care for data."""
    for name in [name for name in logging.root.manager.loggerDict if name.startswith(("distributed", "tornado"))]:
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [logging.NullHandler()], False
    dask.config.set(
        {
            "distributed.scheduler.worker-ttl": "60s",
            "distributed.scheduler.work-stealing": False,
            "distributed.scheduler.active-memory-manager.start": False,
            "distributed.worker.profile.enabled": False,
            "distributed.admin.tick.interval": "500ms",
            # Its logs hold whole messages, by default a thousand batches of them.
            "distributed.admin.low-level-log-length": 16,
        }
    )


def _parts(address: str) -> tuple[str, str, int]:
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        extra = parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc
        if parts.scheme in ("", "tcp", "tls") and parts.hostname and not extra:
            return parts.scheme, parts.hostname, DEFAULT_PORT if parts.port is None else parts.port
    except ValueError:
        pass
    raise Error(f'"{address}" is no address.', f"Write it like 10.0.0.5:{DEFAULT_PORT}, or [fd00::5]:{DEFAULT_PORT}.")
