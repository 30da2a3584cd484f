"""Word, Excel and PowerPoint in all their forms, and the WPS formats, which are the old ones renamed."""

import codecs
import contextlib
import io
import re
import struct
import zipfile
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Literal

import office_oxide
import olefile
from msgspec.structs import replace

from xunmi.extract.document import DAMAGED, NOT_READ, PROTECTED, Document, Member, Raw, Unreadable
from xunmi.extract.markup import Dialect, is_too_packed, paragraphs, part, properties
from xunmi.extract.members import TOO_PACKED
from xunmi.extract.opendocument import OPENDOCUMENT
from xunmi.extract.outlook import is_message, read_message
from xunmi.extract.plain import read_table
from xunmi.extract.properties import office_document
from xunmi.extract.signatures import OLE, ZIP
from xunmi.model.content import TEXT_LIMIT
from xunmi.model.decoding import decode

_HEADER, _FOOTER, _CONTINUE, _TEXT_BOX, _LABEL = 0x14, 0x15, 0x3C, 0x1B6, 0x204
_STRING_AT = {_HEADER: 0, _FOOTER: 0, _LABEL: 6}
_BOX_LENGTH_AT = 10
_EXCEL_97 = b"\x00\x06"
_RECORD = struct.Struct("<HH")
# A font, a size, a colour, or one letter for a section, a style or a field.
_HEADER_CODE = re.compile(r'&(?:"[^"]*"|\d+|K[0-9A-Fa-f+-]{6}|[A-Za-z])')

WORD = Dialect(
    paragraphs=frozenset({"p"}),
    # `rt` is the reading printed above a character, and `Fallback` repeats a text box.
    dropped=frozenset({"pPr", "del", "rt", "Fallback"}),
    only="t",
    stand_ins={"tab": "\t", "br": "\n\n"},
)
_EXCEL = Dialect(paragraphs=frozenset({"Data"}), named=frozenset({("Workbook", "Worksheet")}))
_ROOT = re.compile(rb"<(?:\w+:)?(Workbook|wordDocument|package|document)\s")
_DIALECTS = {b"Workbook": _EXCEL, b"wordDocument": WORD, b"package": WORD, b"document": OPENDOCUMENT}

Kind = Literal["docx", "xlsx", "pptx", "doc", "xls", "ppt"]

_STREAMS: dict[str, Kind] = {
    "WordDocument": "doc",
    "Workbook": "xls",
    "Book": "xls",
    "PowerPoint Document": "ppt",
}
_FOLDERS: dict[str, Kind] = {"word/": "docx", "xl/": "xlsx", "ppt/": "pptx"}
_SUMMARY = "\x05SummaryInformation"
_CODE_PAGE, _PROPERTIES = 1, {2: "title", 3: "subject", 4: "author", 5: "keywords"}
_BREAKS = re.compile(r"[\t-\r]+")
# What the library adds to the text. The label of a comment holds its author.
_LABELS = re.compile(r"(?m)^(?:---$|\[Notes\]$|\[Embedded [\w ]+\]$|(?:Comment|[A-Z]{1,3}\d+) \((.*?)\): )")
_TAG = re.compile(r"(?i)<(?:html|meta|table|style|div|p|h\d)[\s>]")
_OPENING_BYTES = 4096


