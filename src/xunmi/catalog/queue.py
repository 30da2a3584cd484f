"""The queue of changes that the index does not have yet.

Rows are only ever appended, by the transaction that makes the change, and deleted by id once the
index has committed them. So a crash replays them, and an edit made meanwhile has a row of its own.
Ids need not become visible in order: after each commit the indexer reads from the start again.
"""

import sys
from collections.abc import Sequence
from enum import IntEnum
from itertools import repeat
from typing import NamedTuple

from xunmi.catalog.database import Row, Store, change_among, change_rows, rows_among


class IndexJob(IntEnum):
    ENTRY = 0
    """Make the index agree with this entry, which may be gone."""
    DROP_SOURCE = 1
    REBUILD = 2


class Lag(NamedTuple):
    """Where the index is behind the catalog in ways that a search must know of."""

    sources: list[int]
    """Removed, but perhaps still in the index."""
    entries: list[int]
    """Hidden, but perhaps still in the index."""
    refilling: bool
    """The index was lost, and does not have everything again yet."""


_SAMPLE, _MAX_TYPICAL_TEXT_LENGTH = 64, 50_000
_FIRST_ROW = "(SELECT min(id) FROM queue)"
LAG = f"""SELECT subject, 0 AS kind FROM queue WHERE job = {IndexJob.DROP_SOURCE:d} UNION ALL
          SELECT entry_id, 1 FROM unerased WHERE queued >= {_FIRST_ROW} UNION ALL
          SELECT value, 2 FROM facts WHERE name = 'refill' AND value >= {_FIRST_ROW}"""


def lag_of(rows: Sequence[Row]) -> Lag:
    if not rows:
        return Lag([], [], False)
    sources, entries, refills = ([id for id, kind in rows if kind == each] for each in range(3))
    return Lag(sources, entries, bool(refills))


class Queue(Store):
    def put(self, job: IndexJob, subjects: Sequence[int] = (0,)) -> None:
        rows = list(zip(repeat(job.value), subjects))
        change_rows(self._database, "INSERT INTO queue (job, subject) VALUES {}", rows)

    def read(self, after: int, limit: int) -> list[tuple[int, int, int]]:
        """The id, job and subject of the next rows."""
        sql = "SELECT id, job, subject FROM queue WHERE id > ? ORDER BY id LIMIT ?"
        return self._database.rows(sql, (after, limit))

    def finish(self, ids: Sequence[int]) -> None:
        with self._database.transaction("queue"):
            change_among(self._database, "DELETE FROM queue WHERE id IN {}", ids)

    def last(self) -> int:
        """The id of the newest row, or 0."""
        return self._database.number("SELECT max(id) FROM queue")

    def waiting(self, up_to: int) -> int:
        """About how many rows up to this id are left; exactly 0 when none is."""
        first = self._database.number("SELECT min(id) FROM queue")
        return max(0, up_to + 1 - first) if first else 0

    def size(self) -> tuple[int, int]:
        """About how many rows wait, and how many bytes of packed text their entries have, by a sample."""
        if not (rows := self.waiting(last := self.last())):
            return 0, 0
        sample = range(last, last - rows, -max(1, rows // _SAMPLE))
        sql = "SELECT length(text) FROM queue JOIN contents ON entry_id = subject WHERE id IN {}"
        # Or one huge text would be taken for thousands.
        most = _MAX_TYPICAL_TEXT_LENGTH if len(sample) < rows else sys.maxsize
        lengths = [min(length, most) for (length,) in rows_among(self._database, sql, sample)]
        return rows, rows * sum(lengths) // len(sample)

    def lag(self) -> Lag:
        return lag_of(self._database.rows(LAG))

    def entries_between(self, low: int, high: int) -> set[int]:
        """Those with such ids that wait to be indexed."""
        sql = f"SELECT subject FROM queue WHERE job = {IndexJob.ENTRY:d} AND subject BETWEEN ? AND ?"
        return set(self._database.column(sql, (low, high)))

    def holds(self, entry_id: int) -> bool:
        sql = f"""SELECT 1 FROM queue
                  WHERE job = {IndexJob.REBUILD:d} OR job = {IndexJob.ENTRY:d} AND subject = ? LIMIT 1"""
        return bool(self._database.rows(sql, (entry_id,)))
