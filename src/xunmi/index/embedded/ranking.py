"""The best matches of a plan in one commit, and their number.

Tantivy scores every match by every clause. So where a query has very many matches, a cheaper one with the
same matches counts them and picks the candidates, and only those are ranked in full.
"""

from typing import NamedTuple

import tantivy
from msgspec.structs import replace
from tantivy import Query, Searcher

from xunmi.index import Matches
from xunmi.index import fields as f
from xunmi.index.embedded.permissions import MAX_MATCHES_READ, MAX_WORK_TRIED, split_filter
from xunmi.index.embedded.queries import Known, Translation, count_of, integers
from xunmi.index.plan import Among, Bool, Fixed, Phrase, Plan, Prefix, Term, narrowed
from xunmi.index.tags import ORDINARY_FACTOR
from xunmi.model.results import Sort

CANDIDATES = 100
MAX_MATCHES_RANKED = 20_000
# Ranking the candidates takes about as long as reading this many occurrences.
MIN_WORK_SAVED = 200_000
# Reading the static score doubles the cost of a match. Beyond this many, only the candidates get theirs.
MAX_MATCHES_WEIGHTED = 500_000
_MIN_SHARE_OF_COMMONEST = 0.9
_ORDERS = {
    sort: (field, tantivy.Order.Desc if descending else tantivy.Order.Asc)
    for sort, (field, descending) in f.ORDERS.items()
}


class View(NamedTuple):
    """One commit."""

    commit: tuple[int, ...]
    searcher: tantivy.Searcher
    known: Known
    stamp: int | None
    all_ordinary: bool
    """Then no weight need be read, which is a fifth of the work for each match."""


def search(
    view: View, plan: Plan, limit: int, offset: int, sort: Sort | None
) -> tuple[Matches, list[tantivy.DocAddress]]:
    searcher = view.searcher
    (plan, sets), translation = split_filter(plan), Translation(searcher, view.known)
    if (query := translation.of(plan)) is None:
        return Matches(0, [], []), []
    result = None
    if sets and translation.work <= MAX_WORK_TRIED:
        result = _top(view, query, MAX_MATCHES_READ, 0, sort)
    if sets and result and count_of(result) <= MAX_MATCHES_READ:
        allowed = sets.among(searcher, result.hits)
        total, hits = len(allowed), allowed[offset : offset + limit]
    elif sort == "relevance" and (cheaper := _cheaper(view, plan, translation.work)):
        rough, is_weighted = cheaper
        wanted, order = max(offset + limit, CANDIDATES), sort if is_weighted else None
        results = [_top(view, sets.applied(each) if sets else each, wanted, 0, order) for each in rough]
        total = sum(map(count_of, results))
        hits = sorted((hit for each in results for hit in each.hits), key=lambda hit: -hit[0])
        if offset < CANDIDATES and limit and hits:
            ids = integers(searcher, f.ID, [place for _, place in hits[:CANDIDATES]])
            if in_full := Translation(searcher, view.known).of(_restricted(plan, Among(f.ID, ids))):
                hits[:CANDIDATES] = _top(view, in_full, CANDIDATES, 0, sort).hits
        hits = hits[offset : offset + limit]
    else:
        result = _top(view, sets.applied(query) if sets else query, limit, offset, sort)
        total, hits = count_of(result), result.hits[:limit]
    factor = ORDINARY_FACTOR if sort and view.all_ordinary else 1
    places = [place for _, place in hits]
    scores = [] if sort in _ORDERS else [score * factor for score, _ in hits]
    return Matches(total, integers(searcher, f.ID, places), scores), places


