"""The statements with which a source that has moved gets its new addresses. All run in one transaction."""

from collections.abc import Callable, Iterator, Sequence

from xunmi.catalog import Catalog
from xunmi.catalog.database import KEY, change_rows, chunks
from xunmi.model.entry import Entry
from xunmi.model.moves import Move
from xunmi.model.urls import place_of

_ENTRIES_AT_ONCE = 2000


def take_entries(catalog: Catalog, source_id: int) -> Iterator[list[Entry]]:
    """All of a source's entries, each of which must then be stored again or deleted.

    Their addresses are set aside meanwhile, so that one may take the address that another still has.
    """
    database = catalog.database
    database.change("UPDATE entries SET url = ' ' || url WHERE source_id = ?", (source_id,))
    ids = database.column("SELECT id FROM entries WHERE source_id = ? ORDER BY id", (source_id,))
    for part in chunks(ids, _ENTRIES_AT_ONCE):
        entries = catalog.entries.by_id(part)
        for entry in entries:
            entry.url = entry.url[1:]
        yield entries


def has_twin_paths(catalog: Catalog, source_id: int) -> bool:
    """Whether two of its entries differ only in the encoding of their names."""
    sql = "SELECT count(*) - count(DISTINCT path) FROM entries WHERE source_id = ?"
    return bool(catalog.database.number(sql, (source_id,)))


def replace_links(catalog: Catalog, links: Sequence[tuple[int, bytes]]) -> None:
    sql = "UPDATE contents SET links = new.column2 FROM (VALUES {}) AS new WHERE entry_id = new.column1"
    change_rows(catalog.database, sql, links)


def move_hidden(catalog: Catalog, move: Move) -> None:
    """The old addresses stay hidden too. Each names the other, so that letting one in lets in both."""
    database, hidden = catalog.database, catalog.hidden
    copy = """INSERT INTO hidden_contents SELECT ?, content, with_copies FROM hidden_contents
              WHERE place = ? ON CONFLICT DO NOTHING"""
    for place, address, subtree, origin in database.rows(
        "SELECT place, address, subtree, moved_from FROM hidden ORDER BY id"
    ):
        if (new := move.hidden_address(address, subtree=subtree)) and place_of(new) != place:
            database.change(copy, (place_of(new), place))
            hidden.add([new], subtree=bool(subtree), moved_from=origin or place)
            if move.hidden_address(address, subtree=False):
                sql = f"UPDATE hidden SET moved_from = ? WHERE place{KEY} = ?{KEY}"
                database.change(sql, (place_of(new), place))
    _move_column(catalog, "hidden_files", "url", move.url)


def move_pins(catalog: Catalog, move: Move) -> None:
    _move_column(catalog, "pins", "address", move.url, "entry_id IS NOT NULL")
    _move_column(catalog, "pins", "address", move.link, "entry_id IS NULL")


def _move_column(
    catalog: Catalog, table: str, column: str, moved: Callable[[str], str], condition: str = "TRUE"
) -> None:
    rows = catalog.database.rows(f"SELECT id, {column} FROM {table} WHERE {condition}")
    sql = f"UPDATE {table} SET {column} = new.column2 FROM (VALUES {{}}) AS new WHERE id = new.column1"
    change_rows(catalog.database, sql, [(id, moved(url)) for id, url in rows])


def released_addresses(catalog: Catalog) -> set[str]:
    return set(catalog.database.column("SELECT address FROM reviews"))


def move_releases(
    catalog: Catalog, old: Entry, new: Entry, keys: Sequence[Callable[[Entry], str | None]]
) -> None:
    """A release stays at the old address only if another source has an entry there."""
    database = catalog.database
    sql = "INSERT INTO reviews (review, address, moment) SELECT ?, ?, moment FROM reviews WHERE review = ?"
    for key in keys:
        if new_key := key(new):
            database.change(f"{sql} ON CONFLICT DO NOTHING", (new_key, new.url, key(old) or ""))
    others = [id for id, *_ in catalog.sources.audiences() if id != old.source_id]
    if not any(catalog.entries.ids_by_url(id, [old.url]) for id in others):
        for key in keys:
            database.change("DELETE FROM reviews WHERE review = ?", (key(old) or "",))
