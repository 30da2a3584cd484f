"""Showing an entry without downloading it: a page with its matches marked, and its thumbnail."""

from collections.abc import Mapping
from functools import partial

from xunmi.errors import DiskFull, NotFound, SourceError
from xunmi.messages import msg
from xunmi.model.entry import Entry
from xunmi.model.filetypes import DRAWN_TYPES
from xunmi.model.previews import Flaw, Picture, Position, Preview, Rendered
from xunmi.model.results import Mode, page_label
from xunmi.search.marks import find_marks
from xunmi.search.stored_text import StoredText
from xunmi.services import Context, admin_only
from xunmi.services.downloads import public_reason
from xunmi.services.ocr import recognised_lines
from xunmi.services.page_rendering import StillWorking
from xunmi.services.search import Request, search

#: After this long, a preview shows the stored text instead.
SECONDS_FOR_A_PREVIEW = 6.0
_SECONDS_FOR_A_PICTURE = 30.0
#: One visitor's looks at one entry within this time are one event of the audit log.
SECONDS_OF_ONE_VISIT = 600.0
_FLAWS: Mapping[Flaw, str] = {
    "protected": msg("The file has a password."),
    "too large": msg("The file is too large to be drawn."),
    "too slow": msg("The page takes too much time or memory to be drawn."),
    "damaged": msg("The file is damaged, or its format cannot be drawn."),
}


def preview(
    context: Context, entry_id: int, query: str, mode: Mode, wanted: Position, *, as_text: bool = False
) -> Preview:
    """Whoever may not download the file is refused. If only its source fails, stored text stands in."""
    scope, renderer = context.scope(), context.components.renderer
    stored = context.components.searcher.stored_text(entry_id, query, mode, scope)
    entry, may_read = stored.entry, scope.visibility.stored_text
    if not stored.hit.preview:
        raise NotFound(msg("There is no such entry."))
    page, part, match = stored.resolve(wanted)
    rendered, problem = None, None
    try:
        if scope.has_pictures(entry) and not (as_text and may_read):
            rendered = renderer.page(context, entry_id, page, SECONDS_FOR_A_PREVIEW)
            problem = rendered.flaw and _FLAWS[rendered.flaw]
        elif scope.download(entry):
            renderer.check(context, entry, SECONDS_FOR_A_PREVIEW)
    except (SourceError, DiskFull) as error:
        if not may_read:
            raise
        problem = error.message if isinstance(error, StillWorking) else public_reason(error)
        problem = msg("The disk of this server is full.") if isinstance(error, DiskFull) else problem
    _audit(context, entry)
    shown = partial(Preview, hit=stored.hit, has_pictures=scope.has_pictures(entry), problem=problem)
    if rendered and not rendered.flaw:
        return _with_picture(context, shown, stored, rendered, match)
    return _with_text(shown, stored, min(page, stored.pages), part, match, may_read=may_read)


def page_picture(context: Context, entry_id: int, page: int) -> bytes:
    """A JPEG, which is the same whatever was searched for."""
    rendered = context.components.renderer.page(context, entry_id, page, _SECONDS_FOR_A_PICTURE)
    entry = context.scope().load_entries([entry_id]).get(entry_id)
    if not entry or rendered.flaw or rendered.page != page:
        raise NotFound(msg("There is no such page."))
    _audit(context, entry)
    return rendered.jpeg


def thumbnail(context: Context, entry_id: int) -> bytes:
    """A JPEG of the first page."""
    if not (jpeg := context.components.renderer.thumbnail(context, entry_id, _SECONDS_FOR_A_PICTURE).jpeg):
        raise NotFound(msg("There is no such page."))
    return jpeg


@admin_only
def prepare(context: Context) -> None:
    """Spares the first preview the start of a worker, if the home has anything to draw."""
    if search(context, Request(f"type:{','.join(DRAWN_TYPES)}", limit=0)).total:
        context.components.renderer.start_a_worker()


def _audit(context: Context, entry: Entry) -> None:
    context.catalog.audit.note_once(context.actor, "preview", entry.url, SECONDS_OF_ONE_VISIT)


def _label(entry: Entry, page: int, pages: int) -> str | None:
    names = entry.facts.page_names
    name = names[page - 1] if page <= len(names) else None
    return page_label(entry.type, page, name) if pages > 1 or name else None


def _with_picture(
    context: Context, shown: "partial[Preview]", stored: StoredText, rendered: Rendered, match: int | None
) -> Preview:
    page, pages = rendered.page, rendered.pages
    start, end = stored.page(page)
    matches = stored.matches((start, end), match)
    spans = {n: (first - start, last - start) for n, (first, last) in stored.spans_in((start, end)).items()}
    lines = recognised_lines(context.catalog, stored.entry, page - 1) if spans else []
    marks = find_marks(stored.text[start:end], spans, rendered, lines, matches.current)
    current = marks.pop(matches.current or 0, [])
    return shown(
        page=page,
        pages=pages,
        label=_label(stored.entry, page, pages),
        previous=Position(page - 1) if page > 1 else None,
        next=Position(page + 1) if page < pages else None,
        matches=matches,
        picture=Picture(
            rendered.width, rendered.height, [b for each in marks.values() for b in each], current
        ),
    )


def _with_text(
    shown: "partial[Preview]", stored: StoredText, page: int, part: int, match: int | None, *, may_read: bool
) -> Preview:
    parts = stored.parts(page)
    part = min(part, len(parts))
    matches = stored.matches(parts[part - 1], match)
    last_page = Position(page - 1, len(stored.parts(page - 1))) if page > 1 else None
    next_page = Position(page + 1, 1) if page < stored.pages else None
    return shown(
        page=page,
        pages=stored.pages,
        label=_label(stored.entry, page, stored.pages),
        part=part,
        parts=len(parts),
        previous=Position(page, part - 1) if part > 1 else last_page,
        next=Position(page, part + 1) if part < len(parts) else next_page,
        matches=matches,
        text_html=stored.html(parts[part - 1], matches.current) if may_read else None,
    )
