"""Finds out what an Office or WPS file really is, whatever its name says, and calls the reader for that."""

import codecs
import contextlib
import io
import posixpath
import re
import struct
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import accumulate

import olefile
from msgspec.structs import replace

from xunmi.extract.document import DAMAGED, NOT_READ, PROTECTED, Document, Member, Raw, Unreadable
from xunmi.extract.markup import is_too_packed, properties, xml_text
from xunmi.extract.members import TOO_PACKED
from xunmi.extract.office.body import Body
from xunmi.extract.office.doc import is_word_97, read_doc
from xunmi.extract.office.docx import CHUNK, read_docx, read_word_xml
from xunmi.extract.office.drawings import Attachments
from xunmi.extract.office.excel_xml import ExcelXmlReader
from xunmi.extract.office.libraries import Kind, read_with_library
from xunmi.extract.office.opendocument import OpenDocumentReader
from xunmi.extract.office.package import Package, plain_xml
from xunmi.extract.office.pictures import (
    DRAWING_BLIP,
    DRAWING_NAME,
    blips,
    needing_ocr,
    noting_drawings,
    standing_for_text,
)
from xunmi.extract.office.ppt import read_ppt
from xunmi.extract.office.pptx import read_pptx
from xunmi.extract.office.xls import is_excel_97, read_xls
from xunmi.extract.office.xlsx import read_xlsx
from xunmi.extract.outlook import is_message, read_message
from xunmi.extract.plain import read_table
from xunmi.extract.signatures import OLE, ZIP
from xunmi.model.decoding import decode, without_utf16

_ROOT = re.compile(rb"<(?:\w+:)?(Workbook|wordDocument|package|document)\s")
_STREAMS: dict[str, Kind] = {
    "WordDocument": "doc",
    "Workbook": "xls",
    "Book": "xls",
    "PowerPoint Document": "ppt",
}
_PACKAGES: dict[str, tuple[Kind, str, Callable[[Package, str, Attachments], Body]]] = {
    "word/": ("docx", "word/document.xml", read_docx),
    "xl/": ("xlsx", "xl/workbook.xml", read_xlsx),
    "ppt/": ("pptx", "ppt/presentation.xml", read_pptx),
}
# Of the parts that a .docx can hold in place of its own paragraphs, these have no signature.
# They are known by their extension, or by their content type where they are all called .dat.
_MEDIA_TYPES = {".mht": "message/rfc822", ".mhtml": "message/rfc822", ".txt": "text/plain"}
_MEDIA_TYPES |= dict.fromkeys((".htm", ".html", ".xhtml", "application/xhtml+xml"), "text/html")
_MEDIA_TYPES |= {media_type: media_type for media_type in _MEDIA_TYPES.values()}
_WITH_PICTURES = ("Data", "WordDocument", "Pictures")
_SUMMARY = "\x05SummaryInformation"
_CODE_PAGE, _PROPERTIES = 1, {2: "title", 3: "subject", 4: "author", 5: "keywords"}
_TAG = re.compile(r"(?i)<(?:html|meta|table|style|div|p|h\d)[\s>]")
_OPENING_BYTES = 4096
_MALFORMED = (struct.error, IndexError, EOFError, OSError)


def read_office_xml(raw: Raw) -> Document | Unreadable:
    raw = replace(raw, data=without_utf16(raw.data))
    if not (root := _ROOT.search(raw.data)):
        return DAMAGED
    if root[1] in (b"wordDocument", b"package"):
        body = read_word_xml(plain_xml(xml_text(raw.data, raw.encoding)))
    else:
        body = (ExcelXmlReader if root[1] == b"Workbook" else OpenDocumentReader)().read(
            raw.data, raw.encoding
        )
    return DAMAGED if body.cut and not body else body.document(properties(raw.data, raw.encoding))


