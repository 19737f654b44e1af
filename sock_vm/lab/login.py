"""The agent's SSH login, through PAM, to a pinned host key.

Under emulation a login takes seconds, so the saved guest is logged in already. A restore brings the
client to the same point by playing the recorded handshake back to it.
"""

import base64
import io
import logging
from typing import Any

import paramiko
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from msgspec import Struct
from paramiko.kex_curve25519 import KexCurve25519

from sock_vm.lab.wire import Connection, Tape, Wire

USER = "agent"
RUNNER = "exec sock-vm-guest -IS /usr/lib/sock-vm/runner.py"
EXCHANGE = "curve25519-sha256@libssh.org"

# paramiko logs a traceback for each lost connection, and losing them is part of the work.
logging.getLogger("paramiko").setLevel(logging.CRITICAL)

Failure = (paramiko.SSHException, EOFError, OSError)


class Recording(Struct):
    """The client's random choices in one login, and what the server said."""

    offer: bytes = b""
    secret: bytes = b""
    tape: Tape = []


class _Exchange(KexCurve25519):
    def _parse_kexecdh_reply(self, message: paramiko.Message) -> None:
        transport: Any = self.transport
        recording = transport.recording
        if transport.session_id is None and recording.secret:
            transport.local_kex_init = recording.offer
            self.key = X25519PrivateKey.from_private_bytes(recording.secret)
        elif transport.session_id is None and self.key:
            recording.offer, recording.secret = transport.local_kex_init, self.key.private_bytes_raw()
        super()._parse_kexecdh_reply(message)  # type: ignore[misc]


class _Transport(paramiko.Transport):
    _preferred_kex = (EXCHANGE,)
    _kex_info = {EXCHANGE: _Exchange}  # noqa: RUF012
    recording: Recording


class Login:
    def __init__(self, wire: Wire, host_key: str, key: str, seconds: float, recording: Recording | None = None) -> None:
        """Log in. An empty `recording` is filled until `stop_recording`, and a full one is played back."""
        playing = bool(recording and recording.tape)
        self.connection = Connection(wire, recording.tape if recording and playing else None)
        if recording and not playing:
            self.connection.tape = recording.tape
        self.transport = transport = _Transport(self.connection)  # type: ignore[arg-type]
        transport.recording = recording or Recording()
        transport.banner_timeout = transport.handshake_timeout = transport.auth_timeout = seconds
        try:
            transport.connect(
                paramiko.Ed25519Key(data=base64.b64decode(host_key.split()[1])),
                USER,
                pkey=paramiko.Ed25519Key.from_private_key(io.StringIO(key)),
            )
            self.channel = transport.open_session(timeout=seconds)
            self._start_runner(seconds)
        except BaseException:
            self.close()
            raise
        self.connection.go_live()

    def stop_recording(self) -> None:
        self.connection.tape = None

    def close(self) -> None:
        self.connection.close()
        self.transport.close()

    def _start_runner(self, seconds: float) -> None:
        # Channel.exec_command would wait without end for a guest that never replies.
        request = paramiko.Message()
        request.add_byte(paramiko.common.cMSG_CHANNEL_REQUEST)
        request.add(self.channel.remote_chanid, "exec", False, RUNNER)
        self.transport._send_user_message(request)  # type: ignore[attr-defined]
        self.channel.settimeout(seconds)
        if self.channel.recv(6) != b"ready\n":
            raise paramiko.SSHException("the login's shell did not start")
