"""Connections to PostgreSQL: a small pool for each process, and one for its leases, as advisory locks."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg
import xxhash
from psycopg import errors
from psycopg.abc import Buffer
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.types.string import StrDumperUnknown

from xunmi.catalog.database import Lease, Row, damaged
from xunmi.errors import HomeError, Unreachable, UsageError
from xunmi.messages import msg

Connection = psycopg.Connection[Row]

SCHEMA = "xunmi"
_MIN_VERSION = 14  # The first with idle_session_timeout.
_MAX_BUSY, _MAX_IDLE = 8, 4
MAX_WRITERS = 5
"""Transactions that wait for their turn must leave connections for searches."""
# Either side notices within half a minute that the other's machine is gone, which ends its leases.
_DEFAULTS = {
    "connect_timeout": 10,
    "application_name": "xunmi",
    "tcp_user_timeout": 30_000,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 4,
}
_SESSION = f"""SET search_path = {SCHEMA}; SET client_encoding = UTF8; SET standard_conforming_strings = on;
    SET default_transaction_isolation = 'read committed'; SET jit = off;
    SET idle_session_timeout = 0; SET random_page_cost = 1.1;
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4""".encode()
_LASTING = ("password", "does not exist", "pg_hba.conf", "certificate")


class _Text(StrDumperUnknown):
    def dump(self, obj: str) -> Buffer | None:
        """PostgreSQL's text has every character but this one."""
        return obj.replace("\0", "\ufffd").encode()


def is_alive(connection: Connection) -> bool:
    """Without a round trip. The first read may only get the server's last words."""
    try:
        connection.pgconn.consume_input()
        connection.pgconn.consume_input()
    except psycopg.OperationalError:
        connection.close()
    return not connection.closed


class Pool:
    def __init__(self, address: str) -> None:
        try:
            given = conninfo_to_dict(address)
        except psycopg.ProgrammingError:  # Its text would quote the password.
            raise UsageError(
                msg(
                    "The catalog's address is not of the form "
                    "postgresql://user:password@host:5432/database. Write any sign in the password with a"
                    " percent code, such as %40 for @."
                )
            ) from None
        if "@" in str(given.get("host", "")).lstrip("@"):
            raise UsageError(msg("Write each @ in the password of the catalog's address as %40."))
        self._address = psycopg.conninfo.make_conninfo("", **(_DEFAULTS | given))  # type: ignore[arg-type]
        self.label = f"{given.get('host', 'localhost')}:{given.get('port', 5432)}/{given.get('dbname', '')}"
        self._idle: list[Connection] = []
        self._slots = threading.Semaphore(_MAX_BUSY)

    def connect(self) -> Connection:
        # Nothing is prepared: a plan made for an empty table would be kept while a crawl fills it.
        connection = psycopg.connect(
            self._address, autocommit=True, cursor_factory=psycopg.RawCursor, prepare_threshold=None
        )
        connection.adapters.register_dumper(str, _Text)
        try:
            if (version := connection.info.server_version // 10_000) < _MIN_VERSION:
                raise HomeError(
                    msg(
                        "{server} runs PostgreSQL {version}. Xunmi needs {needed} or later.",
                        server=self.label,
                        version=version,
                        needed=_MIN_VERSION,
                    )
                )
            connection.execute(_SESSION)
        except BaseException:
            connection.close()
            raise
        return connection

    @contextmanager
    def borrow(self) -> Iterator[Connection]:
        """What is not committed when it is given back is undone."""
        with self._slots, self.explained():
            connection = self._take()
            try:
                yield connection
            finally:
                with suppress(psycopg.OperationalError):
                    connection.rollback()
                if (
                    connection.pgconn.transaction_status == TransactionStatus.IDLE
                    and len(self._idle) < _MAX_IDLE
                ):
                    self._idle.append(connection)
                else:
                    connection.close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (errors.DataCorrupted, errors.IndexCorrupted) as error:
            raise damaged(msg("at {server}", server=self.label), error.diag.message_primary) from None
        except (
            psycopg.OperationalError,
            errors.InsufficientPrivilege,
            errors.ReadOnlySqlTransaction,
            errors.UndefinedTable,
        ) as error:
            cause = str(error).partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip(" .")
            passing = isinstance(error, psycopg.OperationalError) and not any(s in cause for s in _LASTING)
            kind = Unreachable if passing else HomeError
            raise kind(
                msg("Cannot use the catalog at {server}: {cause}.", server=self.label, cause=cause)
            ) from None

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _take(self) -> Connection:
        with suppress(IndexError):
            while not is_alive(connection := self._idle.pop()):
                pass
            return connection
        return self.connect()


def lock_number(name: str) -> int:
    return xxhash.xxh3_64_intdigest(f"xunmi {name}".encode()) >> 1


class Leases:
    """All the leases of one process, on one connection: they end together, with either."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._lock = threading.Lock()
        self._connection: Connection | None = None
        self._holders: dict[str, Lease] = {}

    def check(self) -> None:
        """Raises while one that is held has been lost, since another process may have it by now."""
        with self._lock:
            self._check()

    def take(self, name: str, holder: Lease) -> bool:
        with self._lock, self._pool.explained():
            self._check()
            if name not in self._holders:
                if not (self._connection and is_alive(self._connection)):
                    self._connection = self._pool.connect()
                sql = f"SELECT 1 WHERE pg_try_advisory_lock({lock_number(name)})"
                if self._connection.execute(sql.encode()).fetchall():
                    self._holders[name] = holder
            return self._holders.get(name) is holder

    def release(self, name: str, holder: Lease) -> None:
        with self._lock:
            if self._holders.get(name) is holder and self._connection:
                del self._holders[name]
                try:
                    self._connection.execute(f"SELECT pg_advisory_unlock({lock_number(name)})".encode())
                except psycopg.OperationalError:
                    self._connection.close()  # The server lets go of it by itself.

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()

    def _check(self) -> None:
        if self._holders and self._connection and not is_alive(self._connection):
            raise Unreachable(
                msg("The connection to the catalog at {server} broke.", server=self._pool.label)
            )


class AdvisoryLease:
    def __init__(self, leases: Leases, name: str) -> None:
        self._leases = leases
        self._name = name

    def take(self) -> bool:
        return self._leases.take(self._name, self)

    def release(self) -> None:
        self._leases.release(self._name, self)
