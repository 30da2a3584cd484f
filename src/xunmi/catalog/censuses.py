"""The counts of a large source's entries, kept so that no page has to wait for them."""

from collections.abc import Iterator

from xunmi.catalog.database import KEY, Store
from xunmi.catalog.packing import pack, unpack
from xunmi.model import reasons
from xunmi.model.status import Census

_PATHS_AT_ONCE = 5000


class Censuses(Store):
    def note_change(self, source_id: int) -> None:
        """In each transaction that may change the source's entries."""
        sql = """INSERT INTO censuses (source_id, changes) VALUES (?, 1)
                 ON CONFLICT (source_id) DO UPDATE SET changes = censuses.changes + 1"""
        self._database.change(sql, (source_id,))

    def changes(self) -> dict[int, int]:
        """How many such transactions each source has had."""
        return dict(self._database.rows("SELECT source_id, changes FROM censuses"))

    def read(self, source_id: int) -> tuple[int, Census | None]:
        """The number of its changes, and the last census that was kept."""
        sql = "SELECT changes, counts FROM censuses WHERE source_id = ?"
        for changes, packed in self._database.rows(sql, (source_id,)):
            return changes, packed and unpack(packed, Census)
        return 0, None

    def keep(self, source_id: int, census: Census) -> None:
        sql = """INSERT INTO censuses (source_id, changes, counts) SELECT id, 0, ? FROM sources WHERE id = ?
                 ON CONFLICT (source_id) DO UPDATE SET counts = excluded.counts"""
        self._database.change(sql, (pack(census), source_id))

    def paths(self, source_id: int) -> Iterator[list[str]]:
        """As rules see them, a batch at a time. Those of other servers are left out."""
        sql = f"""SELECT url, CASE WHEN type = 'folder' THEN path || '/' ELSE path END FROM entries
                  WHERE source_id = ? AND url{KEY} > ?{KEY} AND coalesce(reason, '') != ?
                  AND (type != 'folder' OR folder_id IS NOT NULL) ORDER BY url{KEY} LIMIT ?"""
        after = ""
        while rows := self._database.rows(sql, (source_id, after, reasons.OUTSIDE.stored, _PATHS_AT_ONCE)):
            after = rows[-1][0]
            yield [path for _, path in rows]
