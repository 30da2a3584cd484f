"""Reading a file with the right parser, and packing what it says."""

from collections.abc import Set
from functools import partial
from itertools import accumulate, pairwise

from msgspec.structs import replace

from xunmi.extract.boilerplate import set_aside
from xunmi.extract.document import NOT_READ, UNKNOWN_ENCODING, Answer, Document, Needs, Raw, Unreadable
from xunmi.extract.formats import Formats, Parser, too_large
from xunmi.extract.members import Allowance, with_members
from xunmi.extract.placeholders import without_placeholders
from xunmi.model import reasons
from xunmi.model.content import NO_DETAILS, TEXT_LIMIT, Content, Details, pack_links, pack_text
from xunmi.model.decoding import UnknownEncodingError
from xunmi.model.entry import content_id
from xunmi.model.scans import PICTURE_LIMIT, Scans

__all__ = ["NOT_READ", "Document", "Needs", "Unreadable", "key_of", "pack", "read"]

TITLE_LIMIT = 500
_INCOMPLETE = Unreadable(reasons.ONLY_BEGINNING)


def read(formats: Formats, raw: Raw) -> Answer:
    """Reads a file and the files inside it. What a parser raises becomes the file's reason."""
    answer = _read(formats, raw, None)
    if not isinstance(answer, Document) or not answer.pictures:
        return answer
    pictures = answer.pictures[:PICTURE_LIMIT]
    ranges = ((0, len(raw.data)), *((offset, len(piece)) for offset, piece in raw.pieces)) if raw.cut else ()
    scans = Scans(key_of(raw), ((0, 0),) * len(pictures), ranges=ranges)
    details = replace(answer.details or NO_DETAILS, scans=scans)
    return replace(
        answer, pictures=pictures, details=details, cut=answer.cut or len(answer.pictures) > PICTURE_LIMIT
    )


def key_of(raw: Raw) -> int:
    """A hash of all the bytes that were fetched."""
    return content_id(b"%r" % [content_id(data) for _, data in ((0, raw.data), *raw.pieces)])


def _read(formats: Formats, raw: Raw, allowance: Allowance | None) -> Answer:
    parser = formats.choose(raw)
    if parser and raw.pieces and raw.pieces[0][0] == len(raw.data):
        raw = _joined(raw, parser)
        parser = formats.choose(raw)
    if parser is None:
        return NOT_READ
    if raw.cut and (instead := _before_reading(raw, parser)):
        return instead
    try:
        answer = parser.read(raw)
        if not isinstance(answer, Document):
            return _INCOMPLETE if raw.final and isinstance(answer, Needs) else answer
        if answer.members is not None:
            read_member = partial(_read_member, formats, raw.encoding)
            answer = with_members(answer, formats, read_member, allowance or Allowance(), raw.encoding)
    except UnknownEncodingError:
        return UNKNOWN_ENCODING
    except MemoryError:
        return Unreadable(reasons.OUT_OF_MEMORY)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in a Rust library is not an Exception.
        return Unreadable(reasons.PARSER_FAILED(parser=parser.name, error=type(error).__name__))
    if raw.cut and not parser.seeks and isinstance(answer, Document):
        return replace(answer, cut=True)
    return answer


def _read_member(formats: Formats, encoding: str | None, raw: Raw, allowance: Allowance) -> Answer:
    return _read(formats, replace(raw, encoding=encoding), allowance)


def _before_reading(raw: Raw, parser: Parser) -> Unreadable | Needs | None:
    """A file that is not what its name said may have been cut shorter than its parser would have it."""
    have, wanted = len(raw.data), parser.wanted(raw.size)
    if not parser.reads_cut and (have >= wanted or (raw.size or 0) > wanted):
        return Unreadable(too_large(parser))
    lacking = min(wanted, raw.size or wanted) - have
    if lacking > 0 and not raw.final and not raw.pieces:
        return Needs(have, lacking)
    return None if parser.reads_cut else _INCOMPLETE


def _joined(raw: Raw, parser: Parser) -> Raw:
    """With the piece that continues `data` made part of it."""
    data = raw.data + raw.pieces[0][1]
    return replace(raw, data=data, cut=len(data) < raw.size if raw.size else len(data) >= parser.wanted(None))


def pack(document: Document, boilerplate: Set[str] = frozenset()) -> Content:
    """Text is stripped, gets plain line breaks, loses NULs and lone surrogates, and is cut at the limit.

    A page's `boilerplate` are set aside. Its id is the same whichever of them are known so far.
    """
    title = _line(document.title)
    text, details = document.text, document.details
    if details is None:
        text = _plain(text).strip()
    else:
        text, details = _with_details(text, details)
    reason = reasons.PARTLY_READ(cause=document.reason).stored if document.reason else None
    fingerprint, has_substance = document.fingerprint, bool(text)
    if details and (scans := details.scans):
        fingerprint, has_substance = fingerprint if scans.urls else b"%d" % scans.key, True
        text, details = without_placeholders(text, details, replace(scans, reason=scans.reason or reason))
        reason = scans.reason or reason or (reasons.NO_TEXT_FOUND.stored if not text.strip() else None)
        details = replace(details, scans=details.scans and details.scans.without(boilerplate))
        reason = reason if details.scans else None
    cut = document.cut or len(text) > TEXT_LIMIT
    # The first parts of two long files say nothing of the rest.
    said = f"{title}\n{text}".encode(errors="replace") + fingerprint if has_substance and not cut else None
    if boilerplate and document.links is not None:
        details = details or NO_DETAILS
        text, own_length = set_aside(text, details.own_length, boilerplate)
        details = replace(details, own_length=own_length)
    return Content(
        title=title,
        text=pack_text(text[:TEXT_LIMIT]),
        id=content_id(said) if said else None,
        cut=cut,
        links=None if document.links is None else pack_links(document.links),
        noindex=document.noindex,
        details=details,
        reason=reason,
    )


def _with_details(text: str, details: Details) -> tuple[str, Details | None]:
    if details.author or details.artist or details.album:
        author, artist, album = (
            _line(v or "") or None for v in (details.author, details.artist, details.album)
        )
        details = replace(details, author=author, artist=artist, album=album)
    if details.own_length is not None:
        own, boilerplate = (
            _plain(text[: details.own_length]).lstrip(),
            _plain(text[details.own_length :]).rstrip(),
        )
        return own + boilerplate, replace(details, own_length=len(own))
    if not details.page_starts:
        return _plain(text).strip(), None if details == NO_DETAILS else details
    parts = [_plain(text[start:end]) for start, end in pairwise((0, *details.page_starts, len(text)))]
    text = "".join(parts)
    lead = len(text) - len(text.lstrip())
    # Or the end of a scanned page could not be told from the start of an empty one behind it.
    text = text.lstrip() if details.scans else text.strip()
    starts = (min(max(start - lead, 0), len(text)) for start in accumulate(map(len, parts[:-1])))
    return text, replace(details, page_starts=tuple(start for start in starts if start < TEXT_LIMIT))


def _plain(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\0", " ") if "\0" in text else text


def _line(text: str) -> str:
    words = text.replace("\0", " ").split(maxsplit=TITLE_LIMIT)
    return " ".join(words)[:TITLE_LIMIT].rstrip().encode(errors="replace").decode()
