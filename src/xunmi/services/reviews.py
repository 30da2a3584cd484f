"""Reviews of what is kept from outsiders: documents with identity numbers, and unchecked files."""

from collections.abc import Mapping

from msgspec import Struct

from xunmi.catalog.edits import edit
from xunmi.catalog.reviews import labels_of, review_key, unchecked_key
from xunmi.crawl.reading import leaves_text_unread
from xunmi.errors import UsageError
from xunmi.messages import msg
from xunmi.model import reasons
from xunmi.model.content import unpack_text
from xunmi.model.entry import Entry
from xunmi.model.identity_numbers import identity_numbers
from xunmi.model.permissions import ADMINS_ONLY
from xunmi.model.source import TREES, Source
from xunmi.model.users import ADMINS, INTRANET
from xunmi.services import Context, admin_only

_MAX_PASSAGES, _CONTEXT = 3, 30


class Review(Struct, frozen=True):
    entry: Entry
    key: str
    """Names the text as it was shown, so that one that has changed since is not released."""
    numbers: int
    passages: list[tuple[str, str, str]]
    """What stands before a number, the number, and what follows."""


@admin_only
def count_waiting(context: Context, source: Source | None) -> int:
    """In one source, or in all that can be seen from outside."""
    return context.catalog.reviews.waiting([each.id for each in _reviewed_sources(context, source)], 0, 0)[0]


@admin_only
def waiting(context: Context, source: Source | None, offset: int, limit: int) -> list[Review]:
    """A page of the documents that `count_waiting` counts."""
    ids = [each.id for each in _reviewed_sources(context, source)]
    _, entries = context.catalog.reviews.waiting(ids, offset, limit)
    texts = context.catalog.entries.texts([entry.id for entry in entries])
    return [_review(entry, unpack_text(texts.get(entry.id))) for entry in entries]


@admin_only
def unchecked(context: Context, source: Source | None, offset: int, limit: int) -> list[tuple[Entry, str]]:
    """A page of the files that were not read whole and wait for a release, with their keys."""
    catalog, entries = context.catalog, []
    for each in _reviewed_sources(context, source):
        if each.kind in TREES:
            found = {reason for _, reason, _ in catalog.entries.census(each.id) if reason}
            unread = [reason for reason in found - {reasons.TO_BE_READ.stored} if leaves_text_unread(reason)]
            entries += catalog.reviews.cut_or_with_reason(each.id, unread)
    keyed = [(entry, unchecked_key(entry)) for entry in entries if entry.permission_set != ADMINS_ONLY]
    released = catalog.reviews.released([key for _, key in keyed])
    waiting = [(entry, key) for entry, key in keyed if key not in released]
    return waiting[offset : offset + limit]


@admin_only
def releases(context: Context, offset: int, limit: int) -> list[tuple[str, float]]:
    return context.catalog.reviews.releases(offset, limit)


@admin_only
def release(context: Context, keys: Mapping[int, str]) -> None:
    """Each entry's id comes with the key that it was shown with."""
    catalog = context.catalog
    with catalog.database.transaction():
        entries = catalog.entries.by_id(list(keys))
        unchanged = [
            entry for entry in entries if keys[entry.id] in (review_key(entry), unchecked_key(entry))
        ]
        if len(unchanged) < len(keys):
            raise UsageError(msg("That document has changed meanwhile. Look at it again."))
        for entry in entries:
            if not catalog.reviews.released([keys[entry.id]]):
                catalog.reviews.release(keys[entry.id], entry.url)
                _judge_again(context, entry.url)
                context.audit("release", entry.url)


@admin_only
def revoke(context: Context, url: str) -> None:
    with context.catalog.database.transaction():
        if context.catalog.reviews.revoke(url):
            _judge_again(context, url)
            context.audit("revoke-release", url)


def _reviewed_sources(context: Context, chosen: Source | None) -> list[Source]:
    if chosen:
        return [chosen]
    return [source for source in context.catalog.sources.all() if source.audience not in (INTRANET, ADMINS)]


def _judge_again(context: Context, url: str) -> None:
    """In every source that has the address."""
    for source in context.catalog.sources.all():
        if entries := list(context.catalog.entries.by_url(source.id, [url]).values()):
            with edit(context.catalog, source) as changes:
                changes.note(entries)


def _review(entry: Entry, text: str) -> Review:
    whole = f"{labels_of(entry)}\0{text}"
    spans = list(identity_numbers(whole))
    whole = whole.replace("\0", " ")
    passages = [
        (whole[max(0, start - _CONTEXT) : start], whole[start:end], whole[end : end + _CONTEXT])
        for start, end in spans[:_MAX_PASSAGES]
    ]
    return Review(entry, review_key(entry) or "", len({whole[a:b] for a, b in spans}), passages)
