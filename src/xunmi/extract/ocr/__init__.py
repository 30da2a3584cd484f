"""OCR: from a picture to its lines, in reading order. It needs the extra `ocr`, and belongs in a worker.

A detector marks where lines are, their shapes and a few trial readings show which way is up, and a
recogniser reads each line. A picture is given as a function from the wanted length of its shorter side.
"""

import re
from collections.abc import Callable
from statistics import median

import cv2
import numpy as np
from PIL.Image import Image

from xunmi.extract.ocr import small_print
from xunmi.extract.ocr.detection import Strip, Vector, find_strips
from xunmi.extract.ocr.layout import WRAP, Box, in_reading_order
from xunmi.extract.ocr.models import Pixels
from xunmi.extract.ocr.recognition import Reading, orientation, read_line
from xunmi.model.scans import Line

# The shorter side in pixels: for a glance, for the detector, and for cutting out lines.
_GLANCE_SIDE, _DETECTION_SIDE, _READING_SIDE = 288, 680, 1400
_MAX_DETECTION_PIXELS = 16_000_000
_SAMPLE_SIDE = 160
_MIN_LINE_PIXELS, _MAX_SMALL_PRINT_PIXELS, _MIN_SEEN_SHARE = 12, 50, 0.3
_CLOSER, _MUCH_CLOSER = 1.6, 2.2
_PAPER_SHADES, _MIN_PAPER_SHADE, _PLAIN_SHARE = 32, 160, 0.7
_MIN_CONFIDENCE, _MIN_CONFIDENCE_OF_ONE_SIGN = 0.55, 0.9
_MIN_LONE_SIGNS = 3
_HYPHENATED = re.compile(r"[a-z]-\n[a-z]")

cv2.setNumThreads(0)


def may_hold_text(picture: Callable[[int], Image]) -> bool:
    """A quick glance, which dismisses most photos. A scan or a screenshot always passes."""
    pixels = np.asarray(picture(small_print.SIDE))
    shades = np.bincount(pixels[::4, ::4, 1].ravel(), minlength=256) / pixels[::4, ::4, 1].size
    is_paper = np.convolve(shades, np.ones(_PAPER_SHADES), "same")[_MIN_PAPER_SHADE:].max() > _PLAIN_SHARE
    if is_paper or shades.max() > _PLAIN_SHARE:
        return True
    if patches := small_print.find_small_print(pixels):
        larger = np.asarray(picture(_READING_SIDE))
        if any(_shows_lines(larger, patch * len(larger) / len(pixels)) for patch in patches):
            return True
    return any(strip.is_long for strip in find_strips(pixels, min(1.0, _scale(pixels, _GLANCE_SIDE))))


def _shows_lines(pixels: Pixels, patch: Vector) -> bool:
    """Whether the detector finds some in the middle of the patch, which may as well be grass."""
    middle = patch[np.linalg.norm(patch - np.median(patch, axis=0), axis=1).argmin()]
    left, top = np.maximum(0, middle - _SAMPLE_SIDE / 2).astype(int)
    return any(each.is_long for each in find_strips(pixels[top:, left:][:_SAMPLE_SIDE, :_SAMPLE_SIDE], 1.0))


def _look(picture: Callable[[int], Image]) -> tuple[Pixels, list[Strip]]:
    """Looks again at a larger picture where the lines are low, or where print was overlooked."""
    pixels = np.asarray(picture(_READING_SIDE))
    scale = _scale(pixels, _DETECTION_SIDE)
    strips = find_strips(pixels, scale)
    low = [strip for strip in strips if strip.height * scale < _MAX_SMALL_PRINT_PIXELS]
    if any(
        sum(strip.is_near(patch).sum() for strip in low) < _MIN_SEEN_SHARE * len(patch)
        and _shows_lines(pixels, patch)
        for patch in small_print.find_small_print(pixels)
    ):
        closer = _MUCH_CLOSER
    elif strips and median(strip.height for strip in strips) * scale < _MIN_LINE_PIXELS:
        closer = _CLOSER
    else:
        return pixels, strips
    if _READING_SIDE <= min(pixels.shape[:2]) < _READING_SIDE * _CLOSER:
        pixels = np.asarray(picture(round(_READING_SIDE * _CLOSER)))
    return pixels, find_strips(pixels, _scale(pixels, _DETECTION_SIDE * closer, _CLOSER))


def recognise(picture: Callable[[int], Image]) -> list[Line]:
    pixels, strips = _look(picture)
    direction, squeeze = orientation(pixels, strips)
    found = [read_line(pixels, strip.along(direction), squeeze) for strip in strips]
    found = [(strip, reading) for strip, reading in found if _is_text(reading)]
    if all(len(reading.text) < 2 for _, reading in found) and len(found) < _MIN_LONE_SIGNS:
        return []
    boxes = [_upright(number, *each, direction) for number, each in enumerate(found)]
    ordered, lines = in_reading_order(boxes), []
    for at, (box, separator) in enumerate(ordered):
        text = box.text
        if separator == WRAP and _HYPHENATED.match(f"{text[-2:]}\n{ordered[at + 1][0].text}"):
            text, separator = text[:-1], ""
        elif not separator and at + 1 < len(ordered) and _share_a_character(box, ordered[at + 1][0]):
            text = text[:-1]
        fractions = (found[box.number][0].corners() / pixels.shape[1::-1]).clip(0, 1).round(4)
        first, second, third, fourth = ((x, y) for x, y in fractions.tolist())
        lines.append(Line(text, (first, second, third, fourth), separator))
    return lines


def _share_a_character(box: Box, after: Box) -> bool:
    """The detector may break a line at a comma, and leave the pieces so long that both hold what follows."""
    return len(box.text) > 1 and box.text[-1] == after.text[0] and box.right - after.left > box.height / 3


def _scale(pixels: Pixels, side: float, most: float = 1.0) -> float:
    """A small picture is enlarged a little, since the detector misses lines that touch one another."""
    height, width = pixels.shape[:2]
    most *= 1.5 if max(height, width) < _DETECTION_SIDE else 1
    return float(min(side / min(height, width), most, (_MAX_DETECTION_PIXELS / (height * width)) ** 0.5))


def _is_text(reading: Reading) -> bool:
    """Leaves, windows and stains are often read as a sign or two."""
    is_short = sum(map(str.isalnum, reading.text)) < 2
    return reading.confidence >= (_MIN_CONFIDENCE_OF_ONE_SIGN if is_short else _MIN_CONFIDENCE)


def _upright(number: int, strip: Strip, reading: Reading, direction: Vector) -> Box:
    x, y = float(strip.centre @ direction), float(strip.centre @ (-direction[1], direction[0]))
    is_across = abs(strip.direction @ direction) < 0.5
    width, height = (strip.height, strip.length) if is_across else (strip.length, strip.height)
    return Box(number, reading.text, x - width / 2, y - height / 2, x + width / 2, y + height / 2)
