"""From what was found in an entry to the hit that shows it."""

from bisect import bisect_right
from collections.abc import Sequence

from xunmi.index import fields as f
from xunmi.index.plan import Among, narrowed
from xunmi.model.entry import Entry
from xunmi.model.results import Explanation, Hit, Place
from xunmi.model.units import show_moment
from xunmi.search.inspection import Inspection
from xunmi.search.scope import Scope
from xunmi.search.targets import Target


def missing_words(partial: Sequence[Inspection], targets: Sequence[Target], scope: Scope) -> list[list[str]]:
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


def make_hit(
    inspection: Inspection,
    scope: Scope,
    missing: list[str],
    copies: Sequence[Entry],
    explanation: Explanation | None,
) -> Hit:
    entry, facts = inspection.entry, inspection.entry.facts
    snippet, match = inspection.snippet()
    return Hit(
        url=scope.address(entry),
        source=scope.names[entry.source_id],
        path=entry.path,
        title=inspection.title.original,
        title_html=inspection.title_html(),
        snippet_html=snippet,
        type=entry.type,
        size=entry.size,
        modified=show_moment(entry.modified),
        download=scope.download(entry),
        content_id=f"{entry.identity:016x}",
        missing=missing,
        via=inspection.via,
        cut=bool(entry.cut),
        page=bisect_right(facts.page_starts, match) if facts.page_starts and match is not None else None,
        author=facts.author,
        artist=facts.artist,
        album=facts.album,
        seconds=facts.seconds,
        linked_from=entry.linked_from,
        cached=f"/cached/{entry.id}" if inspection.text.original and scope.shows_copies else None,
        copies=tuple(
            Place(scope.address(e), scope.names[e.source_id], e.path, scope.download(e)) for e in copies
        )
        if copies
        else (),
        explanation=explanation,
    )
