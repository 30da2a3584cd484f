"""Tiny scans, and a stand-in for the recogniser, whose models take longer to load than a whole crawl.

Everything else is the real OCR: both kinds of task, the second fetch, the parts and the placeholders.
A page has one colour, which spells the number of the file's word and that of the page.
"""

import io
import os
import sys
import time
from functools import cache
from types import ModuleType

from PIL import Image

from xunmi.model.scans import Line

PAGES = 5
"""More than one task reads."""
LOG = "HISTORIES_OCR_LOG"
"""The variable that names a file, in which the stand-in writes down each page that it begins."""
_SECONDS_A_PAGE = 0.004


def word_of(number):
    return "w" + "".join(chr(ord("a") + int(digit)) for digit in f"{number:05}")


def lines_of(word):
    return [f"{word if page == 0 else 'more'} page{page}" for page in range(PAGES)]


@cache
def scan(number):
    first, *others = (Image.new("RGB", (170, 170), (*divmod(number, 256), page)) for page in range(PAGES))
    first.save(file := io.BytesIO(), "TIFF", compression="tiff_deflate", append_images=others, save_all=True)
    return file.getvalue()


def _recognise(picture):
    high, low, page = picture(170).getpixel((0, 0))
    word = word_of(256 * high + low)
    with open(os.environ[LOG], "a") as log:
        log.write(f"{word} {page}\n")
    time.sleep(_SECONDS_A_PAGE)
    return [Line(lines_of(word)[page], ((0, 0), (1, 0), (1, 1), (0, 1)))]


if __name__ == "__main__":
    ocr = sys.modules["xunmi.extract.ocr"] = ModuleType("xunmi.extract.ocr")
    ocr.may_hold_text, ocr.recognise = lambda picture: True, _recognise
