"""The queries that users follow, and the moves of files, by which a moved file is known not to be new."""

import time
from collections.abc import Mapping, Sequence

import msgspec

from xunmi.catalog.database import Store, change_rows, rows_among
from xunmi.catalog.packing import pack, unpack
from xunmi.model.entry import Entry
from xunmi.model.follows import Follow, SavedQuery, Seen

_pack_documents = msgspec.msgpack.encode


class Follows(Store):
    def of(self, user_id: int) -> list[Follow]:
        sql = "SELECT id, search, source_id, visited, since FROM follows WHERE user_id = ? ORDER BY id"
        return [
            Follow(id, unpack(search, SavedQuery), *rest)
            for id, search, *rest in self._database.rows(sql, (user_id,))
        ]

    def add(self, user_id: int, search: SavedQuery, source_id: int, seen: Seen) -> None:
        """Unless the user has been removed meanwhile."""
        sql = """INSERT INTO follows (user_id, search, source_id, visited, since, fresh, seen)
                 VALUES (?, ?, ?, ?, ?, ?, ?)"""
        packed, now = pack(search), time.time()
        with self._database.transaction():
            if self._database.rows("SELECT 1 FROM users WHERE id = ?", (user_id,)):
                self._database.change(
                    sql,
                    (user_id, packed, source_id, now, now, _pack_documents(Seen()), _pack_documents(seen)),
                )

    def remove(self, id: int) -> None:
        self._database.change("DELETE FROM follows WHERE id = ?", (id,))

    def seen(self, id: int) -> Seen:
        """What the user could find at their last visit."""
        return self._documents("seen", id)

    def fresh(self, id: int) -> Seen:
        """What was new at that visit."""
        return self._documents("fresh", id)

    def _documents(self, column: str, id: int) -> Seen:
        packed = self._database.value(f"SELECT {column} FROM follows WHERE id = ?", (id,))
        return msgspec.msgpack.decode(packed, type=Seen) if packed else Seen()

    def note_visit(self, id: int, seen: Seen, fresh: Seen) -> None:
        sql = "UPDATE follows SET since = visited, visited = ?, fresh = ?, seen = ? WHERE id = ?"
        self._database.change(sql, (time.time(), _pack_documents(fresh), _pack_documents(seen), id))

    def note_moves(self, moves: Mapping[int, Entry]) -> None:
        """`moves` leads from the id of a file's old entry to its new one."""
        if self._database.rows("SELECT 1 FROM follows LIMIT 1"):
            pairs = zip(moves.values(), self.first_ids(list(moves)), strict=True)
            rows = [(new.id, first) for new, first in pairs]
            change_rows(self._database, "INSERT INTO moves VALUES {} ON CONFLICT DO NOTHING", rows)

    def first_ids(self, ids: Sequence[int]) -> list[int]:
        """For each entry, the id that its file had before any move."""
        sql = "SELECT entry_id, first_id FROM moves WHERE entry_id IN {}"
        firsts: dict[int, int] = dict(rows_among(self._database, sql, ids))
        return [firsts.get(id, id) for id in ids]
