"""Sources that lie inside one another.

An entry of the enclosing source is marked with each source that it lies inside, and is shown only to those
who may see all of them. The marks name sources and not audiences, so a change of audience acts at once.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import msgspec

from xunmi.catalog.database import Database, Store, change_rows
from xunmi.catalog.entries import IS_SEARCHABLE, Entries
from xunmi.catalog.queue import IndexJob, Queue
from xunmi.catalog.sources import Sources
from xunmi.model.entry import Entry
from xunmi.model.permissions import UNRESTRICTED
from xunmi.model.source import ANY_HOST, TREES, Kind, Source
from xunmi.model.urls import place_of

InnerSources = dict[str, list[int]]
"""For each place inside a source at which other sources start, their ids."""

_LOCALHOST = re.compile(r"^(?:localhost|\[::1\])(?=:|$)")
_LOGIN_HEADERS = frozenset(("Authorization", "Cookie"))
_SLASHES = re.compile("//+")


class Nesting(Store):
    def __init__(self, database: Database, sources: Sources) -> None:
        super().__init__(database)
        self._sources = sources

    def mark(self, source_id: int, entries: Sequence[Entry]) -> None:
        """Set `nested_in` on entries of one source."""
        inner = self._inner(source_id)
        for entry in entries:
            entry.nested_in = _nested_in(inner, entry) if inner else ""

    def starts_among(self, source_id: int, urls: Iterable[str]) -> list[str]:
        """Those addresses of one source at which another starts."""
        inner = self._inner(source_id)
        return [url for url in urls if _place(url) in inner]

    def count_inside(self, inner_id: int) -> list[tuple[list[int], int]]:
        """Counts of the unrestricted entries that other sources have inside this one.

        Each comes with the ids of their own source and then of all that they lie inside.
        """
        sql = f"""SELECT source_id, nested_in, count(*) FROM entries
                  WHERE source_id IN (SELECT id FROM sources WHERE nested <> '') AND nested_in LIKE ?
                  AND permission_set = {UNRESTRICTED} AND {IS_SEARCHABLE} GROUP BY source_id, nested_in"""
        rows = self._database.rows(sql, (f"%,{inner_id},%",))
        return [([id, *map(int, marks.strip(",").split(","))], int(count)) for id, marks, count in rows]

    def _inner(self, source_id: int) -> InnerSources:
        return _unpack(self._database.value("SELECT nested FROM sources WHERE id = ?", (source_id,)))

    def refresh(self) -> None:
        """Call this in each transaction that adds or removes a source, or changes where one starts."""
        sources = self._sources.all()
        found = _inner_sources(sources)
        stored: dict[int, str] = dict(self._database.rows("SELECT id, nested FROM sources"))
        before: dict[int, str] = dict(self._database.rows("SELECT id, nested_before FROM sources"))
        for source in sources:
            inner = found[source.id]
            for place, ids in _unpack(before.get(source.id)).items():
                if remaining := {*inner.get(place, ()), *ids} & stored.keys():
                    inner[place] = sorted(remaining)
            packed = msgspec.json.encode(inner, order="sorted").decode() if inner else ""
            if packed != stored[source.id]:
                self._database.change("UPDATE sources SET nested = ? WHERE id = ?", (packed, source.id))
                self._mark_again(source.id, inner)

    def keep_through_move(self, moving: Source, prefixes: Sequence[tuple[str, str]]) -> None:
        """Call this before a source's address or login changes, which may part it from another source.

        What the enclosing one has of the inner one's place stays as narrow as it was, until that is removed.
        """
        audiences = {id: audience for id, _, _, audience in self._sources.audiences()}
        tops = [(_place(old), _place(new)) for old, new in prefixes]

        def moved(place: str) -> str:
            fitting = (new + place[len(old) :] for old, new in tops if f"{place}/".startswith(f"{old}/"))
            return next(fitting, place)

        for id, nested, before in self._database.rows("SELECT id, nested, nested_before FROM sources"):
            kept: InnerSources = defaultdict(list)
            for place, ids in _unpack(nested).items():
                for inner in ids:
                    is_parted = moving.id in (id, inner) and audiences[id] != audiences[inner]
                    if is_parted or inner in _unpack(before).get(place, ()):
                        kept[moved(place) if id == moving.id else place].append(inner)
            packed = msgspec.json.encode(kept).decode() if kept else ""
            self._database.change("UPDATE sources SET nested_before = ? WHERE id = ?", (packed, id))

    def _mark_again(self, source_id: int, inner: InnerSources) -> None:
        sql = "UPDATE entries SET nested_in = new.column2 FROM (VALUES {}) AS new WHERE id = new.column1"
        for page in Entries(self._database).pages(source_id):
            changed = [(e.id, marks) for e in page if (marks := _nested_in(inner, e)) != e.nested_in]
            change_rows(self._database, sql, changed)
            Queue(self._database).put(IndexJob.ENTRY, [id for id, _ in changed])


@lru_cache(maxsize=64)
def _unpack(packed: str | None) -> InnerSources:
    return msgspec.json.decode(packed, type=InnerSources) if packed else {}


def _place(url: str) -> str:
    """Neither `www.`, FTP's usual port, this machine's other name nor a doubled slash makes another place."""
    scheme, slashes, rest = place_of(url).partition("://")
    server, slash, path = rest.partition("/")
    server = _LOCALHOST.sub("127.0.0.1", server).removeprefix("www.").removesuffix(":21")
    return scheme + slashes + server + _SLASHES.sub("/", slash + path)


def _places_above(place: str) -> Iterator[str]:
    """The place itself, and each folder above it."""
    yield place
    place = place.partition("?")[0] if place.startswith("http") else place
    while place:
        yield place
        place = place.rpartition("/")[0]


def _nested_in(inner: InnerSources, entry: Entry) -> str:
    places = (each for url in (entry.url, entry.belongs_to) if url for each in _places_above(_place(url)))
    ids = sorted({id for place in places for id in inner.get(place, ())})
    return f",{','.join(map(str, ids))}," if ids else ""


def _inner_sources(sources: Sequence[Source]) -> dict[int, InnerSources]:
    found: dict[int, InnerSources] = {source.id: {} for source in sources}
    by_login: dict[object, list[Source]] = defaultdict(list)
    for source in sources:
        # A path on a share or an SFTP server is the same file for every login.
        user = None if source.kind in (Kind.SMB, Kind.SFTP) else source.user
        by_login[source.kind, user, _LOGIN_HEADERS.intersection(source.options.headers)].append(source)
    for group in by_login.values():
        if len(group) > 1 and (kind := group[0].kind) in (*TREES, Kind.WEB):
            for outer, place, inner in _nested_sites(group) if kind == Kind.WEB else _nested_trees(group):
                found[outer.id].setdefault(place, []).append(inner.id)
    for source in sources:
        for old, new in source.state.renamed:
            if ids := found[source.id].get(_place(old)):
                found[source.id].setdefault(_place(new), []).extend(ids)
    return found


def _nested_trees(sources: Sequence[Source]) -> Iterator[tuple[Source, str, Source]]:
    """Each enclosing source, a place as its addresses spell it, and the source that starts there."""

    def places(source: Source) -> tuple[str, str]:
        """Its top as its addresses spell it, and where that really is."""
        if source.kind != Kind.FOLDER:
            return _place(source.address), _place(source.address)
        real = os.fsdecode(source.root.real_path) or source.folder
        return _place(Path(source.folder).as_uri()), _place(Path(real).as_uri())

    tops = {source.id: places(source) for source in sources}
    at: dict[str, list[Source]] = defaultdict(list)
    for source in sources:
        at[tops[source.id][1]].append(source)
    for inner in sources:
        real = tops[inner.id][1]
        for above in dict.fromkeys(_places_above(real)):
            for outer in at.get(above, ()):
                if outer is not inner:
                    yield outer, tops[outer.id][0] + real.removeprefix(above), inner


def _nested_sites(sources: Sequence[Source]) -> Iterator[tuple[Source, str, Source]]:
    """As `_nested_trees`. A site takes files from all of its server, so it encloses its neighbours too."""
    starts = {source.id: _starts(source) for source in sources}
    servers = {id: {_server(start) for start, _ in its} for id, its in starts.items()}
    spanned = {id: {p for _, folder in its for p in _places_above(folder)} for id, its in starts.items()}
    for inner in sources:
        for outer in sources:
            if outer is not inner and (outer.options.scope or servers[outer.id] & servers[inner.id]):
                # A source that spans the other's whole folder does not lie inside it, though its start may.
                places = {s if folder in spanned[outer.id] else folder for s, folder in starts[inner.id]}
                yield from ((outer, place, inner) for place in sorted(places - spanned[outer.id]))


def _starts(source: Source) -> list[tuple[str, str]]:
    """The place of each start address of a web site, and that of its folder."""
    domains = (f"http://{domain}/" for domain in source.options.scope if domain != ANY_HOST)
    urls = {source.address, *source.state.roots, *source.options.seeds, *domains}
    # A start such as /docs is its own folder once the server has redirected it to /docs/.
    return [(_place(u), _place(u.partition("?")[0].rpartition("/")[0])) for u in urls if f"{u}/" not in urls]


def _server(place: str) -> str:
    return place.split("/", 3)[2]
