"""Reading entries and their contents."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from itertools import starmap

from xunmi.catalog.database import KEY, KEY_LENGTH, Store, marks, rows_among
from xunmi.model import reasons
from xunmi.model.entry import FOLDER, TELLING_SIZE, Due, Entry, Role, counted_state, identity_of, seal_entry
from xunmi.model.reasons import StoredReason

COLUMNS = Entry.__struct_fields__
SELECT = f"SELECT {', '.join(COLUMNS)} FROM entries"
IS_SEARCHABLE = "state IN ('read', 'named')"
DEPENDENT_TABLES = ("contents", "openings", "moves")
"""Their rows go when the entry in their `entry_id` is removed or hidden."""
_WITH_TEXT = f"""SELECT {", ".join(COLUMNS)}, text FROM entries LEFT JOIN contents ON entry_id = id
                 WHERE {IS_SEARCHABLE} AND id IN {{}}"""
_AT_URLS = f"source_id = ? AND url{KEY} IN {{}}"
_FOLDERS_AT_PATHS = f"source_id = ? AND type = 'folder' AND path{KEY} IN {{}}"
BENEATH = f"source_id = ? AND url{KEY} >= ? AND url{KEY} < ? AND url > ? AND url < ?"
_PAGE = 2000
_SAME_REASON = f"reason{KEY} = ?{KEY} ORDER BY state, id"
_COUNTED_AS = f"""CASE WHEN reason LIKE '{reasons.REDIRECT.prefix}%' THEN '{reasons.ANY_REDIRECT.stored}'
                  WHEN state = 'copy' THEN '{reasons.ANY_COPY.stored}' ELSE reason END"""

EntryWithText = tuple[Entry, bytes | None]
"""An entry and its packed text."""
PackedEntry = tuple[int, bytes, bytes | None]
"""An id, and the same as `EntryWithText` in a form that is quick to send to a worker."""


def beneath(folder: Entry) -> tuple[int, str, str, str, str]:
    """Values for BENEATH: the range of addresses that start with the folder's."""
    start = folder.url[:KEY_LENGTH]
    return folder.source_id, start, start[:-1] + chr(ord(start[-1]) + 1), folder.url, folder.url[:-1] + "0"


