"""The part of the index that one viewer may search. Everything that a search shows passes through it."""

from collections.abc import Sequence
from urllib.parse import quote

from xunmi.catalog import Catalog
from xunmi.catalog.browsing import Sight
from xunmi.catalog.entries import EntryWithText
from xunmi.catalog.queue import read_snapshot
from xunmi.index import Index, Matches
from xunmi.index import fields as f
from xunmi.index.plan import Among, Bool, Fixed, Plan, Term
from xunmi.index.tags import RESTRICTED, WITHHELD, nested_tag
from xunmi.model.entry import FOLDER, Entry
from xunmi.model.results import Sort
from xunmi.model.source import TREES
from xunmi.model.users import INTRANET, Viewer

_RESTRICTED, _WITHHELD = Term(f.TAGS, RESTRICTED), Term(f.TAGS, WITHHELD)


class Scope:
    """Read from the catalog for each request, so that a change of audience acts at once."""

    def __init__(self, catalog: Catalog, index: Index, viewer: Viewer) -> None:
        self._catalog = catalog
        self._reader = index.reader()
        self.is_admin = viewer.is_admin
        self._is_inside = viewer.may_see(INTRANET)
        # A page that was taken down would otherwise stay readable to all the world until the next crawl.
        self.shows_copies = self._is_inside or viewer.copies
        self.names: dict[int, str] = {}
        self._downloadable: set[int] = set()
        snapshot = read_snapshot(catalog.database)
        sources, has_nesting, self.vocabulary, (removed, hidden, self.incomplete) = snapshot
        forbidden = []
        for id, name, kind, audience in sources:
            if not viewer.may_see(audience) and id != viewer.previewing:
                forbidden.append(id)
                continue
            self.names[id] = name
            if kind in TREES:
                self._downloadable.add(id)
        self._conditions: list[Plan] = []
        self._closed_sources = tuple(forbidden) if has_nesting else ()
        self._excluded: list[Plan] = [Term(f.TAGS, nested_tag(id)) for id in self._closed_sources]
        if forbidden or removed:
            self._excluded.append(Among(f.SOURCE, forbidden + removed))
        if not self.is_admin:
            self._excluded.append(_RESTRICTED)
        if not self._is_inside:
            self._excluded.append(_WITHHELD)
        if hidden:
            self._excluded.append(Among(f.ID, hidden))

    @property
    def sight(self) -> Sight:
        return Sight(self.is_admin, self._is_inside, self._closed_sources)

    @property
    def ids(self) -> dict[str, int]:
        """Of the sources that the viewer may see, by name."""
        return {name: id for id, name in self.names.items()}

    def highest_id(self) -> int:
        """A rough measure of the index's size."""
        return self._catalog.entries.last_id()

    def narrow(self, condition: Plan) -> None:
        self._conditions.append(Fixed(condition))

    def search(self, plan: Plan, limit: int, offset: int = 0, sort: Sort | None = "relevance") -> Matches:
        matches = self._reader.search(self._confined(plan), limit, offset, sort)
        self.incomplete |= matches.incomplete
        return matches

    def identities(self, plan: Plan, limit: int, sort: Sort) -> tuple[Matches, list[int]]:
        matches, identities = self._reader.identities(self._confined(plan), limit, sort)
        self.incomplete |= matches.incomplete
        return matches, identities

    def count_by(self, plan: Plan, fields: Sequence[str]) -> list[dict[str | int, int]]:
        counts = self._reader.count_by(self._confined(plan), fields)
        self.incomplete |= counts.incomplete
        return counts.by_field

    def load(self, ids: Sequence[int]) -> list[EntryWithText]:
        """In the order given, less what the catalog no longer has or no longer shows this viewer."""
        stored = {pair[0].id: pair for pair in self._catalog.entries.with_text(ids) if self.shows(pair[0])}
        return [stored[id] for id in ids if id in stored]

    def load_entries(self, ids: Sequence[int]) -> dict[int, Entry]:
        return {e.id: e for e in self._catalog.entries.by_id(ids) if e.searchable and self.shows(e)}

    def shows(self, entry: Entry) -> bool:
        return (
            entry.source_id in self.names
            and (self.is_admin or not entry.permission_set)
            and not (entry.nested_in and any(id in self._closed_sources for id in entry.inner_sources))
            and (self._is_inside or not entry.withheld)
        )

    def address(self, entry: Entry) -> str:
        """An outsider gets NAME/PATH for a file of this machine, whose own path is not their business."""
        if self._is_inside or not entry.url.startswith("file:"):
            return entry.url
        return quote(self.names[entry.source_id] + entry.path) + "/" * (entry.type == FOLDER)

    def download(self, entry: Entry) -> str | None:
        return f"/get/{entry.id}" if entry.source_id in self._downloadable and entry.type != FOLDER else None

    def _confined(self, plan: Plan) -> Plan:
        return (
            Bool((plan, *self._conditions), must_not=self._excluded)
            if self._excluded or self._conditions
            else plan
        )
