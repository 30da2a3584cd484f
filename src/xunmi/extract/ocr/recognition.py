"""Reads single lines, and finds out which way the lines of a picture run."""

import re
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from xunmi.extract.ocr.detection import Strip, Vector
from xunmi.extract.ocr.models import Pixels, recogniser

_HEIGHT, _MIN_WIDTH, _MAX_WIDTH = 48, 48, 4000
# Time grows with the width of a line, so lines are squeezed as far as their script bears.
CHINESE_SQUEEZE, LATIN_SQUEEZE = 0.82, 1.1
_HAN = re.compile("[\u3400-\u9fff]")
# Squeezed, two like letters or digits in a row may be read as one.
_NARROW_RUN = re.compile(r"[0-9A-Za-z][ -~]{4,}[0-9A-Za-z]")
# One such slip would get an identity number past the check for them.
_LETTER_IN_A_NUMBER = re.compile(r"(?<=\d{3})[OoIl](?=\d{3})")
_SURE, _DOUBTFUL = 0.93, 0.8
_LINES_TO_VOTE, _HEIGHTS_TO_VOTE = 3, 7


class Reading(NamedTuple):
    text: str
    confidence: float

    @property
    def is_chinese(self) -> bool:
        return 2 * len(_HAN.findall(self.text)) > len(self.text)


@cache
def _alphabet() -> list[str]:
    """The first stands for no character."""
    return ["", *recogniser().metadata["character"].rstrip("\n").split("\n"), " "]


def _read(pixels: Pixels, strip: Strip, squeeze: float, share: float = 1.0) -> Reading:
    width = round(_HEIGHT * squeeze * share * strip.length / strip.height)
    line = strip.cut(pixels, min(max(width, _MIN_WIDTH), _MAX_WIDTH), _HEIGHT, share)
    logits = recogniser()(np.pad(line, ((0, 0), (0, 8), (0, 0)), constant_values=128))
    best = logits.argmax(axis=1)
    steps = np.flatnonzero((best != 0) & (best != np.append(0, best[:-1])))
    text = " ".join("".join(_alphabet()[index] for index in best[steps]).split())
    text = _LETTER_IN_A_NUMBER.sub(lambda letter: "0" if letter[0] in "Oo" else "1", text)
    return Reading(text, _confidence(logits[steps]) if text else 0.0)


def _confidence(logits: NDArray[np.float32]) -> float:
    """The mean chance of each step's likeliest character. OpenCV's `exp` is twice as fast as numpy's."""
    return float((1 / cv2.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1)).mean())


def orientation(pixels: Pixels, strips: list[Strip]) -> tuple[Vector, float]:
    """The direction in which most text runs, and how far its lines can be squeezed.

    Vertical Chinese needs no case of its own. Its columns follow one another as the lines of a page do that
    lies on its right side, and the recogniser knows characters that lie on theirs.
    """
    long = sorted((strip for strip in strips if strip.is_long), key=lambda strip: -strip.length)
    if not long:
        return np.array([1.0, 0.0]), LATIN_SQUEEZE
    # Angles are doubled, so that a line counts the same from either end.
    doubled = np.array([complex(*strip.direction) ** 2 for strip in long])
    votes = doubled * [strip.length for strip in long]
    agreeing = (doubled / (votes.sum() or 1)).real >= 0
    angle = np.angle(votes[agreeing].sum()) / 2
    angle += np.pi * (angle < -np.pi / 4)  # To the right or downward is the likelier.
    direction = np.array([np.cos(angle), np.sin(angle)])
    voters = [strip.along(direction) for strip, agrees in zip(long, agreeing, strict=True) if agrees]
    readings = [_sample(pixels, strip) for strip in voters[:_LINES_TO_VOTE]]
    if min(reading.confidence for reading in readings) < _SURE or not all(
        each.is_chinese for each in readings
    ):
        turned = [_sample(pixels, strip.reversed()) for strip in voters[:_LINES_TO_VOTE]]
        if _merit(turned) > 1.05 * _merit(readings):
            direction, readings = -direction, turned
    is_chinese = 2 * sum(reading.is_chinese for reading in readings) > len(readings)
    return direction, CHINESE_SQUEEZE if is_chinese else LATIN_SQUEEZE


def _sample(pixels: Pixels, strip: Strip) -> Reading:
    return _read(pixels, strip, LATIN_SQUEEZE, min(1, _HEIGHTS_TO_VOTE * strip.height / strip.length))


def _merit(readings: list[Reading]) -> float:
    return sum(reading.confidence**4 * len(reading.text.encode()) ** 0.5 for reading in readings)


def read_line(pixels: Pixels, strip: Strip, squeeze: float) -> tuple[Strip, Reading]:
    """The strip comes back reversed if it reads far better that way, as a label beside a chart may."""
    reading = _read(pixels, strip, squeeze)
    if squeeze < LATIN_SQUEEZE and (reading.confidence < _SURE or _NARROW_RUN.search(reading.text)):
        reading = _read(pixels, strip, LATIN_SQUEEZE)
    if (
        reading.confidence < _DOUBTFUL
        and strip.is_long
        and _sample(pixels, strip.reversed()).confidence > _SURE
    ):
        turned = _read(pixels, strip.reversed(), LATIN_SQUEEZE)
        if _merit([turned]) > _merit([reading]):
            return strip.reversed(), turned
    return strip, reading
