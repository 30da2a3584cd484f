"""Builds each hit of a page: its fields, the words that it lacks, and the explanation of its score."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from urllib.parse import quote_plus

from xunmi.index import fields as f
from xunmi.index.plan import Among, Bool, Fixed, Phrase, Plan, Prefix, Term, narrowed
from xunmi.messages import msg
from xunmi.model.entry import Entry
from xunmi.model.previews import MAX_THUMBNAIL_BYTES
from xunmi.model.reasons import OFFLINE
from xunmi.model.results import Explanation, Hit, Mode, Place, Reason, Sort
from xunmi.model.units import show_moment
from xunmi.search.highlighting import Highlighter
from xunmi.search.scope import Scope
from xunmi.search.targets import Target
from xunmi.search.whole_words import Straddling, share_lost
from xunmi.text.stream import spell

_MAX_REPEATED_QUERY = 200
_PLACES = {
    f.TEXT: msg("in the text"),
    f.TERMS: msg("anywhere"),
    f.PATH: msg("in the address"),
    **dict.fromkeys((f.BOILERPLATE, f.BOILERPLATE_TERMS), msg("in the navigation or footer")),
    **dict.fromkeys((f.TITLE, f.TITLE_TERMS), msg("in the title")),
    **dict.fromkeys((f.ANCHORS, f.ANCHOR_TERMS), msg("in links to it")),
}
_FACTS = {
    f.GRAMS: msg("a piece of the name"),
    f.PINYIN: msg("pinyin"),
    f.NAME: msg("the whole name or title"),
    f.FORMS: msg("written in the form typed"),
    f.KEYS: msg("another spelling or an abbreviation"),
}


def missing_words(partial: Sequence[Highlighter], targets: Sequence[Target], scope: Scope) -> list[list[str]]:
    """The words that each hit lacks. Where looking through the hit could not settle it, the index does."""
    lacking = [[target for target in each.lacking if target.plan] for each in partial]
    doubtful = {e.entry.id: at for at, e in enumerate(partial) if e.partly_read or not lacking[at]}
    for at in doubtful.values():
        lacking[at] = []
    for target in targets if doubtful else ():
        if target.plan:
            having = scope.search(
                narrowed(target.plan, Among(f.ID, list(doubtful))), len(doubtful), sort=None
            )
            for id in doubtful.keys() - having.ids:
                lacking[doubtful[id]].append(target)
    return [list(dict.fromkeys(target.typed for target in each)) for each in lacking]


def query_string(query: str, mode: Mode) -> str:
    """What makes a preview mark the query's words. A pasted paragraph is not repeated in every hit."""
    if len(query) > _MAX_REPEATED_QUERY:
        return ""
    return f"?q={quote_plus(query)}" + (f"&mode={mode}" if mode != "smart" else "")


def make_hit(
    inspection: Highlighter,
    scope: Scope,
    missing: list[str],
    copies: Sequence[Entry],
    explanation: Explanation | None,
    asked: str = "",
) -> Hit:
    """`asked` is from `query_string`."""
    entry, facts = inspection.entry, inspection.entry.facts
    snippet, match = inspection.snippet()
    page = bisect_right(facts.page_starts, match) if facts.page_starts and match is not None else None
    has_text = bool(inspection.text.original) and scope.visibility.stored_text
    has_pictures = scope.has_pictures(entry)
    return Hit(
        id=entry.id,
        url=scope.address(entry),
        source=scope.names[entry.source_id],
        path=entry.path,
        title=inspection.title.original,
        title_html=inspection.headings[0].html(),
        name_html=inspection.headings[1].html() if inspection.headings[1:] else None,
        path_html=inspection.path_html(),
        snippet_html=snippet,
        type=entry.type,
        size=entry.size,
        modified=show_moment(entry.modified),
        download=scope.download(entry),
        content_id=f"{entry.identity:016x}",
        missing=missing,
        via=inspection.via,
        cut=bool(entry.cut),
        ocr=bool(facts.scans and snippet and facts.scans.covers(*_stretch(match, snippet))),
        page=page,
        page_name=facts.page_names[page - 1] if page and page <= len(facts.page_names) else None,
        author=facts.author,
        artist=facts.artist,
        album=facts.album,
        seconds=facts.seconds,
        linked_from=entry.linked_from,
        cached=f"/cached/{entry.id}" if has_text else None,
        preview=f"/preview/{entry.id}{asked}" if has_text or has_pictures else None,
        thumbnail=f"/thumbnail/{entry.id}"
        if has_pictures and (entry.size or 0) <= MAX_THUMBNAIL_BYTES and entry.reason != OFFLINE.stored
        else None,
        similar=f"/similar?id={entry.id}" if scope.meaning else None,
        copies=tuple(
            Place(scope.address(e), scope.names[e.source_id], e.path, scope.download(e), scope.shown_path(e))
            for e in copies
        )
        if copies
        else (),
        explanation=explanation,
        shown_path=scope.shown_path(entry),
    )


def _stretch(match: int | None, snippet: str) -> tuple[int, int]:
    """Where a snippet is from. One without a match shows the start of the text."""
    return (0, len(snippet)) if match is None else (match, match + 1)


def explain(
    plan: Plan, ids: Sequence[int], scope: Scope, straddling: Straddling, targets: Sequence[Target]
) -> dict[int, Explanation]:
    def scores(part: Plan, among: Sequence[int], sort: Sort | None = None) -> dict[int, float]:
        matches = scope.search(narrowed(part, Among(f.ID, among)), len(among), sort=sort)
        return dict(zip(matches.ids, matches.scores, strict=True))

    def shares(part: Plan, among: Sequence[int]) -> Iterator[tuple[int, str, float]]:
        found = scores(part, among)
        if not isinstance(part, Bool):
            yield from ((id, _describe(part), score) for id, score in found.items() if score)
        elif found:
            for child in (*part.must, *part.should):
                yield from shares(child, list(found))

    if not ids:
        return {}
    parts: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for id, label, score in shares(plan, ids):
        parts[id][label] += score
    explanations = {}
    for id, score in scores(plan, ids, "relevance").items():
        standing = score / ((in_all := sum(parts[id].values())) or 1)
        for word in straddling.get(id, ()):
            lost = in_all * share_lost(targets)
            parts[id][msg("{word} only across other words", word=word)] -= lost
            score -= lost * standing
        reasons = [Reason(label, round(share, 4)) for label, share in parts[id].items()]
        reasons.sort(key=lambda reason: -reason.score)
        explanations[id] = Explanation(round(score, 4), round(standing, 4), reasons)
    return explanations


def _describe(plan: Plan) -> str:
    match plan:
        case Term() if plan.field in _PLACES:
            return msg("{words} {place}", words=spell(plan.text), place=_PLACES[plan.field])
        case Phrase() if plan.field in _PLACES:
            words = (" near " if plan.slop else " ").join(spell(term) for _, term in plan.terms)
            return msg("{words} {place}", words=words, place=_PLACES[plan.field])
        case Term() | Phrase() | Prefix():
            return _FACTS.get(plan.field, msg("a filter"))
        case Fixed() if isinstance(inner := plan.plan, Bool):
            children = (*inner.must, *inner.should, *inner.must_not)
            return _describe(Fixed(children[0])) if children else msg("a filter")
        case Fixed() if isinstance(plan.plan, Term | Phrase | Prefix):
            otherwise = msg("a spelling or a similar word") if plan.plan.field in _PLACES else msg("a filter")
            return _FACTS.get(plan.plan.field, otherwise)
    return msg("a filter or a similar word")