def loose_texts(stream: bytes) -> Iterator[str]:
    if not stream.startswith(_EXCEL_97, _RECORD.size):
        return
    at, lacking, box = 0, 0, ""
    while at + _RECORD.size <= len(stream):
        kind, size = _RECORD.unpack_from(stream, at)
        start = at + _RECORD.size
        at = start + size
        if kind in _STRING_AT:
            string = stream[start + _STRING_AT[kind] : at]
            text = _characters(string[2:], int.from_bytes(string[:2], "little"))
            yield text if kind == _LABEL else _HEADER_CODE.sub("\n", text)
        elif kind == _TEXT_BOX:
            lacking, box = int.from_bytes(stream[start + _BOX_LENGTH_AT : at][:2], "little"), ""
        elif kind == _CONTINUE and lacking > 0:
            box += (more := _characters(stream[start:at], lacking))
            if (lacking := lacking - len(more.encode("utf-16-le")) // 2) <= 0:
                yield box


def _characters(string: bytes, count: int) -> str:
    """The first byte says whether a character takes one byte or two."""
    if string and string[0] & 1:
        return string[1 : 1 + 2 * count].decode("utf-16-le", "replace")
    return string[1 : 1 + count].decode("latin-1")


def read_office_xml(raw: Raw) -> Document | Unreadable:
    root = _ROOT.search(raw.data)
    found, cut = paragraphs(raw.data, _DIALECTS[root[1]], raw.encoding) if root else ([], True)
    if cut and not found:
        return DAMAGED
    return office_document("\n\n".join(found), properties(raw.data, raw.encoding), cut=cut)


def read_office(raw: Raw) -> Document | Unreadable:
    if raw.data.startswith(OLE):
        return _read_compound(raw.data, raw.encoding)
    if raw.data.startswith(ZIP):
        return _read_package(raw.data)
    if b"\0" in raw.data[:_OPENING_BYTES] and not raw.data.startswith(
        (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    ):
        # Excel 4 and older wrote their records without a container.
        return _document(_paragraphs(raw.data, "xls"), {})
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
        found = _paragraphs(data, _STREAMS[stream])
        if isinstance(found, list) and stream == "Workbook":
            _add_missing(found, loose_texts(compound.openstream(stream).read()))
        elif isinstance(found, list) and _STREAMS[stream] == "ppt":
            # Only the second library reads the speaker's notes.
            _add_missing(found, _second_opinion(data, "ppt"))
        return _document(found, _summary(compound))


def _read_package(data: bytes) -> Document | Unreadable:
    try:
        package = zipfile.ZipFile(io.BytesIO(data))
    except zipfile.BadZipFile:
        return DAMAGED
    with package:
        entries = package.infolist()
        kind = next(
            (k for folder, k in _FOLDERS.items() for e in entries if e.filename.startswith(folder)), None
        )
        if kind is None:
            return DAMAGED
        if is_too_packed(package):
            return TOO_PACKED
        found = _paragraphs(data, kind)
        # The library drops characters that have pinyin printed above them.
        if isinstance(found, list) and b"<w:ruby" in (body := part(package, "word/document.xml")):
            _add_missing(found, paragraphs(body, WORD)[0])
        document = _document(found, properties(part(package, "docProps/core.xml")))
    embedded = [entry for entry in entries if "/embeddings/" in entry.filename]
    if embedded and isinstance(document, Document):
        return replace(document, members=_embedded_files(data, embedded))
    return document


def _embedded_files(data: bytes, entries: list[zipfile.ZipInfo]) -> Iterator[Member]:
    """Their names, such as oleObject1.bin, tell a reader nothing, so their bytes decide their format."""
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        for entry in entries:
            yield Member("", entry.file_size, partial(package.open, entry))


def _paragraphs(data: bytes, kind: Kind) -> list[str] | Unreadable:
    try:
        with office_oxide.Document.from_bytes(data, kind) as document:
            text = document.plain_text()
    except office_oxide.OfficeOxideError as error:
        if "encrypted" in str(error):
            return PROTECTED
        return _second_opinion(data, None) or DAMAGED
    # Enough to be over the limit, and so to be marked as cut, without splitting all of a huge sheet.
    text = _BREAKS.sub("\n", text)[: 2 * TEXT_LIMIT]
    lines = _LABELS.sub(r"\1\n", text).split("\n")
    return [paragraph for line in lines if (paragraph := line.strip())] or _second_opinion(data, None)


def _second_opinion(data: bytes, kind: Literal["ppt"] | None) -> list[str]:
    import anydoc

    from xunmi.extract.blocks import anydoc_paragraphs

    try:
        return anydoc_paragraphs(data, kind)
    except anydoc.ConvertError:
        return []


def _add_missing(found: list[str], more: Iterable[str]) -> None:
    known = set(found)
    lines = (line.strip() for text in more for line in _BREAKS.split(text))
    # A lone asterisk is the field for a slide's number.
    found += [line for line in dict.fromkeys(lines) if line not in known and line.strip("*")]


def _document(found: list[str] | Unreadable, stated: dict[str, str]) -> Document | Unreadable:
    return found if isinstance(found, Unreadable) else office_document("\n\n".join(found), stated)


def _summary(compound: "olefile.OleFileIO[str]") -> dict[str, str]:
    """The library that reads the text takes these for Latin-1, whatever their code page."""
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
