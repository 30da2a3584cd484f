"""A table with an HNSW index of pgvector, for each model. It is derived, so a backup leaves it out."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import cast

import psycopg

from xunmi.catalog.database import Database, change_rows
from xunmi.catalog.postgresql import Postgresql
from xunmi.errors import HomeError

MAX_DIMENSIONS = 4000
_PREFIX = "vector_index_"
_MAX_EF_SEARCH, _MIN_SCANNED = 1000, 20_000


def install(database: Database) -> None:
    """If the server has the extension, and our role may."""
    with suppress(HomeError, psycopg.Error):
        if database.rows("SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
            database.change("CREATE EXTENSION IF NOT EXISTS vector")


def extension_schema(database: Database) -> str | None:
    """None without pgvector 0.8 or later, which can go on with a scan."""
    schema: str | None = database.value(
        """SELECT CAST(CAST(extnamespace AS regnamespace) AS TEXT) FROM pg_extension
           WHERE extname = 'vector' AND CAST(string_to_array(extversion, '.') AS INTEGER[]) >= ARRAY[0, 8]"""
    )
    return schema


def drop_tables(database: Database, kept: Sequence[int]) -> None:
    """Those of other models."""
    sql = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() AND starts_with(tablename, ?)"
    for table in database.column(sql, (_PREFIX,)):
        if table not in [f"{_PREFIX}{id}" for id in kept]:
            database.change(f"DROP TABLE IF EXISTS {table}")


class VectorTable:
    """Vectors come and go as text, such as `[0.1,0.2]`. A row is deleted with its passage."""

    def __init__(self, database: Database, schema: str, model: int, dimensions: int, seconds: float) -> None:
        """A search that takes more than `seconds` raises `Unreachable`. With 0, it may take any time."""
        self._milliseconds = str(math.ceil(1000 * seconds))
        self._database, self._table = cast(Postgresql, database), f"{_PREFIX}{model}"
        self._distance = f"vector OPERATOR({schema}.<#>) CAST(? AS {schema}.halfvec)"
        if self._exists():  # A search must not wait for the writers.
            return
        with database.transaction("tasks"):
            if not self._exists():
                database.change(
                    f"""CREATE TABLE {self._table} (
                        id BIGINT PRIMARY KEY REFERENCES passages ON DELETE CASCADE, entry_id BIGINT NOT NULL,
                        vector {schema}.halfvec({dimensions}) NOT NULL)"""
                )
                database.change(f"CREATE INDEX ON {self._table} (entry_id)")
                database.change(f"CREATE INDEX ON {self._table} USING hnsw (vector {schema}.halfvec_ip_ops)")

    def _exists(self) -> bool:
        return bool(self._database.value("SELECT to_regclass(?) IS NOT NULL", (self._table,)))

    @contextmanager
    def _in_time(self) -> Iterator[None]:
        with self._database.snapshot():
            self._database.rows("SELECT set_config('statement_timeout', ?, TRUE)", (self._milliseconds,))
            yield

    def last(self) -> int:
        return self._database.number(f"SELECT max(id) FROM {self._table}")

    def add(self, rows: Sequence[tuple[int, int, str]]) -> None:
        change_rows(self._database, f"INSERT INTO {self._table} VALUES {{}}", rows)

    def nearest(self, query: str, count: int) -> list[tuple[int, float]]:
        """The entry and the cosine of each."""
        with self._in_time():
            self._database.rows(
                """SELECT set_config('hnsw.ef_search', ?, TRUE), set_config('hnsw.max_scan_tuples', ?, TRUE),
                          set_config('hnsw.iterative_scan', 'relaxed_order', TRUE)""",
                (str(min(count, _MAX_EF_SEARCH)), str(max(_MIN_SCANNED, 2 * count))),
            )
            sql = f"SELECT entry_id, {self._distance} AS away FROM {self._table} ORDER BY away LIMIT ?"
            return [(id, -away) for id, away in self._database.rows(sql, (query, count))]

    def nearest_among(self, query: str, count: int, entry_ids: Sequence[int]) -> list[tuple[int, float]]:
        """Exactly, and only the best passage of each entry."""
        sql = f"""SELECT entry_id, -min({self._distance}) AS cosine FROM {self._table}
                  WHERE entry_id = ANY(?) GROUP BY entry_id ORDER BY cosine DESC, entry_id LIMIT ?"""
        with self._in_time():
            return self._database.rows(sql, (query, list(entry_ids), count))

    def cosines(self, query: str, ids: Sequence[int]) -> dict[int, float]:
        sql = f"SELECT id, -({self._distance}) FROM {self._table} WHERE id = ANY(?)"
        return dict(self._database.rows(sql, (query, list(ids))))
