"""Which entries are on a page: in the engine's order, by similarity, or with copies grouped."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from xunmi.index import fields as f
from xunmi.index.plan import Among, Plan, narrowed
from xunmi.plugins import Plugins
from xunmi.search.highlighting import Highlighter, inspect
from xunmi.search.meaning import MAX_ADDED, Meaning
from xunmi.search.request import MAX_RESULT_WINDOW, Request
from xunmi.search.scope import Scope
from xunmi.search.targets import Target
from xunmi.text.folding import fold

# Meaning, fuzzy mode and plugins reorder the same first matches for any page, which keeps paging stable.
_REORDERED = 100
_MAX_COPIES = 200


class Page(Struct, frozen=True):
    total: int
    ids: list[int]
    more: bool
    copies: dict[int, list[int]] = {}
    added: list[int] = []
    """What follows the full matches on this page, by meaning or by some of the words."""


def find_page(
    scope: Scope,
    plan: Plan,
    request: Request,
    targets: Sequence[Target],
    plugins: Plugins,
    meaning: Meaning | None = None,
) -> Page:
    start, end = request.offset, request.offset + request.limit
    fuzzy, rescore = request.mode == "fuzzy", plugins.has("xunmi_rescore")
    reorder = (fuzzy or rescore or meaning is not None) and request.sort == "relevance"
    if not request.group and not (reorder and start < _REORDERED + (MAX_ADDED if meaning else 0)):
        matches = scope.search(plan, request.limit, start, request.sort)
        return Page(matches.total, matches.ids, end < min(matches.total, MAX_RESULT_WINDOW))

    wanted = max(2 * end + 1, _REORDERED)
    while True:
        matches, identities = scope.identities(plan, min(wanted, MAX_RESULT_WINDOW), request.sort)
        if not request.group or len(set(identities)) > end or wanted >= min(matches.total, MAX_RESULT_WINDOW):
            break
        wanted *= 4
    identity_of = dict(zip(matches.ids, identities, strict=True))
    ids, scores = matches.ids, dict(zip(matches.ids, matches.scores, strict=False))
    if reorder and rescore:
        entries = scope.load_entries(ids[:_REORDERED])
        scores = {
            id: plugins.change(
                "xunmi_rescore", int | float, score=score, entry=entries[id], query=request.query
            )
            for id, score in zip(ids, matches.scores, strict=True)
            if id in entries
        }
        ids = sorted(scores, key=lambda id: -scores[id]) + ids[_REORDERED:]
    if meaning:
        window = ids[:_REORDERED]
        ids = meaning.reordered(window, [scores.get(id, 0) for id in window]) + ids[_REORDERED:]
    if reorder and fuzzy:
        inspections = inspect(scope.load(ids[:_REORDERED]), targets)
        inspections.sort(key=lambda inspection: _distance(inspection, targets))
        ids = [inspection.entry.id for inspection in inspections] + ids[_REORDERED:]

    def with_added(page: Page, count: int) -> Page:
        """`count` hits come before them."""
        if not meaning or request.export or page.more or matches.total > _REORDERED:
            return page
        added = meaning.added(ids, group=request.group)
        shown = added[max(0, start - count) : max(0, end - count)]
        return replace(page, added=shown, more=end < count + len(added))

    if not request.group:
        return with_added(Page(matches.total, ids[start:end], end < matches.total), len(ids))

    firsts: dict[int, int] = {}
    for id in ids:
        firsts.setdefault(identity_of[id], id)
    shown = list(firsts.values())[start:end]
    copies: dict[int, list[int]] = {}
    if len(ids) < matches.total:  # A copy may rank anywhere.
        among = narrowed(plan, Among(f.LIKENESS, list({identity_of[id] >> f.LIKENESS_SHIFT for id in shown})))
        found, identities = scope.identities(among, len(shown) + _MAX_COPIES, request.sort)
        identity_of = dict(zip(found.ids, identities, strict=True))
    for id, identity in identity_of.items():
        if (first := firsts.get(identity)) in shown and first != id:
            copies.setdefault(first, []).append(id)
    return with_added(Page(matches.total, shown, len(firsts) > end, copies), len(firsts))


def _distance(inspection: Highlighter, targets: Sequence[Target]) -> tuple[float, ...]:
    """Smaller for a hit that is more like the query: in what it matched, where, and in its whole title."""
    from rapidfuzz.distance import OSA

    in_title = list(map(fold, set(inspection.marked_in_headings())))
    marked = in_title + list(map(fold, set(inspection.marked_in_text())))
    words = [fold(target.typed) for target in targets if target.plan is not None]
    direct = not inspection.via and not inspection.lacking
    unlike = sum(min((OSA.normalized_distance(word, mark) for mark in marked), default=1) for word in words)
    if "pinyin" in inspection.via:
        unlike = min(unlike, 0.2)  # The same sound is closer than one wrong character in four.
    title = inspection.title.text.removesuffix(f".{inspection.entry.type}")
    covered = min(1, sum(map(len, in_title)) / (len(title) or 1))
    return not direct, 0 if direct else round(unlike, 2), -round(covered, 1)
