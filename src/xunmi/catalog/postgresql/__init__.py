"""The catalog in a PostgreSQL database, in a schema of its own."""

import re
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import count

from xunmi.catalog.database import KEY, KEY_LENGTH, Dialect, Lease, Row
from xunmi.catalog.migrations import check_format, current_format, making
from xunmi.catalog.postgresql.pool import (
    MAX_WRITERS,
    SCHEMA,
    AdvisoryLease,
    Connection,
    Leases,
    Pool,
    lock_number,
)
from xunmi.errors import HomeError
from xunmi.messages import msg

# A B-tree takes no value past 2,700 bytes. This keeps the start of a longer one, and tells it from others.
_SETUP = rf"""CREATE SCHEMA IF NOT EXISTS {SCHEMA};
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


class Postgresql:
    dialect: Dialect = "postgresql"

    def __init__(self, address: str, on_creating: Callable[["Postgresql"], None]) -> None:
        """`on_creating` is called in the transaction that makes a new catalog. It may fill that, or raise."""
        self._pool = Pool(address)
        self.label: str = msg("at {server}", server=self._pool.label)
        self._leases = Leases(self._pool)
        self._thread = threading.local()
        self._writers = threading.Semaphore(MAX_WRITERS)
        self._made = False
        try:
            if not self._exists():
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
        locks = f"pg_advisory_xact_lock({lock_number(_WRITING)})"
        if about:
            lane = lock_number(f"{_WRITING} {about}")
            locks = f"pg_advisory_xact_lock_shared({lock_number(_WRITING)}), pg_advisory_xact_lock({lane})"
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
        self.change("VACUUM entries, contents, tasks")
        return True

    def verify(self) -> None:
        """The server checks each page as it reads it, and the pool tells what it says."""
        with self.snapshot():
            for (table,) in self.rows("SELECT tablename FROM pg_tables WHERE schemaname = ?", (SCHEMA,)):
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
            (SCHEMA,),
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

    def _exists(self) -> bool:
        return bool(
            self.rows("SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename = 'facts'", (SCHEMA,))
        )

    def _create(self, on_creating: Callable[["Postgresql"], None]) -> None:
        with self.transaction():
            if (encoding := self.rows("SHOW server_encoding")[0][0]) != "UTF8":
                raise HomeError(
                    msg(
                        "The database at {server} is in {encoding}. Make one in UTF8.",
                        server=self._pool.label,
                        encoding=encoding,
                    )
                )
            if not self._exists():
                self.change(_SETUP + ";".join(making(self.dialect, current_format())))
                on_creating(self)
