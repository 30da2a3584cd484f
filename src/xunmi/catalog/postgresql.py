"""The catalog in a PostgreSQL database, in a schema of its own.

Each process has a small pool of connections for statements, and one more for its leases, as advisory locks.
"""

import re
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import count

import psycopg
import xxhash
from psycopg import errors
from psycopg.abc import Buffer
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.types.string import StrDumperUnknown

from xunmi.catalog.database import KEY, KEY_LENGTH, Database, Dialect, Lease, Row, damaged
from xunmi.catalog.migrations import check_format, current_format, making
from xunmi.errors import HomeError, Unreachable, UsageError
from xunmi.messages import msg, translatable

Connection = psycopg.Connection[Row]

_SCHEMA = "xunmi"
_MIN_VERSION = 14  # The first with idle_session_timeout.
_MAX_BUSY, _MAX_IDLE = 8, 4
_MAX_WRITERS = 5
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
_SESSION = f"""SET search_path = {_SCHEMA}; SET client_encoding = UTF8; SET standard_conforming_strings = on;
    SET default_transaction_isolation = 'read committed'; SET jit = off;
    SET idle_session_timeout = 0; SET random_page_cost = 1.1;
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4""".encode()
# Waiting mends neither these errors, nor a failure to connect that has one of these words.
_REFUSALS = (errors.InsufficientPrivilege, errors.ReadOnlySqlTransaction, errors.UndefinedTable)
_LASTING = ("password", "does not exist", "pg_hba.conf", "certificate")
# A B-tree takes no value past 2,700 bytes. This keeps the start of a longer one, and tells it from others.
_SETUP = rf"""CREATE SCHEMA IF NOT EXISTS {_SCHEMA};
    CREATE FUNCTION key(whole TEXT) RETURNS TEXT LANGUAGE SQL IMMUTABLE AS $$
        SELECT CASE WHEN length(whole) <= {KEY_LENGTH} THEN whole ELSE left(whole, {KEY_LENGTH})
            || encode(sha256(decode(replace(whole, '\', '\\'), 'escape')), 'hex') END $$;"""
_KEYED = re.compile(rf"(\w+|\?){re.escape(KEY)}")
_WRITING = "writing"


@lru_cache(maxsize=512)
def _spelled(sql: str) -> bytes:
    numbers = count(1)
    keyed = _KEYED.sub(r"key(\1)", sql)
    return re.sub(r"\?(\d*)", lambda mark: f"${mark[1] or next(numbers)}", keyed).encode()


