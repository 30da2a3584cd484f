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
def withheld_in(context: Context, source: Source) -> int:
    return context.catalog.reviews.waiting([source.id], 0, 0)[0]


@admin_only
def waiting(context: Context, source: Source | None, offset: int, limit: int) -> tuple[int, list[Review]]:
    """How many wait, and a page of them: in one source, or in all that can be seen from outside."""
    sources = context.catalog.sources.audiences()
    ids = (
        [source.id]
        if source
        else [id for id, _, _, audience in sources if audience not in (INTRANET, ADMINS)]
    )
    total, entries = context.catalog.reviews.waiting(ids, offset, limit)
    texts = context.catalog.entries.texts([entry.id for entry in entries])
    return total, [_review(entry, unpack_text(texts.get(entry.id))) for entry in entries]


@admin_only
def unchecked(
    context: Context, source: Source | None, offset: int, limit: int
) -> tuple[int, list[tuple[Entry, str]]]:
    """How many files were not read whole and wait for a release, and a page of them with their keys."""
    catalog, entries = context.catalog, []
    for each in [source] if source else catalog.sources.all():
        if each.kind in TREES and (source or each.audience not in (INTRANET, ADMINS)):
            found = {reason for _, reason, _ in catalog.entries.census(each.id) if reason}
            unread = [reason for reason in found - {reasons.TO_BE_READ.stored} if leaves_text_unread(reason)]
            entries += catalog.reviews.cut_or_with_reason(each.id, unread)
    keyed = [(entry, unchecked_key(entry)) for entry in entries if not entry.permission_set]
    released = catalog.reviews.released([key for _, key in keyed])
    waiting = [(entry, key) for entry, key in keyed if key not in released]
    return len(waiting), waiting[offset : offset + limit]


@admin_only
def releases(context: Context, offset: int, limit: int) -> list[tuple[str, float]]:
    return context.catalog.reviews.releases(offset, limit)


@admin_only
def release(context: Context, keys: Mapping[int, str]) -> None:
    """Each entry's id comes with the key that it was shown with."""
    catalog = context.catalog
    with catalog.database.transaction():
        entries = catalog.entries.by_id(list(keys))
        if len(entries) < len(keys) or any(
            keys[e.id] not in (review_key(e), unchecked_key(e)) for e in entries
        ):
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
