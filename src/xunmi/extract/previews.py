"""A page of a PDF or of a picture as a JPEG, with the place of each character. This runs in a worker.

The libraries are imported on use, because a serving process imports this module to name its functions.
"""

import ctypes
import io
import re
from array import array
from collections.abc import Sequence
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from xunmi.model.previews import GRID, UNKNOWN, Rendered

if TYPE_CHECKING:
    from PIL.Image import Image
    from pypdfium2 import PdfPage

#: Pixels on the shorter side of a page, and at most on its longer one.
PAGE_SIDE, MAX_SIDE = 1200, 16_000
THUMBNAIL_SIDE = 240
#: Later characters of one page are shown, but not marked.
MAX_CHARACTERS = 50_000
_MAX_PAGES_OF_A_PICTURE = 2000
_QUALITY = 82
# A thumbnail of a longer picture shows only its start.
_MAX_THUMBNAIL_RATIO = 1.8
_PAIR = re.compile("[\ud800-\udbff][\udc00-\udfff]")
_NO_CHARACTER = re.compile("[\ud800-\udfff\uffff]")


class Order(NamedTuple):
    file: Path
    page: int
    """Counted from 1. A page past the end gives the last one."""
    is_thumbnail: bool


def load_libraries(items: Sequence[None]) -> Sequence[None]:
    """That takes a new worker ten times as long as a page does."""
    for name in ("xunmi.extract.pictures", "xunmi.extract.pdf", "PIL.JpegImagePlugin"):
        import_module(name)
    return items


def render(orders: Sequence[Order]) -> list[Rendered]:
    from pypdfium2 import PdfiumError, raw

    from xunmi.extract.pictures import TooManyPixelsError

    results = []
    for order in orders:
        data = order.file.read_bytes()
        try:
            results.append(_pdf_page(data, order) if b"%PDF" in data[:1024] else _picture_page(data, order))
        except TooManyPixelsError:
            results.append(Rendered(flaw="too large"))
        except PdfiumError as error:
            is_protected = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
            results.append(Rendered(flaw="protected" if is_protected else "damaged"))
        except (OSError, ValueError, EOFError):
            results.append(Rendered(flaw="damaged"))
    return results


def _side(order: Order) -> int:
    return THUMBNAIL_SIDE if order.is_thumbnail else PAGE_SIDE


def _picture_page(data: bytes, order: Order) -> Rendered:
    from xunmi.extract.pictures import decode_picture, page_sizes

    pages = len(page_sizes(data, 1 if order.is_thumbnail else _MAX_PAGES_OF_A_PICTURE))
    page = min(order.page, pages)
    return Rendered(*_encoded(decode_picture(data, page - 1, _side(order)), order), page, pages)


def _pdf_page(data: bytes, order: Order) -> Rendered:
    import pypdfium2

    from xunmi.extract.pictures import render_pdf_page

    with closing(pypdfium2.PdfDocument(data)) as pdf:
        page = min(order.page, len(pdf))
        picture = _encoded(render_pdf_page(data, page - 1, _side(order)), order)
        if order.is_thumbnail:
            return Rendered(*picture, page, len(pdf))
        with closing(pdf[page - 1]) as shown:
            return Rendered(*picture, page, len(pdf), *_characters(shown))


def _encoded(image: "Image", order: Order) -> tuple[bytes, int, int]:
    from PIL.Image import Resampling

    if order.is_thumbnail:
        longest = round(min(image.size) * _MAX_THUMBNAIL_RATIO)
        image = image.crop((0, 0, min(image.width, longest), min(image.height, longest)))
        image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Resampling.LANCZOS)
    else:
        image.thumbnail((MAX_SIDE, MAX_SIDE))
    image.info.clear()  # A photo's comments and place are not for the preview.
    image.save(file := io.BytesIO(), "JPEG", quality=_QUALITY)
    return file.getvalue(), image.width, image.height


def _characters(page: "PdfPage") -> tuple[str, bytes]:
    from pypdfium2 import raw

    from xunmi.extract.pdf.characters import Characters
    from xunmi.extract.pdf.unmapped import decode_unmapped, find_unmapped

    # PDFium knows the page's rotation and its crop box. It gives whole numbers, so the mapping that it
    # makes the other way is read off at the corners.
    def corner(across: int, down: int) -> complex:
        x, y = ctypes.c_double(), ctypes.c_double()
        raw.FPDF_DeviceToPage(page, 0, 0, GRID, GRID, 0, across, down, x, y)
        return complex(x.value, y.value)

    origin = corner(0, 0)
    sides = corner(GRID, 0) - origin, corner(0, GRID) - origin
    boxes, box = array("H"), raw.FS_RECTF()
    with closing(page.get_textpage()) as text_page:
        characters = Characters(text_page)
        text = decode_unmapped(characters, find_unmapped(characters, likely=True))[0][:MAX_CHARACTERS]
        for offset in range(len(text)):
            raw.FPDFText_GetLooseCharBox(text_page, offset, box)
            first, last = complex(box.left, box.top) - origin, complex(box.right, box.bottom) - origin
            (left, right), (top, bottom) = (
                sorted(((first / side).real, (last / side).real)) for side in sides
            )
            boxes.extend([int(GRID * min(1, max(0, edge))) for edge in (left, top, right, bottom)])
    # Each character keeps its offset, so a blank fills the place of a pair's second half.
    text = _PAIR.sub(lambda pair: pair[0].encode("utf-16", "surrogatepass").decode("utf-16") + " ", text)
    return _NO_CHARACTER.sub(UNKNOWN, text), boxes.tobytes()
