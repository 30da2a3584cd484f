"""Finds the scans that have a few words stamped on them, such as a page number or a scanner's name."""

from collections import Counter
from itertools import islice

import pypdfium2
from pypdfium2 import raw as pdfium

_MIN_COVERED_SHARE = 0.4
# Under a mere heading, a copy of both sides of an identity card is enough.
_MAX_HEADING_LENGTH, _MIN_SHARE_UNDER_A_HEADING = 40, 0.14
# About two lines of Chinese, drawn as outlines.
_MIN_OUTLINE_SEGMENTS = 3000
_MAX_OBJECTS = 2000
_MIN_PAGES_OF_A_BACKGROUND = 3

_Mark = tuple[int, int, int]
"""Tells pictures apart: the width, the height and the number of bytes."""


class StampedPages:
    def __init__(self) -> None:
        self._shares: dict[int, Counter[_Mark | None]] = {}
        self._uses: Counter[_Mark | None] = Counter()
        self._needed: dict[int, float] = {}

    def look_at(self, number: int, page: pypdfium2.PdfPage, characters: int) -> None:
        """For a page with few characters."""
        is_heading = characters <= _MAX_HEADING_LENGTH
        self._needed[number] = _MIN_SHARE_UNDER_A_HEADING if is_heading else _MIN_COVERED_SHARE
        width, height = page.get_size()
        shares: Counter[_Mark | None] = Counter()
        segments = 0
        for item in islice(page.get_objects(), _MAX_OBJECTS):
            if item.type == pdfium.FPDF_PAGEOBJ_IMAGE:
                left, bottom, right, top = item.get_bounds()
                mark = (*item.get_px_size(), pdfium.FPDFImageObj_GetImageDataRaw(item, None, 0))
                # Inside a form, bounds are in the form's own units, so the pixels have to tell.
                is_page = item.level > 0 and min(mark[:2]) >= min(width, height)
                shares[mark] += (
                    100 if is_page else round(100 * (right - left) * (top - bottom) / (width * height or 1))
                )
            elif item.type == pdfium.FPDF_PAGEOBJ_PATH:
                segments += pdfium.FPDFPath_CountSegments(item)
            elif (
                item.type == pdfium.FPDF_PAGEOBJ_TEXT
                and pdfium.FPDFTextObj_GetTextRenderMode(item) == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE
            ):
                return  # The scanner has done OCR itself.
        self._uses.update(shares.keys())
        shares[None] = 100 * (segments >= _MIN_OUTLINE_SEGMENTS)
        self._shares[number] = shares

    def scans(self) -> set[int]:
        """The numbers of the pages. A picture that several pages share is the background of slides."""
        return {
            number
            for number, shares in self._shares.items()
            if sum(share for mark, share in shares.items() if self._uses[mark] < _MIN_PAGES_OF_A_BACKGROUND)
            >= 100 * self._needed[number]
        }
