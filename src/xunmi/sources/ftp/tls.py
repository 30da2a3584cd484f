"""Which certificates to trust: those the system vouches for, or the one that was pinned."""

import hashlib
import socket
import ssl
from functools import cached_property

from xunmi.errors import SourceError
from xunmi.model.tls import client_context, explain_handshake, may_be_old
from xunmi.sources.ftp.address import Address
from xunmi.sources.ftp.replies import HandshakeError


class Trust:
    def __init__(self, address: Address, pin: str | None, *, old: bool) -> None:
        self._address = address
        self._pin = pin
        self._old = old

    @cached_property
    def _context(self) -> ssl.SSLContext:
        return client_context(old=self._old, verify=not self._pin)

    def wrap(self, sock: socket.socket, session: ssl.SSLSession | None = None) -> ssl.SSLSocket:
        """Prepare a socket for `shake_hands`. Servers demand the control channel's `session` for data."""
        sock.getpeername()  # Raises if the server has hung up, in which case `ssl` would leak the socket.
        return self._context.wrap_socket(
            sock, server_hostname=self._address.host, session=session, do_handshake_on_connect=False
        )

    def shake_hands(self, sock: ssl.SSLSocket) -> None:
        try:
            sock.do_handshake()
        except OSError as error:
            if may_be_old(error):
                raise HandshakeError(explain_handshake(error, old=self._old)) from None
            raise
        if self._pin and (found := _fingerprint(sock)) != self._pin:
            raise SourceError(
                f"{self._address.server} showed a certificate other than the pinned one. "
                f"If it was replaced on purpose, add the source again with: --pin {found}"
            )

    def distrust(self, sock: socket.socket, reason: str) -> SourceError:
        """The error for a certificate that failed its check, read from a socket that awaits a handshake."""
        context = client_context(old=self._old, verify=False)
        with context.wrap_socket(sock, server_hostname=self._address.host) as unverified:
            found = _fingerprint(unverified)
        return SourceError(
            f"{self._address.server} has a certificate that is not trusted ({reason.rstrip('.')}). "
            f"If this SHA-256 fingerprint is the server's own, add the source again with: --pin {found}"
        )


def _fingerprint(sock: ssl.SSLSocket) -> str:
    return hashlib.sha256(sock.getpeercert(binary_form=True) or b"").hexdigest()
