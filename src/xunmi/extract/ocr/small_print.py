"""Finds print that is too small for the detector, by its look: fine marks on an even ground."""

import cv2
import numpy as np
from numpy.typing import NDArray

from xunmi.extract.ocr.models import Pixels

#: The shorter side of the picture in which it is looked for.
SIDE = 700
_STROKE, _BLOCK = 7, 12
# In shades of grey: the mean of the marks in a block, and how many times the ground's variation that is.
_MIN_INK, _MIN_CLARITY = 5, 2.0
_MIN_BLOCKS, _MAX_PATCHES = 20, 3


def find_small_print(pixels: Pixels) -> list[NDArray[np.float64]]:
    """The largest patches that look like print, dark or light. Each is the x and y of its small squares."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    if (factor := min(grey.shape) // SIDE) > 1:
        grey = cv2.resize(grey, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    rows, columns = (side // _BLOCK for side in grey.shape)
    if not rows or not columns:
        return []

    def means(values: NDArray[np.generic]) -> NDArray[np.float32]:
        whole = values[: rows * _BLOCK, : columns * _BLOCK].astype(np.float32)
        return np.asarray(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA), np.float32)

    def around(values: NDArray[np.generic]) -> NDArray[np.float32]:
        return np.asarray(cv2.blur(means(values), (3, 3)), np.float32)

    marked = np.zeros((rows, columns), np.uint8)
    for operation in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN):
        ground = cv2.morphologyEx(grey, operation, np.ones((_STROKE, _STROKE), np.uint8))
        ink = means(cv2.absdiff(ground, grey))
        variation = np.sqrt(np.abs(around(np.square(ground, dtype=np.float32)) - around(ground) ** 2))
        marked |= (ink >= _MIN_INK) & (ink >= _MIN_CLARITY * (variation + 1))
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(marked)
    areas = boxes[1:, cv2.CC_STAT_AREA]
    largest = [index + 1 for index in np.argsort(-areas)[:_MAX_PATCHES] if areas[index] >= _MIN_BLOCKS]
    return [(np.argwhere(labels == label)[:, ::-1] + 0.5) * _BLOCK * max(factor, 1) for label in largest]
