"""Copies a whole catalog, with its ids: into an SQLite file for a backup, or into PostgreSQL for a move."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, cast

import apsw

from xunmi.catalog import open_postgresql
from xunmi.catalog.database import Database, Facts, damaged, marks
from xunmi.catalog.migrations import making
from xunmi.catalog.sqlite import DAMAGE, FILE, Sqlite, column_names, connect, table_names
from xunmi.errors import HomeError
from xunmi.messages import Advice, msg
from xunmi.model.status import Progress, Report

if TYPE_CHECKING:
    from xunmi.catalog.postgresql import Postgresql

LEFT_BEHIND = f"{FILE}.moved"
_ROWS_AT_ONCE = 500


def copy_to(database: Database, file: Path) -> None:
    """The catalog as it was at one moment, without what was deleted. Readers and writers go on."""
    if isinstance(database, Sqlite):
        with _opened(database.path) as original:
            original.execute("VACUUM INTO ?", (str(file),))
    else:
        _copy_rows(cast("Postgresql", database), file)
    _check(file, "quick_check", database.label)


def verify_copy(file: Path) -> None:
    """More thoroughly than `copy_to`: the indexes must agree with their tables too."""
    _check(file, "integrity_check", str(file))


def _check(file: Path, pragma: str, label: str) -> None:
    with _opened(file) as copy:
        [(verdict,)] = copy.execute(f"PRAGMA {pragma}(1)")
    if verdict != "ok":
        raise damaged(label, verdict)


def set_apart(file: Path) -> None:
    """Make a copy a catalog of its own, which neither the original's index nor its database is taken for."""
    with _opened(file) as copy:
        copy.execute("UPDATE facts SET value = ? WHERE name = 'identity'", (secrets.randbits(63),))
        copy.execute("DELETE FROM facts WHERE name IN ('index', 'index format', 'rebuilt')")
        copy.execute("PRAGMA journal_mode = WAL").fetchall()


def _copy_rows(database: "Postgresql", file: Path) -> None:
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
        raise HomeError(msg("Cannot copy the catalog: {error}.", error=error)) from None


@contextmanager
def alone_with(home: Path) -> Iterator[apsw.Connection]:
    """The embedded catalog, which no other process has open or can open meanwhile."""
    Sqlite(home).close()  # Checks the format.
    with closing(connect(home / FILE, seconds=1)) as connection:
        try:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE").fetchall()
        except apsw.BusyError:
            raise HomeError(msg("The home is in use."), Advice("stop_commands")) from None
        yield connection


def copy_catalog(
    embedded: apsw.Connection, address: str, progress: Progress, before_commit: Callable[[], None]
) -> bool:
    """False for a database that has a copy of this catalog already, which is left as it is."""
    filled = False

    def fill(target: "Postgresql") -> None:
        nonlocal filled
        filled = True
        for table in table_names(embedded):
            [(count,)] = embedded.execute(f"SELECT count(*) FROM {table}")
            rows = embedded.execute(f"SELECT * FROM {table}")
            report = Report("catalog", msg("copying {table}", table=table), 0, count)
            target.load(table, column_names(embedded, table), _counted(rows, report, progress))
        for table, last_id in embedded.execute("SELECT name, max(seq, 1) FROM sqlite_sequence"):
            target.number_after(table, last_id)
        before_commit()

    [(identity,)] = embedded.execute("SELECT value FROM facts WHERE name = 'identity'")
    with closing(open_postgresql(address, fill)) as target:
        if Facts(target)["identity"] != identity:
            raise HomeError(msg("That database holds another home's catalog. Move into an empty one."))
    return filled


def _counted(rows: apsw.Cursor, report: Report, progress: Progress) -> Iterator[tuple[object, ...]]:
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        yield from batch
        report.done, report.waiting = report.done + len(batch), report.waiting - len(batch)
        progress(report)
