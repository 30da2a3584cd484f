"""Pixels from picture files and from pages of PDFs, as a viewer would show them. This belongs in a worker.

Each function takes the length that is wanted of the shorter side, so that a long screenshot stays legible.
"""

import contextlib
import io
import math
import struct
from collections.abc import Iterator
from functools import cache
from typing import cast

from PIL import Image, ImageFile, ImageOps

from xunmi.extract.signatures import is_heif
from xunmi.model import reasons
from xunmi.model.reasons import Reason

#: A picture with more pixels is refused before it is decoded.
PIXEL_LIMIT = 80_000_000
#: A JPEG is decoded at a fraction of its size, so it may have more.
JPEG_PIXEL_LIMIT = 250_000_000
#: No function here returns more pixels.
_MAX_SHOWN_PIXELS = 32_000_000
# Pillow knows many more, and would start Ghostscript for one of them.
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "GIF", "BMP", "HEIF", "AVIF")
_JPEGS = ("JPEG", "MPO")
_END_MARKERS: dict[str | None, bytes] = {"JPEG": b"\xff\xd9", "MPO": b"\xff\xd9", "PNG": b"IEND"}
_DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L", "I;16N")


class TooManyPixelsError(ValueError):
    @property
    def reason(self) -> Reason:
        return reasons.TOO_MANY_PIXELS(millions=self.args[0] // 1_000_000)


@cache
def _known_formats() -> list[str]:
    Image.MAX_IMAGE_PIXELS = None  # Pillow checks only a file's first page, and knows nothing of drafts.
    ImageFile.LOAD_TRUNCATED_IMAGES = True
    Image.init()
    with contextlib.suppress(ImportError):  # It comes with the extra `ocr`.
        import pi_heif

        pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False, decode_threads=1)
    return [name for name in _FORMATS if name in Image.OPEN]


def can_decode(data: bytes) -> bool:
    return "HEIF" in _known_formats() or not is_heif(data)


def is_truncated(data: bytes) -> bool:
    """Whether a JPEG, PNG or HEIC file ends within its pixels. The decoders fill in the rest silently."""
    if is_heif(data):
        at = 0
        while at + 8 <= len(data) and (size := int.from_bytes(data[at : at + 4])) >= 8:
            if (at := at + size) > len(data):
                return b"mdat" in data[at - size : at - size + 8]
        return False
    with _opened(data) as image:
        end = _END_MARKERS.get(image.format)
        # A thumbnail in the header has an end of its own.
        return bool(end and image.fp and data.find(end, image.fp.tell()) < 0)


@contextlib.contextmanager
def _opened(data: bytes) -> Iterator[ImageFile.ImageFile]:
    """Whatever a decoder makes of damage, it is an OSError, a ValueError or an EOFError outside."""
    try:
        with Image.open(io.BytesIO(data), formats=_known_formats()) as image:
            yield image
    except (TypeError, SyntaxError, LookupError, RuntimeError, struct.error) as error:
        raise ValueError("the picture is damaged") from error


def _check_size(image: Image.Image) -> None:
    limit = JPEG_PIXEL_LIMIT if image.format in _JPEGS else PIXEL_LIMIT
    if image.width * image.height > limit:
        raise TooManyPixelsError(limit)


def page_sizes(data: bytes, most: int) -> list[tuple[int, int]]:
    """Of the first pages, from their headers. Only a TIFF has several: other formats' frames are a film.

    A later page that is damaged or too large ends the list, with no size. Decoding it raises the reason.
    """
    sizes = []
    try:
        with _opened(data) as image, contextlib.suppress(EOFError):
            for page in range(most if image.format == "TIFF" else 1):
                if page:
                    image.seek(page)
                _check_size(image)
                sizes.append(image.size)
    except (OSError, ValueError):
        if not sizes:
            raise
        sizes.append((0, 0))
    return sizes


def decode_picture(data: bytes, page: int, side: int) -> Image.Image:
    """In RGB, turned as its EXIF says, and on a plain ground where it is transparent. Pages count from 0.

    It is made smaller only by whole factors, which is quick. So its shorter side may be up to twice `side`.
    """
    with _opened(data) as opened:
        if page:
            opened.seek(page)
        _check_size(opened)
        opened.draft(None, (side, side))
        image = _with_eight_bits(opened)
        too_many = math.ceil(math.sqrt(image.width * image.height / _MAX_SHOWN_PIXELS))
        image = image.reduce(max(1, min(image.size) // side, too_many))
        image.getexif().update(opened.getexif())
        ImageOps.exif_transpose(image, in_place=True)
        # A fax has half as many rows as columns to the inch.
        across, down = opened.info.get("dpi", (0, 0)) if opened.format == "TIFF" else (0, 0)
    if down and 1.5 < across / down < 2.5:
        image = image.resize((image.width, round(image.height * across / down)))
    return _opaque(image)


def _with_eight_bits(image: Image.Image) -> Image.Image:
    if image.mode in _DEEP_MODES:
        deep = image.convert("F")
        brightest = max(1e-9, cast(float, deep.getextrema()[1]))
        return deep.point(lambda value: value * (255 / brightest)).convert("L")
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode != "RGBA":
        return image if image.mode == "RGB" else image.convert("RGB")
    shades = image.convert("L").histogram(image.getchannel("A"))
    # White writing on nothing would vanish on white.
    is_light = sum(shades[200:]) > 0.98 * sum(shades)
    ground = Image.new("RGB", image.size, "dimgray" if is_light else "white")
    ground.paste(image, mask=image)
    return ground


def render_pdf_page(data: bytes, page: int, side: int) -> Image.Image:
    """In RGB, with `side` pixels on its shorter side. Pages count from 0."""
    import pypdfium2

    with contextlib.closing(pypdfium2.PdfDocument(data)) as pdf, contextlib.closing(pdf[page]) as shown:
        width, height = shown.get_size()
        scale = min(side / min(width, height), math.sqrt(_MAX_SHOWN_PIXELS / (width * height)))
        with contextlib.closing(shown.render(scale=scale)) as bitmap:
            image: Image.Image = bitmap.to_pil().convert("RGB")
            return image
