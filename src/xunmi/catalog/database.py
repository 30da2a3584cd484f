"""The seam between the catalog and a database engine.

Statements are written once, with `?` for values, in the SQL that SQLite and PostgreSQL share.
`KEY` follows a column or a value whose index must take text of any length: `url{KEY} > ?{KEY}`.
"""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from itertools import compress
from typing import Any, Literal, Protocol, TypeVar

from xunmi.errors import CatalogDamaged
from xunmi.messages import Advice, msg

Row = tuple[Any, ...]
Dialect = Literal["sqlite", "postgresql"]
_T = TypeVar("_T")
# Keys in one statement: few enough for any engine's limit on values.
_CHUNK = 500
_SECONDS_BETWEEN_TRIES = 0.05
KEY = "/*key*/"
"""A comment to SQLite. On PostgreSQL, keys are equal as their texts are, and sort by their start."""
KEY_LENGTH = 600
CLOCK_SKEW = 3600.0
"""Another machine's clock may be this far ahead. A moment further in the future means that one was reset."""

Fact = Literal[
    "format",
    "identity",  # Random, so that two catalogs never share an index.
    "index",  # The stamp of the one index that follows the queue. Any other has missed changes.
    "index format",  # The `fields.FORMAT` of the newest release that has used the index.
    "refill",  # The queue row that fills the index after it was made anew.
    "vocabulary",  # Goes up with each change to the dictionary, the synonyms or the pinned answers.
    "rebuilt",  # How many entries the running rebuild has passed, or 0.
    "hidden",  # Differs after each change to what is hidden.
    "permissions",  # Differs after each change to the permission sets, or to a share's permissions.
    "meaning",  # Differs after each change to the embedding models, and is 0 unless one is enabled.
    "task kinds",  # A hash of the kinds and versions for which the tasks of all entries have been queued.
    "task microseconds",  # The recent average from the end of one task to the end of the next.
]


class Lease(Protocol):
    """An exclusive right that ends with its process."""

    def take(self) -> bool:
        """Take or keep it, without waiting. Raises `Unreachable` if it was held and has been lost."""

    def release(self) -> None: ...


class Database(Protocol):
    """Safe to use from any thread."""

    dialect: Dialect
    label: str
    """Where it is, for messages."""

    def rows(self, sql: str, values: Sequence[object] = ()) -> list[Row]: ...

    def column(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        return [value for (value,) in self.rows(sql, values)]

    def value(self, sql: str, values: Sequence[object] = ()) -> Any | None:
        """The first value of the first row, or None if there is no row."""
        rows = self.rows(sql, values)
        return rows[0][0] if rows else None

    def number(self, sql: str, values: Sequence[object] = ()) -> int:
        """As `value`, with 0 in place of None."""
        return int(self.value(sql, values) or 0)

    def change(self, sql: str, values: Sequence[object] = ()) -> int:
        """Run a statement that writes, and return how many rows it touched."""

    def transaction(self, about: str = "") -> AbstractContextManager[None]:
        """All that this thread runs inside is stored together or not at all. It nests.

        It runs alone; or, if it says what it is `about`, perhaps beside those about something else.
        """

    def lease(self, name: str) -> Lease: ...

    def scrub(self) -> bool:
        """Rid the files of all that was deleted, holding up writers for a moment at most.

        False if a reader or a writer was in the way, so that it has to be tried again.
        """

    def verify(self) -> None:
        """Read all of it, and raise `CatalogDamaged` at the first flaw."""

    def close(self) -> None: ...


class Store:
    """Holds the statements about one subject, such as the users or the queue."""

    def __init__(self, database: Database) -> None:
        self._database = database


def damaged(label: str, cause: object) -> CatalogDamaged:
    said = " ".join(str(cause).removeprefix("*** in database main ***").split())
    return CatalogDamaged(
        msg("The catalog {label} is damaged: {cause}.", label=label, cause=said), Advice("restore_backup")
    )


@contextmanager
def holding(lease: Lease, idle: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Waits until it is free. `idle` is called meanwhile, and may raise to give up."""
    while not lease.take():
        idle()
        time.sleep(_SECONDS_BETWEEN_TRIES)
    try:
        yield
    finally:
        lease.release()


@contextmanager
def holding_if_free(lease: Lease) -> Iterator[bool]:
    """Does not wait, and gives whether it was taken."""
    taken = lease.take()
    try:
        yield taken
    finally:
        if taken:
            lease.release()


def is_held(lease: Lease) -> bool:
    """By anybody else."""
    with holding_if_free(lease) as taken:
        return not taken


def like_literal(text: str) -> str:
    """For `LIKE ? ESCAPE '!'`."""
    return re.sub("[!%_]", r"!\g<0>", text)


def chunks(items: Sequence[_T], size: int = _CHUNK) -> Iterator[Sequence[_T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def _even_chunks(count: int) -> Iterator[tuple[int, int]]:
    """In few different sizes: preparing a long statement anew costs more than running it.

    APSW keeps only statements of up to 16 KB prepared.
    """
    start = 0
    for size in (128, 32, 8, 1):
        while count - start >= size:
            yield start, (start := start + size)


def marks(count: int, mark: str = "?") -> str:
    return "(" + ",".join([mark] * count) + ")"


@lru_cache(maxsize=256)
def _among(sql: str, count: int) -> str:
    return sql.format(marks(count, f"?{KEY}" if f"{KEY} IN {{}}" in sql else "?"))


def rows_among(database: Database, sql: str, keys: Sequence[object], *values: object) -> list[Row]:
    """Run `sql` with `{}` standing for the list of `keys`, which comes after `values`."""
    return [row for part in chunks(keys) for row in database.rows(_among(sql, len(part)), (*values, *part))]


def change_among(database: Database, sql: str, keys: Sequence[object], *values: object) -> int:
    return sum(database.change(_among(sql, len(part)), (*values, *part)) for part in chunks(keys))


def change_rows(database: Database, sql: str, rows: Sequence[Row]) -> int:
    """Run an INSERT or an UPDATE, with `{}` standing for many rows of values, which are its only ones.

    That is far quicker than a statement a row. Most of the time goes into handing values over, so one that
    all rows share is handed over once: `?3` stands for the third again.
    """
    columns = list(zip(*rows, strict=True))
    varies = tuple(column.count(column[0]) < len(rows) for column in columns)
    width = sum(varies)
    own: list[object] = [None] * (width * len(rows))
    for place, column in enumerate(compress(columns, varies)):
        own[place::width] = column
    changed = 0
    for start, end in _even_chunks(len(rows)):
        values = [*rows[start], *own[(start + 1) * width : end * width]]
        changed += database.change(_with_rows(sql, end - start, varies, database.dialect), values)
    return changed


@lru_cache(maxsize=256)
def _with_rows(sql: str, count: int, varies: tuple[bool, ...], dialect: Dialect) -> str:
    if dialect == "sqlite":
        # Or it would copy each page to a temporary file first, to be able to undo this statement alone.
        sql = sql.replace(" ", " OR ROLLBACK ", 1)
    further = ",".join("?" if differs else f"?{number}" for number, differs in enumerate(varies, 1))
    return sql.format(marks(len(varies)) + f",({further})" * (count - 1))


class Facts(Store):
    """One that was never set is 0."""

    def __getitem__(self, name: Fact) -> int:
        return self._database.number("SELECT value FROM facts WHERE name = ?", (name,))

    def __setitem__(self, name: Fact, value: int) -> None:
        sql = "INSERT INTO facts VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
        self._database.change(sql, (name, value))
