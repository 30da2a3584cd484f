"""Copying the embedded catalog into PostgreSQL, ids and all, in the transaction that makes the tables."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import apsw

from xunmi.catalog.facts import Facts
from xunmi.catalog.opening import open_postgresql
from xunmi.catalog.sqlite import FILE, Sqlite, column_names, connect, table_names
from xunmi.errors import HomeError
from xunmi.model.progress import Progress, Report

if TYPE_CHECKING:
    from xunmi.catalog.postgresql import Postgresql

LEFT_BEHIND = f"{FILE}.moved"
_ROWS_AT_ONCE = 500


@contextmanager
def alone_with(home: Path) -> Iterator[apsw.Connection]:
    """The embedded catalog, which no other process has open or can open meanwhile."""
    Sqlite(home).close()  # Checks the format.
    with closing(connect(home / FILE, seconds=1)) as connection:
        try:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE").fetchall()
        except apsw.BusyError:
            raise HomeError("The home is in use. Stop xunmi serve and other commands first.") from None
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
            columns = column_names(embedded, table)
            target.load(
                table, columns, _counted(rows, Report("catalog", f"copying {table}", 0, count), progress)
            )
        for table, last_id in embedded.execute("SELECT name, max(seq, 1) FROM sqlite_sequence"):
            target.number_after(table, last_id)
        before_commit()

    [(identity,)] = embedded.execute("SELECT value FROM facts WHERE name = 'identity'")
    with closing(open_postgresql(address, fill)) as target:
        if Facts(target)["identity"] != identity:
            raise HomeError("That database holds another home's catalog. Move into an empty one.")
    return filled


def _counted(rows: apsw.Cursor, report: Report, progress: Progress) -> Iterator[tuple[object, ...]]:
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        yield from batch
        report.done, report.waiting = report.done + len(batch), report.waiting - len(batch)
        progress(report)
