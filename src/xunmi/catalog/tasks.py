"""The queue of background tasks, which also keeps their results.

A row of `tasks` is one part of the work on one content. It names no entry, so copies share it, and it
outlasts a move. `task_entries` says which entries have that content. A task on the home as a whole, such as
an erasure, has version 0 and no entries.

No row is marked as taken. Whoever runs tasks holds a lease, which ends with its process, so after a kill
whatever was under way is simply due again.
"""

from collections.abc import Sequence
from itertools import starmap
from typing import NamedTuple

from xunmi.catalog.database import Store, change_among, change_rows, marks, rows_among
from xunmi.catalog.entries import IS_SEARCHABLE

_THIS_CONTENT = "kind = ? AND version = ? AND content = ?"
_THIS_TASK = f"{_THIS_CONTENT} AND part = ?"
_ITS_ENTRIES = """FROM task_entries AS link WHERE link.kind = tasks.kind
                  AND link.version = tasks.version AND link.content = tasks.content"""
_WAITING_FOR_SOURCE = f"NOT done AND EXISTS (SELECT 1 {_ITS_ENTRIES} AND source_id = ?)"


class Task(NamedTuple):
    kind: str
    version: int = 0
    content: int = 0
    part: int = 0
    tries: int = 0
    entry_id: int = 0
    """One of the entries that have this content."""


class Need(NamedTuple):
    """That an entry needs the work on a content."""

    entry_id: int
    source_id: int
    content: int
    stamp: int
    """Differs whenever the results have to be applied to the entry again."""
    size: int
    parts: int


