"""Pictures of text. They are small, since OCR takes time by the pixel."""

import io
import random
from functools import cache

import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageFont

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