class Entries(Store):
    def _where(self, condition: str, *values: object) -> list[Entry]:
        return list(starmap(Entry, self._database.rows(f"{SELECT} WHERE {condition}", values)))

    def _among(self, condition: str, keys: Sequence[object], *values: object) -> list[Entry]:
        return list(starmap(Entry, rows_among(self._database, f"{SELECT} WHERE {condition}", keys, *values)))

    def by_id(self, ids: Sequence[int]) -> list[Entry]:
        return self._among("id IN {}", ids)

    def with_fact_or_reason(self, ids: Sequence[int], fact: str, any_of: Sequence[str]) -> list[Entry]:
        """Those of these entries whose details have that field, or whose reason is one of those."""
        condition = f"(details LIKE ? OR coalesce(reason, '') IN {marks(len(any_of))}) AND id IN {{}}"
        return self._among(condition, ids, f'%"{fact}":%', *any_of)

    def by_url(self, source_id: int, urls: Sequence[str]) -> dict[str, Entry]:
        return {entry.url: entry for entry in self._among(_AT_URLS, urls, source_id)}

    def ids_by_url(self, source_id: int, urls: Sequence[str]) -> dict[str, int]:
        sql = f"SELECT url, id FROM entries WHERE {_AT_URLS}"
        return dict(rows_among(self._database, sql, urls, source_id))

    def in_folders(self, folder_ids: Sequence[int]) -> list[Entry]:
        return self._among("folder_id IN {}", folder_ids)

    def folders_at(self, source_id: int, paths: Sequence[str]) -> list[Entry]:
        """Two folders have one readable path where their names differ only in encoding."""
        return self._among(f"state != 'skipped' AND {_FOLDERS_AT_PATHS}", paths, source_id)

    def under(self, folder: Entry) -> list[Entry]:
        """Everything inside a folder, at any depth."""
        return self._where(BENEATH, *beneath(folder))

    def gone(self, source_id: int) -> list[Entry]:
        return self._where("source_id = ? AND gone", source_id)

    def vanished(self, source_id: int) -> dict[int, Entry]:
        """By id, what is marked as gone, with all that was inside it."""
        marked = self.gone(source_id)
        inside = [entry for folder in marked if folder.type == FOLDER for entry in self.under(folder)]
        return {entry.id: entry for entry in marked + inside}

    def last_id(self) -> int:
        return self._database.number("SELECT max(id) FROM entries")

    def added_since(self, source_id: int, last_id: int) -> list[Entry]:
        return [entry for entry in self._where("id > ?", last_id) if entry.source_id == source_id]

    def pages(self, source_id: int) -> Iterator[list[Entry]]:
        """All entries of a source, a batch at a time, in the order of their addresses."""
        condition, after = f"source_id = ? AND url{KEY} > ?{KEY} ORDER BY url{KEY} LIMIT ?", ""
        while page := self._where(condition, source_id, after, _PAGE):
            after = page[-1].url
            yield page

    def with_text(self, ids: Sequence[int]) -> list[EntryWithText]:
        """Those of these entries that can be found, in no order."""
        return [(Entry(*row[:-1]), row[-1]) for row in rows_among(self._database, _WITH_TEXT, ids)]

    def sealed(self, ids: Sequence[int]) -> list[PackedEntry]:
        """Those of these entries that can be found, by id."""
        rows = rows_among(self._database, _WITH_TEXT, ids)
        return sorted([(row[0], seal_entry(row[:-1]), row[-1]) for row in rows])

    def searchable_ids(self, after: int, limit: int, source_id: int | None = None) -> list[int]:
        # The sum keeps the database from sorting the whole source for each batch.
        sql = f"""SELECT id FROM entries WHERE id > ? AND {IS_SEARCHABLE}
                  AND source_id + 0 = coalesce(?, source_id) ORDER BY id LIMIT ?"""
        return self._database.column(sql, (after, source_id, limit))

    def links(self, ids: Sequence[int]) -> list[tuple[int, bytes]]:
        sql = "SELECT entry_id, links FROM contents WHERE links IS NOT NULL AND entry_id IN {}"
        return rows_among(self._database, sql, ids)

    def due(
        self, source_id: int, due: Due, limit: int, busy: Set[int] = frozenset(), origin: str = ""
    ) -> list[Entry]:
        """The next entries to work on, in their turn, leaving out those that are `busy`."""
        sql = f"""SELECT id FROM entries WHERE source_id = ? AND due > 0 AND due = ? AND origin{KEY} = ?{KEY}
                  ORDER BY turn LIMIT ?"""
        ids = self._database.column(sql, (source_id, due.value, origin, limit + len(busy)))
        entries = self.by_id([id for id in ids if id not in busy][:limit])
        return sorted(entries, key=lambda entry: entry.turn)

    def due_by_origin(self, source_id: int) -> dict[str, int]:
        sql = "SELECT origin, count(*) FROM entries WHERE source_id = ? AND due > 0 GROUP BY origin"
        return dict(self._database.rows(sql, (source_id,)))

    def settled_addresses(self, source_id: int, also_skipped_for: StoredReason) -> list[tuple[int, int]]:
        """The id and the streak of each web address that may be requested and is not due."""
        sql = f"""SELECT id, CASE WHEN depth = 0 OR role = {Role.SITEMAP:d} THEN 0 ELSE streak END
                  FROM entries WHERE source_id = ? AND due = 0 AND (state != 'skipped' OR reason = ?)"""
        return self._database.rows(sql, (source_id, also_skipped_for))

    def count_addresses(self, source_id: int) -> int:
        sql = "SELECT count(*) FROM entries WHERE source_id = ? AND state != 'skipped'"
        return self._database.number(sql, (source_id,))

    def texts(self, ids: Sequence[int]) -> dict[int, bytes]:
        sql = "SELECT entry_id, text FROM contents WHERE entry_id IN {}"
        return dict(rows_among(self._database, sql, ids))

    def at_paths(self, source_id: int, paths: Sequence[str]) -> list[Entry]:
        """Of a tree. A file is found only if its folder is among the `paths`."""
        folders = self._among(_FOLDERS_AT_PATHS, paths, source_id)
        inside = f"type != 'folder' AND folder_id IN {marks(len(folders) + 1)} AND path IN {{}}"
        return folders + self._among(inside, paths, 0, *(folder.id for folder in folders))

    def count_due(self, source_id: int, due: Due) -> int:
        sql = "SELECT count(*) FROM entries WHERE source_id = ? AND due > 0 AND due = ?"
        return self._database.number(sql, (source_id, due.value))

    def to_fetch(self, source_id: int, limit: int) -> tuple[int, int]:
        """How many files wait to be read, and how many bytes that is at `limit` a file."""
        sql = """SELECT count(*), sum(CASE WHEN size > ? THEN ? ELSE size END) FROM entries
                 WHERE source_id = ? AND due > 0 AND due = ?"""
        files, size = self._database.rows(sql, (limit, limit, source_id, Due.FETCH.value))[0]
        return files, int(size or 0)

    def count_searchable(self, source_id: int | None = None) -> int:
        sql = f"SELECT count(*) FROM entries WHERE {IS_SEARCHABLE}"
        if source_id is None:
            return self._database.number(sql)
        return self._database.number(f"{sql} AND source_id = ?", (source_id,))

    def count_searchable_between(self, source_id: int, after: int, up_to: int, limit: int) -> int:
        """Of those with such ids. It stops counting at `limit`, so it is quick on any source."""
        sql = f"""SELECT count(*) FROM (SELECT 1 FROM entries WHERE source_id = ?
                  AND id + 0 > ? AND id + 0 <= ? AND {IS_SEARCHABLE} LIMIT ?) AS some_of_them"""
        return self._database.number(sql, (source_id, after, up_to, limit))

    def count_pages(self, source_id: int, origin: str) -> int:
        """The pages of one web server that can be found, without those whose last answer was an error."""
        sql = f"""SELECT count(*) FROM entries WHERE source_id = ? AND origin = ? AND role = {Role.PAGE:d}
                  AND {IS_SEARCHABLE} AND (reason IS NULL OR recheck IS NOT NULL)"""
        return self._database.number(sql, (source_id, origin))

    def sound_pages(self, source_id: int, limit: int) -> list[Entry]:
        """Web pages that can be found, and whose last answer left no doubt; those nearest the start first."""
        sound = f"role = {Role.PAGE:d} AND {IS_SEARCHABLE} AND NOT gone AND recheck IS NULL"
        return self._where(f"source_id = ? AND {sound} ORDER BY depth, id LIMIT ?", source_id, limit)

    def symbolic_links(self, source_id: int) -> list[Entry]:
        return self._where(f"source_id = ? AND role = {Role.LINK:d}", source_id)

    def to_recheck(self, source_id: int) -> list[Entry]:
        return self._where("source_id = ? AND recheck IS NOT NULL", source_id)

    def with_identities(self, identities: Set[int]) -> Iterator[Entry]:
        """The entries of all sources that have one of these as their `Entry.identity`."""
        sql = """SELECT id, url, name, size, content_id FROM entries
                 WHERE id > ? AND (content_id IS NOT NULL OR size >= ?) ORDER BY id LIMIT ?"""
        after = 0
        while identities and (page := self._database.rows(sql, (after, TELLING_SIZE, _PAGE))):
            after = page[-1][0]
            yield from self.by_id([id for id, *row in page if identity_of(*row) in identities])

    def census(self, source_id: int) -> list[tuple[str, StoredReason | None, int]]:
        """How many entries have each state and reason."""
        each = "SELECT reason, state, count(*) AS n FROM entries WHERE source_id = ? GROUP BY reason, state"
        sql = f"SELECT state, {_COUNTED_AS} AS why, sum(n) FROM ({each}) AS counted GROUP BY state, why"
        counts: Counter[tuple[str, StoredReason | None]] = Counter()
        for state, why, count in self._database.rows(sql, (source_id,)):
            counts[str(counted_state(state, why)), why] += int(count)
        return [(state, why, count) for (state, why), count in counts.items()]

    def with_reason(self, source_id: int, reason: StoredReason, offset: int, limit: int) -> list[Entry]:
        """`reason` is as `census` gives it."""
        is_group = reason in (reasons.ANY_COPY.stored, reasons.ANY_REDIRECT.stored)
        same = f"{_COUNTED_AS} = ? ORDER BY id" if is_group else _SAME_REASON
        return self._where(f"source_id = ? AND {same} LIMIT ? OFFSET ?", source_id, reason, limit, offset)

    def respell_reasons(self, source_id: int, respell: Callable[[str], StoredReason]) -> None:
        """For an upgrade. `respell` is called once for each distinct reason."""
        sql = "SELECT DISTINCT reason FROM entries WHERE source_id = ? AND reason IS NOT NULL"
        sentences = self._database.column(sql, (source_id,))
        sql = f"UPDATE entries SET reason = ? WHERE source_id = ? AND reason{KEY} = ?{KEY}"
        for sentence in sentences:
            self._database.change(sql, (respell(sentence), source_id, sentence))

    def addresses(self, containing: str) -> Iterator[tuple[int, str]]:
        """The id and the address of entries of any source. `_` in `containing` stands for any character."""
        sql, after = "SELECT id, url FROM entries WHERE id > ? AND url LIKE ? ORDER BY id LIMIT ?", 0
        while page := self._database.rows(sql, (after, f"%{containing}%", _PAGE)):
            after = page[-1][0]
            yield from page
