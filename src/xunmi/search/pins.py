"""The pinned answers of one search.

For people, a pinned document is left out of the ordinary hits of every page, so it is not shown twice and
paging stays even. The total and the facets are counted before that, and are the same as without the pin.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from xunmi.catalog import Catalog
from xunmi.index.plan import EVERYTHING, Plan, any_of
from xunmi.model.entry import Entry
from xunmi.model.pins import Pin
from xunmi.model.results import Facets, Pinned, Results
from xunmi.model.users import Viewer
from xunmi.search.facets import count_facets
from xunmi.search.highlighting import highlight
from xunmi.search.hits import make_hit, query_string
from xunmi.search.paging import with_identities
from xunmi.search.planner import Planner
from xunmi.search.request import Request
from xunmi.search.scope import Scope
from xunmi.search.syntax import And, Not
from xunmi.search.targets import Target
from xunmi.search.triggers import Triggers
from xunmi.search.vocabulary import Vocabulary

MAX_SHOWN = 5


class _Candidate(NamedTuple):
    pin: Pin
    entry: Entry | None = None
    condition: Plan = EVERYTHING
    """What the query asks of a document besides its words."""


class Answers(Struct, frozen=True):
    pinned: tuple[Pinned, ...]
    total: int
    facets: Facets | None

    def added_to(self, results: Results) -> Results:
        suggestion = None if self.total else results.suggestion
        return replace(
            results, total=self.total, facets=self.facets, pinned=self.pinned, suggestion=suggestion
        )


class PinFinder:
    """Safe to share between threads. It asks the catalog only about the pins that a query triggers."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._triggers = 0, Triggers((), Vocabulary().lexicon)

    def take(
        self,
        query: str,
        request: Request,
        viewer: Viewer,
        scope: Scope,
        vocabulary: Vocabulary,
        plan: Plan,
        targets: Sequence[Target],
    ) -> Answers | None:
        """Unless the request repeats them, `scope` leaves their documents out from now on."""
        if not scope.vocabulary or not request.limit or request.export:
            return None
        chosen: dict[object, _Candidate] = {}
        for candidate in self._visible(query, request, viewer, scope, vocabulary):
            pin, entry, _ = candidate
            same = pin.address if not entry else entry.identity if request.group else entry.id
            chosen.setdefault(same, candidate)
            if len(chosen) == MAX_SHOWN:
                break
        if not chosen:
            return None
        copies = {
            entry.id: _copies(entry, any_of([plan, condition]), scope) if request.group else []
            for _, entry, condition in chosen.values()
            if entry
        }
        pinned = () if request.offset else tuple(_as_shown(chosen.values(), copies, request, scope, targets))
        total = scope.count(plan)
        facets = count_facets(plan, scope, query, request.within) if request.facets else None
        if not request.repeat_pinned:
            scope.leave_out([*copies, *(copy.id for each in copies.values() for copy in each)])
        return Answers(pinned, total, facets)

    def _visible(
        self, query: str, request: Request, viewer: Viewer, scope: Scope, vocabulary: Vocabulary
    ) -> Iterator[_Candidate]:
        """The triggered pins that this viewer may see under these filters, each with its document."""
        revision, triggers = self._triggers
        if revision != scope.vocabulary:
            triggers = Triggers(self._catalog.pins.all(), vocabulary.lexicon)
            self._triggers = scope.vocabulary, triggers
        matching = triggers.matching(query, exact=request.mode == "exact")
        pins = self._catalog.pins.among(list({id for id, _ in matching}))
        for id, branch in matching:
            if not (pin := pins.get(id)):
                continue
            if pin.is_link:
                is_filtered = request.within or not all(isinstance(each, Not) for each in branch.conditions)
                is_hidden = self._catalog.hidden.addresses().covers(pin.address)
                if pin.is_for(viewer) and not is_filtered and not is_hidden:
                    yield _Candidate(pin)
            elif (entry := self._catalog.pins.document(pin)) and scope.visibility.allows(entry):
                planner = Planner(vocabulary, scope, request.mode)
                condition = planner.plan(And(branch.conditions)) if branch.conditions else EVERYTHING
                if scope.search_among(condition, [entry.id]).total:
                    yield _Candidate(pin, entry, condition)


def _as_shown(
    chosen: Iterable[_Candidate],
    copies: dict[int, list[Entry]],
    request: Request,
    scope: Scope,
    targets: Sequence[Target],
) -> Iterator[Pinned]:
    asked = query_string(request.query, request.mode)
    found = {each.entry.id: each for each in highlight(scope.load(list(copies)), targets)}
    for pin, entry, _ in chosen:
        if not entry:
            yield Pinned(pin.title, pin.address, pin.description)
        elif entry.id in found:
            hit = make_hit(found[entry.id], scope, asked, copies=copies[entry.id])
            yield Pinned(hit.heading, hit.url, pin.description, hit)


def _copies(entry: Entry, plan: Plan, scope: Scope) -> list[Entry]:
    """The other entries with the same content, which would otherwise be full or partial matches."""
    alike = with_identities(scope, plan, {entry.identity}, "relevance")
    return list(scope.load_entries([id for id in alike if id != entry.id]).values())
