"""One transfer over a passive data connection."""

import ftplib
import math
import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import suppress
from typing import Self

from xunmi.model import reasons
from xunmi.sources.connections import CONNECT_SECONDS
from xunmi.sources.ftp.connection import BROKEN, IAC, Connection, TooLong

#: Seconds to wait for the courtesies that end a transfer. Not every server pays them.
FAREWELL_SECONDS = 2.0
#: A transfer that is broken off is answered once or twice, and the NOOP after it once.
REPLIES_AFTER_BREAK = 3

#: After a 150, mostly because the TLS session has expired, which a new connection mends.
_BAD_HANDSHAKE = "522"
# The pattern of ftplib takes minutes over a long run of digits.
_PORT = re.compile(r"(?:\d{1,3}, ?){4}(\d{1,3}), ?(\d{1,3})(?!\d)", re.ASCII)
_EXTENDED_PORT = re.compile(r"\(([!-~])\1\1(\d{1,5})\1\)", re.ASCII)


class TlsRequired(ftplib.error_temp):
    """The server took a plain login, but sends data only over TLS."""


class Transfer:
    """`with Transfer(connection, "RETR", path) as chunks:`, which may be left before the last chunk."""

    def __init__(
        self,
        connection: Connection,
        verb: str,
        path: str = "",
        *,
        offset: int = 0,
        deadline: float = math.inf,
    ) -> None:
        self._connection = connection
        self._verb = verb
        self._path = path
        self._offset = offset
        self._pace = connection.pace(deadline)
        self.outcome = ""
        """The server's closing reply, once all chunks have been read."""

    def __enter__(self) -> Self:
        self._data = self._connection.data = _connect_passive(self._connection)
        try:
            self._begin()
        except BaseException:
            self._data.close()
            raise
        return self

    def _begin(self) -> None:
        connection = self._connection
        # REST holds for the next command only, and a name with Telnet's escape may take two.
        if self._offset and IAC not in self._path and connection.try_command(f"REST {self._offset}"):
            self._offset = 0
        try:
            reply = connection.ask_about(self._verb, self._path)
        except ftplib.error_perm as error:
            if str(error).startswith(("521", "522", "534")) and not connection.is_secure:
                raise TlsRequired(str(error)) from None
            raise
        except ftplib.error_temp as error:
            # 450 is about the file, so another connection would fare no better.
            raise (ftplib.error_perm(str(error)) if str(error).startswith("450") else error) from None
        if reply.startswith("2"):
            # Some servers slip in a 200 before the 150; others have nothing to send and go straight to 226.
            if reply.startswith(("226", "250")):
                self.outcome = reply
                return
            reply = connection.getresp()
        if not reply.startswith("1"):
            raise ftplib.error_reply(reply)
        if isinstance(connection.sock, ssl.SSLSocket):
            self._shake_hands(connection.sock.session)

    def _shake_hands(self, session: ssl.SSLSession | None) -> None:
        """A server that dislikes the handshake hangs up, and says why on the control connection."""
        trust = self._connection.trust
        try:
            self._data = self._connection.data = secured = trust.wrap(self._data, session)
            trust.shake_hands(secured)
        except OSError:
            self._data.close()
            reply = b""
            with suppress(*BROKEN, TooLong):
                reply = self._connection.read_reply(deadline=FAREWELL_SECONDS)
            if reply.startswith(_BAD_HANDSHAKE.encode()):
                raise ftplib.error_temp(reply.decode("latin-1")) from None
            raise

    def __iter__(self) -> Iterator[bytes]:
        if self.outcome:
            return
        # What is left of the offset is what the server would not skip for us.
        skip = self._offset
        while chunk := self._pace.receive(self._data):
            if len(chunk) > skip:
                yield chunk[skip:]
            skip = max(0, skip - len(chunk))
        if isinstance(self._data, ssl.SSLSocket):
            # Without a proper goodbye, OpenSSL will not resume the session for the next transfer.
            self._data.settimeout(FAREWELL_SECONDS)
            with suppress(OSError):
                self._data.unwrap()
        self._data.close()
        self.outcome = self._connection.getmultiline()
        if not self.outcome.startswith("2"):
            final = self.outcome.startswith("5") and not self.outcome.startswith(_BAD_HANDSHAKE)
            raise (ftplib.error_perm if final else ftplib.error_temp)(self.outcome)

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._data.close()
        if not self.outcome and (error or self._connection.is_secure or not self._get_back_in_step()):
            self._connection.close()

    def _get_back_in_step(self) -> bool:
        with suppress(*BROKEN, TooLong):
            self._connection.read_reply(deadline=FAREWELL_SECONDS)
            self._connection.send(["NOOP"])
            return any(
                self._connection.read_reply(deadline=FAREWELL_SECONDS).startswith(b"200")
                for _ in range(REPLIES_AFTER_BREAK)
            )
        return False


def _passive_port(connection: Connection) -> int:
    """Or 0. `PASV` comes first where it can serve, since more servers and firewalls know it."""
    if connection.sock.family == socket.AF_INET:
        with suppress(ftplib.error_perm):
            match = _PORT.search(connection.sendcmd("PASV"))
            return int(match[1]) * 256 + int(match[2]) if match else 0
    match = _EXTENDED_PORT.search(connection.sendcmd("EPSV"))
    return int(match[2]) if match else 0


def _connect_passive(connection: Connection) -> socket.socket:
    peer, port = connection.sock.getpeername(), _passive_port(connection)
    if not 0 < port < 1 << 16:
        raise ftplib.error_proto(reasons.BAD_PORT)
    # The address in the reply is private behind NAT, and could otherwise point us at any machine.
    data = socket.socket(connection.sock.family)
    try:
        data.settimeout(connection.patience or CONNECT_SECONDS)
        data.connect((peer[0], port, *peer[2:]))
    except OSError as error:
        data.close()
        raise ConnectionError(reasons.CONNECTION_FAILED(cause=reasons.BLOCKED_PORT(port=port))) from error
    return data
