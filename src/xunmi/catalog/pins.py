"""The pinned answers. Their words belong to the vocabulary, so a change raises its revision."""

from collections.abc import Mapping, Sequence

from xunmi.catalog.database import KEY, Database, Facts, Row, Store, rows_among
from xunmi.catalog.entries import SELECT, Entries
from xunmi.model import reasons
from xunmi.model.entry import Entry
from xunmi.model.pins import Pin

_SELECT = "SELECT id, words, address, entry_id, title, description, audience FROM pins"
_AT_ADDRESS = f"{SELECT} WHERE source_id IN (SELECT id FROM sources) AND url{KEY} = ?{KEY} ORDER BY id"
_MAX_REDIRECTS = 10


def _pin(row: Row) -> Pin:
    id, words, *rest = row
    return Pin(id, tuple(words.split("\n")), *rest)


class Pins(Store):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._entries = Entries(database)

    def all(self) -> list[Pin]:
        return list(map(_pin, self._database.rows(f"{_SELECT} ORDER BY id")))

    def among(self, ids: Sequence[int]) -> dict[int, Pin]:
        return {row[0]: _pin(row) for row in rows_among(self._database, _SELECT + " WHERE id IN {}", ids)}

    def save(self, pin: Pin) -> int:
        """One whose id is 0 is added. Returns the id."""
        values = "\n".join(pin.words), pin.address, pin.entry_id, pin.title, pin.description, pin.audience
        columns = "words, address, entry_id, title, description, audience"
        with self._database.transaction():
            if pin.id:
                sql = f"UPDATE pins SET ({columns}) = (?, ?, ?, ?, ?, ?) WHERE id = ?"
                self._database.change(sql, (*values, pin.id))
            else:
                self._database.change(f"INSERT INTO pins ({columns}) VALUES (?, ?, ?, ?, ?, ?)", values)
            Facts(self._database)["vocabulary"] += 1
            return pin.id or self._database.number("SELECT max(id) FROM pins")

    def remove(self, id: int) -> None:
        with self._database.transaction():
            self._database.change("DELETE FROM pins WHERE id = ?", (id,))
            Facts(self._database)["vocabulary"] += 1

    def note_moves(self, moves: Mapping[int, Entry]) -> None:
        """`moves` leads from the id of a file's old entry to its new one."""
        for id, old in self._database.rows("SELECT id, entry_id FROM pins"):
            if new := moves.get(old):
                sql = "UPDATE pins SET entry_id = ?, address = ? WHERE id = ?"
                self._database.change(sql, (new.id, new.url, id))

    def document(self, pin: Pin) -> Entry | None:
        """The entry that a pin stands for now, if that can be found.

        A web page may have moved, or have become a copy of another. A file that was deleted and put back
        has a new entry at its old address.
        """
        if pin.entry_id is None:
            return None
        entries = self._entries.by_id([pin.entry_id]) or self._at(pin.address)
        for _ in range(_MAX_REDIRECTS):
            if (found := next((each for each in entries if each.searchable), None)) or not entries:
                return found
            reason = entries[0].reason
            target = reasons.REDIRECT.argument_of(reason) or reasons.COPY.argument_of(reason)
            entries = self._at(target) if target else []
        return None

    def _at(self, address: str) -> list[Entry]:
        return [Entry(*row) for row in self._database.rows(_AT_ADDRESS, (address,))]
