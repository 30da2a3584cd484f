"""The digest of what an entry's document is made from, by which `doctor` finds an outdated one."""

import xxhash
from msgspec import msgpack

from xunmi.index.tags import visibility_tags
from xunmi.model.entry import Entry

_encode = msgpack.Encoder().encode


def digest(entry: Entry, packed_text: bytes | None) -> int:
    """32 bits. Whatever `analysis` takes from an entry belongs here, except how far its crawl has come."""
    inputs = (
        (entry.id, entry.source_id, entry.url, entry.path, entry.name, entry.type, entry.title),
        (entry.size, entry.modified, entry.content_id, entry.anchors, entry.standing, entry.details),
        visibility_tags(entry),
        packed_text or b"",
    )
    return xxhash.xxh3_64_intdigest(_encode(inputs)) >> 32
