"""Builds each hit of a page: its fields, its copies, and the words that it lacks."""

from bisect import bisect_right
from collections.abc import Sequence
from urllib.parse import quote_plus

from xunmi.model.entry import Entry
from xunmi.model.previews import MAX_THUMBNAIL_BYTES
from xunmi.model.reasons import OFFLINE
from xunmi.model.results import Explanation, Hit, Mode, Place
from xunmi.model.units import show_moment
from xunmi.search.highlighting import Highlighter
from xunmi.search.scope import Scope
from xunmi.search.targets import Target

_MAX_REPEATED_QUERY = 200


def missing_words(partial: Sequence[Highlighter], targets: Sequence[Target], scope: Scope) -> list[list[str]]:
    """The words that each hit lacks. Where looking through the hit could not settle it, the index does."""
    lacking = [[target for target in each.lacking if target.plan] for each in partial]
    doubtful = {e.entry.id: at for at, e in enumerate(partial) if e.partly_read or not lacking[at]}
    for at in doubtful.values():
        lacking[at] = []
    for target in targets if doubtful else ():
        if target.plan:
            having = scope.search_among(target.plan, list(doubtful))
            for id in doubtful.keys() - having.ids:
                lacking[doubtful[id]].append(target)
    return [list(dict.fromkeys(target.typed for target in each)) for each in lacking]


def query_string(query: str, mode: Mode) -> str:
    """What makes a preview mark the query's words. A pasted paragraph is not repeated in every hit."""
    if len(query) > _MAX_REPEATED_QUERY:
        return ""
    return "?q=" + quote_plus(query, errors="replace") + (f"&mode={mode}" if mode != "smart" else "")


def make_hit(
    highlighter: Highlighter,
    scope: Scope,
    asked: str = "",
    *,
    missing: Sequence[str] = (),
    copies: Sequence[Entry] = (),
    explanation: Explanation | None = None,
) -> Hit:
    """`asked` is from `query_string`."""
    entry, facts = highlighter.entry, highlighter.entry.facts
    snippet, match = highlighter.snippet()
    page = bisect_right(facts.page_starts, match) if facts.page_starts and match is not None else None
    has_text = bool(highlighter.text.original) and scope.visibility.stored_text
    has_pictures = scope.has_pictures(entry)
    return Hit(
        id=entry.id,
        url=scope.address(entry),
        source=scope.names[entry.source_id],
        path=entry.path,
        title=highlighter.title.original,
        title_html=highlighter.headings[0].html(),
        name_html=highlighter.headings[1].html() if highlighter.headings[1:] else None,
        path_html=highlighter.path_html(),
        snippet_html=snippet,
        type=entry.type,
        size=entry.size,
        modified=show_moment(entry.modified),
        download=scope.download(entry),
        content_id=f"{entry.identity:016x}",
        missing=list(missing),
        via=highlighter.via,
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
        ),
        explanation=explanation,
        shown_path=scope.shown_path(entry),
    )


def _stretch(match: int | None, snippet: str) -> tuple[int, int]:
    """Where a snippet is from. One without a match shows the start of the text."""
    return (0, len(snippet)) if match is None else (match, match + 1)