def read_office(raw: Raw) -> Document | Unreadable:
    if raw.data.startswith(OLE):
        return _read_compound(raw.data, raw.encoding)
    if raw.data.startswith(ZIP):
        return _read_package(raw.data)
    if b"\0" in raw.data[:_OPENING_BYTES] and not raw.data.startswith(
        (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    ):
        # Excel 4 and older wrote their records without a container.
        return _document(read_with_library(raw.data, "xls"), {})
    # Web applications export a piece of HTML, or text with tabs, and call it .doc or .xls.
    if _TAG.search(decode(raw.data[:_OPENING_BYTES], cut=True)):
        from xunmi.extract.html import read_html

        return read_html(raw)
    return read_table(raw)


def _read_compound(data: bytes, encoding: str | None) -> Document | Unreadable:
    try:
        compound = olefile.OleFileIO(io.BytesIO(data))
    except OSError:
        return DAMAGED
    with compound:
        if compound.exists("EncryptedPackage"):
            return PROTECTED
        if is_message(compound):
            return read_message(compound, encoding)
        stream = next((name for name in _STREAMS if compound.exists(name)), None)
        if stream is None:
            return NOT_READ
        document = _document(_read_stream(data, compound, stream), _summary(compound))
        if isinstance(document, Unreadable):
            return document

        def streams() -> Iterator[bytes]:
            return (compound.openstream(name).read() for name in _WITH_PICTURES if compound.exists(name))

        pictures = (picture for stream in streams() for picture in blips(stream))
        document = replace(document, members=standing_for_text(len(document.text), pictures))
        return noting_drawings(document, lambda: any(map(DRAWING_BLIP.search, streams())))


def _read_stream(data: bytes, compound: "olefile.OleFileIO[str]", name: str) -> Body | Unreadable:
    def stream_of(name: str) -> bytes:
        return compound.openstream(name).read()

    kind, body = _STREAMS[name], None
    # The library is left with the older versions, and may also get more out of a damaged file.
    with contextlib.suppress(*_MALFORMED):
        if kind == "doc" and is_word_97(stream := stream_of(name)):
            body = read_doc(stream, stream_of)
        elif kind == "xls" and is_excel_97(stream := stream_of(name)):
            body = read_xls(stream)
        elif kind == "ppt":
            body = read_ppt(stream_of(name))
    return body or read_with_library(data, kind)


def _read_package(data: bytes) -> Document | Unreadable:
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except zipfile.BadZipFile:
        return DAMAGED
    with archive:
        if is_too_packed(archive):
            return TOO_PACKED
        package = Package(archive)
        attachments = Attachments(package)
        usual = next((main for _, main, _ in _PACKAGES.values() if main in package.entries), "")
        main = package.related("", "officeDocument", usual)
        folder = next((each for each in _PACKAGES if main.startswith(each)), None)
        if folder is None:
            return DAMAGED
        kind, _, read = _PACKAGES[folder]
        body = read_with_library(data, kind) if main.endswith(".bin") else read(package, main, attachments)
        if isinstance(body, Unreadable):
            return body
        stated = properties(package.xml("docprops/core.xml").encode())
        body.cut |= package.cut
    if body.cut and not body:
        return DAMAGED
    pages = {part: 0 for part in package.entries if "/embeddings/" in part} | attachments.pages_of_files
    # An embedded file has a drawing as its preview.
    drawings = [] if pages else list(filter(DRAWING_NAME.search, attachments.pages_of_pictures))
    wanted = needing_ocr(attachments.pages_of_pictures, body.page_lengths, attachments.large_pictures)
    pages |= {part: page for part, page in wanted.items() if not DRAWING_NAME.search(part)}
    document, offsets = _without_chunks(body.document(stated), attachments.chunks)
    pages = {part: 0 for part in offsets if part in pages} | pages
    document = replace(document, members=_embedded_files(data, pages, offsets) if pages else None)
    return noting_drawings(document, lambda: drawings)


def _without_chunks(document: Document, parts: list[str]) -> tuple[Document, dict[str, int]]:
    """Also the offset at which each of the parts belongs. One that is shown twice is read once."""
    if not parts:
        return document, {}
    pieces = [piece.lstrip() for piece in document.text.split(CHUNK)]
    offsets: dict[str, int] = {}
    for part, offset in zip(parts, accumulate(map(len, pieces)), strict=False):
        offsets.setdefault(part, offset)
    return replace(document, text="".join(pieces)), offsets


def _embedded_files(data: bytes, pages: dict[str, int], offsets: dict[str, int]) -> Iterator[Member]:
    """Their names, such as oleObject1.bin, tell a reader nothing, so their bytes decide their format."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        package = Package(archive)
        entries, types = package.entries, package.content_types()
        for part, page in pages.items():
            extension = posixpath.splitext(part)[1]
            media_type = _MEDIA_TYPES.get(extension) or _MEDIA_TYPES.get(
                types.get(part) or types.get(extension, "")
            )
            yield Member(
                "",
                entries[part].file_size,
                partial(archive.open, entries[part]),
                media_type,
                page=page,
                offset=offsets.get(part),
            )


def _document(body: Body | Unreadable, stated: dict[str, str]) -> Document | Unreadable:
    return body if isinstance(body, Unreadable) else body.document(stated)


def _summary(compound: "olefile.OleFileIO[str]") -> dict[str, str]:
    stated: dict[str, str] = {}
    with contextlib.suppress(OSError, LookupError, TypeError):
        values = compound.getproperties(_SUMMARY)
        page = values.get(_CODE_PAGE)
        # The number is read with a sign, which that of UTF-8 does not survive.
        codec = f"cp{page & 0xFFFF}" if isinstance(page, int) else "latin-1"
        for number, name in _PROPERTIES.items():
            if isinstance(value := values.get(number), str | bytes):
                stated[name] = (value if isinstance(value, str) else value.decode(codec, "replace")).rstrip(
                    "\0"
                )
    return stated
