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
from xunmi.search.facets import count_facets
from xunmi.search.filters import value_filter
from xunmi.search.highlighting import Highlighter, Inspector, inspect
from xunmi.search.hits import explain, make_hit, missing_words, query_string
from xunmi.search.meaning import MAX_ADDED, meaning_of, without_copies
from xunmi.search.paging import find_page
from xunmi.search.pins import PinFinder
from xunmi.search.planner import Planner
from xunmi.search.request import MAX_HITS, MAX_RESULT_WINDOW, Request, Within
from xunmi.search.scope import Scope
from xunmi.search.stored_text import StoredText
from xunmi.search.suggestions import complete, corrected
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
            scope.narrow(value_filter(name, _sound(value), 0, scope.ids))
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
        if not (own := inspect((everywhere := self._scope(viewer, ())).load([entry_id]), ())):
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
            for each in inspect(scope.load(ids), ()):
                close = closeness[each.entry.id]
                each.show_passage(close.start, close.end, whole=scope.visibility.stored_text)
                hits.append(make_hit(each, scope, [], (), None))
        results = Results(len(hits), _milliseconds_since(started), scope.incomplete, None, hits, False)
        return make_hit(own[0], everywhere, [], (), None), results

    def complete(self, query: str, viewer: Viewer, within: Within = ()) -> list[str]:
        scope = self._scope(viewer, within)
        return complete(_sound(query), scope, self.vocabulary(scope))

    def stored_text(self, entry_id: int, query: str, mode: Mode, scope: Scope) -> StoredText:
        """Of an entry that can be found in `scope`. The caller decides whether its words may be shown."""
        if not (stored := scope.load([entry_id])):
            raise NotFound(msg("There is no such entry."))
        planner = self._plan(self._rewritten(query, mode), mode, scope)[0]
        [inspection] = inspect(stored, planner.targets, whole=True)
        return StoredText(make_hit(inspection, scope, [], (), None), inspection)

    def count_groups(self, request: Request, viewer: Viewer) -> int:
        """How many hits can be paged through when copies are grouped."""
        scope, planner, plan = self.planned(request, viewer)
        query = self._rewritten(request.query, request.mode)
        self._pins.take(query, request, viewer, scope, self.vocabulary(scope), plan, planner.targets)
        return len(set(scope.identities(plan, MAX_RESULT_WINDOW, request.sort)[1]))

    def planned(self, request: Request, viewer: Viewer) -> tuple[Scope, Planner, Plan]:
        """For work on all the full matches of a request."""
        scope = self._scope(viewer, request.within)
        return scope, *self._plan(self._rewritten(request.query, request.mode), request.mode, scope)

    def _rewritten(self, query: str, mode: Mode) -> str:
        rewritten: str = self._plugins.change("xunmi_rewrite_query", str, query=_sound(query), mode=mode)
        return rewritten

    def _plan(self, query: str, mode: Mode, scope: Scope) -> tuple[Planner, Plan]:
        planner = Planner(self.vocabulary(scope), scope, mode)
        return planner, planner.plan_query(query)

    def search(self, request: Request, viewer: Viewer) -> Results:
        started = time.perf_counter()
        query = self._rewritten(request.query, request.mode)
        asked = query_string(_sound(request.query), request.mode)
        if request.may_use_meaning:
            scope, nearness = self._with_nearness(viewer, request.within)
        else:
            scope, nearness = self._scope(viewer, request.within), None
        planner, plan = self._plan(query, request.mode, scope)
        pins = self._pins.take(query, request, viewer, scope, self.vocabulary(scope), plan, planner.targets)
        plain, meaning = planner.is_plain, None
        lexicon = self.vocabulary(scope).lexicon
        if nearness:
            plan_filter = Planner(self.vocabulary(scope), scope).plan
            meaning = meaning_of(query, planner, scope, nearness, plan_filter, lexicon)
        inspector = Inspector(scope, planner.targets)
        page = find_page(scope, plan, request, inspector, lexicon, self._plugins, meaning)
        if request.export:
            # In batches, so that no more texts are in memory at once than for any other search.
            batches = (inspect(scope.load(ids), planner.targets) for ids in chunks(page.ids, MAX_HITS))
            hits = [make_hit(each, scope, [], (), None, asked) for batch in batches for each in batch]
            return Results(page.total, _milliseconds_since(started), scope.incomplete, None, hits, page.more)
        ids, loosely = [*page.ids, *page.added], []
        if request.explain and page.added and plain:
            loosely += [(looser, page.added) for looser in planner.partials()][::-1]
        if plain and request.offset == 0 and max(page.total, len(ids)) < request.limit:
            shown = {*ids, *(id for copies in page.copies.values() for id in copies)}
            for looser in planner.partials():
                others = [
                    id for id in scope.search(looser, request.limit + len(shown)).ids if id not in shown
                ]
                loosely.append((looser, others := others[: request.limit - len(ids)]))
                ids += others
                shown.update(others)
                if len(ids) == request.limit:
                    break
        inspections = inspector.of(ids)
        for each in inspections if meaning else ():
            if meaning and (close := meaning.passages.get(each.entry.id)):
                each.show_passage(close.start, close.end, whole=scope.visibility.stored_text)
        whole = [each for each in inspections if each.entry.id in page.ids]
        partial = _distinct(inspections[len(whole) :], whole) if request.group else inspections[len(whole) :]

        # Explanations take many calls to the index, and must not use up the deadline before this one.
        facets = count_facets(plan, scope, query, request.within) if request.facets and not pins else None
        reasons: dict[int, Explanation] = {}
        for each_plan, found in [(plan, page.ids), *loosely] if request.explain else ():
            reasons |= explain(each_plan, found, scope, page.straddling, planner.targets)
        elsewhere = [id for copies in page.copies.values() for id in copies]
        places = scope.load_entries(elsewhere) if elsewhere else {}
        hits = []
        for each in whole:
            copies = (
                [places[id] for id in page.copies.get(each.entry.id, ()) if id in places] if places else ()
            )
            hits.append(make_hit(each, scope, [], copies, reasons.get(each.entry.id), asked))
        for each, missing in zip(partial, missing_words(partial, planner.targets, scope), strict=True):
            hits.append(make_hit(each, scope, missing, (), reasons.get(each.entry.id), asked))
        suggestion = None
        if plain and not page.total:
            suggestion = corrected(query, planner.chunks, partial, scope, self.vocabulary(scope))
        took = _milliseconds_since(started)
        results = Results(page.total, took, scope.incomplete, suggestion, hits, page.more, facets)
        return pins.added_to(results) if pins else results


def _milliseconds_since(started: float) -> float:
    return round((time.perf_counter() - started) * 1000, 2)


def _sound(query: str) -> str:
    """A command line can hand over bytes that are no characters."""
    return query if query.isascii() else query.encode(errors="replace").decode()


def _distinct(partial: Sequence[Highlighter], whole: Sequence[Highlighter]) -> list[Highlighter]:
    firsts: dict[int, Highlighter] = {}
    for each in (*whole, *partial):
        firsts.setdefault(each.entry.identity, each)
    return [each for each in partial if firsts[each.entry.identity] is each]
