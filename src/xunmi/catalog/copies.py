"""Copies of a catalog in an SQLite file of their own, as a backup holds them."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import apsw

from xunmi.catalog.database import Database, damaged, marks
from xunmi.catalog.facts import Facts
from xunmi.catalog.formats import making
from xunmi.catalog.sqlite import DAMAGE, Sqlite, column_names, connect, table_names
from xunmi.errors import HomeError


def copy_to(database: Database, file: Path) -> None:
    """The catalog as it was at one moment, without what was deleted. Readers and writers go on."""
    if isinstance(database, Sqlite):
        with _opened(database.path) as original:
            original.execute("VACUUM INTO ?", (str(file),))
    else:
        _copy_rows(database, file)
    with _opened(file) as copy:
        [(verdict,)] = copy.execute("PRAGMA quick_check(1)")
    if verdict != "ok":
        raise damaged(database.label, verdict)


def set_apart(file: Path) -> None:
    """Make a copy a catalog of its own, which neither the original's index nor its database is taken for."""
    with _opened(file) as copy:
        copy.execute("UPDATE facts SET value = ? WHERE name = 'identity'", (secrets.randbits(63),))
        copy.execute("DELETE FROM facts WHERE name IN ('index', 'index format', 'rebuilt')")
        copy.execute("PRAGMA journal_mode = WAL").fetchall()


def _copy_rows(database: Database, file: Path) -> None:
    from xunmi.catalog.postgresql import Postgresql

    assert isinstance(database, Postgresql)
    with database.snapshot(), _opened(file) as copy:
        copy.execute("BEGIN")
        for statement in making("sqlite", Facts(database)["format"]):
            copy.execute(statement)
        for table in table_names(copy):
            columns = column_names(copy, table)
            copy.execute(f"DELETE FROM {table}")
            with closing(database.unload(table, columns)) as rows:
                copy.executemany(f"INSERT INTO {table} VALUES {marks(len(columns))}", rows)
        copy.execute("DELETE FROM sqlite_sequence")
        copy.executemany("INSERT INTO sqlite_sequence VALUES (?, ?)", database.last_ids())
        copy.execute("COMMIT")


@contextmanager
def _opened(file: Path) -> Iterator[apsw.Connection]:
    try:
        with closing(connect(file, apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_CREATE)) as connection:
            yield connection
    except DAMAGE as error:
        raise damaged(str(file), error) from None
    except apsw.Error as error:
        raise HomeError(f"Cannot copy the catalog: {error}.") from None
