"""One control connection: ftplib's commands over a paced reader, what it trusts, and how it fails.

ftplib reads replies as lines of text, which turns a CR in a name into a line end, has no deadline for
a whole reply, and is slow for listings by `STAT`. Commands and replies are latin-1, a character a byte.
"""

import ftplib
import hashlib
import re
import socket
import ssl
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property

from xunmi.errors import SourceError
from xunmi.messages import Advice, msg, translatable
from xunmi.model import reasons
from xunmi.model.reasons import Reason
from xunmi.model.tls import client_context, explain_handshake, may_be_old
from xunmi.sources import connections
from xunmi.sources.connections import CONNECT_SECONDS, Pace, connect, quote
from xunmi.sources.tree import Throttle

REPLY_SECONDS = 60.0
REPLY_BYTES = 256 * 1024

#: Telnet's escape. RFC 959 has it doubled in a name; ProFTPD follows that, and most servers do not.
IAC = "\xff"
_ENDS_COMMAND = re.compile("[\r\n\0]")
_LINE_END = re.compile(b"\n")
_MAX_MARKER_LENGTH = len(b"\r\n213 ")


class Unsendable(Exception):
    """The name holds a byte that would end the command and begin another."""


class TooLong(Exception):
    """The server sent more than we hold in memory. The connection is closed."""


REFUSED = (ftplib.error_perm, Unsendable, TooLong)
BROKEN = (OSError, EOFError, ftplib.error_temp, ftplib.error_reply, ftplib.error_proto)


def explain(error: Exception) -> Reason:
    """The failure as a clause: "the server answered 550 Permission denied"."""
    if isinstance(error, ftplib.Error) and not isinstance(error.args[0], Reason):
        return reasons.FTP_REPLY(reply=quote(str(error).encode("latin-1", "replace")).rstrip("."))
    return connections.explain(error)


