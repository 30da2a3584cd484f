"""What the `pool` needs of a protocol, and what FTP, SMB and SFTP share in talking to a server.

A failure is either a refusal, after which the connection is still in step and asking again is pointless,
or a break, after which it is thrown away and another may do better.
"""

import math
import socket
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import ClassVar, Generic, Protocol, TypeVar
from weakref import WeakValueDictionary

from xunmi.errors import LoginRefused, SourceError, SourceStalled
from xunmi.messages import Advice, msg, translatable
from xunmi.model import reasons
from xunmi.model.reasons import Reason
from xunmi.model.source import Login
from xunmi.sources.tree import Throttle

#: Seconds of silence after which a server is given up on.
PATIENCE = 60.0
#: Bytes a second. A slower server uses up its patience, however steadily it trickles.
SLOWEST_RATE = 256
CONNECT_SECONDS = 15.0
MAX_QUOTE_LENGTH = 200
CROWDED_OUT = translatable("{address} has no connection to spare: {cause}.")
TURNED_AWAY = translatable("{address} turned us away: {cause}.")

Errors = tuple[type[Exception], ...]


class Refused(Exception):
    """The server will not do this. The one argument is the `Reason`."""


class Connection(Protocol):
    """Used by one thread at a time, except for `abort_now`."""

    usable: bool
    was_idle: bool
    replies: int
    """How many replies were read since it was last borrowed."""

    def abort_now(self) -> None:
        """Make whichever thread is using the connection fail at once."""

    def leave(self) -> None:
        """Close, telling the server if it can still be told."""

    def close(self) -> None: ...


C = TypeVar("C", bound=Connection)


class Dialer(ABC, Generic[C]):
    """Makes logged-in connections to one server, and knows how they fail."""

    refused: ClassVar[Errors] = (Refused,)
    broken: ClassVar[Errors] = (OSError, EOFError)

    def __init__(self, server: str, host: str, port: int, login: Login | None) -> None:
        self.server = server
        """How messages name it: `ftp://files.example`."""
        self.endpoint = host, port
        self.patience: float | None = None
        """See `GivesUpEarly`. New connections must time out after a silence of this many seconds."""
        self._attempts = _attempts_of(host, port, login)
        self._has_login = login is not None
        self._made = time.perf_counter()

    @abstractmethod
    def new_connection(self) -> C: ...

    @abstractmethod
    def dial(self, connection: C) -> bool:
        """Connect and log in. False means that a new connection must be tried, in the way just learnt."""

    def note_break(self, error: BaseException) -> None:
        """A chance to learn from what ended a connection."""

    def explain(self, error: Exception) -> Reason:
        return explain(error)

    def cannot_read(self, address: str, error: Exception) -> SourceError:
        cause = self.explain(error)
        return SourceError(msg("{address} cannot be read: {cause}.", address=address, cause=cause))

    def login_advice(self, user: str = "USER") -> Advice:
        """How to give a login, or its password again."""
        code = "set_ftp_password" if self._has_login else "give_ftp_login"
        return Advice(code, {"login": self.server.replace("://", f"://{user}@")})

    def anonymous_refused(self) -> LoginRefused:
        problem = msg("{address} refused an anonymous login.", address=self.server)
        return LoginRefused(problem, self.login_advice())

    def check_patience(self, error: BaseException) -> None:
        """Raises if the error is a timeout that is not to be followed by another try."""
        if self.patience and any(isinstance(each, TimeoutError) for each in (error, error.__cause__)):
            raise SourceStalled(self.cannot_read(self.server, TimeoutError()).message) from None

    def check_not_refused(self) -> None:
        """A refusal from before this dialer was made does not count: somebody has asked for another try."""
        if (refusal := self._attempts.refusal) and self._attempts.refused_at >= self._made:
            raise LoginRefused(*refusal)

    @contextmanager
    def one_password_at_a_time(self) -> Iterator[None]:
        """Goes around the sending of a password. Once that raises `LoginRefused`, nobody sends it again."""
        with self._attempts.lock if self._has_login else nullcontext():
            self.check_not_refused()
            try:
                yield
            except LoginRefused as error:
                self._attempts.refusal = error.message, error.advice
                self._attempts.refused_at = time.perf_counter()
                raise


@dataclass
class _Attempts:
    """Shared by the crawls, downloads and watchers of this process that use one login on one server."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    refusal: tuple[str, Advice | None] | None = None
    refused_at: float = -math.inf


_lock = threading.Lock()
_attempts: WeakValueDictionary[tuple[str, int, Login | None], _Attempts] = WeakValueDictionary()


def _attempts_of(host: str, port: int, login: Login | None) -> _Attempts:
    with _lock:
        return _attempts.setdefault((host, port, login), _Attempts())


def connect(host: str, port: int, patience: float | None = None) -> socket.socket:
    sock = socket.create_connection((host, port), patience or CONNECT_SECONDS)
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return sock


def cannot_open(address: str, cause: Reason) -> SourceError:
    return SourceError(msg("{address} cannot be opened: {cause}.", address=address, cause=cause))


def quote(words: bytes) -> str:
    """A server's words as one short printable line."""
    try:
        text = words.decode("utf-8")
    except UnicodeDecodeError:
        text = words.decode("gb18030", "replace")
    line = " ".join(text[: 4 * MAX_QUOTE_LENGTH].split())
    return "".join(char if char.isprintable() else "\ufffd" for char in line[:MAX_QUOTE_LENGTH])


def explain(error: Exception) -> Reason:
    """The failure as a clause: "the server closed the connection"."""
    if error.args and isinstance(error.args[0], Reason):
        return error.args[0]
    if isinstance(error, TimeoutError):
        return reasons.FTP_TIMEOUT
    if isinstance(error, EOFError):
        return reasons.CONNECTION_CLOSED
    if isinstance(error, OSError):
        return reasons.CONNECTION_FAILED(cause=error.strerror or error)
    return reasons.as_reason(error)


class Pace:
    """Times one reply or one transfer. Only waiting for the server counts, not our own pauses."""

    def __init__(
        self, throttle: Throttle, aborted: threading.Event, deadline: float, patience: float | None = None
    ) -> None:
        """With a `patience` of its own, only a silence of that length counts, and not a low rate."""
        self._max_silence = patience
        self._throttle = throttle
        self._aborted = aborted
        self._patience = PATIENCE
        self._left = deadline

    def receive(self, sock: socket.socket) -> bytes:
        """The next bytes, or none at the end. Raises `TimeoutError` once the server has had its time."""
        allowed = min(self._max_silence or self._patience, self._left)
        if allowed <= 0:
            raise TimeoutError
        sock.settimeout(allowed)
        started = time.monotonic()
        data = sock.recv(self._throttle.chunk)
        waited = time.monotonic() - started
        self._left -= waited
        self._patience = min(PATIENCE, self._patience - waited + len(data) / SLOWEST_RATE)
        if (delay := self._throttle.delay(len(data))) > 0:
            self._aborted.wait(delay)
        if self._aborted.is_set():
            raise ConnectionAbortedError
        return data
