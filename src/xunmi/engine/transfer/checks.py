"""The fields of an export that our own readers keep in bounds, but that a file may fill with anything."""

from itertools import pairwise

from msgspec.structs import replace

from xunmi.model.content import Details, Record
from xunmi.model.units import show_moment

#: Characters in a description or a language, and in the texts of all links to an entry.
MAX_DETAIL_LENGTH = 10_000
_MAX_RECORDING = 1e9


def checked(record: Record) -> Record:
    """Raises ValueError, with a clause, for a record that could be stored but not indexed or shown."""
    if record.anchors and sum(map(len, record.anchors)) + len(record.anchors) > MAX_DETAIL_LENGTH:
        raise ValueError(f'"anchors" has more than {MAX_DETAIL_LENGTH:,} characters')
    if record.linked_from and not record.linked_from.isprintable():
        raise ValueError('"linked_from" is not an address')
    if record.details:
        record.details = _details(record.details, len(record.text or ""))
    return record


def _details(details: Details, length: int) -> Details:
    texts = (details.description, details.language, details.canonical, details.identity_digest)
    if any(len(text) > MAX_DETAIL_LENGTH for text in texts if text):
        raise ValueError(f'a text in "details" has more than {MAX_DETAIL_LENGTH:,} characters')
    if not 0 <= (details.seconds or 0) <= _MAX_RECORDING:
        raise ValueError('"seconds" is not the length of a recording')
    if (details.own_length or 0) < 0 or any(a > b for a, b in pairwise((0, *details.page_starts))):
        raise ValueError('"own_length" and "page_starts" are offsets in the text, in rising order')
    if show_moment(details.published or 0) is None:
        raise ValueError('"published" is not a number of seconds since 1970')
    return replace(details, own_length=details.own_length and min(details.own_length, length))
