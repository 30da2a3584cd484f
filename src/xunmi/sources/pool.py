"""One source's connections, within a limit that all sources of this process on that server share.

Those with work get equal parts. Where there are fewer connections than sources, they take turns.
"""

import math
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar
from weakref import WeakSet, WeakValueDictionary

from xunmi.errors import SourceBusy, SourceError
from xunmi.messages import msg, translatable
from xunmi.sources.connections import C, Connection, Dialer

DEFAULT_CONNECTIONS = 8
#: Seconds for which a server's refusal of one more connection is respected.
LIMIT_SECONDS = 60.0
#: Seconds for which a source keeps its last connection from one that has none.
TURN_SECONDS = 5.0

#: Seconds between tries, when the server is full, or was there a moment ago and is gone.
BUSY_PAUSES = (0.1, 0.4, 1.5)
RECONNECT_PAUSES = (0.1, 0.4, 1.5, 3.0, 5.0)
#: How often one folder or file may break a connection.
ATTEMPTS = 3
#: A turn or a refusal runs out without anybody saying so.
_SECONDS_BETWEEN_LOOKS = 0.25

_CUT_OFF = translatable("{address} was cut off, and may have changed since. Download it again.")

T = TypeVar("T")


@dataclass(eq=False)
class Share(Generic[C]):
    """What one source has and wants."""

    size: int
    held: int = 0
    """Connections, idle ones and those that are being made included."""
    idle: list[C] = field(default_factory=list)
    waiting: int = 0
    """Threads that want one."""
    since: float = -math.inf
    """When it last went from none to one."""


