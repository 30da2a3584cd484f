"""All that a followed query finds now, to compare with what it found at the last visit.

No date or id can tell what is new: a file's name is indexed before its text, OCR comes later still, an edit
can make an old document match, and rights change. So a visit stores the whole set of matches.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xunmi.catalog.follows import Follows
from xunmi.errors import UsageError
from xunmi.messages import msg
from xunmi.model.follows import SavedQuery, Seen
from xunmi.model.results import Hit
from xunmi.model.users import Viewer
from xunmi.search.highlighting import highlight
from xunmi.search.hits import make_hit, query_string
from xunmi.search.request import MAX_RESULT_WINDOW, Request, filters
from xunmi.search.searcher import Searcher


class Match(NamedTuple):
    id: int
    first_id: int
    """The id that it had before any move."""
    identity: int

    def is_in(self, documents: Seen) -> bool:
        return self.first_id in documents.ids or self.identity in documents.identities


def documents_of(matches: Sequence[Match]) -> Seen:
    return Seen(frozenset(each.first_id for each in matches), frozenset(each.identity for each in matches))


class Findings:
    """The full matches that a viewer can find, the latest first."""

    def __init__(self, searcher: Searcher, follows: Follows, search: SavedQuery, viewer: Viewer) -> None:
        within = filters(search.source, search.type, search.folder, search.year)
        self._search = search
        self._scope, self._planner, plan = searcher.planned(
            Request(search.query, search.mode, within=within), viewer
        )
        if self._scope.count(plan) > MAX_RESULT_WINDOW:
            raise UsageError(
                msg(
                    "A query with more than {most:,} results cannot be followed. Add words or filters.",
                    most=MAX_RESULT_WINDOW,
                )
            )
        found, identities = self._scope.identities(plan, MAX_RESULT_WINDOW, "date")
        self.matches = list(map(Match, found.ids, follows.first_ids(found.ids), identities))
        self.incomplete = self._scope.incomplete

    def among(self, documents: Seen) -> list[Match]:
        return list(self._distinct([each for each in self.matches if each.is_in(documents)]))

    def beyond(self, documents: Seen) -> list[Match]:
        # A copy of a known document is not new either, even if that has been edited since.
        known = {each.identity for each in self.matches if each.is_in(documents)}
        return list(self._distinct([each for each in self.matches if each.identity not in known]))

    def _distinct(self, matches: Sequence[Match]) -> Iterator[Match]:
        """One of each content, less what the index still has and the catalog no longer shows."""
        visible, passed = self._scope.load_entries([each.id for each in matches]), set()
        for each in matches:
            if each.id in visible and each.identity not in passed:
                passed.add(each.identity)
                yield each

    def hits(self, matches: Sequence[Match]) -> list[Hit]:
        asked = query_string(self._search.query, self._search.mode)
        found = highlight(self._scope.load([each.id for each in matches]), self._planner.targets)
        return [make_hit(each, self._scope, asked) for each in found]
