"""One search from end to end."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from xunmi.catalog import Catalog
from xunmi.catalog.database import chunks
from xunmi.errors import ModelError, NotFound
from xunmi.index import Index
from xunmi.index.plan import Plan
from xunmi.messages import msg
from xunmi.model.results import Explanation, Hit, Mode, Results
from xunmi.model.users import Viewer
from xunmi.plugins import Plugins
from xunmi.search.explanations import explain_page
from xunmi.search.facets import count_facets
from xunmi.search.filters import value_filter
from xunmi.search.highlighting import Highlighter, Highlighters, highlight
from xunmi.search.hits import make_hit, missing_words, query_string
from xunmi.search.meaning import MAX_ADDED, meaning_of, without_copies
from xunmi.search.paging import Page, find_page, partial_matches
from xunmi.search.pins import PinFinder
from xunmi.search.planner import Planner
from xunmi.search.request import MAX_HITS, MAX_RESULT_WINDOW, Request, Within
from xunmi.search.scope import Scope
from xunmi.search.stored_text import StoredText
from xunmi.search.suggestions import complete, corrected
from xunmi.search.targets import Target
from xunmi.search.vocabulary import Vocabulary, build_vocabulary

if TYPE_CHECKING:
    from xunmi.search.nearness import Nearness

_log = logging.getLogger(__name__)
_SECONDS_BETWEEN_LOADS = 10.0


class Searcher:
    """Safe to share between threads."""

    def __init__(
        self, catalog: Catalog, index: Index, plugins: Plugins, load_model: Callable[[], "Nearness"]
    ) -> None:
        self._load_model, self._loading = load_model, threading.Lock()
        self._loaded: tuple[int, Nearness | None, float] = 0, None, 0.0
        self._plugins = plugins
        self._catalog = catalog
        self._index = index
        self._pins = PinFinder(catalog)
        self._vocabulary = -1, Vocabulary()

    def vocabulary(self, scope: Scope | None = None) -> Vocabulary:
        revision = scope.vocabulary if scope else self._catalog.facts["vocabulary"]
        if revision != self._vocabulary[0]:
            words = self._catalog.words
            self._vocabulary = (
                revision,
                build_vocabulary(words.lines("dictionary"), words.lines("synonyms"), self._plugins),
            )
        return self._vocabulary[1]

    def _scope(self, viewer: Viewer, within: Within) -> Scope:
        scope = Scope(self._catalog, self._index, viewer)
        for name, value in within:
            scope.narrow(value_filter(name, _without_surrogates(value), 0, scope.ids))
        return scope

    def _with_nearness(self, viewer: Viewer, within: Within) -> tuple[Scope, "Nearness | None"]:
        """The scope is incomplete if a model is enabled and cannot be loaded."""
        scope = self._scope(viewer, within)
        stamp, nearness, again = self._loaded
        if stamp != scope.meaning or (stamp and not nearness and time.monotonic() > again):
            with self._loading:
                if self._loaded == (stamp, nearness, again):
                    nearness = self._load() if scope.meaning else None
                    self._loaded = scope.meaning, nearness, time.monotonic() + _SECONDS_BETWEEN_LOADS
            scope, nearness = self._scope(viewer, within), self._loaded[1]  # With a new deadline.
        scope.incomplete |= bool(scope.meaning and not nearness)
        return scope, nearness

    def _load(self) -> "Nearness | None":
        try:
            return self._load_model()
        except ModelError as error:
            _log.warning("Searches go without meaning. %s", error)
            return None

    def similar(self, entry_id: int, viewer: Viewer, within: Within = ()) -> tuple[Hit, Results]:
        """An entry, and those that are closest to it in meaning, without copies."""
        started = time.perf_counter()
        if not (own := highlight((everywhere := self._scope(viewer, ())).load([entry_id]), ())):
            raise NotFound(msg("There is no such entry."))
        scope, nearness = self._with_nearness(viewer, within)
        if not scope.meaning:
            raise NotFound(msg("Search by meaning is not enabled."))
        hits = []
        if nearness and (vector := nearness.of_entry(entry_id, scope)) is not None:
            ids = [id for id in nearness.nearest(vector, scope, None, 5 * MAX_ADDED) if id != entry_id]
            ids = without_copies(scope, ids, [entry_id])[:MAX_ADDED]
            closeness = nearness.closeness(vector, scope, ids)
            # The index may know an entry by a text that it no longer has.
            ids = [id for id in ids if id in closeness and closeness[id].is_close]
            for each in highlight(scope.load(ids), ()):
                close = closeness[each.entry.id]
                each.show_passage(close.start, close.end, whole=scope.visibility.stored_text)
                hits.append(make_hit(each, scope))
        results = Results(len(hits), _milliseconds_since(started), scope.incomplete, None, hits, False)
        return make_hit(own[0], everywhere), results

    def complete(self, query: str, viewer: Viewer, within: Within = ()) -> list[str]:
        scope = self._scope(viewer, within)
        return complete(_without_surrogates(query), scope, self.vocabulary(scope))

    def stored_text(self, entry_id: int, query: str, mode: Mode, scope: Scope) -> StoredText:
        """Of an entry that can be found in `scope`. The caller decides whether its words may be shown."""
        if not (stored := scope.load([entry_id])):
            raise NotFound(msg("There is no such entry."))
        planner = self._plan(self._rewritten(query, mode), mode, scope)[0]
        [highlighter] = highlight(stored, planner.targets, whole=True)
        return StoredText(make_hit(highlighter, scope), highlighter)

    def count_groups(self, request: Request, viewer: Viewer) -> int:
        """How many hits can be paged through when copies are grouped."""
        scope, query = self._scope(viewer, request.within), self._rewritten(request.query, request.mode)
        planner, plan = self._plan(query, request.mode, scope)
        self._pins.take(query, request, viewer, scope, self.vocabulary(scope), plan, planner.targets)
        return len(set(scope.identities(plan, MAX_RESULT_WINDOW, request.sort)[1]))

    def planned(self, request: Request, viewer: Viewer) -> tuple[Scope, Planner, Plan]:
        """For work on all the full matches of a request."""
        scope = self._scope(viewer, request.within)
        return scope, *self._plan(self._rewritten(request.query, request.mode), request.mode, scope)

    def _rewritten(self, query: str, mode: Mode) -> str:
        rewritten: str = self._plugins.change(
            "xunmi_rewrite_query", str, query=_without_surrogates(query), mode=mode
        )
        return rewritten

    def _plan(self, query: str, mode: Mode, scope: Scope) -> tuple[Planner, Plan]:
        planner = Planner(self.vocabulary(scope), scope, mode)
        return planner, planner.plan_query(query)

    def search(self, request: Request, viewer: Viewer) -> Results:
        started = time.perf_counter()
        query = self._rewritten(request.query, request.mode)
        if request.may_use_meaning:
            scope, nearness = self._with_nearness(viewer, request.within)
        else:
            scope, nearness = self._scope(viewer, request.within), None
        planner, plan = self._plan(query, request.mode, scope)
        vocabulary, targets, meaning = self.vocabulary(scope), planner.targets, None
        pins = self._pins.take(query, request, viewer, scope, vocabulary, plan, targets)
        if nearness:
            plan_filter = Planner(vocabulary, scope).plan
            meaning = meaning_of(query, planner, scope, nearness, plan_filter, vocabulary.lexicon)
        highlighters = Highlighters(scope, targets)
        page = find_page(scope, plan, request, highlighters, vocabulary.lexicon, self._plugins, meaning)
        if request.export:
            hits = _exported(page, targets, scope, request)
            return Results(page.total, _milliseconds_since(started), scope.incomplete, None, hits, page.more)

        fillers = partial_matches(scope, planner, page, request)
        found = highlighters.of([*page.ids, *page.added, *(id for _, ids in fillers for id in ids)])
        for each in found:
            if meaning and (close := meaning.passages.get(each.entry.id)):
                each.show_passage(close.start, close.end, whole=scope.visibility.stored_text)
        full, partial = _full_and_partial(found, page, request)
        # Explanations take many calls to the index, and must not use up the deadline before this one.
        facets = count_facets(plan, scope, query, request.within) if request.facets and not pins else None
        explanations = explain_page(page, plan, fillers, planner, scope) if request.explain else {}
        hits = _hits(page, full, partial, explanations, targets, scope, request)
        # An entry that is indexed meanwhile may come as a partial match that lacks nothing.
        total = max(page.total, sum(not hit.missing for hit in hits)) if fillers else page.total
        suggestion = None
        if planner.is_plain and not total:
            suggestion = corrected(query, planner.chunks, partial, scope, vocabulary)
        took = _milliseconds_since(started)
        results = Results(total, took, scope.incomplete, suggestion, hits, page.more, facets)
        return pins.added_to(results) if pins else results


def _milliseconds_since(started: float) -> float:
    return round((time.perf_counter() - started) * 1000, 2)


def _without_surrogates(query: str) -> str:
    """A command line can hand over bytes that are no characters."""
    return query if query.isascii() else query.encode(errors="replace").decode()


def _exported(page: Page, targets: Sequence[Target], scope: Scope, request: Request) -> list[Hit]:
    """In batches, so that no more texts are in memory at once than for any other search."""
    asked = query_string(request.query, request.mode)
    batches = (highlight(scope.load(ids), targets) for ids in chunks(page.ids, MAX_HITS))
    return [make_hit(each, scope, asked) for batch in batches for each in batch]


def _full_and_partial(
    found: list[Highlighter], page: Page, request: Request
) -> tuple[list[Highlighter], list[Highlighter]]:
    """Where copies are grouped, a partial match that repeats an earlier hit is left out."""
    full_ids = set(page.ids)
    count = sum(each.entry.id in full_ids for each in found)
    if not request.group:
        return found[:count], found[count:]
    firsts = {each.entry.identity: each for each in reversed(found)}
    return found[:count], [each for each in found[count:] if firsts[each.entry.identity] is each]


def _hits(
    page: Page,
    full: Sequence[Highlighter],
    partial: Sequence[Highlighter],
    explanations: dict[int, Explanation],
    targets: Sequence[Target],
    scope: Scope,
    request: Request,
) -> list[Hit]:
    asked, hits = query_string(request.query, request.mode), []
    places = scope.load_entries([id for ids in page.copies.values() for id in ids]) if page.copies else {}
    missing: list[Sequence[str]] = [*[()] * len(full), *missing_words(partial, targets, scope)]
    for each, words in zip((*full, *partial), missing, strict=True):
        copies = [places[id] for id in page.copies.get(each.entry.id, ()) if id in places]
        explanation = explanations.get(each.entry.id)
        hits.append(make_hit(each, scope, asked, missing=words, copies=copies, explanation=explanation))
    return hits
