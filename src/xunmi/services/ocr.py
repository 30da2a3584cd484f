"""OCR as two kinds of background task.

The first reads the pictures that a file's ordinary reading has noted in its `Scans`. It is keyed by a
hash of the file's bytes. A worker reads the file again, and recognises its share of the pictures.

A crawl does not fetch photos, so their hash is not known. The second kind fetches a photo, and reads it as
a crawl would have. A glance dismisses most photos there, and the others go on to the first kind.
"""

import time
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from xunmi.catalog import Catalog
from xunmi.crawl.ocr_need import has_ocr
from xunmi.crawl.reading import formats_of
from xunmi.errors import SourceError
from xunmi.extract.document import DAMAGED, ICON, NOT_READ, Document, Picture, Raw, Unreadable
from xunmi.extract.formats import BUILT_IN, Formats
from xunmi.extract.placeholders import filled
from xunmi.extract.reading import key_of, read
from xunmi.model import reasons
from xunmi.model.content import NO_DETAILS, Details
from xunmi.model.entry import Entry, content_id
from xunmi.model.filetypes import PICTURE_TYPES
from xunmi.model.reasons import Reason, StoredReason
from xunmi.model.scans import Line, Scans
from xunmi.model.source import Kind
from xunmi.plugins import Plugins
from xunmi.services.refetching import Refetcher
from xunmi.services.tasks import TaskKind

PICTURES_A_PART = 4
_RECOGNITION, _VERSION = "ocr", 1
_TO_BE_DONE = (reasons.OCR_WAITING.stored, reasons.OCR_MISSING.stored)
_PICTURE_UNREAD = reasons.PARTLY_READ.prefix + reasons.PICTURE_UNREAD.prefix

_Found = list[Line] | StoredReason
"""The lines of one picture, or why it could not be read."""
_Share = list[Picture | Reason | None]
_decode_part = msgspec.msgpack.Decoder(list[list[Line] | str]).decode


class _Look(Struct):
    """What is kept of a photo's ordinary reading."""

    text: str = ""
    details: Details = NO_DETAILS
    cut: bool = False
    unreadable: StoredReason | None = None


def kinds(plugins: Plugins) -> tuple[TaskKind, ...]:
    """None without the extra. Scans that are known to hold text go before photos that may."""
    if not has_ocr():
        return ()
    shared = partial(
        TaskKind, candidates=_candidates, waiting={reasons.OCR_MISSING.stored: reasons.OCR_WAITING.stored}
    )
    recognition = shared(
        name=_RECOGNITION,
        version=_VERSION,
        key=_recognition_key,
        parts=_parts,
        load=_load_part,
        prepare=partial(_pictures_of, plugins),
        run=_recognise,
        apply=_with_lines,
        keeps_content_id=True,
    )
    first_look = shared(name="photo", key=_photo_key, load=_load_photo, run=_look_at, apply=_as_read)
    return recognition, first_look


def recognised_lines(catalog: Catalog, entry: Entry, page: int) -> list[Line]:
    """Those of one page, counted from 0, of a picture or a PDF. None for a page that OCR has not read."""
    facts, key = entry.facts, _recognition_key(entry)
    if not (key and facts.scans and facts.scans.done and entry.type in ("pdf", *PICTURE_TYPES)):
        return []
    pages = [max(0, bisect_right(facts.page_starts, start) - 1) for start, _ in facts.scans.spans]
    if page not in pages:
        return []
    part, place = divmod(pages.index(page), PICTURES_A_PART)
    result = catalog.tasks.result(_RECOGNITION, _VERSION, key, part)
    found = _decode_part(result)[place] if result else []
    return found if isinstance(found, list) else []


def _candidates(catalog: Catalog, ids: Sequence[int]) -> list[Entry]:
    return catalog.entries.with_fact_or_reason(ids, "scans", _TO_BE_DONE)


def _check_wanted(fetcher: Refetcher, entry: Entry) -> None:
    """The source's next crawl takes its tasks out of the queue. Until then they wait as in an outage."""
    options = fetcher.source_of(entry).options
    if options.no_ocr or options.names_only:
        raise SourceError(reasons.OCR_OFF)


def _photo_key(entry: Entry) -> int | None:
    if entry.reason not in _TO_BE_DONE or entry.facts.scans:
        return None
    return content_id(f"{entry.source_id} {entry.url} {entry.size} {entry.modified} {entry.version}".encode())


def _load_photo(fetcher: Refetcher, entry: Entry, part: int) -> Raw:
    _check_wanted(fetcher, entry)
    is_listed = fetcher.source_of(entry).kind != Kind.WEB and entry.size is not None
    return fetcher.file(entry, (), lambda raw: not is_listed or raw.size == entry.size)


def _read_photo(raw: Raw) -> Document | Unreadable:
    answer = read(Formats(BUILT_IN), replace(raw, final=True))
    return answer if isinstance(answer, Document | Unreadable) else DAMAGED


