"""One search from end to end."""

import time
from collections.abc import Sequence

from xunmi.catalog import Catalog
from xunmi.catalog.database import chunks
from xunmi.errors import NotFound
from xunmi.index import Index
from xunmi.index.plan import Plan
from xunmi.messages import msg
from xunmi.model.results import Explanation, Mode, Results
from xunmi.model.users import Viewer
from xunmi.plugins import Plugins
from xunmi.search.facets import count_facets
from xunmi.search.filters import value_filter
from xunmi.search.highlighting import Highlighter, inspect
from xunmi.search.hits import explain, make_hit, missing_words, query_string
from xunmi.search.paging import find_page
from xunmi.search.planner import Planner
from xunmi.search.request import MAX_HITS, MAX_RESULT_WINDOW, Request, Within
from xunmi.search.scope import Scope
from xunmi.search.stored_text import StoredText
from xunmi.search.suggestions import complete, corrected
from xunmi.search.vocabulary import Vocabulary, build_vocabulary


class Searcher:
    """Safe to share between threads."""

    def __init__(self, catalog: Catalog, index: Index, plugins: Plugins) -> None:
        self._plugins = plugins
        self._catalog = catalog
        self._index = index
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
        scope = self._scope(viewer, request.within)
        plan = self._plan(self._rewritten(request.query, request.mode), request.mode, scope)[1]
        return len(set(scope.identities(plan, MAX_RESULT_WINDOW, request.sort)[1]))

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
        scope = self._scope(viewer, request.within)
        planner, plan = self._plan(query, request.mode, scope)
        plain = planner.is_plain
        page = find_page(scope, plan, request, planner.targets, self._plugins)
        if request.export:
            # In batches, so that no more texts are in memory at once than for any other search.
            batches = (inspect(scope.load(ids), planner.targets) for ids in chunks(page.ids, MAX_HITS))
            hits = [make_hit(each, scope, [], (), None, asked) for batch in batches for each in batch]
            return Results(page.total, _milliseconds_since(started), scope.incomplete, None, hits, page.more)
        ids, loosely = list(page.ids), []
        if plain and request.offset == 0 and page.total < request.limit:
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
        inspections = inspect(scope.load(ids), planner.targets)
        whole = [each for each in inspections if each.entry.id in page.ids]
        partial = _distinct(inspections[len(whole) :], whole) if request.group else inspections[len(whole) :]

        # Explanations take many calls to the index, and must not use up the deadline before this one.
        facets = count_facets(plan, scope, query, request.within) if request.facets else None
        reasons: dict[int, Explanation] = {}
        for each_plan, found in [(plan, page.ids), *loosely] if request.explain else ():
            reasons |= explain(each_plan, found, scope)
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
        return Results(page.total, took, scope.incomplete, suggestion, hits, page.more, facets)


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
