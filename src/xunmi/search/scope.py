"""The part of the index that one viewer may search. Everything that a search shows passes through it."""

import heapq
from collections.abc import Sequence
from itertools import islice
from urllib.parse import quote

from msgspec.structs import replace

from xunmi.auth.rights import rights_of
from xunmi.auth.visibility import visibility_of
from xunmi.catalog import Catalog
from xunmi.catalog.entries import EntryWithText
from xunmi.catalog.snapshot import read_snapshot
from xunmi.index import Index, Matches
from xunmi.index import fields as f
from xunmi.index.plan import Among, Bool, Fixed, Plan, narrowed
from xunmi.index.tags import excluded_by, required_by
from xunmi.model.entry import FOLDER, Entry
from xunmi.model.filetypes import DRAWN_TYPES
from xunmi.model.results import Sort
from xunmi.model.share_paths import ShownRoot
from xunmi.model.source import TREES, Kind
from xunmi.model.urls import INTERNAL_SCHEMES
from xunmi.model.users import Viewer


class Scope:
    """Read from the catalog for each request, so that a change of audience acts at once."""

    def __init__(self, catalog: Catalog, index: Index, viewer: Viewer) -> None:
        self._catalog = catalog
        self._reader = index.reader()
        (
            sources,
            has_nesting,
            self.vocabulary,
            permissions,
            self.meaning,
            (removed, hidden, self.incomplete),
            self.weights,
            self._former_names,
        ) = read_snapshot(catalog.database)
        audiences = [(id, audience) for id, _, _, audience in sources]
        rights = rights_of(catalog, None if viewer.is_admin else viewer.identity, permissions)
        self.visibility = visibility_of(viewer, audiences, rights, has_nesting=has_nesting)
        self.names = {id: name for id, name, _, _ in sources if id in self.visibility.sources}
        self._kinds = {id: kind for id, _, kind, _ in sources}
        self._conditions = required_by(self.visibility)
        self._shown_roots: dict[int, ShownRoot | None] = {}
        self._excluded = excluded_by(self.visibility)
        # The index may still have what has just been removed or hidden.
        self._excluded += [Among(field, ids) for field, ids in ((f.SOURCE, removed), (f.ID, hidden)) if ids]

    @property
    def ids(self) -> dict[str, int]:
        """Of the sources that the viewer may see, by name. A name that one had before still counts."""
        former = {name: id for name, id in self._former_names.items() if id in self.names}
        return former | {name: id for id, name in self.names.items()}

    @property
    def is_narrowed(self) -> bool:
        """Whether it may leave out any entry of the index."""
        return bool(self._conditions or self._excluded)

    def highest_id(self) -> int:
        """A rough measure of the index's size."""
        return self._catalog.entries.last_id()

    def narrow(self, condition: Plan) -> None:
        self._conditions.insert(0, Fixed(condition))  # An engine looks for the permission sets at the end.

    def leave_out(self, ids: Sequence[int]) -> None:
        self._excluded += [Among(f.ID, ids)] if ids else []

    def search(self, plan: Plan, limit: int, offset: int = 0, sort: Sort | None = "relevance") -> Matches:
        if self.weights and sort == "relevance":
            matches = self._weighted(plan, offset + limit)[0]
            return replace(matches, ids=matches.ids[offset:], scores=matches.scores[offset:])
        matches = self._reader.search(self._confined(plan), limit, offset, sort)
        self.incomplete |= matches.incomplete
        return matches

    def count(self, plan: Plan) -> int:
        return self.search(plan, 0, sort=None).total

    def search_among(self, plan: Plan, ids: Sequence[int], sort: Sort | None = None) -> Matches:
        return self.search(narrowed(plan, Among(f.ID, ids)), len(ids), sort=sort)

    def identities(self, plan: Plan, limit: int, sort: Sort) -> tuple[Matches, list[int]]:
        if self.weights and sort == "relevance":
            return self._weighted(plan, limit)
        return self._identities(plan, limit, sort)

    def _identities(self, plan: Plan, limit: int, sort: Sort) -> tuple[Matches, list[int]]:
        matches, identities = self._reader.identities(self._confined(plan), limit, sort)
        self.incomplete |= matches.incomplete
        return matches, identities

    def _weighted(self, plan: Plan, limit: int) -> tuple[Matches, list[int]]:
        """Sources of the same weight are searched together, so a new weight needs no new index."""
        sources: dict[float, list[int]] = {}
        for id in self.names:
            sources.setdefault(self.weights.get(id, 1), []).append(id)
        total, rankings = 0, []
        for weight, ids in sources.items():
            matches, identities = self._identities(narrowed(plan, Among(f.SOURCE, ids)), limit, "relevance")
            total += matches.total
            scores = [weight * score for score in matches.scores]
            rankings.append(zip(matches.ids, scores, identities, strict=True))
        best = list(islice(heapq.merge(*rankings, key=lambda match: -match[1]), limit))
        matches = Matches(total, [id for id, _, _ in best], [score for _, score, _ in best], self.incomplete)
        return matches, [identity for _, _, identity in best]

    def count_by(self, plan: Plan, fields: Sequence[str]) -> list[dict[str | int, int]]:
        counts = self._reader.count_by(self._confined(plan), fields)
        self.incomplete |= counts.incomplete
        return counts.by_field

    def load(self, ids: Sequence[int]) -> list[EntryWithText]:
        """In the order given, less what the catalog no longer has or no longer shows this viewer."""
        stored = {
            pair[0].id: pair
            for pair in self._catalog.entries.with_text(ids)
            if self.visibility.allows(pair[0])
        }
        return [stored[id] for id in ids if id in stored]

    def load_entries(self, ids: Sequence[int]) -> dict[int, Entry]:
        return {
            e.id: e for e in self._catalog.entries.by_id(ids) if e.searchable and self.visibility.allows(e)
        }

    def address(self, entry: Entry) -> str:
        """An outsider gets NAME/PATH where the address would name a path or a server of the inside."""
        if self.visibility.server_paths or not entry.url.startswith(INTERNAL_SCHEMES):
            return entry.url
        return quote(self.names[entry.source_id] + entry.path) + "/" * (entry.type == FOLDER)

    def shown_path(self, entry: Entry) -> str | None:
        if not self.visibility.server_paths or not self._is_in_a_tree(entry):
            return None
        if entry.source_id not in self._shown_roots:
            self._shown_roots[entry.source_id] = self._catalog.sources.shown_root(entry.source_id)
        root = self._shown_roots[entry.source_id]
        return root.show(entry.path) if root else None

    def download(self, entry: Entry) -> str | None:
        return f"/get/{entry.id}" if self._is_in_a_tree(entry) and entry.type != FOLDER else None

    def has_pictures(self, entry: Entry) -> bool:
        """Whether a preview draws its pages.

        A web site's file has no download whose checks could apply, and may have been fetched with the
        source's login. So it is drawn only for those who may see what has not been checked.
        """
        if entry.type not in DRAWN_TYPES:
            return False
        if self._is_in_a_tree(entry):
            return True
        is_on_site = self._kinds.get(entry.source_id) == Kind.WEB
        return is_on_site and self.visibility.unreviewed and self.visibility.stored_text

    def _is_in_a_tree(self, entry: Entry) -> bool:
        return self._kinds.get(entry.source_id) in TREES

    def _confined(self, plan: Plan) -> Plan:
        return (
            Bool((plan, *self._conditions), must_not=self._excluded)
            if self._excluded or self._conditions
            else plan
        )
