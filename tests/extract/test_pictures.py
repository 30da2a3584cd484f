import base64
import struct
import zlib

import pytest
from PIL import Image

from tests.extract.fetching import fetch
from tests.extract.making.pictures import saved
from tests.extract.making.printed import pdf
from xunmi.extract.pictures import TooManyPixelsError, decode_picture, page_sizes, render_pdf_page

# 256 by 128 pixels whose left half is dark, to be turned clockwise. No encoder of HEIC has a permissive
# licence, so this was written once, with pillow-heif.
HEIC = base64.b64decode(
    "AAAAHGZ0eXBoZWljAAAAAG1pZjFoZWljbWlhZgAAAaFtZXRhAAAAAAAAACFoZGxyAAAAAAAAAABwaWN0AAAAAAAAAAAAAAAAAAAA"
    "ADRpbG9jAAAAAERAAAIAAQAAAAABxQABAAAAAAAAACYAAgAAAAAB6wABAAAAAAAAACQAAAA4aWluZgAAAAAAAgAAABVpbmZlAgAA"
    "AAABAABodmMxAAAAABVpbmZlAgAAAQACAABFeGlmAAAAAA5waXRtAAAAAAABAAAA4GlwcnAAAADAaXBjbwAAAHhodmNDAQNwAAAA"
    "kAAAAAAAHvAA/P34+AAADwNgAAEAGEABDAH//wNwAAADAJAAAAMAAAMAHroCQGEAAQArQgEBA3AAAAMAkAAAAwAAAwAeoAgICBZb"
    "qSSmubgIaDAgAAADAyAAAAMAIWIAAQAHRAHBcrBiQAAAABNjb2xybmNseAABAA0ABoAAAAAUaXNwZQAAAAAAAAEAAAAAgAAAABBw"
    "aXhpAAAAAAMICAgAAAAJaXJvdAMAAAAYaXBtYQAAAAAAAAABAAEFgQIDBIUAAAAaaXJlZgAAAAAAAAAOY2RzYwACAAEAAQAAAFJt"
    "ZGF0AAAAIigBrwtRZ/pSKM//61vEcbe/aPPv3u+3pAZUqGodKDuPdAwAAAAGRXhpZgAATU0AKgAAAAgAAQESAAMAAAABAAYAAAAA"
    "AAA="
)


def half_dark(mode="RGB", dark="black", light="white"):
    """Its left half is dark."""
    image = Image.new(mode, (64, 32), light)
    image.paste(Image.new(mode, (32, 32), dark))
    return image


def with_size(png, width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("kind", "image"),
    [
        *((kind, half_dark()) for kind in ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF")),
        ("JPEG", half_dark().convert("CMYK")),
        ("TIFF", half_dark("1")),
        ("PNG", half_dark("I;16", 300, 40_000)),
        ("PNG", half_dark("RGBA", "black", (0, 0, 0, 0))),
        ("PNG", half_dark("RGBA", (255, 255, 255, 0), "white")),
    ],
)
def test_dark_stays_apart_from_light(kind, image):
    shown = decode_picture(saved(image, kind), 0, 100)
    assert (shown.mode, shown.size) == ("RGB", (64, 32))
    assert max(shown.getpixel((8, 8))) < 128 < 200 < min(shown.getpixel((56, 8)))


@pytest.mark.parametrize("side", [16, 100])
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_a_picture_is_turned_as_its_camera_says(kind, side):
    exif = Image.Exif()
    exif[0x112] = 6
    shown = decode_picture(saved(half_dark(), kind, exif=exif), 0, side)
    assert shown.size == ((16, 32) if side == 16 else (32, 64))
    assert max(shown.getpixel((8, 4))) < 128 < min(shown.getpixel((8, shown.height - 4)))


def test_an_iphones_photo_is_turned_once_and_left_for_ocr():
    shown = decode_picture(HEIC, 0, 1000)
    assert (shown.mode, shown.size) == ("RGB", (128, 256))
    assert max(shown.getpixel((8, 4))) < 128 < min(shown.getpixel((8, 250)))
    whole, short = fetch("IMG_1.HEIC", HEIC), fetch("IMG_1.HEIC", HEIC[:-20])
    assert (whole.pictures, whole.cut) == (1, False)
    assert short.cut or short.reason == "it is damaged"


def test_only_a_tiff_has_pages():
    more = {"save_all": True, "append_images": [Image.new("RGB", (64, 32), "red")]}
    tiff = saved(half_dark(), "TIFF", **more)
    assert (len(page_sizes(tiff, 9)), len(page_sizes(saved(half_dark(), "GIF", **more), 9))) == (2, 1)
    assert decode_picture(tiff, 1, 100).getpixel((0, 0)) == (255, 0, 0)


def test_too_many_pixels_are_refused_from_the_header():
    with pytest.raises(TooManyPixelsError):
        decode_picture(with_size(saved(half_dark()), 60_000, 60_000), 0, 100)


def test_a_page_of_a_pdf_is_rendered_at_the_size_that_is_asked_for():
    shown = render_pdf_page(pdf("", "words"), 1, 300)
    assert min(shown.size) == 300 and shown.convert("L").getextrema()[0] < 200