class Server:
    """Everything is read and changed under `changed`, which the pools use for their own state too."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.shares: WeakSet[Share[Any]] = WeakSet()
        self._allowed = 0
        self._allowed_until = 0.0

    @property
    def held(self) -> int:
        return sum(share.held for share in self.shares)

    def note_refusal(self) -> None:
        """Of a connection that is still counted as held."""
        self._allowed = max(1, self.held - 1)
        self._allowed_until = time.monotonic() + LIMIT_SECONDS

    def forget_refusal(self) -> None:
        self._allowed_until = 0.0

    def has_room_for(self, share: Share[Any]) -> bool:
        return not self._is_full() and self._next_in_line() is share

    def is_in_the_way(self, share: Share[Any]) -> bool:
        """Whether it owes another source a connection."""
        if not (other := self._next_in_line()) or other is share or not self._is_full():
            return False
        turn_is_over = not other.held and time.monotonic() - share.since >= TURN_SECONDS
        return share.held > other.held + 1 or turn_is_over

    def reclaim_idle(self) -> bool:
        """End one idle connection that is in the way, if there is any."""
        for share in self.shares:
            if share.idle and self.is_in_the_way(share):
                share.idle.pop(0).leave()
                share.held -= 1
                self.changed.notify_all()
                return True
        return False

    def _is_full(self) -> bool:
        limit = max(share.size for share in self.shares)
        return self.held >= (min(limit, self._allowed) if time.monotonic() < self._allowed_until else limit)

    def _next_in_line(self) -> Share[Any] | None:
        wanting = (share for share in self.shares if share.waiting and share.held < share.size)
        return min(wanting, key=lambda share: (share.held, share.since), default=None)


_lock = threading.Lock()
_servers: WeakValueDictionary[tuple[str, int], Server] = WeakValueDictionary()


def _server_at(host: str, port: int) -> Server:
    with _lock:
        return _servers.setdefault((host, port), Server())


class Stopped(SourceError):
    """Whoever wanted the connection no longer does."""


def cut_off(label: str) -> SourceError:
    return SourceError(msg(_CUT_OFF, address=label))


class Pool(Generic[C]):
    def __init__(self, dialer: Dialer[C], size: int | None) -> None:
        self.size = size or DEFAULT_CONNECTIONS
        self.dialer = dialer
        self.failures = dialer.broken + dialer.refused
        self._server = _server_at(*dialer.endpoint)
        self._share: Share[C] = Share(self.size)
        self._changed = self._server.changed
        self._in_use: set[C] = set()
        self._was_up = False
        self._closed = False

    @contextmanager
    def borrow(self, stop: threading.Event | None = None) -> Iterator[C]:
        """A logged-in connection, or `SourceError` where not even one can be had.

        After setting `stop`, call `wake` to end the wait.
        """
        connection = self._acquire(stop or threading.Event())
        connection.replies = 0
        try:
            yield connection
        except GeneratorExit:
            raise
        except self.dialer.refused:
            raise
        except BaseException as error:
            self.dialer.note_break(error)
            connection.close()
            self.dialer.check_patience(error)
            raise
        finally:
            self._release(connection)

    def call(self, action: Callable[[C], T]) -> T:
        """Do something that is safe to repeat, on another connection if one breaks."""
        failures = 0
        while True:
            try:
                with self.borrow() as connection:
                    return action(connection)
            except self.dialer.broken as error:
                failures += self.is_to_blame(connection)
                if failures >= ATTEMPTS:
                    raise self.dialer.cannot_read(self.dialer.server, error) from None

    def stream(
        self,
        label: str,
        offset: int,
        version_of: Callable[[C], str],
        read_from: Callable[[C, int], Generator[bytes, None, None]],
    ) -> Generator[bytes, None, None]:
        """Yield a file from `offset` on. A broken transfer is resumed, if the file is provably the same."""
        position = offset
        version = ""
        failures = 0
        while True:
            resumed_at = position
            try:
                with self.borrow() as connection:
                    self._stand_aside()
                    found = version_of(connection)
                    if position > offset and (not found or found != version):
                        raise cut_off(label)
                    version = found
                    with closing(read_from(connection, position)) as chunks:
                        for chunk in chunks:
                            position += len(chunk)
                            yield chunk
                return
            except self.failures as error:
                failures = 0 if position > resumed_at else failures + self.is_to_blame(connection)
                if failures >= ATTEMPTS or isinstance(error, self.dialer.refused):
                    raise self.dialer.cannot_read(label, error) from None

    @staticmethod
    def is_to_blame(connection: Connection) -> bool:
        """Whether the request broke the connection, which the server may also have closed while idle."""
        return not connection.was_idle or connection.replies > 1

    def is_in_the_way(self) -> bool:
        """Whether a borrowed connection should be given back, for the sake of another source."""
        with self._changed:
            return self._server.is_in_the_way(self._share)

    def _stand_aside(self) -> None:
        """Until the next `borrow`, nobody waits for our connections: a download cannot give way."""
        with self._changed:
            self._server.shares.discard(self._share)
            self._changed.notify_all()

    def wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for connection in self._in_use:
                connection.abort_now()
            while self._share.idle:
                self._share.idle.pop().leave()
                self._share.held -= 1
            self._server.shares.discard(self._share)
            self._changed.notify_all()

    def _acquire(self, stop: threading.Event) -> C:
        while not (connection := self._await_idle_or_slot(stop) or self._fill_slot(stop)):
            pass
        return connection

    def _await_idle_or_slot(self, stop: threading.Event) -> C | None:
        server, share = self._server, self._share
        with self._changed:
            share.waiting += 1
            try:
                while True:
                    self._check(stop)
                    server.shares.add(share)
                    if share.idle or server.has_room_for(share):
                        break
                    if not server.reclaim_idle():
                        self._changed.wait(_SECONDS_BETWEEN_LOOKS)
            finally:
                share.waiting -= 1
                self._changed.notify_all()
            if share.idle:
                self._in_use.add(connection := share.idle.pop())
                return connection
            share.since = share.since if share.held else time.monotonic()
            share.held += 1
            return None

    def _is_over(self, stop: threading.Event) -> bool:
        return self._closed or stop.is_set()

    def _check(self, stop: threading.Event) -> None:
        if self._is_over(stop):
            raise Stopped(msg("The session with {address} was closed.", address=self.dialer.server))

    def _fill_slot(self, stop: threading.Event) -> C | None:
        """Connect, or give the slot up: with None if other connections can do the work, or make room."""
        tries = 0
        while True:
            try:
                connection = self._dial(stop)
            except Exception as error:
                pauses = self._pauses_after(error)[tries:]
                with self._changed:
                    crowded_out = isinstance(error, SourceBusy) and self._server.held > 1
                    alone = self._share.held == 1 and not crowded_out
                    if (pauses or not alone) and not isinstance(error, Stopped):
                        self._server.note_refusal()
                    if alone and pauses:
                        self._changed.wait_for(lambda: self._is_over(stop), pauses[0])
                        tries += 1
                        continue
                    self._share.held -= 1
                    self._changed.notify_all()
                if not alone and isinstance(error, (SourceError, *self.failures)):
                    return None
                if isinstance(error, self.failures):
                    address, cause = self.dialer.server, self.dialer.explain(error)
                    problem = msg("{address} cannot be reached: {cause}.", address=address, cause=cause)
                    raise SourceError(problem) from None
                raise
            if tries:
                # Having no connection at all was an outage, and says nothing about the server's limit.
                with self._changed:
                    self._server.forget_refusal()
                    self._changed.notify_all()
            return connection

    def _pauses_after(self, error: Exception) -> tuple[float, ...]:
        if isinstance(error, SourceBusy):
            return BUSY_PAUSES
        return RECONNECT_PAUSES if self._was_up and isinstance(error, self.dialer.broken) else ()

    def _dial(self, stop: threading.Event) -> C:
        while True:
            connection = self.dialer.new_connection()
            with self._changed:
                self._check(stop)
                self._in_use.add(connection)
            ready = False
            try:
                ready = self.dialer.dial(connection)
            except OSError as error:
                self.dialer.check_patience(error)
                raise
            finally:
                if not ready:
                    connection.close()
                    with self._changed:
                        self._in_use.discard(connection)
            if ready:
                self._was_up = True
                return connection

    def _release(self, connection: C) -> None:
        with self._changed:
            self._in_use.discard(connection)
            if connection.usable and not self._closed and not self._server.is_in_the_way(self._share):
                connection.was_idle = True
                self._share.idle.append(connection)
            else:
                connection.leave()
                self._share.held -= 1
            self._changed.notify_all()
