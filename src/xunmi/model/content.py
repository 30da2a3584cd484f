"""What was read out of a file or a page: packed as it is stored, and as a record for exports and imports."""

import threading
from functools import partial

import msgspec
from msgspec import Struct

from xunmi.errors import CatalogDamaged
from xunmi.messages import Advice, msg
from xunmi.model.reasons import StoredReason
from xunmi.model.scans import Scans
from xunmi.model.zstandard import zstd

# Text past this many characters is left out, and the entry is marked as cut.
TEXT_LIMIT = 2_000_000

Links = dict[str, str]
"""Each address that a page links to, and the text of the link, which may open with a mark: for an
embedded file, for a sitemap or a feed, or for where the page sends its reader on at once. Before any of
these may stand the mark for an address that was only guessed from a script or an attribute."""
EMBEDDED, SITEMAP, ONWARD, GUESSED = "\x01", "\x02", "\x03", "\x04"


class Details(Struct, frozen=True, gc=False, omit_defaults=True):
    """What a document says about itself."""

    description: str | None = None
    language: str | None = None
    author: str | None = None
    artist: str | None = None
    album: str | None = None
    seconds: float | None = None
    """How long a recording plays."""
    page_starts: tuple[int, ...] = ()
    """For a document with pages, the offset in the text at which each begins."""
    page_names: tuple[str, ...] = ()
    """The name of each page, where pages have names, as the sheets of a workbook do."""
    published: float | None = None
    canonical: str | None = None
    own_length: int | None = None
    """Where a page's own text ends. Its navigation and footers follow."""
    identity_digest: str | None = None
    """A digest of the text, if that holds the number of an identity card."""
    scans: Scans | None = None
    """The pictures that are read by OCR."""


class Content(Struct, frozen=True, gc=False, array_like=True):
    title: str
    text: bytes
    id: int | None
    """Equal for identical copies; None where there is no text to compare."""
    cut: bool = False
    links: bytes | None = None
    noindex: bool = False
    details: Details | None = None
    reason: StoredReason | None = None
    """Why a part of the file was not read."""


class _Codecs(threading.local):
    """A Zstandard context serves one thread at a time."""

    def __init__(self) -> None:
        self.compress = partial(zstd.ZstdCompressor(level=1).compress, mode=zstd.ZstdCompressor.FLUSH_FRAME)


NO_DETAILS = Details()
_codecs = _Codecs()
_decode_details = msgspec.json.Decoder(Details).decode
_decode_links = msgspec.msgpack.Decoder(Links).decode


def anchor_text(label: str) -> str:
    return label.lstrip(EMBEDDED + SITEMAP + ONWARD + GUESSED)


def pack_details(details: Details | None) -> str | None:
    return msgspec.json.encode(details).decode() if details and details != NO_DETAILS else None


def unpack_details(packed: str | None) -> Details:
    return _decode_details(packed) if packed else NO_DETAILS


def pack_text(text: str) -> bytes:
    return _codecs.compress(text.encode(errors="replace"))


def unpack_text(packed: bytes | None, limit: int = TEXT_LIMIT) -> str:
    """The first `limit` characters."""
    if not packed:
        return ""
    return _unpacked(packed, 4 * limit).decode(errors="ignore")[:limit]


def pack_links(links: Links) -> bytes:
    return _codecs.compress(msgspec.msgpack.encode(links))


def unpack_links(packed: bytes | None) -> Links:
    return _decode_links(_unpacked(packed)) if packed else {}


def _unpacked(packed: bytes, most: int = -1) -> bytes:
    """The library raises nothing for a frame that is cut short: it just waits for the rest."""
    decompressor = zstd.ZstdDecompressor()
    try:
        data = decompressor.decompress(packed, most)
        if decompressor.eof or len(data) == most:
            return data
    except zstd.ZstdError:
        pass
    problem = msg("The catalog is damaged: what it has stored of a document cannot be unpacked.")
    raise CatalogDamaged(problem, Advice("restore_backup"))


class Record(Struct, gc=False, omit_defaults=True):
    url: str
    title: str | int | float | None = None
    text: str | None = None
    type: str | None = None
    size: int | None = None
    modified: str | float | None = None
    """Year first, or seconds since 1970."""
    path: str | None = None
    name: str | None = None
    source: str | None = None
    audience: str | None = None
    owner_only: bool = False
    content_id: str | None = None
    cut: bool = False
    anchors: list[str] | None = None
    standing: float = 0.0
    linked_from: str | None = None
    fetched: str | None = None
    details: Details | None = None
    links: Links | None = None
    id: int | None = None
    """Given to stores only."""
