"""The table of parsers: which files are fetched, and which parser reads each. A parser loads on first use."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module

from msgspec import Struct

from xunmi.extract import signatures
from xunmi.extract.document import Answer, Needs, Raw
from xunmi.extract.signatures import PAGE_OPENINGS
from xunmi.model import reasons
from xunmi.model.filetypes import PICTURE_TYPES, family_of, type_of
from xunmi.model.reasons import Reason

#: Of a page, a text file or a large archive, this much is fetched.
BYTE_LIMIT = 16 << 20
#: A document that can only be read whole is found by name if it is larger.
DOCUMENT_LIMIT = 64 << 20
_CODE_BYTES = 2 << 20
_LISTING_BYTES = 4 << 20
_TAG_BYTES = 16 << 10
#: A picture up to this size is most likely an icon, which costs less to read at once than to queue.
ICON_BYTES = 8 << 10

__all__ = ["BUILT_IN", "BYTE_LIMIT", "DOCUMENT_LIMIT", "MAX_ROUNDS", "Formats", "Needs", "Parser", "Raw"]

#: So many `Needs` are answered for one file, before it is read with `final` set.
MAX_ROUNDS = 12
#: Of a file whose name says nothing, this much is fetched to see what it is.
PROBE_BYTES = 16 << 10

# On the web these name the program that sends a file, not the file.
_SCRIPTS = frozenset({"", "jsp", "jspx", "php", "asp", "aspx", "ashx", "do", "action", "cgi", "pl", "cfm"})
_PAGES = ("text/html", "application/xhtml+xml")
_PICTURES = ("image/", "video/", "font/")
_FOR_PROGRAMS = re.compile(r"(?:json|script|[+/]xml|/css|/wasm|/event-stream)$|^audio/")
# Office's lock files, and the resource forks of macOS, carry the extension of the file beside them.
_COMPANIONS = ("~$", "._")
_VOLUME = re.compile(r"\.(?:(?:7z|zip|rar)\.\d{3}|[rz]\d\d)$", re.IGNORECASE)
_KEY = b"-----BEGIN "


class Parser(Struct, frozen=True, kw_only=True):
    """Reads one format. It is sent to the workers, so its functions must be picklable."""

    name: str
    read: Callable[[Raw], Answer]
    types: tuple[str, ...] = ()
    """Extensions, in lower case and without the dot."""
    media_types: tuple[str, ...] = ()
    sniff: Callable[[bytes], bool] | None = None
    """Whether `Raw.data` is of this format. Without it, the name or the media type decides."""
    first_bytes: int = DOCUMENT_LIMIT
    reads_cut: bool = False
    """Whether a file longer than `first_bytes` is still readable. Its text is then marked as cut."""
    seeks: bool = False
    """With `reads_cut`: `read` asks for the parts that it needs, and says itself whether text is cut."""
    whole_bytes: int = 0
    """With `reads_cut`: a file that may be no longer than this is fetched whole."""

    def wanted(self, size: int | None) -> int:
        """How many bytes of a file of this size it wants to begin with."""
        return max(self.first_bytes, self.whole_bytes if (size or 0) <= self.whole_bytes else 0)


class _Lazy(Struct, frozen=True):
    module: str
    function: str

    def __call__(self, raw: Raw) -> Answer:
        answer: Answer = getattr(import_module(self.module), self.function)(raw)
        return answer


def _built_in(
    name: str,
    types: str,
    media_types: str = "",
    sniff: Callable[[bytes], bool] | None = None,
    *,
    module: str = "",
    first_bytes: int = 0,
    seeks: bool = False,
    whole_bytes: int = 0,
) -> Parser:
    return Parser(
        name=name,
        read=_Lazy(f"{__package__}.{module or name}", f"read_{name}"),
        types=tuple(types.split()),
        media_types=tuple(kind if "/" in kind else f"application/{kind}" for kind in media_types.split()),
        sniff=sniff,
        first_bytes=first_bytes or DOCUMENT_LIMIT,
        reads_cut=bool(first_bytes),
        seeks=seeks,
        whole_bytes=whole_bytes,
    )


_archive = partial(_built_in, seeks=True, whole_bytes=DOCUMENT_LIMIT)


# Formats that are ZIP files inside come before ZIP, and those without a signature come last.
BUILT_IN: tuple[Parser, ...] = (
    _built_in("pdf", "pdf", "pdf x-pdf", signatures.is_pdf),
    _built_in(
        "office",
        "doc dot docx docm dotx dotm wps wpt xls xlt xlsx xlsm xlsb xltx xltm et ett "
        "ppt pps pot pptx pptm ppsx ppsm potx dps dpt msg",
        "msword vnd.ms-word vnd.ms-excel vnd.ms-powerpoint vnd.ms-outlook kswps kset ksdps "
        "vnd.openxmlformats-officedocument.wordprocessingml.document "
        "vnd.openxmlformats-officedocument.spreadsheetml.sheet "
        "vnd.openxmlformats-officedocument.presentationml.presentation",
        signatures.is_office,
        module="office.containers",
    ),
    _built_in(
        "opendocument",
        "odt ott ods ots odp otp odg",
        "vnd.oasis.opendocument.text vnd.oasis.opendocument.spreadsheet vnd.oasis.opendocument.presentation",
        signatures.is_opendocument,
        module="office.opendocument",
    ),
    _built_in("office_xml", "fodt fods fodp", "", signatures.is_office_xml, module="office.containers"),
    _built_in("rtf", "rtf", "rtf text/rtf", signatures.is_rtf),
    _built_in("epub", "epub", "epub+zip", signatures.is_epub),
    _built_in("ofd", "ofd", "ofd", signatures.is_ofd),
    _archive(
        "zip", "zip", "zip x-zip-compressed", signatures.is_zip, module="archives", first_bytes=BYTE_LIMIT
    ),
    _built_in(
        "tar",
        "tar tgz tbz tbz2 txz gz bz2 xz",
        "x-tar x-gtar gzip x-gzip x-bzip2 x-xz",
        signatures.is_tar,
        module="archives",
        first_bytes=BYTE_LIMIT,
    ),
    _archive("rar", "rar", "vnd.rar x-rar x-rar-compressed", signatures.is_rar, first_bytes=_LISTING_BYTES),
    _archive("sevenzip", "7z", "x-7z-compressed", signatures.is_7z, first_bytes=_LISTING_BYTES),
    _built_in(
        "photo",
        " ".join(PICTURE_TYPES),
        " ".join(f"image/{kind}" for kind in (*PICTURE_TYPES, "pjpeg", "x-ms-bmp")),
        signatures.is_picture,
        module="photos",
    ),
    _built_in("chm", "chm", "vnd.ms-htmlhelp x-chm", signatures.is_chm),
    _built_in(
        "audio",
        "mp3 flac m4a m4b ogg oga opus wav wma aif aiff",
        "audio/mpeg audio/mp3 audio/flac audio/x-flac audio/mp4 audio/x-m4a audio/ogg audio/wav audio/x-wav",
        signatures.is_audio,
        first_bytes=_TAG_BYTES,
        seeks=True,
    ),
    _built_in(
        "mail",
        "eml mht mhtml",
        "message/rfc822 multipart/related x-mimearchive",
        signatures.is_mail,
        first_bytes=DOCUMENT_LIMIT,
    ),
    _built_in(
        "html", "html htm xhtml shtml", "text/html xhtml+xml", signatures.is_html, first_bytes=BYTE_LIMIT
    ),
    _built_in(
        "table", "csv tsv", "text/csv text/tab-separated-values", module="plain", first_bytes=BYTE_LIMIT
    ),
    _built_in(
        "code",
        "c h cc cpp cxx hpp cs java kt scala groovy go rs swift m mm py pyi rb pl pm php lua r jl js mjs jsx "
        "ts tsx vue css scss less jsp asp aspx vb vbs bas pas f f90 asm s v sv vhd cu hs erl ex dart sql "
        "sh bash zsh bat cmd ps1 cmake mk gradle proto json xml yaml yml toml ini cfg conf properties "
        "diff patch",
        module="plain",
        first_bytes=_CODE_BYTES,
    ),
    _built_in("markdown", "md markdown", "text/markdown text/x-markdown", first_bytes=BYTE_LIMIT),
    _built_in(
        "plain",
        "txt text rst adoc org tex bib log nfo srt vtt ass lrc ics vcf",
        "text/plain",
        first_bytes=BYTE_LIMIT,
    ),
)


class Formats:
    """A set of parsers. Where several would take a file, the earliest gets it."""

    def __init__(self, parsers: Sequence[Parser]) -> None:
        self.parsers = tuple(parsers)
        self._by_type = {kind: parser for parser in reversed(parsers) for kind in parser.types}
        self._by_media_type = {kind: parser for parser in reversed(parsers) for kind in parser.media_types}
        # Most of what is read are web pages, whose opening rules out every other built-in signature.
        self._for_pages = [parser for parser in parsers if parser not in BUILT_IN or parser.name == "html"]

    def __reduce__(self) -> tuple[type["Formats"], tuple[tuple[Parser, ...]]]:
        return Formats, (self.parsers,)

    def first_bytes(self, name: str, media_type: str | None = None, size: int | None = None) -> int:
        """How much to fetch at most, to begin with. 0 for a file that is found by name only."""
        kind = type_of(name)
        if parser := self._expected(name, kind, media_type):
            return parser.wanted(size) if parser.reads_cut or (size or 0) <= parser.first_bytes else 0
        if not _may_be_anything(name, kind, media_type):
            return 0
        # A script that sends a file seldom sends ranges of it, so there is no second chance.
        return DOCUMENT_LIMIT if media_type and (size or 0) <= DOCUMENT_LIMIT else PROBE_BYTES

    def is_left_for_later(self, name: str, media_type: str | None, size: int | None, *, ocr: bool) -> bool:
        """Whether it is a photo, which a crawl does not fetch: that would hold up the documents."""
        parser = self._expected(name, type_of(name), media_type)
        if not parser or parser.name != "photo" or (size or 0) > parser.first_bytes:
            return False
        return not ocr or size is None or size > ICON_BYTES

    def refusal(self, name: str, media_type: str | None = None, size: int | None = None) -> Reason:
        """Why `first_bytes` is 0."""
        parser = self._expected(name, type_of(name), media_type)
        if not parser and _VOLUME.search(name):
            return reasons.VOLUME
        return too_large(parser) if parser and (size or 0) > parser.first_bytes else reasons.UNKNOWN_FORMAT

    def choose(self, raw: Raw) -> Parser | None:
        """The parser whose signature the bytes have, or else the one that the name and media type suggest."""
        kind, data = type_of(raw.name), raw.data
        expected = self._expected(raw.name, kind, raw.media_type)
        for parser in self._for_pages if data.startswith(PAGE_OPENINGS) else self.parsers:
            try:
                if parser.sniff(data) if parser.sniff else parser is expected:
                    return parser
            except Exception:  # One plugin's broken test must not make every file unreadable.
                continue
        if expected or not _may_be_anything(raw.name, kind, raw.media_type):
            return expected
        if b"\0" in data[:PROBE_BYTES] and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
            return None
        # Private keys have no extension either, and do not belong in snippets.
        return None if data.startswith(_KEY) else self._by_media_type.get("text/plain")

    def _expected(self, name: str, kind: str, media_type: str | None) -> Parser | None:
        if not media_type:
            return None if name.startswith(_COMPANIONS) else self._by_type.get(kind)
        declared = self._by_media_type.get(media_type)
        named = None if kind in _SCRIPTS or media_type in _PAGES else self._by_type.get(kind)
        if declared and named and declared is not named:
            return min(declared, named, key=self.parsers.index)
        if named:
            return None if media_type.startswith(_PICTURES) and named is not declared else named
        # Some servers call everything that they do not know plain text.
        return None if media_type == "text/plain" and family_of(kind) else declared


def too_large(parser: Parser) -> Reason:
    return reasons.TOO_LARGE(megabytes=f"{parser.first_bytes / (1 << 20):g}")


def _may_be_anything(name: str, kind: str, media_type: str | None) -> bool:
    if not media_type:
        return not kind and not name.startswith((".", *_COMPANIONS))
    return kind in _SCRIPTS and not media_type.startswith(_PICTURES) and not _FOR_PROGRAMS.search(media_type)
