"""PDF: the text of each page, with its comments and what was typed into its form."""

import ctypes
import re
import time
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

import pypdfium2
from msgspec.structs import replace
from pypdfium2 import raw as pdfium

from xunmi.extract.document import DAMAGED, PROTECTED, Document, Raw, Unreadable
from xunmi.extract.pages import MAX_STAMPED_LENGTH, SECONDS_FOR_PAGES, Page, TextLayer, paged_document
from xunmi.extract.pages.garbage import garbage_in, is_most, is_much
from xunmi.extract.pages.hyphens import BROKEN_WORD
from xunmi.extract.pages.spacing import may_have_spacing, without_spacing
from xunmi.extract.pages.vertical import IDEOGRAPH, runs_across, vertical_text
from xunmi.extract.pdf.characters import LINE_HYPHEN, Characters
from xunmi.extract.pdf.scans import StampedPages
from xunmi.extract.pdf.small_print import small_print
from xunmi.extract.pdf.unmapped import LOST, SecondReader, decode_unmapped, find_unmapped
from xunmi.model.content import TEXT_LIMIT

if TYPE_CHECKING:
    from PIL.Image import Image

_LOST_RUNS = re.compile(f"{LOST}+")
_PAIR = re.compile(rf"({IDEOGRAPH.pattern})\s*({IDEOGRAPH.pattern})")
_SAMPLED_PAIRS, _PAIR_REACH = 7, 12
# A comment has a text and an author; a form field has a value, and a name that only programs see.
_COMMENT_KEYS = (b"Contents", b"T")
_TEXT_KEYS = {pdfium.FPDF_ANNOT_WIDGET: (b"V",), pdfium.FPDF_ANNOT_LINK: ()}
# An empty page may have a background and a few rules. Text that was turned into outlines has many more paths.
_MAX_PATHS_OF_EMPTY_PAGE = 10


def read_pdf(raw: Raw) -> Document | Unreadable:
    try:
        pdf = pypdfium2.PdfDocument(raw.data)
    except pypdfium2.PdfiumError as error:
        return (
            PROTECTED if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY) else DAMAGED
        )
    with closing(pdf):
        pages, cut = read_pages(pdf, raw.data)
        return paged_document(pages, raw.name, _stated(pdf, "Title"), _stated(pdf, "Author"), cut=cut)


def read_pages(pdf: pypdfium2.PdfDocument, data: bytes) -> tuple[list[Page], bool]:
    """Each page with the state of its text layer, and whether a limit or damage left some out."""
    reader = _PageReader(pdf, data)
    deadline = time.monotonic() + SECONDS_FOR_PAGES
    pages: list[Page] = []
    characters, cut = 0, False
    for number in range(len(pdf)):
        if characters > TEXT_LIMIT or time.monotonic() > deadline:
            cut = True
            break
        try:
            pages.append(reader.read(number))
        except pypdfium2.PdfiumError:
            pages.append(Page(""))
            cut = True
        characters += len(pages[-1].text) + sum(map(len, pages[-1].notes))
    stamped = reader.stamped.scans()
    for number, page in enumerate(pages):
        if page.layer is not TextLayer.SOUND or number in stamped:
            pages[number] = replace(page, pictures=[partial(_rendered, data, number)])
    return pages, cut


def _rendered(data: bytes, number: int, side: int) -> "Image":
    from xunmi.extract.pictures import render_pdf_page  # Ordinary reading does without Pillow.

    return render_pdf_page(data, number, side)


class _PageReader:
    def __init__(self, pdf: pypdfium2.PdfDocument, data: bytes) -> None:
        self._pdf = pdf
        self.stamped = StampedPages()
        self._second_reader = SecondReader(data)
        self._loses_characters = "Quartz" in _stated(pdf, "Producer")

    def read(self, number: int) -> Page:
        with closing(self._pdf[number]) as page, closing(page.get_textpage()) as text_page:
            text, layer = self._text(number, characters := Characters(text_page))
            if layer is TextLayer.SOUND and not text.strip() and _shows_something(page):
                layer = TextLayer.ABSENT
            elif layer is TextLayer.SOUND and len(text) <= MAX_STAMPED_LENGTH:
                self.stamped.look_at(number, page, len(text))
            keeps_its_lines = 0 < text.count("\r\n") == characters.text.count("\r\n")
            return Page(
                LINE_HYPHEN.sub(BROKEN_WORD, text),
                layer,
                [*dict.fromkeys(_annotations(page))],
                margin_lines=small_print(characters) if keeps_its_lines else (0, 0),
            )

    def _text(self, number: int, characters: Characters) -> tuple[str, TextLayer]:
        unmapped = find_unmapped(characters, likely=self._loses_characters)
        if not unmapped and not garbage_in(characters.text):
            return _laid_out(characters), TextLayer.SOUND
        text, lost = decode_unmapped(characters, unmapped)
        kept = text.replace(LOST, "")
        recovered = None
        if unmapped and lost and (max(lost) > "\xff" or is_much(len(lost), kept)):
            self._loses_characters = True
            recovered = self._second_reader.recover(number, kept, lost)
        text, lost = recovered or (_laid_out(characters, text), lost)
        kept = text.replace(LOST, "")
        if is_most(len(lost), kept):
            return "", TextLayer.GARBAGE
        return _LOST_RUNS.sub(" ", text), TextLayer.PARTIAL if is_much(len(lost), kept) else TextLayer.SOUND


def _laid_out(characters: Characters, decoded: str | None = None) -> str:
    """`decoded` takes the place of the indexed text."""
    text = decoded or characters.text
    columns = None
    if IDEOGRAPH.search(text) and _may_be_vertical(characters, indexed := decoded or characters.indexed):
        columns = vertical_text([characters.glyph(at, c) for at, c in enumerate(indexed) if not c.isspace()])
    if not columns and may_have_spacing(text):
        text = without_spacing(decoded or characters.indexed, characters)
    return (columns or text).encode("utf-16", "surrogatepass").decode("utf-16", "ignore")


def _may_be_vertical(characters: Characters, indexed: str) -> bool:
    """Looks at a few pairs of Chinese characters that follow each other in the file."""
    starts = range(0, len(indexed), len(indexed) // _SAMPLED_PAIRS + 1)
    pairs = [pair for start in starts if (pair := _PAIR.search(indexed, start, start + _PAIR_REACH))]
    if 2 * len(pairs) < len(starts):
        return False
    across = (
        pair
        for pair in pairs
        if runs_across(characters.glyph(pair.start(1), pair[1]), characters.glyph(pair.start(2), pair[2]))
        or characters.is_turned(pair.start(1))
    )
    return next(islice(across, len(pairs) // 2, None), None) is None


def _shows_something(page: pypdfium2.PdfPage) -> bool:
    count = pdfium.FPDFPage_CountObjects(page)
    kinds = (pdfium.FPDFPageObj_GetType(pdfium.FPDFPage_GetObject(page, index)) for index in range(count))
    pictures = (pdfium.FPDF_PAGEOBJ_IMAGE, pdfium.FPDF_PAGEOBJ_FORM)
    return bool(count > _MAX_PATHS_OF_EMPTY_PAGE) or any(kind in pictures for kind in kinds)


def _stated(pdf: pypdfium2.PdfDocument, key: str) -> str:
    try:
        return str(pdf.get_metadata_value(key))
    except UnicodeError:
        return ""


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
