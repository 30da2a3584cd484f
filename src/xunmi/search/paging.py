"""Which entries are on a page: the full matches, reordered and with copies grouped, and then partial ones."""

from collections.abc import Sequence, Set
from itertools import chain

from msgspec import Struct

from xunmi.index import Matches
from xunmi.index import fields as f
from xunmi.index.plan import Among, Plan, narrowed
from xunmi.model.results import Sort
from xunmi.plugins import Plugins
from xunmi.search.highlighting import Highlighter, Highlighters
from xunmi.search.meaning import MAX_ADDED, Meaning
from xunmi.search.planner import Planner
from xunmi.search.request import MAX_RESULT_WINDOW, Request
from xunmi.search.scope import Scope
from xunmi.search.targets import Target
from xunmi.search.whole_words import Straddling, find_straddling, share_lost, words_of
from xunmi.text.folding import fold
from xunmi.text.lexicon import Lexicon

# Word boundaries, meaning, fuzzy mode and plugins reorder the same first matches for any page, which keeps
# paging stable.
_REORDERED = 100
_MAX_COPIES = 200

Fillers = list[tuple[Plan, list[int]]]
"""Ever looser plans, each with the ids that it adds to a page."""


class Page(Struct, frozen=True):
    total: int
    ids: list[int]
    more: bool
    copies: dict[int, list[int]] = {}
    added: list[int] = []
    """What follows the full matches on this page, by meaning or by some of the words."""
    straddling: Straddling = {}


def find_page(
    scope: Scope,
    plan: Plan,
    request: Request,
    highlighters: Highlighters,
    lexicon: Lexicon,
    plugins: Plugins,
    meaning: Meaning | None,
) -> Page:
    start, end = request.offset, request.offset + request.limit
    fuzzy, rescore = request.mode == "fuzzy", plugins.has("xunmi_rescore")
    has_words = bool(words_of(highlighters.targets))
    reorder = (has_words or fuzzy or rescore or meaning is not None) and request.sort == "relevance"
    reorder &= start < end and (request.group or start < _REORDERED + (MAX_ADDED if meaning else 0))
    if not request.group and not reorder:
        matches = scope.search(plan, request.limit, start, request.sort)
        return Page(matches.total, matches.ids, end < min(matches.total, MAX_RESULT_WINDOW))

    matches, identity_of = _first_matches(scope, plan, request)
    ids, straddling = matches.ids, {}
    if reorder:
        scores = dict(zip(ids[:_REORDERED], matches.scores, strict=False))
        if has_words:
            straddling = find_straddling(list(scores), highlighters, lexicon)
        for id, words in straddling.items():
            scores[id] *= 1 - len(words) * share_lost(highlighters.targets)
        if rescore:
            scores = _rescored(scores, scope, request.query, plugins)
        best = sorted(scores, key=lambda id: -scores[id]) if straddling or rescore else list(scores)
        if meaning:
            best = meaning.reordered(best, [scores[id] for id in best])
        ids = (_closest_first(best, highlighters) if fuzzy else best) + ids[_REORDERED:]

    shown, count = ids[start:end], min(matches.total, MAX_RESULT_WINDOW)
    copies: dict[int, list[int]] = {}
    if request.group:
        firsts: dict[int, int] = {}
        for id in ids:
            firsts.setdefault(identity_of[id], id)
        shown, count = list(firsts.values())[start:end], len(firsts)
        if len(ids) < matches.total:  # A copy may rank anywhere.
            identity_of = with_identities(scope, plan, {identity_of[id] for id in shown}, request.sort)
        for id, identity in identity_of.items():
            if (first := firsts.get(identity)) in shown and first != id:
                copies.setdefault(first, []).append(id)
    added = []
    if meaning and not request.export and count <= end and matches.total <= _REORDERED:
        added = meaning.added(ids, group=request.group)
    on_this_page = added[max(0, start - count) : max(0, end - count)]
    return Page(matches.total, shown, end < count + len(added), copies, on_this_page, straddling)


def partial_matches(scope: Scope, planner: Planner, page: Page, request: Request) -> Fillers:
    """What fills up the first page of a plain query."""
    found: Fillers = []
    limit, room = request.limit, request.limit - len(page.ids) - len(page.added)
    if not planner.is_plain or request.offset or page.total >= limit or room <= 0:
        return found
    shown = {*page.ids, *page.added, *chain.from_iterable(page.copies.values())}
    for looser in planner.partials():
        ids = [id for id in scope.search(looser, limit + len(shown)).ids if id not in shown][:room]
        found.append((looser, ids))
        shown.update(ids)
        if not (room := room - len(ids)):
            break
    return found


def with_identities(scope: Scope, plan: Plan, wanted: Set[int], sort: Sort) -> dict[int, int]:
    """The matches that have one of these identities, each with its own."""
    alike = narrowed(plan, Among(f.LIKENESS, list({identity >> f.LIKENESS_SHIFT for identity in wanted})))
    matches, identities = scope.identities(alike, len(wanted) + _MAX_COPIES, sort)
    return {id: identity for id, identity in zip(matches.ids, identities, strict=True) if identity in wanted}


def _first_matches(scope: Scope, plan: Plan, request: Request) -> tuple[Matches, dict[int, int]]:
    """Enough for the page and for reordering. Where copies are grouped, the identity of each comes too."""
    end = request.offset + request.limit
    if not request.group:
        return scope.search(plan, max(end, _REORDERED), 0, request.sort), {}
    wanted = max(2 * end + 1, _REORDERED)
    while True:
        matches, identities = scope.identities(plan, min(wanted, MAX_RESULT_WINDOW), request.sort)
        if len(set(identities)) > end or wanted >= min(matches.total, MAX_RESULT_WINDOW):
            return matches, dict(zip(matches.ids, identities, strict=True))
        wanted *= 4


def _rescored(scores: dict[int, float], scope: Scope, query: str, plugins: Plugins) -> dict[int, float]:
    entries = scope.load_entries(list(scores))
    return {
        id: plugins.change("xunmi_rescore", int | float, score=score, entry=entries[id], query=query)
        for id, score in scores.items()
        if id in entries
    }


def _closest_first(ids: list[int], highlighters: Highlighters) -> list[int]:
    closest = sorted(highlighters.of(ids), key=lambda each: _distance(each, highlighters.targets))
    return [each.entry.id for each in closest]


def _distance(highlighter: Highlighter, targets: Sequence[Target]) -> tuple[float, ...]:
    """Smaller for a hit that is more like the query: in what it matched, where, and in its whole title."""
    from rapidfuzz.distance import OSA

    in_title = list(map(fold, set(highlighter.marked_in_headings())))
    marked = in_title + list(map(fold, set(highlighter.marked_in_text())))
    words = [fold(target.typed) for target in targets if target.plan is not None]
    direct = not highlighter.via and not highlighter.lacking
    unlike = sum(min((OSA.normalized_distance(word, mark) for mark in marked), default=1) for word in words)
    if "pinyin" in highlighter.via:
        unlike = min(unlike, 0.2)  # The same sound is closer than one wrong character in four.
    title = highlighter.title.text.removesuffix(f".{highlighter.entry.type}")
    covered = min(1, sum(map(len, in_title)) / (len(title) or 1))
    return not direct, 0 if direct else round(unlike, 2), -round(covered, 1)