class Tasks(Store):
    def plan(self, kind: str, version: int, entry_ids: Sequence[int], needs: Sequence[Need]) -> None:
        """Queue what is not queued or done yet. Those of `entry_ids` that are not in `needs` need nothing."""
        database = self._database
        if not needs and not database.rows("SELECT 1 FROM task_entries LIMIT 1"):
            return
        others = list(set(entry_ids) - {need.entry_id for need in needs})
        linked = "SELECT entry_id FROM task_entries WHERE kind = ? AND entry_id IN {}"
        others = [id for (id,) in rows_among(database, linked, others, kind)]
        if not needs and not others:
            return
        with database.transaction("tasks"):
            change_among(database, "DELETE FROM task_entries WHERE kind = ? AND entry_id IN {}", others, kind)
            change_rows(
                database,
                "INSERT INTO tasks (kind, version, content, part, size) VALUES {} ON CONFLICT DO NOTHING",
                [(kind, version, n.content, part, n.size) for n in needs for part in range(n.parts)],
            )
            change_rows(
                database,
                """INSERT INTO task_entries (kind, version, entry_id, source_id, content, stamp) VALUES {}
                   ON CONFLICT (entry_id, kind) DO UPDATE SET version = excluded.version, stale = TRUE,
                   content = excluded.content, stamp = excluded.stamp
                   WHERE task_entries.stamp != excluded.stamp""",
                [(kind, version, n.entry_id, n.source_id, n.content, n.stamp) for n in needs],
            )

    def due(self, kind: str, version: int, source_ids: Sequence[int], by: float, limit: int) -> list[Task]:
        """The next tasks for entries of these sources, small contents first."""
        theirs = f"{_ITS_ENTRIES} AND source_id IN {marks(len(source_ids) + 1)}"
        sql = f"""SELECT kind, version, content, part, tries, (SELECT max(entry_id) {theirs}) FROM tasks
                  WHERE NOT done AND kind = ? AND version = ? AND next_try <= ? AND EXISTS (SELECT 1 {theirs})
                  ORDER BY size, content, part LIMIT ?"""
        values = 0, *source_ids, kind, version, by, 0, *source_ids, limit
        return list(starmap(Task, self._database.rows(sql, values)))

    def postpone(self, task: Task, until: float, tries: int) -> None:
        sql = f"UPDATE tasks SET next_try = ?, tries = ? WHERE {_THIS_TASK}"
        self._database.change(sql, (until, tries, *task[:4]))

    def put_off_source(self, source_id: int, until: float) -> None:
        """Sets when all its tasks are due, but for those that are due still later."""
        sql = f"UPDATE tasks SET next_try = ? WHERE next_try < ? AND {_WAITING_FOR_SOURCE}"
        self._database.change(sql, (until, until, source_id))

    def put_off_kind(self, kind: str, until: float) -> None:
        self._database.change("UPDATE tasks SET next_try = ? WHERE NOT done AND kind = ?", (until, kind))

    def hasten(self, source_id: int) -> None:
        sql = f"UPDATE tasks SET next_try = 0 WHERE next_try > 0 AND {_WAITING_FOR_SOURCE}"
        self._database.change(sql, (source_id,))

    def finish(self, task: Task, result: bytes | None, failure: str | None) -> None:
        """Stores nothing if the content has been erased meanwhile."""
        with self._database.transaction("tasks"):
            sql = f"UPDATE tasks SET done = TRUE, result = ?, failure = ? WHERE {_THIS_TASK}"
            self._database.change(sql, (result, failure, *task[:4]))
            self._database.change(f"UPDATE task_entries SET stale = TRUE WHERE {_THIS_CONTENT}", task[:3])

    def results(self, kind: str, version: int, content: int) -> list[tuple[bytes | None, str | None]]:
        """The result or the failure of each part. Empty until all parts are done."""
        # Asked for those that are not done, the database would search all tasks that wait.
        values, parts = (kind, version, content), f"FROM tasks WHERE {_THIS_CONTENT} ORDER BY part"
        is_done = all(self._database.column(f"SELECT done {parts}", values))
        return self._database.rows(f"SELECT result, failure {parts}", values) if is_done else []

    def result(self, kind: str, version: int, content: int, part: int) -> bytes | None:
        return self._database.value(
            f"SELECT result FROM tasks WHERE {_THIS_TASK}", (kind, version, content, part)
        )

    def stale_sources(self, kind: str, version: int) -> set[int]:
        sql = """SELECT id FROM sources WHERE EXISTS (SELECT 1 FROM task_entries
                 WHERE stale AND kind = ? AND version = ? AND source_id = id)"""
        return set(self._database.column(sql, (kind, version)))

    def stale(self, kind: str, version: int, source_id: int, limit: int) -> dict[int, int]:
        """By entry id, the contents for which there may be results that the entry lacks."""
        sql = """SELECT entry_id, content FROM task_entries
                 WHERE stale AND kind = ? AND version = ? AND source_id = ? LIMIT ?"""
        return dict(self._database.rows(sql, (kind, version, source_id, limit)))

    def note_applied(self, kind: str, entry_id: int, stamp: int) -> None:
        sql = "UPDATE task_entries SET stale = FALSE, stamp = ? WHERE entry_id = ? AND kind = ?"
        self._database.change(sql, (stamp, entry_id, kind))

    def waiting(self, kind: str, version: int) -> dict[int, int]:
        """How many tasks wait, by source."""
        sql = """SELECT source_id, count(*) FROM (
                     SELECT DISTINCT source_id, content, part FROM tasks JOIN task_entries
                     USING (kind, version, content) WHERE NOT done AND kind = ? AND version = ?
                 ) AS waiting GROUP BY source_id"""
        return dict(self._database.rows(sql, (kind, version)))

    def retry_failed(self) -> None:
        """Each gets one more try, since it keeps the count of its earlier ones."""
        self._database.change("UPDATE tasks SET done = FALSE, failure = NULL WHERE failure IS NOT NULL")

    def any_waiting(self, kind: str, version: int) -> bool:
        sql = f"""SELECT 1 FROM tasks WHERE NOT done AND kind = ? AND version = ?
                  AND EXISTS (SELECT 1 {_ITS_ENTRIES}) LIMIT 1"""
        return bool(self._database.rows(sql, (kind, version)))

    def failed(self, kind: str, version: int) -> int:
        sql = f"""SELECT count(*) FROM tasks WHERE failure IS NOT NULL AND kind = ? AND version = ?
                  AND EXISTS (SELECT 1 {_ITS_ENTRIES})"""
        return self._database.number(sql, (kind, version))

    def delete_contents(self, kind: str, version: int, contents: Sequence[int]) -> None:
        sql = "DELETE FROM tasks WHERE kind = ? AND version = ? AND content IN {}"
        change_among(self._database, sql, contents, kind, version)

    def forget(self, kind: str) -> None:
        """All its tasks, done or not."""
        for table in ("tasks", "task_entries"):
            self._database.change(f"DELETE FROM {table} WHERE kind = ?", (kind,))

    def drop_unused(self) -> None:
        """Delete the tasks and results of contents that no entry has any more."""
        found = f"SELECT 1 FROM entries WHERE id = entry_id AND {IS_SEARCHABLE}"
        unused = f"version > 0 AND NOT EXISTS (SELECT 1 {_ITS_ENTRIES})"
        # Looking takes long, so it is done apart from deleting, and holds up no writer.
        for table, key, condition in (
            ("task_entries", "entry_id", f"NOT EXISTS ({found})"),
            ("tasks", "content", unused),
        ):
            keys = self._database.column(f"SELECT DISTINCT {key} FROM {table} WHERE {condition}")
            sql = f"DELETE FROM {table} WHERE {condition} AND {key} IN {{}}"
            change_among(self._database, sql, keys)

    def request(self, kind: str, key: int = 0) -> None:
        """Make a task on the home due now. With a new `key`, a run under way does not count for it."""
        sql = """INSERT INTO tasks (kind, version, content, part, size) VALUES (?, 0, ?, 0, 0)
                 ON CONFLICT (content, kind, version, part) DO UPDATE SET next_try = 0"""
        self._database.change(sql, (kind, key))

    def requested(self, kind: str, by: float) -> list[Task]:
        sql = """SELECT kind, version, content, part, tries FROM tasks
                 WHERE NOT done AND kind = ? AND version = 0 AND next_try <= ?"""
        return list(starmap(Task, self._database.rows(sql, (kind, by))))

    def delete(self, task: Task) -> None:
        self._database.change(f"DELETE FROM tasks WHERE {_THIS_TASK}", task[:4])
