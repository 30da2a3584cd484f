"""Statistics by day: of response times, queries, opened results and the index's size. None says who asked."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import astuple

from xunmi.catalog.database import Store, change_rows, rows_among
from xunmi.catalog.entries import IS_SEARCHABLE
from xunmi.model.entry import Entry
from xunmi.model.status import LATENCY_BOUNDS, QueryList, SearchDay

MAX_ROWS_A_DAY = 20_000
"""Of queries, and as many of opened results. Beyond that the rarest go, so nobody can fill the catalog."""

_ADD_TIMES = """INSERT INTO latencies VALUES {} ON CONFLICT (day, class) DO UPDATE
    SET searches = latencies.searches + excluded.searches, spent = latencies.spent + excluded.spent"""
_ADD_QUERIES = """INSERT INTO queries (day, query, spelling, asked, in_vain, shown, opened) VALUES {}
    ON CONFLICT (day, query) DO UPDATE
    SET asked = queries.asked + excluded.asked, in_vain = queries.in_vain + excluded.in_vain,
        shown = queries.shown + excluded.shown, opened = queries.opened + excluded.opened,
        spelling = coalesce(queries.spelling, excluded.spelling)"""
_ADD_OPENINGS = """INSERT INTO openings (entry_id, day, opened) VALUES {} ON CONFLICT (entry_id, day)
    DO UPDATE SET opened = openings.opened + excluded.opened"""
_COUNTS: dict[QueryList, str] = {
    "asked": "sum(asked)",
    "in_vain": "sum(in_vain)",
    "unopened": "CASE WHEN sum(opened) = 0 THEN sum(shown) ELSE 0 END",
}


class QueryCounts(Struct):
    query: str
    """The same for all spellings that count together."""
    spelling: str
    asked: int = 0
    in_vain: int = 0
    shown: int = 0
    """How often it had results on a page that reports their opening."""
    opened: int = 0


class Statistics(Store):
    def add(self, day: int, times: Sequence[tuple[int, int, float]], queries: Sequence[QueryCounts]) -> None:
        """`times` has rows of class, searches and milliseconds."""
        with self._database.transaction("statistics"):
            change_rows(self._database, _ADD_TIMES, [(day, *row) for row in times])
            if queries:
                change_rows(self._database, _ADD_QUERIES, [(day, *astuple(each)) for each in queries])
                self._keep_commonest("queries", "query", "asked", day)

    def add_openings(self, day: int, counts: Mapping[int, int]) -> None:
        """By entry. One that has been hidden or removed since it was opened is not counted."""
        with self._database.transaction():
            sql = f"SELECT id FROM entries WHERE {IS_SEARCHABLE} AND id IN {{}}"
            rows = [(id, day, counts[id]) for (id,) in rows_among(self._database, sql, list(counts))]
            change_rows(self._database, _ADD_OPENINGS, rows)
            self._keep_commonest("openings", "entry_id", "opened", day)

    def _keep_commonest(self, table: str, key: str, count: str, day: int) -> None:
        rows = self._database.number(f"SELECT count(*) FROM {table} WHERE day = ?", (day,))
        if rows > MAX_ROWS_A_DAY:
            rarest = f"SELECT {key} FROM {table} WHERE day = ? ORDER BY {count} LIMIT ?"
            sql = f"DELETE FROM {table} WHERE day = ? AND {key} IN ({rarest})"
            # A tenth more goes, so that a newcomer has time to become frequent.
            self._database.change(sql, (day, day, rows - MAX_ROWS_A_DAY * 9 // 10))

    def note_moves(self, moves: Mapping[int, Entry]) -> None:
        """`moves` leads from the id of a file's old entry to its new one."""
        sql = "SELECT entry_id, day, opened FROM openings WHERE entry_id IN {}"
        rows = [(moves[id].id, *rest) for id, *rest in rows_among(self._database, sql, list(moves))]
        change_rows(self._database, _ADD_OPENINGS, rows)

    def search_days(self, since: int) -> list[SearchDay]:
        days: dict[int, SearchDay] = {}
        sql = "SELECT day, class, searches, spent FROM latencies WHERE day >= ? ORDER BY day"
        for day, number, searches, spent in self._database.rows(sql, (since,)):
            each = days.setdefault(day, SearchDay(day, [0] * (len(LATENCY_BOUNDS) + 1)))
            each.counts[number] = searches
            each.milliseconds += spent
        return list(days.values())

    def frequent(self, since: int, limit: int, kind: QueryList) -> list[tuple[str, int]]:
        """Each query as somebody typed it. Release 0.1 kept only its lower case."""
        sql = f"""SELECT coalesce(min(spelling), query), {_COUNTS[kind]} FROM queries WHERE day >= ?
                  GROUP BY query HAVING {_COUNTS[kind]} > 0 ORDER BY 2 DESC, query LIMIT ?"""
        return [(query, int(count)) for query, count in self._database.rows(sql, (since, limit))]

    def most_opened(self, since: int, limit: int) -> dict[int, int]:
        """By entry, the most opened first."""
        sql = f"""SELECT entry_id, sum(opened) FROM openings JOIN entries ON id = entry_id
                  WHERE day >= ? AND {IS_SEARCHABLE} GROUP BY entry_id ORDER BY 2 DESC, 1 LIMIT ?"""
        return {id: int(count) for id, count in self._database.rows(sql, (since, limit))}

    def note_size(self, day: int, entries: int) -> None:
        sql = "INSERT INTO sizes VALUES (?, ?) ON CONFLICT (day) DO UPDATE SET entries = excluded.entries"
        self._database.change(sql, (day, entries))

    def sizes(self) -> dict[int, int]:
        return dict(self._database.rows("SELECT day, entries FROM sizes ORDER BY day"))

    def days_ago(self, today: int, days: int) -> int:
        """Only days on which the size was noted count, so a clock that leaps ahead ages nothing."""
        sql = "SELECT day FROM sizes WHERE day <= ? ORDER BY day DESC LIMIT 1 OFFSET ?"
        return self._database.number(sql, (today, days))

    def prune(self, before: int) -> None:
        for table in ("queries", "openings"):
            self._database.change(f"DELETE FROM {table} WHERE day < ?", (before,))
