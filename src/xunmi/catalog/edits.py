"""Changing the entries of one source. Whatever a search could notice is queued in the same transaction.

Every entry and text of every kind of source is written here, so this is where what has been hidden is
kept out, where what holds an identity number is marked as withheld, and where nested sources are marked.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from msgspec.structs import astuple

from xunmi.catalog import Catalog
from xunmi.catalog.database import Database, change_among, change_rows, rows_among
from xunmi.catalog.entries import BENEATH, COLUMNS, DEPENDENT_TABLES, IS_SEARCHABLE, beneath
from xunmi.catalog.hidden import blank
from xunmi.catalog.queue import IndexJob
from xunmi.errors import XunmiError
from xunmi.messages import msg
from xunmi.model import reasons
from xunmi.model.content import Content
from xunmi.model.entry import FOLDER, Due, Entry, State
from xunmi.model.permissions import ADMINS_ONLY
from xunmi.model.source import CrawlState, Source

MAX_QUICK_TRIES = 3
_SECONDS_BETWEEN_LATER_TRIES = 86_400.0

_INSERT = f"INSERT INTO entries ({', '.join(COLUMNS[1:])}) VALUES {{}} ON CONFLICT DO NOTHING"
# Where a whole batch has no value for one of these, PostgreSQL would take the column for text.
_NUMBERS = dict.fromkeys(("size", "content_id", "folder_id"), "CAST({} AS BIGINT)") | dict.fromkeys(
    ("modified", "fetched"), "CAST({} AS DOUBLE PRECISION)"
)
_ASSIGNMENTS = ", ".join(
    f"{name} = " + _NUMBERS.get(name, "{}").format(f"new.column{number}")
    for number, name in enumerate(COLUMNS[2:], 3)
)
_UPDATE = f"UPDATE entries SET {_ASSIGNMENTS} FROM (VALUES {{}}) AS new WHERE id = new.column1"
_STORE = """INSERT INTO contents (entry_id, links, text) VALUES {}
            ON CONFLICT (entry_id) DO UPDATE SET links = excluded.links, text = excluded.text"""
_ENQUEUE = f"INSERT INTO queue (job, subject) SELECT {IndexJob.ENTRY.value}, id FROM entries WHERE"
_LIST_AGAIN = f"""UPDATE entries SET due = {Due.VISIT:d}, version = NULL
                  WHERE type = '{FOLDER}' AND state != 'skipped' AND"""
_NEVER_SHOWN = (State.SKIPPED, State.WAITING, State.FAILED)

_ENTRIES = "FROM entries WHERE NOT EXISTS (SELECT 1 FROM sources WHERE sources.id = source_id)"
_CONTENTS = "FROM contents WHERE NOT EXISTS (SELECT 1 FROM entries WHERE id = entry_id)"


class SourceChanged(XunmiError):
    """The source was changed or removed while it was being crawled."""


@contextmanager
def edit(catalog: Catalog, source: Source) -> Iterator["Edit"]:
    """One transaction on a source, provided that it is still as it was read."""
    with catalog.database.transaction(f"source {source.id}"):
        if catalog.sources.revision(source.id) != source.revision:
            problem = msg('The source "{name}" was changed or removed meanwhile.', name=source.name)
            raise SourceChanged(problem)
        yield Edit(catalog, source.id)
        catalog.censuses.note_change(source.id)


class Edit:
    def __init__(self, catalog: Catalog, source_id: int) -> None:
        self._catalog = catalog
        self._database = catalog.database
        self._source_id = source_id

    def insert(self, entries: Sequence[Entry]) -> None:
        """Add those whose address is new. Their ids are not filled in."""
        if entries:
            self._screen(entries)
            before = self._catalog.entries.last_id()
            change_rows(self._database, _INSERT, [astuple(entry)[1:] for entry in entries])
            self._database.change(f"{_ENQUEUE} id > ? AND {IS_SEARCHABLE}", (before,))

    def update(self, entries: Sequence[Entry]) -> None:
        """Store changes that a search could notice."""
        self._write(entries)
        self._catalog.queue.put(IndexJob.ENTRY, [entry.id for entry in entries])

    def note(self, entries: Sequence[Entry]) -> None:
        """Store changes that concern only the crawl, unless they turn out to change who sees an entry."""
        before = [(entry.withheld, entry.nested_in) for entry in entries]
        self._write(entries)
        pairs = zip(entries, before, strict=True)
        changed = [e.id for e, old in pairs if e.searchable and (e.withheld, e.nested_in) != old]
        self._catalog.queue.put(IndexJob.ENTRY, changed)

    def _write(self, entries: Sequence[Entry]) -> None:
        if hidden := [entry.id for entry in self._screen(entries)]:
            self._withdraw(hidden)
        change_rows(self._database, _UPDATE, list(map(astuple, entries)))

    def _withdraw(self, ids: Sequence[int]) -> None:
        """Take entries out of the index, and drop their texts and their statistics."""
        change_among(self._database, f"{_ENQUEUE} {IS_SEARCHABLE} AND id IN {{}}", ids)
        for table in DEPENDENT_TABLES:
            change_among(self._database, f"DELETE FROM {table} WHERE entry_id IN {{}}", ids)

    def _screen(self, entries: Sequence[Entry]) -> list[Entry]:
        """Blank those that are hidden, and return them."""
        if not entries:
            return []
        hidden = []
        if (addresses := self._catalog.hidden.addresses()).places:
            # By its address from now on, a copy need not be fetched again to be known.
            alike = (entry.url for entry in entries if addresses.covers_content(entry))
            if copies := [url for url in alike if not addresses.covers(url)]:
                self._catalog.hidden.add(copies)
                addresses = self._catalog.hidden.addresses()
            hidden = [entry for entry in entries if addresses.covers(entry.url)]
        for entry in hidden:
            blank(entry)
        self._catalog.hidden.files.note(hidden)
        self._catalog.nesting.mark(self._source_id, entries)
        self._catalog.reviews.judge([entry for entry in entries if entry.state not in _NEVER_SHOWN])
        return hidden

    def finish(self, ids: Sequence[int]) -> None:
        """Nothing more is due for these, and nothing else about them has changed."""
        change_among(self._database, "UPDATE entries SET due = 0 WHERE id IN {}", ids)

    def finish_unchanged(self, ids: Sequence[int], now: float) -> None:
        """These pages were asked for, and are unchanged."""
        sql = "UPDATE entries SET due = 0, streak = streak + 1, fetched = ? WHERE id IN {}"
        change_among(self._database, sql, ids, now)

    def replace_text(self, entry_id: int, text: bytes) -> None:
        self._database.change("UPDATE contents SET text = ? WHERE entry_id = ?", (text, entry_id))

    def store(self, contents: Sequence[tuple[int, Content]]) -> None:
        if contents and (addresses := self._catalog.hidden.addresses()).places:
            sql, ids = "SELECT id, url FROM entries WHERE id IN {}", [id for id, _ in contents]
            hidden = {id for id, url in rows_among(self._database, sql, ids) if addresses.covers(url)}
            contents = [pair for pair in contents if pair[0] not in hidden]
        rows = [(id, content.links, content.text) for id, content in dict(contents).items()]
        change_rows(self._database, _STORE, rows)

    def forget_contents(self, ids: Sequence[int]) -> None:
        change_among(self._database, "DELETE FROM contents WHERE entry_id IN {}", ids)

    def hand_over_contents(self, old_id: int, new_id: int) -> None:
        self.forget_contents([new_id])
        self._database.change("UPDATE contents SET entry_id = ? WHERE entry_id = ?", (new_id, old_id))

    def note_moves(self, moves: Mapping[int, Entry]) -> None:
        """What refers to files by their old ids is pointed at their new entries. Then delete the old ones."""
        for store in (self._catalog.pins, self._catalog.statistics, self._catalog.follows) if moves else ():
            store.note_moves(moves)

    def delete(self, ids: Sequence[int]) -> None:
        self._withdraw(ids)
        change_among(self._database, "DELETE FROM entries WHERE id IN {}", ids)

    def delete_under(self, folder: Entry) -> int:
        """Delete everything inside a folder, and return how much of it could be found."""
        values = beneath(folder)
        found = self._database.change(f"{_ENQUEUE} {BENEATH} AND {IS_SEARCHABLE}", values)
        ids = f"SELECT id FROM entries WHERE {BENEATH}"
        for table in DEPENDENT_TABLES:
            self._database.change(f"DELETE FROM {table} WHERE entry_id IN ({ids})", values)
        self._database.change(f"DELETE FROM entries WHERE {BENEATH}", values)
        return found

    def restrict_under(self, folder: Entry) -> None:
        """Show everything inside a folder to administrators alone, until it has been listed again."""
        self._database.change(f"{_ENQUEUE} {BENEATH}", beneath(folder))
        sql = f"UPDATE entries SET permission_set = {ADMINS_ONLY} WHERE {BENEATH}"
        self._database.change(sql, beneath(folder))
        self._database.change(f"{_LIST_AGAIN} {BENEATH}", beneath(folder))

    def visit(self, ids: Sequence[int]) -> None:
        change_among(self._database, f"UPDATE entries SET due = {Due.VISIT:d} WHERE id IN {{}}", ids)

    def visit_folders(self, *, forget_digests: bool) -> None:
        version = "NULL" if forget_digests else "version"
        self._database.change(
            f"""UPDATE entries SET due = {Due.VISIT:d}, version = {version}
                WHERE source_id = ? AND type = '{FOLDER}' AND (state != 'skipped' OR reason = ?)""",
            (self._source_id, reasons.TAKEN_DOWN.stored),
        )

    def recheck_files(self, folder_ids: Sequence[int] | None = None, *, scheduled: bool = True) -> None:
        """Fetch again the files, in these folders or in all, whose last fetch failed or left a doubt.

        A `scheduled` crawl leaves a file that keeps failing its worker for a day, since each try may be slow.
        """
        sql = f"""UPDATE entries SET due = {Due.FETCH:d} WHERE recheck IS NOT NULL AND NOT gone
                  AND (streak < {MAX_QUICK_TRIES} OR abs(fetched - ?) >= ?) AND"""
        rest = time.time(), _SECONDS_BETWEEN_LATER_TRIES if scheduled else 0.0
        if folder_ids is None:
            self._database.change(f"{sql} source_id = ?", (*rest, self._source_id))
        else:
            change_among(self._database, f"{sql} folder_id IN {{}}", folder_ids, *rest)

    def remember(self, state: CrawlState) -> None:
        self._catalog.sources.set_state(self._source_id, state)


def remove_orphans(database: Database) -> int:
    """Entries without a source, and texts without an entry. Returns how many there were."""
    # Looking takes long, and must not hold up the writers.
    found = sum(database.number(f"SELECT count(*) {orphans}") for orphans in (_ENTRIES, _CONTENTS))
    if found:
        with database.transaction():
            database.change(f"INSERT INTO queue (job, subject) SELECT {IndexJob.ENTRY:d}, id {_ENTRIES}")
            database.change(f"DELETE {_ENTRIES}")
            database.change(f"DELETE {_CONTENTS}")
    return found
