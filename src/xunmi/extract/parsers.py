"""The table of built-in parsers. A parser's module, and its library, load when it first reads."""

from collections.abc import Callable
from importlib import import_module

from msgspec import Struct

from xunmi.extract import signatures
from xunmi.extract.document import Answer, Raw

#: Of a page, a text file or an archive, this much is fetched.
BYTE_LIMIT = 16 << 20
#: A document that can only be read whole is found by name if it is larger.
DOCUMENT_LIMIT = 64 << 20
_CODE_BYTES = 2 << 20
_LISTING_BYTES = 4 << 20
_TAG_BYTES = 16 << 10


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
    )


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
    ),
    _built_in(
        "opendocument",
        "odt ott ods ots odp otp odg",
        "vnd.oasis.opendocument.text vnd.oasis.opendocument.spreadsheet vnd.oasis.opendocument.presentation",
        signatures.is_opendocument,
    ),
    _built_in("office_xml", "fodt fods fodp", "", signatures.is_office_xml, module="office"),
    _built_in("rtf", "rtf", "rtf text/rtf", signatures.is_rtf),
    _built_in("epub", "epub", "epub+zip", signatures.is_epub),
    _built_in("ofd", "ofd", "ofd", signatures.is_ofd),
    _built_in("zip", "zip", "zip x-zip-compressed", signatures.is_zip, first_bytes=BYTE_LIMIT, seeks=True),
    _built_in(
        "tar",
        "tar tgz tbz tbz2 txz gz bz2 xz",
        "x-tar x-gtar gzip x-gzip x-bzip2 x-xz",
        signatures.is_tar,
        first_bytes=BYTE_LIMIT,
    ),
    _built_in(
        "rar", "rar", "vnd.rar x-rar-compressed", signatures.is_rar, first_bytes=_LISTING_BYTES, seeks=True
    ),
    _built_in("sevenzip", "7z", "x-7z-compressed", signatures.is_7z, first_bytes=_LISTING_BYTES, seeks=True),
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
    _built_in(
        "plain",
        "txt text md markdown rst adoc org tex bib log nfo srt vtt ass lrc ics vcf",
        "text/plain text/markdown",
        first_bytes=BYTE_LIMIT,
    ),
)
