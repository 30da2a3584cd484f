"""Pages of Chinese and English prose, as a phone would photograph them. All seeds are fixed."""

import io
import random
import re
import subprocess
from collections.abc import Iterator, Sequence
from pydoc_data.topics import topics
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from benchmarks.harness.errors import Absent
from benchmarks.inputs.texts import Text

_CHINESE_FONTS = ("Noto Serif CJK SC", "AR PL UKai CN", "Noto Sans CJK SC", "AR PL UMing CN")
_ENGLISH_FONTS = ("Liberation Serif", "Liberation Sans", "DejaVu Serif")
_PAPER, _MARGIN = (2100, 2970), 220
_PHRASES_A_PAGE = 40
_CHINESE_PHRASE = re.compile("[\u4e00-\u9fff]{6}")
_ENGLISH_PHRASE = re.compile(r"(?<!\S)[A-Za-z]+ [A-Za-z]+ [A-Za-z]+(?!\S)")


class Photo(NamedTuple):
    jpeg: bytes
    phrases: list[str]
    """Of six characters or three words. Some run over the end of a line."""


def photos(chinese: Sequence[Text], count: int) -> Iterator[Photo]:
    """Every third is English, from Python's own documentation."""
    english = " ".join(re.sub(r"[*=+|\-]{2,}", " ", " ".join(topics.values())).split())
    for number in range(count):
        rng = random.Random(number)
        if number % 3 == 2:
            start, family = rng.randrange(len(english) - 9000), _ENGLISH_FONTS[number // 3 % 3]
            units, phrase = re.findall(r"\S+ ", english[start : start + 9000])[1:], _ENGLISH_PHRASE
        else:
            start, family = rng.randrange(max(1, len(chinese) - 5)), _CHINESE_FONTS[number % 4]
            units, phrase = list("".join(each.text for each in chinese[start : start + 5])), _CHINESE_PHRASE
        page, text = _printed(units, _font(family, rng.choice((37, 42, 50))))
        phrases = sorted(set(phrase.findall(text)))
        yield Photo(_photographed(page, rng), rng.sample(phrases, min(len(phrases), _PHRASES_A_PAGE)))


def _font(family: str, size: int) -> ImageFont.FreeTypeFont:
    command = ["fc-match", "--format", "%{family}\n%{file}\n%{index}", family]
    found, file, index = subprocess.check_output(command, text=True).split("\n")
    if family not in found:
        raise Absent(f"it needs the font {family}")
    return ImageFont.truetype(file, size, int(index), layout_engine=ImageFont.Layout.BASIC)


def _printed(units: list[str], font: ImageFont.FreeTypeFont) -> tuple[Image.Image, str]:
    """The page, and as much of the text as fits on it."""
    page = Image.new("L", _PAPER, 255)
    draw, text, line, y = ImageDraw.Draw(page), "", "", _MARGIN
    for unit in units:
        if unit == "\n" or font.getlength(line + unit) > _PAPER[0] - 2 * _MARGIN:
            draw.text((_MARGIN, y), line, 30, font)
            text, line, y = text + line + "\n" * (unit == "\n"), "", y + 1.6 * font.size
            if y > _PAPER[1] - _MARGIN:
                break
        line += unit.strip("\n")
    return page, text


def _photographed(page: Image.Image, rng: random.Random) -> bytes:
    width, height = page.size
    corners = ((0, 0), (0, height), (width, height), (width, 0))
    skewed = [value + rng.uniform(-70, 70) for corner in corners for value in corner]
    page = page.transform(page.size, Image.Transform.QUAD, skewed, Image.Resampling.BILINEAR, fillcolor=90)
    page = page.filter(ImageFilter.GaussianBlur(rng.uniform(0.8, 1.8)))
    across, down = np.linspace(0, 1, width, dtype="f"), np.linspace(0, 1, height, dtype="f")[:, None]
    shadow = 1 / (1 + np.exp(12 * (across * rng.random() + down * rng.random() - rng.uniform(0.4, 0.9))))
    noise = np.random.default_rng(rng.getrandbits(32)).normal(0, 5, (height, width))
    grey = np.asarray(page) * (0.55 + 0.35 * shadow) + noise
    tinted = Image.fromarray((grey[:, :, None] * (1.0, 0.97, 0.9)).clip(0, 255).astype(np.uint8))
    tinted.save(file := io.BytesIO(), "JPEG", quality=rng.randint(55, 85))
    return file.getvalue()