class Postgresql(Database):
    dialect: Dialect = "postgresql"

    def __init__(self, address: str, on_creating: Callable[["Postgresql"], None]) -> None:
        """`on_creating` is called in the transaction that makes a new catalog. It may fill that, or raise."""
        self._pool = Pool(address)
        self.label: str = msg("at {server}", server=self._pool.label)
        self._leases = Leases(self._pool)
        self._thread = threading.local()
        self._writers = threading.Semaphore(_MAX_WRITERS)
        self._made = False
        try:
            if "facts" not in self._tables():
                self._create(on_creating)
            self._made = True
            check_format(self)
        except BaseException:
            self.close()
            raise

    def rows(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        with self._connection() as connection:
            return connection.execute(_spelled(sql), values, binary=True).fetchall()

    def change(self, sql: str, values: Sequence[object] = ()) -> int:
        with self._connection() as connection:
            return connection.execute(_spelled(sql), values).rowcount

    @contextmanager
    def transaction(self, about: str = "") -> Iterator[None]:
        if hasattr(self._thread, "connection"):
            yield
            return
        locks = f"pg_advisory_xact_lock({_lock_number(_WRITING)})"
        if about:
            lane = _lock_number(f"{_WRITING} {about}")
            locks = f"pg_advisory_xact_lock_shared({_lock_number(_WRITING)}), pg_advisory_xact_lock({lane})"
        with self._writers, self._begun(f"BEGIN; SELECT {locks}") as connection:
            if self._made:
                check_format(self)
            yield
            self._leases.check()
            connection.commit()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """All that this thread reads inside is as it was at one moment."""
        with self._begun("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL statement_timeout = 0"):
            yield

    def lease(self, name: str) -> Lease:
        return AdvisoryLease(self._leases, name)

    def scrub(self) -> bool:
        """VACUUM FULL would also overwrite the freed space, but stops every search while it runs."""
        vectors = [table for table in self._tables() if table.startswith("vector")]
        self.change(f"VACUUM {', '.join(['entries', 'contents', 'tasks', 'uploads', *vectors])}")
        return True

    def verify(self) -> None:
        """The server checks each page as it reads it, and the pool tells what it says."""
        with self.snapshot():
            for table in self._tables():
                self.rows(f"SELECT sum(length(CAST(whole AS TEXT))) FROM {table} AS whole")

    def unload(self, table: str, columns: Sequence[str]) -> Generator[Row, None, None]:
        """Row by row, so memory stays flat. The connection is busy until this is closed."""
        with self._connection() as connection:
            sql = f"SELECT {', '.join(columns)} FROM {table}"
            yield from connection.cursor().stream(sql.encode(), binary=True)

    def last_ids(self) -> list[Row]:
        """Each table that numbers its rows, and the highest number that it has given out."""
        return self.rows(
            """SELECT CAST(table_name AS TEXT), coalesce(last_value, 0)
               FROM information_schema.columns JOIN pg_sequences ON table_schema = schemaname
               WHERE table_schema = ? AND is_identity = 'YES' AND sequencename = table_name || '_id_seq'""",
            (_SCHEMA,),
        )

    def load(self, table: str, columns: Sequence[str], rows: Iterable[Row]) -> None:
        """Replace what a table holds. Inside a transaction."""
        with self._connection() as connection:
            connection.execute(f"TRUNCATE {table}".encode())
            with connection.cursor().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN".encode()) as copy:
                for row in rows:
                    copy.write_row(row)
            connection.execute(f"ANALYZE {table}".encode())

    def number_after(self, table: str, last_id: int) -> None:
        self.rows("SELECT setval(pg_get_serial_sequence(?, 'id'), ?)", (table, last_id))

    def close(self) -> None:
        self._leases.close()
        self._pool.close()

    @contextmanager
    def _begun(self, opening: str) -> Iterator[Connection]:
        with self._pool.borrow() as connection:
            self._thread.connection = connection
            try:
                connection.execute(opening.encode())
                yield connection
            finally:
                del self._thread.connection

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        own = getattr(self._thread, "connection", None)
        if own is None:
            with self._pool.borrow() as connection:
                yield connection
        else:
            with self._pool.explained():
                yield own

    def _tables(self) -> list[str]:
        return self.column("SELECT tablename FROM pg_tables WHERE schemaname = ?", (_SCHEMA,))

    def _create(self, on_creating: Callable[["Postgresql"], None]) -> None:
        with self.transaction():
            if (encoding := self.value("SHOW server_encoding")) != "UTF8":
                problem = translatable("The database at {server} is in {encoding}. Make one in UTF8.")
                raise HomeError(msg(problem, server=self._pool.label, encoding=encoding))
            if "facts" not in self._tables():
                self.change(_SETUP + ";".join(making(self.dialect, current_format())))
                on_creating(self)


class _Text(StrDumperUnknown):
    def dump(self, obj: str) -> Buffer | None:
        """PostgreSQL's text has every character but this one."""
        return obj.replace("\0", "\ufffd").encode()


def _is_alive(connection: Connection) -> bool:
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
                problem = translatable("{server} runs PostgreSQL {version}. Xunmi needs {needed} or later.")
                raise HomeError(msg(problem, server=self.label, version=version, needed=_MIN_VERSION))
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
                is_reusable = connection.pgconn.transaction_status == TransactionStatus.IDLE
                if is_reusable and len(self._idle) < _MAX_IDLE:
                    self._idle.append(connection)
                else:
                    connection.close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (errors.DataCorrupted, errors.IndexCorrupted) as error:
            raise damaged(msg("at {server}", server=self.label), error.diag.message_primary) from None
        except (psycopg.OperationalError, *_REFUSALS) as error:
            cause = str(error).partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip(" .")
            passing = isinstance(error, psycopg.OperationalError) and not any(s in cause for s in _LASTING)
            problem = msg("Cannot use the catalog at {server}: {cause}.", server=self.label, cause=cause)
            raise (Unreachable if passing else HomeError)(problem) from None

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _take(self) -> Connection:
        with suppress(IndexError):
            while not _is_alive(connection := self._idle.pop()):
                pass
            return connection
        return self.connect()


def _lock_number(name: str) -> int:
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
                if not (self._connection and _is_alive(self._connection)):
                    self._connection = self._pool.connect()
                sql = f"SELECT 1 WHERE pg_try_advisory_lock({_lock_number(name)})"
                if self._connection.execute(sql.encode()).fetchall():
                    self._holders[name] = holder
            return self._holders.get(name) is holder

    def release(self, name: str, holder: Lease) -> None:
        with self._lock:
            if self._holders.get(name) is holder and self._connection:
                del self._holders[name]
                try:
                    self._connection.execute(f"SELECT pg_advisory_unlock({_lock_number(name)})".encode())
                except psycopg.OperationalError:
                    self._connection.close()  # The server lets go of it by itself.

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()

    def _check(self) -> None:
        if self._holders and self._connection and not _is_alive(self._connection):
            server = self._pool.label
            raise Unreachable(msg("The connection to the catalog at {server} broke.", server=server))


class AdvisoryLease:
    def __init__(self, leases: Leases, name: str) -> None:
        self._leases = leases
        self._name = name

    def take(self) -> bool:
        return self._leases.take(self._name, self)

    def release(self) -> None:
        self._leases.release(self._name, self)
