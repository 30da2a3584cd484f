"""An entry's stored text for programs: plain, and in the pages and parts that a preview has."""

from collections.abc import Iterator

from msgspec import Struct

from xunmi.errors import NotFound
from xunmi.messages import msg
from xunmi.model.entry import MAX_ID_DIGITS
from xunmi.model.previews import Position
from xunmi.model.results import Hit, Text, TextPart
from xunmi.model.units import show_moment
from xunmi.search.stored_text import PART_LENGTH, StoredText
from xunmi.services import Context
from xunmi.services.previews import SECONDS_OF_ONE_VISIT

__all__ = ["PART_LENGTH", "Reading", "read", "read_on"]

# What a page counts for besides its text, so that thousands of empty ones do not fit into one reading.
_COST_OF_A_PAGE = 20


class Reading(Struct, frozen=True):
    hit: Hit
    pages: int
    parts: list[TextPart]
    following: TextPart | None


def read(
    context: Context, entry_id: int, page: int | None = None, part: int | None = None, *, audited: bool = True
) -> Text:
    """All of the text, one page of it, or one part of a page. A part alone is one of the first page."""
    stored = _open(context, entry_id)
    if page is None and part is None:
        parts = list(_parts(stored, 1, 1, stored.pages))
    else:
        page = 1 if page is None else page
        parts = list(_parts(stored, page, 1 if part is None else part, page))[: None if part is None else 1]
    if audited:
        _audit(context, stored)
    hit, fetched = stored.hit, show_moment(stored.entry.fetched)
    return Text(
        hit.id, hit.url, hit.source, hit.path, hit.title, hit.type, hit.modified, fetched, hit.cut,
        stored.pages, parts,
    )  # fmt: skip


def read_on(context: Context, entry_id: int, page: int, part: int, length: int, query: str = "") -> Reading:
    """From that place on, as many parts as fit in `length` characters, and at least one.

    A `query` moves the start to its best match, unless another page or a later part was asked for.
    """
    stored = _open(context, entry_id, query)
    if query:
        page, part, _ = stored.resolve(Position(page if page > 1 else None, part if part > 1 else None))
    parts: list[TextPart] = []
    following = None
    for each in _parts(stored, page, part, stored.pages):
        length -= len(each.text) + len(each.name or "") + _COST_OF_A_PAGE
        if parts and length < 0:
            following = each
            break
        parts.append(each)
    _audit(context, stored)
    return Reading(stored.hit, stored.pages, parts, following)


def _open(context: Context, entry_id: int, query: str = "") -> StoredText:
    if not (scope := context.scope()).visibility.stored_text:
        raise NotFound(msg("Stored text is not given out to the outside, unless public_copies is set."))
    if not 0 < entry_id < 10**MAX_ID_DIGITS:
        raise NotFound(msg("There is no such entry."))
    return context.components.searcher.stored_text(entry_id, query, "smart", scope)


def _parts(stored: StoredText, first_page: int, first_part: int, last_page: int) -> Iterator[TextPart]:
    """None for an entry without text."""
    if not 1 <= first_page <= stored.pages:
        raise NotFound(msg("Its pages go from 1 to {last}.", last=stored.pages))
    count = len(stored.parts(first_page))
    if not 1 <= first_part <= count:
        raise NotFound(msg("The parts of page {page} go from 1 to {last}.", page=first_page, last=count))
    names = stored.entry.facts.page_names
    for page in range(first_page, last_page + 1) if stored.text else ():
        spans, name = stored.parts(page), names[page - 1] if page <= len(names) else None
        for part, (start, end) in enumerate(spans, 1):
            if (page, part) >= (first_page, first_part):
                yield TextPart(page, part, len(spans), stored.text[start:end], name)


def _audit(context: Context, stored: StoredText) -> None:
    context.catalog.audit.note_once(context.actor, "read-text", stored.entry.url, SECONDS_OF_ONE_VISIT)