class Trust:
    def __init__(self, host: str, label: str, pin: str | None, *, old: bool) -> None:
        self._host = host
        self._label = label
        self._pin = pin
        self._old = old
        self.pinned_certificate: bytes | None = None

    @cached_property
    def _context(self) -> ssl.SSLContext:
        return client_context(old=self._old, verify=not self._pin)

    def wrap(self, sock: socket.socket, session: ssl.SSLSession | None = None) -> ssl.SSLSocket:
        """Prepare a socket for `shake_hands`. Servers demand the control channel's `session` for data."""
        sock.getpeername()  # Raises if the server has hung up, in which case `ssl` would leak the socket.
        return self._context.wrap_socket(
            sock, server_hostname=self._host, session=session, do_handshake_on_connect=False
        )

    def shake_hands(self, sock: ssl.SSLSocket) -> None:
        with self._explaining_age():
            sock.do_handshake()
        if self._pin and (found := _fingerprint(sock)) != self._pin:
            problem = msg("{address} showed a certificate other than the pinned one.", address=self._label)
            raise SourceError(problem, Advice("pin_new_certificate", {"pin": found}))
        if self._pin:
            self.pinned_certificate = sock.getpeercert(binary_form=True)

    def distrust(self, sock: socket.socket, reason: str) -> SourceError:
        """The error for a certificate that failed its check, read from a socket that awaits a handshake."""
        context = client_context(old=self._old, verify=False)
        # The first handshake ended at the certificate. What is too old may come only after that.
        with self._explaining_age(), context.wrap_socket(sock, server_hostname=self._host) as unverified:
            advice = Advice("pin_certificate", {"pin": _fingerprint(unverified)})
        problem = translatable("{address} has a certificate that is not trusted ({cause}).")
        return SourceError(msg(problem, address=self._label, cause=reason.rstrip(".")), advice)

    @contextmanager
    def _explaining_age(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if may_be_old(error):
                raise OSError(explain_handshake(error, old=self._old)) from None
            raise


def _fingerprint(sock: ssl.SSLSocket) -> str:
    return hashlib.sha256(sock.getpeercert(binary_form=True) or b"").hexdigest()


def is_sendable(argument: str) -> bool:
    return not _ENDS_COMMAND.search(argument)


class Connection(ftplib.FTP):
    """Used by one thread at a time, except for `abort_now`."""

    sock: socket.socket

    def __init__(self, throttle: Throttle, trust: Trust, patience: float | None = None) -> None:
        super().__init__(encoding="latin-1")
        self.trust = trust
        self.patience = patience
        self.usable = True
        self.was_idle = False
        self.replies = 0
        """How many replies were read since it was last borrowed."""
        self.data: socket.socket | None = None
        self._throttle = throttle
        self._aborted = threading.Event()
        self._buffer = bytearray()

    def reach(self, host: str, port: int) -> None:
        self.sock = connect(host, port, self.patience)

    def start_tls(self) -> None:
        # Whatever came before the handshake is not the server's word.
        self._buffer.clear()
        self.sock.settimeout(self.patience or CONNECT_SECONDS)
        self.sock = secured = self.trust.wrap(self.sock)
        self.trust.shake_hands(secured)

    @property
    def is_secure(self) -> bool:
        return isinstance(self.sock, ssl.SSLSocket)

    def pace(self, deadline: float) -> Pace:
        return Pace(self._throttle, self._aborted, deadline, self.patience)

    def send(self, commands: Iterable[str]) -> None:
        """Send commands at once, without waiting for replies."""
        lines = list(commands)
        if not all(map(is_sendable, lines)):
            raise Unsendable(reasons.LINE_BREAK)
        self.sock.settimeout(REPLY_SECONDS)
        self.sock.sendall("".join(f"{line}\r\n" for line in lines).encode("latin-1"))

    def ask_about(self, verb: str, path: str) -> str:
        """Like `sendcmd`, for a command that may take a path."""
        if IAC in path:
            with suppress(ftplib.error_perm):
                return self.sendcmd(f"{verb} {path.replace(IAC, 2 * IAC)}")
        try:
            return self.sendcmd(f"{verb} {path}" if path else verb)
        except ftplib.error_temp as error:
            # IIS answers so to a path that is not valid in the session's encoding, and always will.
            if str(error).startswith("451") and not path.isascii():
                raise ftplib.error_perm(str(error)) from None
            raise

    def try_command(self, command: str, path: str = "") -> str | None:
        """The reply, or None where the server declines."""
        try:
            return self.ask_about(command, path)
        except Unsendable:
            return None
        except (ftplib.error_perm, ftplib.error_temp) as error:
            if str(error).startswith("421"):
                raise
            return None

    def read_reply(self, limit: int = REPLY_BYTES, deadline: float | None = None) -> bytes:
        """The next reply, with all its lines and their ends."""
        pace = self.pace(deadline or REPLY_SECONDS)
        buffer = self._buffer
        end = self._read_past(_LINE_END, 0, pace, limit)
        if buffer[:end].startswith(b"-", 3):
            # A name in a listing may hold a bare LF, so only the server's own kind of line end counts.
            line_end = b"\r\n" if buffer[end - 2 : end] == b"\r\n" else b"\n"
            # RFC 3659 lets the last line be the code alone.
            last_line = re.compile(re.escape(line_end + buffer[:3]) + rb"(?=[ \r\n])")
            end = self._read_past(last_line, end - len(line_end), pace, limit)
            end = self._read_past(_LINE_END, end, pace, limit)
        reply = bytes(buffer[:end])
        del buffer[:end]
        self.replies += 1
        return reply

    def _read_past(self, marker: re.Pattern[bytes], start: int, pace: Pace, limit: int) -> int:
        while not (found := marker.search(self._buffer, start)) and len(self._buffer) <= limit:
            start = max(start, len(self._buffer) - _MAX_MARKER_LENGTH)
            if not (data := pace.receive(self.sock)):
                raise EOFError
            self._buffer += data
        if not found or found.start() > limit:
            self.close()
            raise TooLong(reasons.TOO_MANY_BYTES(limit=f"{limit:,}"))
        return found.end()

    def putline(self, line: str) -> None:
        self.send([line])

    def getmultiline(self) -> str:
        return self.read_reply().rstrip(b"\r\n").decode("latin-1")

    def abort_now(self) -> None:
        """Make whichever thread is using the connection fail at once."""
        self.usable = False
        self._aborted.set()
        for sock in (self.data, self.sock):
            if sock is not None:
                with suppress(OSError):
                    # SSLSocket.shutdown would drop the TLS state under the thread that is reading.
                    socket.socket.shutdown(sock, socket.SHUT_RDWR)

    def leave(self) -> None:
        """Close, telling the server if it can still be told."""
        if self.usable:
            with suppress(OSError):
                self.send(["QUIT"])
        self.close()

    def close(self) -> None:
        self.usable = False
        if self.sock is not None:
            self.sock.close()