def _cheaper(view: View, plan: Plan, work: int) -> tuple[list[Query], bool] | None:
    """The queries that pick candidates, if that saves time, and whether they take static scores."""
    if work <= MIN_WORK_SAVED:
        return None
    matches = _estimate_matches(plan, view.searcher, view.known)
    if matches <= MAX_MATCHES_RANKED:
        return None
    rough, is_huge = _without_costly_bonuses(plan), matches > MAX_MATCHES_WEIGHTED
    parts = _split_by_commonest(rough, view) if is_huge else [rough]
    translations = [Translation(view.searcher, view.known) for _ in parts]
    queries = list(filter(None, map(Translation.of, translations, parts)))
    is_weighted = view.all_ordinary or not is_huge
    saves_time = work - translations[0].work > MIN_WORK_SAVED or not is_weighted or len(parts) > 1
    return (queries, is_weighted) if saves_time else None


def _split_by_commonest(plan: Plan, view: View) -> list[Plan]:
    """Plans that share the matches out among them, with the same scores.

    Tantivy reads one list far quicker than a union. So where one part has nearly all matches of a union, it
    is required in one plan and excluded from the other.
    """
    match plan:
        case Bool(must=[Bool(must=[], should=[_, _, *_], must_not=[], least=1, boost=1) as union, *rest]):
            counts = [_estimate_matches(part, view.searcher, view.known) for part in union.should]
            if max(counts) >= _MIN_SHARE_OF_COMMONEST * sum(counts) and not plan.least:
                others = list(union.should)
                commonest = others.pop(counts.index(max(counts)))
                return [
                    replace(plan, must=[commonest, *rest], should=[*others, *plan.should], recurs=False),
                    replace(plan, must=[Bool((), others, [commonest], least=1), *rest], recurs=False),
                ]
        case Bool(must=[Bool(recurs=False) as first, *rest]):
            parts = _split_by_commonest(first, view)
            return [replace(plan, must=[part, *rest], recurs=False) for part in parts]
    return [plan]


def _top(view: View, query: Query, limit: int, offset: int, sort: Sort | None) -> tantivy.SearchResult:
    wanted = max(limit, 1)  # Tantivy panics at 0.
    if sort in _ORDERS:
        field, order = _ORDERS[sort]
        return view.searcher.search(query, wanted, offset=offset, order_by_field=field, order=order)
    weight = None if view.all_ordinary else sort and f.WEIGHT
    return view.searcher.search(query, wanted, offset=offset, weight_by_field=weight)


def _restricted(plan: Plan, candidates: Plan) -> Plan:
    """Tantivy ranks thousands of entries at each step through a union, so each half gets the condition."""
    match plan:
        case Bool(must=[Bool(recurs=False) as first, *rest]):
            return replace(plan, must=[_restricted(first, candidates), *rest], recurs=False)
        case Bool(must=[], should=[_, _], least=1, recurs=False):
            return replace(plan, should=[_restricted(half, candidates) for half in plan.should])
    return narrowed(plan, candidates)


def _estimate_matches(plan: Plan, searcher: Searcher, known: Known) -> int:
    """Too many rather than too few."""
    match plan:
        case Term():
            return known(plan)[1]
        case Phrase():
            return min(known(Term(plan.field, term))[1] for _, term in plan.terms)
        case Fixed():
            return _estimate_matches(plan.plan, searcher, known)
        case Bool() if plan.must:
            return min(_estimate_matches(part, searcher, known) for part in plan.must)
        case Bool() if plan.least:
            return sum(_estimate_matches(part, searcher, known) for part in plan.should)
        case Among():
            return sum(searcher.doc_freq(plan.field, value) for value in plan.values)
        case Prefix():
            return sum(entries for _, entries in searcher.terms_with_prefix(plan.field, plan.text))
    return searcher.num_docs


def _without_costly_bonuses(plan: Plan) -> Plan:
    """Nearness reads the positions in every match, and a bonus for lacking something visits every entry."""
    if not isinstance(plan, Bool) or plan.recurs:
        return plan
    should = [part for part in plan.should if plan.least or not _is_costly(part)]
    must, should = (list(map(_without_costly_bonuses, parts)) for parts in (plan.must, should))
    return replace(plan, must=must, should=should)


def _is_costly(bonus: Plan) -> bool:
    match bonus:
        case Phrase():
            return bonus.slop > 0
        case Fixed(Bool(must=[], least=0)):
            return True
    return False
