"""Pictures of text. They are small, since OCR takes time by the pixel."""

import io
import random
from functools import cache

import pypdfium2
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from tests.extract.making.packages import docx, relationships
from tests.extract.making.printed import pdf

SIZE = 24


@cache
def font(size=SIZE):
    try:
        return ImageFont.truetype("NotoSansCJK-Regular.ttc", size, index=2)
    except OSError:
        pytest.skip("the font Noto Sans CJK is not installed")


def placed(size, texts, mode="RGB", ground="white", ink="black", font_size=SIZE):
    """`texts` maps each text to its left and top. It may have several lines."""
    image = Image.new(mode, size, ground)
    for text, place in texts.items():
        ImageDraw.Draw(image).text(place, text, ink, font(font_size), spacing=font_size // 3)
    return image


def written(text, **style):
    lines = text.split("\n")
    size = round(max(map(font().getlength, lines))) + 48, 36 * len(lines) + 60
    return placed(size, {text: (24, 24)}, **style)


def landscape(seed=0, size=(400, 300)):
    """Blurred patches of colour, without any text."""
    patches = Image.frombytes("RGB", (8, 6), random.Random(seed).randbytes(8 * 6 * 3))
    return patches.resize(size, Image.Resampling.BICUBIC).filter(ImageFilter.GaussianBlur(3))


def saved(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def photo(text, kind="PNG"):
    return saved(written(text), kind)


def scanned_pdf(*pages):
    """A page is a picture, or the text of a page that is no scan, or both: then the text is stamped on it."""
    document = pypdfium2.PdfDocument.new()
    for page in pages:
        parts = page if isinstance(page, tuple) else (page,)
        text = next((part for part in parts if isinstance(part, str)), " ")
        document.import_pages(pypdfium2.PdfDocument(pdf(text)))
        for picture in (part for part in parts if not isinstance(part, str)):
            # At the foot of a sheet that is as wide as the page.
            sheet = Image.new("RGB", (420, 594), "white")
            sheet.paste(picture, (0, 300))
            image = pypdfium2.PdfImage.new(document)
            image.load_jpeg(io.BytesIO(saved(sheet, "JPEG")))
            image.set_matrix(pypdfium2.PdfMatrix().scale(595, 842))
            shown = document[len(document) - 1]
            pypdfium2.raw.FPDFPage_InsertObjectAtIndex(shown, image, 0)
            image._detach_finalizer()
            shown.gen_content()
    document.save(file := io.BytesIO())
    return file.getvalue()


def docx_of_pictures(*pictures, text="", body=""):
    names = {f"r{number}": ("image", f"media/image{number}.png") for number in range(len(pictures))}
    parts = {f"word/{name}": data for (_, name), data in zip(names.values(), pictures, strict=True)}
    return docx(text, body=body, extra={"word/_rels/document.xml.rels": relationships(**names), **parts})