def _look_at(raw: Raw) -> bytes:
    """Runs in a worker. A file that is no photo, whatever its name says, is read as what it is."""
    answer = _read_photo(raw)
    if isinstance(answer, Unreadable):
        return msgspec.msgpack.encode(_Look(unreadable=reasons.store(answer.reason)))
    look = _Look(answer.text, answer.details or NO_DETAILS, answer.cut)
    if (scans := look.details.scans) and len(answer.pictures) == 1 and not look.details.page_starts:
        from xunmi.extract.ocr import may_hold_text

        try:
            if not may_hold_text(answer.pictures[0]):
                look.details = replace(look.details, scans=replace(scans, spans=(), done=True))
        except (OSError, ValueError):
            look = _Look(unreadable=reasons.DAMAGED.stored)
    return msgspec.msgpack.encode(look)


def _as_read(entry: Entry, text: str, results: Sequence[bytes | None]) -> Document | Unreadable:
    look = msgspec.msgpack.decode(results[0] or b"", type=_Look)
    entry.fetched = time.time()
    if look.unreadable:
        return Unreadable(reasons.load(look.unreadable))
    return Document(look.text, details=look.details, cut=look.cut)


def _recognition_key(entry: Entry) -> int | None:
    scans = entry.facts.scans
    if not (scans and scans.key and scans.spans) or entry.reason == reasons.OCR_OFF.stored:
        return None
    return content_id(f"{scans.key} {len(scans.spans)} {scans.urls}".encode())


def _scans_of(entry: Entry) -> Scans:
    scans = entry.facts.scans
    assert scans
    return scans


def _parts(entry: Entry) -> int:
    return -(-len(_scans_of(entry).spans) // PICTURES_A_PART)


def _load_part(fetcher: Refetcher, entry: Entry, part: int) -> tuple[Raw, range] | list[Raw | Reason | None]:
    _check_wanted(fetcher, entry)
    scans = _scans_of(entry)
    share = range(len(scans.spans))[part * PICTURES_A_PART :][:PICTURES_A_PART]
    if scans.urls:
        return fetcher.pictures(entry, [scans.urls[number] for number in share])
    kept_as = scans.key if _parts(entry) > 1 else None
    return fetcher.file(entry, scans.ranges, lambda raw: key_of(raw) == scans.key, kept_as), share


def _pictures_of(plugins: Plugins, loaded: tuple[Raw, range] | list[Raw | Reason | None]) -> _Share:
    """Runs in a worker."""
    if isinstance(loaded, list):
        return [_shown_picture(each) if isinstance(each, Raw) else each for each in loaded]
    raw, share = loaded
    answer = read(formats_of(plugins), raw)
    pictures = answer.pictures if isinstance(answer, Document) else ()
    # A reading that was cut by its time limit may be cut a little earlier now.
    return [pictures[number] if number < len(pictures) else reasons.OVER_LIMIT for number in share]


def _shown_picture(raw: Raw) -> Picture | Reason | None:
    answer = _read_photo(raw)
    if isinstance(answer, Document):
        return next(iter(answer.pictures), None)
    return None if answer in (ICON, NOT_READ) else reasons.as_reason(answer.reason)


def _recognise(share: _Share) -> bytes:
    """Runs in a worker."""
    return msgspec.msgpack.encode([_lines(each) for each in share])


def _lines(picture: Picture | Reason | None) -> _Found:
    if not callable(picture):
        return picture.stored if picture else []
    from pypdfium2 import PdfiumError

    from xunmi.extract.ocr import may_hold_text, recognise
    from xunmi.extract.pictures import TooManyPixelsError

    try:
        return recognise(picture) if may_hold_text(picture) else []
    except TooManyPixelsError as error:
        return error.reason.stored
    except (OSError, ValueError, EOFError, PdfiumError):
        return reasons.DAMAGED.stored


def _with_lines(entry: Entry, text: str, results: Sequence[bytes | None]) -> Document:
    facts, scans = entry.facts, _scans_of(entry)
    failed: list[list[Line] | str] = [reasons.OCR_FAILED.stored] * PICTURES_A_PART
    found = [each for part in results for each in (_decode_part(part) if part else failed)][
        : len(scans.spans)
    ]
    problem = next((each for each in found if isinstance(each, str)), None)
    if scans.reason and scans.reason.startswith(_PICTURE_UNREAD):  # From an earlier try.
        scans = replace(scans, reason=None)
    if problem and not scans.reason:
        cause = reasons.PICTURE_UNREAD(cause=reasons.load(problem))
        scans = replace(scans, reason=reasons.PARTLY_READ(cause=cause).stored)
    text, details = filled(text, facts, scans, [each if isinstance(each, list) else [] for each in found])
    return Document(text, entry.title, details=details, cut=entry.cut)
