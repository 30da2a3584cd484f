"""Entries that hold identity numbers are withheld from outsiders until an administrator releases them."""

from collections.abc import Sequence
from itertools import starmap

import xxhash

from xunmi.catalog.database import Database, marks, rows_among
from xunmi.catalog.entries import IS_SEARCHABLE, SELECT
from xunmi.model.entry import Entry
from xunmi.model.identity_numbers import holds_identity_number, identity_numbers


def _labels(entry: Entry) -> str:
    return f"{entry.path}\n{entry.name}\n{entry.title}\n{entry.anchors}"


def _digest(entry: Entry) -> str | None:
    return entry.facts.identity_digest if entry.details and "identity_digest" in entry.details else None


def review_key(entry: Entry) -> str | None:
    """What a review is good for: this text at this address. None where there is no identity number."""
    digest, labels = _digest(entry), _labels(entry)
    numbers = sorted({labels[start:end] for start, end in identity_numbers(labels)})
    if not digest and not numbers:
        return None
    return xxhash.xxh3_128_hexdigest(f"{entry.url} {digest} {numbers}".encode())


class Reviews:
    def __init__(self, database: Database) -> None:
        self._database = database

    def judge(self, entries: Sequence[Entry]) -> None:
        """Set `withheld` on each."""
        labelled = holds_identity_number("\n".join(map(_labels, entries)))  # One look settles most batches.
        keys: list[tuple[Entry, str]] = []
        for entry in entries:
            entry.withheld = False
            if (labelled or (entry.details and _digest(entry))) and (key := review_key(entry)):
                keys.append((entry, key))
        sql = "SELECT review FROM reviews WHERE review IN {}"
        released = {key for (key,) in rows_among(self._database, sql, [key for _, key in keys])}
        for entry, key in keys:
            entry.withheld = key not in released

    def release(self, key: str) -> None:
        self._database.change("INSERT INTO reviews VALUES (?) ON CONFLICT DO NOTHING", (key,))

    def waiting(self, source_ids: Sequence[int], offset: int, limit: int) -> tuple[int, list[Entry]]:
        """How many entries of these sources are withheld, and one page of them."""
        where = f"WHERE withheld AND {IS_SEARCHABLE} AND source_id IN {marks(len(source_ids) + 1)}"
        ids = (0, *source_ids)
        total = self._database.rows(f"SELECT count(*) FROM entries {where}", ids)[0][0]
        rows = self._database.rows(f"{SELECT} {where} ORDER BY id LIMIT ? OFFSET ?", (*ids, limit, offset))
        return total, list(starmap(Entry, rows))
