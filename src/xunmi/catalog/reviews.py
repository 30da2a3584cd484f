"""Entries that hold identity numbers are withheld from outsiders until an administrator releases them."""

import re
import time
from collections.abc import Sequence
from itertools import starmap

import xxhash

from xunmi.catalog.database import KEY, Store, marks, rows_among
from xunmi.catalog.entries import IS_SEARCHABLE, SELECT
from xunmi.model.entry import Entry
from xunmi.model.identity_numbers import holds_identity_number, identity_numbers
from xunmi.model.reasons import StoredReason

_HAS_WORDS = re.compile('"(?:author|artist|album|description)"').search


def labels_of(entry: Entry) -> str:
    """All that can be shown of an entry besides its text, parted by a sign that no number runs across."""
    labels = f"{entry.path}\0{entry.name}\0{entry.title}\0{entry.anchors}\0{entry.linked_from or ''}"
    if entry.details and _HAS_WORDS(entry.details):
        facts = entry.facts
        labels += "\0" + "\0".join(filter(None, (facts.author, facts.artist, facts.album, facts.description)))
    return labels


def _digest(entry: Entry) -> str | None:
    return entry.facts.identity_digest if entry.details and "identity_digest" in entry.details else None


def review_key(entry: Entry) -> str | None:
    """What a review is good for: this text at this address. None where there is no identity number."""
    digest, labels = _digest(entry), labels_of(entry)
    numbers = sorted({labels[start:end] for start, end in identity_numbers(labels)})
    if not digest and not numbers:
        return None
    return xxhash.xxh3_128_hexdigest(f"{entry.url} {digest} {numbers}".encode())


def unchecked_key(entry: Entry) -> str:
    """What the release of a file that was not read whole is good for: this version at this address."""
    return xxhash.xxh3_128_hexdigest(f"unchecked {entry.url} {entry.size} {entry.modified}".encode())


class Reviews(Store):
    def judge(self, entries: Sequence[Entry]) -> None:
        """Set `withheld` on each."""
        labelled = holds_identity_number("\0".join(map(labels_of, entries)))  # One look settles most batches.
        keys: list[tuple[Entry, str]] = []
        for entry in entries:
            entry.withheld = False
            if (labelled or (entry.details and _digest(entry))) and (key := review_key(entry)):
                keys.append((entry, key))
        released = self.released([key for _, key in keys])
        for entry, key in keys:
            entry.withheld = key not in released

    def released(self, keys: Sequence[str]) -> set[str]:
        """Those of the keys that have been released."""
        sql = "SELECT review FROM reviews WHERE review IN {}"
        return {key for (key,) in rows_among(self._database, sql, keys)}

    def release(self, key: str, url: str) -> None:
        sql = "INSERT INTO reviews (review, address, moment) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        self._database.change(sql, (key, url, time.time()))

    def name_release(self, key: str, url: str) -> None:
        """Format 2 stored only the key. One whose document has changed since is listed nowhere."""
        self._database.change("UPDATE reviews SET address = ? WHERE review = ?", (url, key))

    def revoke(self, url: str) -> bool:
        """Take back every release of an address, also those of its earlier texts."""
        return bool(self._database.change("DELETE FROM reviews WHERE address = ?", (url,)))

    def releases(self, offset: int, limit: int) -> list[tuple[str, float]]:
        """Each address with the moment of its release, the latest first."""
        sql = """SELECT address, max(moment) FROM reviews WHERE address != ''
                 GROUP BY address ORDER BY 2 DESC, 1 LIMIT ? OFFSET ?"""
        return self._database.rows(sql, (limit, offset))

    def cut_or_with_reason(self, source_id: int, reasons: Sequence[StoredReason]) -> list[Entry]:
        sql = f"{SELECT} WHERE source_id = ? AND {IS_SEARCHABLE} AND type != 'folder' AND"
        rows = self._database.rows(f"{sql} cut", (source_id,))
        rows += rows_among(self._database, f"{sql} NOT cut AND reason{KEY} IN {{}}", reasons, source_id)
        return list(starmap(Entry, sorted(rows)))

    def waiting(self, source_ids: Sequence[int], offset: int, limit: int) -> tuple[int, list[Entry]]:
        """How many entries of these sources are withheld, and one page of them."""
        where = f"WHERE withheld AND {IS_SEARCHABLE} AND source_id IN {marks(len(source_ids) + 1)}"
        ids = (0, *source_ids)
        total = self._database.number(f"SELECT count(*) FROM entries {where}", ids)
        rows = self._database.rows(f"{SELECT} {where} ORDER BY id LIMIT ? OFFSET ?", (*ids, limit, offset))
        return total, list(starmap(Entry, rows))
