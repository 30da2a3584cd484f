"""The catalog in one SQLite file, in WAL mode, with leases as file locks beside it.

APSW brings its own SQLite. Python's `sqlite3` must never open a catalog in the same process: on POSIX, one
library's closing of the file would drop the other's locks.
"""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import apsw

from xunmi.catalog.database import Database, Dialect, Lease, Row, damaged
from xunmi.catalog.migrations import check_format, current_format, making
from xunmi.errors import HomeError, disk_full
from xunmi.messages import msg
from xunmi.settings import unusable_home

FILE = "catalog.db"
LOCKS = "locks"
DAMAGE = (apsw.CorruptError, apsw.NotADBError)
_SECONDS_TO_WAIT_FOR_A_WRITER = 300
_SECONDS_TO_HOLD_UP_WRITERS = 0.1
# The log grows for as long as a backup reads, and would keep that size without its limit.
_PRAGMAS = f"""PRAGMA synchronous = FULL; PRAGMA cache_size = -4000; PRAGMA wal_autocheckpoint = 8000;
               PRAGMA journal_size_limit = {64 << 20}"""
# Each thread has a cache of its own. Only writing gains from a large one: the system keeps what was read.
_BEGIN = "PRAGMA cache_size = -16000; BEGIN IMMEDIATE"


def connect(
    file: Path, flags: int = apsw.SQLITE_OPEN_READWRITE, seconds: float = _SECONDS_TO_WAIT_FOR_A_WRITER
) -> apsw.Connection:
    """By default it makes no empty file where the catalog has been deleted meanwhile."""
    # A URI can spell any bytes. With the whole path quoted, no part of a share's name is taken for a host.
    connection = apsw.Connection(f"file:{quote(os.fsencode(file), safe='')}", flags | apsw.SQLITE_OPEN_URI)
    connection.set_busy_timeout(round(1000 * seconds))
    # Also for copies: a page that is split without it keeps rows that hiding would not find.
    connection.execute("PRAGMA secure_delete = ON").fetchall()
    return connection


def table_names(connection: apsw.Connection) -> list[str]:
    tables: list[Row] = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    return [name for (name,) in tables if not name.startswith("sqlite_")]


def column_names(connection: apsw.Connection, table: str) -> list[str]:
    return [str(name) for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", (table,))]


def delete_catalog(home: Path) -> None:
    """With its log, which SQLite would take for that of the next catalog in its place."""
    for suffix in ("", "-wal", "-shm"):
        (home / f"{FILE}{suffix}").unlink(missing_ok=True)


class FileLease:
    def __init__(self, home: Path, name: str) -> None:
        import filelock

        self._lock = filelock.FileLock(home / LOCKS / name, blocking=False, thread_local=False)
        self._home = home

    def take(self) -> bool:
        try:
            if not self._lock.is_locked:
                self._lock.acquire()
        except TimeoutError:
            return False
        except OSError as error:
            raise unusable_home(self._home, error.strerror) from None
        return True

    def release(self) -> None:
        self._lock.release()


class Sqlite(Database):
    dialect: Dialect = "sqlite"

    def __init__(self, home: Path) -> None:
        self.path = home / FILE
        self.label = str(self.path)
        self._connections: dict[threading.Thread, apsw.Connection] = {}
        # SQLite waits for a writer by sleeping; between our own threads a lock hands over at once.
        self._writing = threading.RLock()
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Row]:
        try:
            return self._connection().execute(sql, values).fetchall()
        except apsw.Error as error:
            raise self._explained(error) from None

    def change(self, sql: str, values: Sequence[Any] = ()) -> int:
        try:
            with self._writing:
                (connection := self._connection()).execute(sql, values).fetchall()
                return connection.changes()
        except apsw.Error as error:
            raise self._explained(error) from None

    @contextmanager
    def transaction(self, about: str = "") -> Iterator[None]:
        with self._writing:
            connection = self._connection()
            if connection.in_transaction:
                yield
                return
            try:
                self.change(_BEGIN)
                check_format(self)
                yield
                self.change("COMMIT")
            finally:
                if connection.in_transaction:
                    self.change("ROLLBACK")

    def lease(self, name: str) -> Lease:
        return FileLease(self.path.parent, name)

    def scrub(self) -> bool:
        """Deleting has overwritten the data already, so only the old pages in the log and the file are left.

        Older SQLite, such as 3.40, also left copies of rows behind when it split or merged pages, which only
        VACUUM removed. The version that APSW brings does not, and a test on a churned catalog checks that.
        """
        try:
            with closing(connect(self.path, seconds=_SECONDS_TO_HOLD_UP_WRITERS)) as connection:
                # The first does the copying, beside the writers. Only the second locks them out.
                [(busy, frames, copied)] = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
                if busy or copied != frames:
                    return False
                with self._writing:
                    return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]
        except apsw.Error as error:
            raise self._explained(error) from None

    def verify(self) -> None:
        if (verdict := self.value("PRAGMA integrity_check(1)")) != "ok":
            raise damaged(self.label, verdict)

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def _connection(self) -> apsw.Connection:
        """One for each thread. Opening one closes those of threads that have ended."""
        if connection := self._connections.get(threading.current_thread()):
            return connection
        connection = connect(self.path)
        try:
            connection.execute(_PRAGMAS).fetchall()
        except apsw.Error:
            connection.close()
            raise
        self._connections[threading.current_thread()] = connection
        for thread in list(self._connections):
            if not thread.is_alive() and (abandoned := self._connections.pop(thread, None)):
                abandoned.close()
        return connection

    def _prepare(self) -> None:
        if not self.path.exists():
            self._create()
        try:
            # One that may write would, on closing, fold the log of a killed newer release into its catalog.
            if self.path.with_name(f"{FILE}-wal").exists():
                reader = connect(self.path, apsw.SQLITE_OPEN_READONLY)
                self._connections[threading.current_thread()] = reader
                check_format(self)
                self.close()
            else:
                check_format(self)
        except apsw.Error as error:
            # What has no other explanation is a lack of facts, as when the file was cut to nothing.
            explained = self._explained(error)
            raise (damaged(self.label, error) if explained is error else explained) from None

    def _create(self) -> None:
        """Built aside and then renamed, so that nobody ever opens half a catalog."""
        import filelock

        home, draft = self.path.parent, self.path.with_suffix(".new")
        try:
            with filelock.FileLock(home / LOCKS / "create"):
                if self.path.exists():
                    return
                delete_catalog(home)
                draft.unlink(missing_ok=True)
                draft.touch(mode=0o600)
                with closing(connect(draft)) as connection:
                    script = ";".join(making(self.dialect, current_format()))
                    connection.execute(f"BEGIN; {script}; COMMIT; PRAGMA journal_mode = WAL").fetchall()
                os.replace(draft, self.path)
        except OSError as error:
            raise unusable_home(home, error.strerror) from None
        except apsw.Error as error:
            raise self._explained(error) from None

    def _explained(self, error: apsw.Error) -> Exception:
        if isinstance(error, apsw.FullError | apsw.IOError):
            return disk_full(self.path.parent, error)
        if isinstance(error, apsw.ReadOnlyError | apsw.CantOpenError | apsw.PermissionsError):
            return unusable_home(self.path.parent, error)
        if isinstance(error, DAMAGE):
            return damaged(self.label, error)
        if isinstance(error, apsw.BusyError):
            return HomeError(
                msg("Cannot use the catalog {label}: another program keeps it locked.", label=self.label)
            )
        return error
