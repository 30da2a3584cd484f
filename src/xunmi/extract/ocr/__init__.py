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

from xunmi.extract.ocr.detection import Strip, Vector, find_strips
from xunmi.extract.ocr.layout import WRAP, Box, in_reading_order
from xunmi.extract.ocr.models import Pixels
from xunmi.extract.ocr.recognition import Reading, orientation, read_line
from xunmi.model.scans import Line

# The shorter side in pixels: for a glance, for the detector, and for cutting out lines.
_GLANCE_SIDE, _DETECTION_SIDE, _READING_SIDE = 288, 680, 1400
_MAX_DETECTION_PIXELS = 16_000_000
# Where the detector saw most lines lower than this, it looks again at a larger picture.
_MIN_LINE_PIXELS, _CLOSER = 12, 1.6
_PAPER_SHADES, _PAPER_SHARE = 32, 0.7
_MIN_CONFIDENCE, _MIN_CONFIDENCE_OF_ONE_SIGN = 0.55, 0.9
_MIN_LONE_SIGNS = 3
_HYPHENATED = re.compile(r"[a-z]-\n[a-z]")

cv2.setNumThreads(0)


def may_hold_text(picture: Callable[[int], Image]) -> bool:
    """A quick glance, which dismisses most photos. Small print would escape it, so paper always passes."""
    pixels = np.asarray(picture(_GLANCE_SIDE))
    shades = np.bincount(pixels[::2, ::2, 1].ravel(), minlength=256)
    alike = np.convolve(shades, np.ones(_PAPER_SHADES), "same")
    is_paper = alike[160:].max() > _PAPER_SHARE * shades.sum()
    scale = min(1.0, _scale(pixels, _GLANCE_SIDE))
    return bool(is_paper) or any(strip.is_long for strip in find_strips(pixels, scale))


def recognise(picture: Callable[[int], Image]) -> list[Line]:
    pixels = np.asarray(picture(_READING_SIDE))
    scale = _scale(pixels, _DETECTION_SIDE)
    strips = find_strips(pixels, scale)
    if strips and median(strip.height for strip in strips) * scale < _MIN_LINE_PIXELS:
        if _READING_SIDE <= min(pixels.shape[:2]) < _READING_SIDE * _CLOSER:
            pixels = np.asarray(picture(round(_READING_SIDE * _CLOSER)))
        strips = find_strips(pixels, _scale(pixels, _DETECTION_SIDE * _CLOSER, _CLOSER))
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
        fractions = (found[box.number][0].corners() / pixels.shape[1::-1]).clip(0, 1).round(4)
        first, second, third, fourth = ((x, y) for x, y in fractions.tolist())
        lines.append(Line(text, (first, second, third, fourth), separator))
    return lines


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
