"""PDF: the text of each page, with its comments and what was typed into its form."""

import ctypes
import re
import time
from collections.abc import Iterator
from contextlib import closing

import pypdfium2
from pypdfium2 import raw as pdfium

from xunmi.extract.document import DAMAGED, PROTECTED, Document, Raw, Unreadable
from xunmi.extract.properties import SECONDS_FOR_PAGES, paged_document
from xunmi.model.content import TEXT_LIMIT

# PDFium puts one of these for a hyphen at the end of a line, and drops the line break.
_LINE_HYPHEN = re.compile("[\x02\ufffe]")
_WORD = re.compile(r"[^\W\d_]+(?:[-\x02\ufffe][^\W\d_]+)*")
_LAST_WORD = re.compile(r"[^\W\d_]*$")
_FIRST_WORD = re.compile(r"[^\W\d_]*")
# A comment has a text and an author; a form field has a value, and a name that only programs see.
_COMMENT_KEYS = (b"Contents", b"T")
_TEXT_KEYS = {pdfium.FPDF_ANNOT_WIDGET: (b"V",), pdfium.FPDF_ANNOT_LINK: ()}
_MAX_WORD_LENGTH = 40
_MAX_SYLLABLE_LENGTH = 3


def read_pdf(raw: Raw) -> Document | Unreadable:
    try:
        pdf = pypdfium2.PdfDocument(raw.data)
    except pypdfium2.PdfiumError as error:
        return (
            PROTECTED if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY) else DAMAGED
        )
    with closing(pdf):
        deadline = time.monotonic() + SECONDS_FOR_PAGES
        pages: list[str] = []
        characters, cut = 0, False
        for number in range(len(pdf)):
            if characters > TEXT_LIMIT or time.monotonic() > deadline:
                cut = True
                break
            try:
                pages.append(_page_text(pdf, number))
            except pypdfium2.PdfiumError:
                pages.append("")
                cut = True
            characters += len(pages[-1])
        return paged_document(_repair_words(pages), _stated(pdf, "Title"), _stated(pdf, "Author"), cut=cut)


def _stated(pdf: pypdfium2.PdfDocument, key: str) -> str:
    try:
        return str(pdf.get_metadata_value(key))
    except UnicodeError:
        return ""


def _page_text(pdf: pypdfium2.PdfDocument, number: int) -> str:
    with closing(pdf[number]) as page, closing(page.get_textpage()) as text:
        return "\n\n".join([text.get_text_range(), *dict.fromkeys(_annotations(page))])


def _annotations(page: pypdfium2.PdfPage) -> Iterator[str]:
    for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium.FPDFPage_GetAnnot(page, index)
        for key in _TEXT_KEYS.get(pdfium.FPDFAnnot_GetSubtype(annotation), _COMMENT_KEYS):
            # The value of a check box is a name, not text.
            if pdfium.FPDFAnnot_GetValueType(annotation, key) == pdfium.FPDF_OBJECT_STRING:
                size = pdfium.FPDFAnnot_GetStringValue(annotation, key, None, 0)
                buffer = (pdfium.FPDF_WCHAR * (size // ctypes.sizeof(pdfium.FPDF_WCHAR)))()
                pdfium.FPDFAnnot_GetStringValue(annotation, key, buffer, size)
                yield bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")
        pdfium.FPDFPage_CloseAnnot(annotation)


def _repair_words(pages: list[str]) -> list[str]:
    """Joins words broken at a line's end. The hyphen stays where the document shows two words there."""
    if not any(map(_LINE_HYPHEN.search, pages)):
        return pages
    found = {word for page in pages for word in _WORD.findall(page.lower())}
    words = {word for word in found if not _LINE_HYPHEN.search(word)}

    def repair(hyphen: re.Match[str]) -> str:
        page, at = hyphen.string, hyphen.start()
        before = _LAST_WORD.findall(page, max(0, at - _MAX_WORD_LENGTH), at)[0].lower()
        after = _FIRST_WORD.findall(page, at + 1, at + _MAX_WORD_LENGTH)[0].lower()
        if before + after in words:
            return ""
        # Short words such as "in" and "for" are also the commonest syllables.
        both_words = {before, after} <= words and min(len(before), len(after)) > _MAX_SYLLABLE_LENGTH
        return "-" if f"{before}-{after}" in words or both_words or not (before and after) else ""

    return [_LINE_HYPHEN.sub(repair, page) for page in pages]
