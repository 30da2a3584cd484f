"""What PDFium knows about each character of a page. A call costs a microsecond, so none is made unasked."""

import ctypes
import math
import re
from functools import cached_property
from itertools import compress, repeat

import pypdfium2
from pypdfium2 import raw as pdfium

from xunmi.extract.pages.spacing import Blank
from xunmi.extract.pages.vertical import Glyph

#: PDFium puts one of these for a hyphen at the end of a line, and drops the line break.
LINE_HYPHEN = re.compile("[\x02\ufffe]")
_FONT_NAME_BYTES = 128
_MAX_CODE = 0x10FFFF
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


def _surrogates(character: re.Match[str]) -> str:
    high, low = divmod(ord(character[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


class Characters:
    """Offsets are PDFium's indices of characters, and so are those in `indexed`. It is a `spacing.Layout`."""

    def __init__(self, page: pypdfium2.PdfTextPage) -> None:
        self._handle = page.raw
        self.count: int = page.count_chars()
        self.text: str = page.get_text_range()
        self._box, self._matrix = pdfium.FS_RECTF(), pdfium.FS_MATRIX()
        self._name = ctypes.create_string_buffer(_FONT_NAME_BYTES)

    @cached_property
    def indexed(self) -> str:
        """Unlike `text`, it has all control characters, and keeps the halves of a surrogate pair apart."""
        if len(self.text) == self.count:
            return self.text
        if len(halves := _ASTRAL.sub(_surrogates, self.text)) == self.count:
            return halves
        codes = map(pdfium.FPDFText_GetUnicode, repeat(self._handle), range(self.count))
        return "".join([chr(min(code, _MAX_CODE)) for code in codes])

    def unmapped(self, step: int = 1) -> list[int]:
        """The characters for which PDFium found no Unicode, and gives their code in the font instead."""
        offsets = range(0, self.count, step)
        return list(compress(offsets, map(pdfium.FPDFText_HasUnicodeMapError, repeat(self._handle), offsets)))

    def code(self, offset: int) -> int:
        is_hyphen = pdfium.FPDFText_IsHyphen(self._handle, offset)
        return ord("-") if is_hyphen else int(pdfium.FPDFText_GetUnicode(self._handle, offset))

    def font(self, offset: int) -> str:
        size = pdfium.FPDFText_GetFontInfo(self._handle, offset, self._name, _FONT_NAME_BYTES, None)
        return self._name.value.decode("latin-1") if 0 < size <= _FONT_NAME_BYTES else ""

    def is_generated(self, offset: int) -> bool:
        """Whether it is a blank or a line break that PDFium has put in."""
        return bool(pdfium.FPDFText_IsGenerated(self._handle, offset))

    def is_hidden(self, offset: int) -> bool:
        item = pdfium.FPDFText_GetTextObject(self._handle, offset)
        if pdfium.FPDFTextObj_GetTextRenderMode(item) == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE:
            return True
        red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
        return bool(pdfium.FPDFText_GetFillColor(self._handle, offset, red, green, blue, alpha)) and not alpha

    def is_turned(self, offset: int) -> bool:
        pdfium.FPDFText_GetMatrix(self._handle, offset, self._matrix)
        return bool(abs(self._matrix.b) > abs(self._matrix.a))

    def blank(self, start: int, end: int) -> Blank:
        (left, right), (next_left, next_right) = self._extents(start - 1, start - 1, end)
        size = self.size(start - 1)
        width = max(next_left - right, left - next_right) / size
        if self.is_generated(start):
            return Blank(width)
        [(left, right)] = self._extents(start - 1, start)
        return Blank(width, (right - left) / size)

    def glyph(self, offset: int, text: str) -> Glyph:
        size, box = self.size(offset), self._box
        pdfium.FPDFText_GetLooseCharBox(self._handle, offset, box)
        follows_blank = offset > 0 and self.code(offset - 1) == ord(" ")
        # PDFium takes the step to the next upright glyph of a column for a blank too.
        follows_blank = follows_blank and (self.is_turned(offset) or not self.is_generated(offset - 1))
        return Glyph(text, (box.left + box.right) / 2, -(box.top + box.bottom) / 2, size, follows_blank)

    def _extents(self, model: int, *offsets: int) -> list[tuple[float, float]]:
        """Where the characters begin and end along the line that the `model` is written on."""
        box, is_turned, extents = self._box, self.is_turned(model), []
        for offset in offsets:
            pdfium.FPDFText_GetLooseCharBox(self._handle, offset, box)
            extents.append((box.bottom, box.top) if is_turned else (box.left, box.right))
        return extents

    def size(self, offset: int) -> float:
        pdfium.FPDFText_GetMatrix(self._handle, offset, self._matrix)
        scale = math.hypot(self._matrix.c, self._matrix.d)
        return abs(float(pdfium.FPDFText_GetFontSize(self._handle, offset))) * scale or 1.0
