"""From the `catalog` setting to a database."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from xunmi.catalog.database import Database
from xunmi.catalog.sqlite import FILE, Sqlite
from xunmi.errors import HomeError, require
from xunmi.messages import Advice, msg
from xunmi.settings import EMBEDDED

if TYPE_CHECKING:
    from xunmi.catalog.postgresql import Postgresql


def open_database(home: Path, address: str) -> Database:
    def refuse_to_leave_behind(_: Database) -> None:
        if has_embedded_catalog(home):
            raise HomeError(
                msg("The database has no catalog yet, and {file} has sources or users.", file=home / FILE),
                Advice("move_catalog"),
            )

    return Sqlite(home) if address == EMBEDDED else open_postgresql(address, refuse_to_leave_behind)


def has_embedded_catalog(home: Path) -> bool:
    """An empty one, which any command may have made, does not count."""
    if not (home / FILE).exists():
        return False
    with closing(Sqlite(home)) as embedded:
        return not is_empty(embedded)


def is_empty(database: Database) -> bool:
    tables = ("sources", "users", "hidden", "vocabulary")
    return not database.rows(" UNION ALL ".join(f"SELECT 1 FROM {table}" for table in tables) + " LIMIT 1")


def open_postgresql(address: str, on_creating: Callable[["Postgresql"], None]) -> "Postgresql":
    require("psycopg", "postgresql")
    from xunmi.catalog.postgresql import Postgresql

    return Postgresql(address, on_creating)
