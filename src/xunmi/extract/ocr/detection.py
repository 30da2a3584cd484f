"""Finds the lines of text in a picture, and cuts each out straight, also where the paper is bent."""

import math

import cv2
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from xunmi.extract.ocr.models import Pixels, detector

Vector = NDArray[np.float64]

_GRID = 32
# The detector's memory grows with its input, so a large picture goes through it in overlapping tiles.
_TILE_PIXELS, _OVERLAP = 700_000, 64
_IN_A_LINE, _MIN_SCORE = 0.3, 0.55
# The detector marks only a line's core. This is how far the line reaches beyond, by area over perimeter.
_GROWTH = 2.2
#: A shorter line, measured in its own heights, does not show which way it runs.
MIN_TELLING_LENGTH = 1.6
_MIN_BENT_LENGTH = 15
_MAX_LINES = 3000


class Strip(Struct, frozen=True):
    """Where a line lies, in pixels of the picture."""

    centre: Vector
    direction: Vector
    length: float
    height: float
    bend: Vector
    """The polynomial for how far the line's middle is off its axis, at each distance from the centre."""

    @property
    def normal(self) -> Vector:
        """From the top of the characters to their bottom."""
        return np.array([-self.direction[1], self.direction[0]])

    @property
    def is_long(self) -> bool:
        return self.length >= MIN_TELLING_LENGTH * self.height

    def is_near(self, points: Vector) -> NDArray[np.bool_]:
        offsets = points - self.centre
        return (abs(offsets @ self.direction) < self.length / 2) & (abs(offsets @ self.normal) < self.height)

    def reversed(self) -> "Strip":
        signs = -((-1.0) ** np.arange(len(self.bend))[::-1])
        return Strip(self.centre, -self.direction, self.length, self.height, self.bend * signs)

    def along(self, direction: Vector) -> "Strip":
        """Running as nearly that way as it can. One that lies across runs downward, as vertical text does."""
        if not self.is_long:
            same = abs(self.direction @ direction) > math.sqrt(0.5)
            length, height = (self.length, self.height) if same else (self.height, self.length)
            return Strip(self.centre, direction, length, height, np.zeros(1))
        ahead, down = self.direction @ direction, self.direction @ (-direction[1], direction[0])
        return self if (ahead if abs(ahead) > abs(down) else down) > 0 else self.reversed()

    def corners(self) -> Vector:
        ahead, down = self.direction * self.length / 2, self.normal * self.height / 2
        return np.array(
            [self.centre + way for way in (-ahead - down, ahead - down, ahead + down, down - ahead)]
        )

    def cut(self, pixels: Pixels, width: int, height: int, share: float = 1.0) -> Pixels:
        """That `share` of the line, around its centre."""
        # Sampling skips pixels, so large text is cut out at its own size and then made smaller.
        factor = min(4, math.ceil(self.height / height / 1.3))
        ahead = np.linspace(-0.5, 0.5, width * factor) * self.length * share
        down = np.linspace(-0.5, 0.5, height * factor)[:, None] * self.height + np.polyval(self.bend, ahead)
        xs, ys = (self.centre[i] + ahead * self.direction[i] + down * self.normal[i] for i in (0, 1))
        # OpenCV cannot sample from a picture with a side of 32,767 or more.
        left, top = (
            int(np.clip(each.min() - 2, 0, side - 1))
            for each, side in zip((xs, ys), pixels.shape[1::-1], strict=True)
        )
        near = pixels[top : max(top, int(ys.max())) + 3, left : max(left, int(xs.max())) + 3][
            :32_000, :32_000
        ]
        maps = (xs - left).astype(np.float32), (ys - top).astype(np.float32)
        straight = cv2.remap(near, *maps, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(cv2.resize(straight, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def find_strips(pixels: Pixels, scale: float) -> list[Strip]:
    """The detector sees the picture at this scale."""
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    scaled = cv2.resize(
        pixels, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    )
    padded = np.pad(scaled, ((0, -height % _GRID), (0, -width % _GRID), (0, 0)), mode="edge")
    chances = _chances(np.asarray(padded, np.uint8))[:height, :width]
    count, labels, boxes, _ = cv2.connectedComponentsWithStats((chances > _IN_A_LINE).astype(np.uint8))
    to_picture = np.array([pixels.shape[1] / width, pixels.shape[0] / height])
    strips = []
    for label in range(1, count):
        left, top, across, down, area = boxes[label]
        window = slice(top, top + down), slice(left, left + across)
        inside = labels[window] == label
        if area >= 6 and chances[window][inside].mean() >= _MIN_SCORE:
            points = (np.argwhere(inside)[:, ::-1] + (left + 0.5, top + 0.5)) * to_picture - 0.5
            strips.append(_strip(points, 1 / scale))
    return strips[:_MAX_LINES]


def _chances(pixels: Pixels) -> NDArray[np.float32]:
    if pixels.shape[0] * pixels.shape[1] <= _TILE_PIXELS:
        return np.asarray(detector()(pixels)[0])
    axis = int(pixels.shape[1] > pixels.shape[0])
    length = pixels.shape[axis]
    middle = length // (2 * _GRID) * _GRID
    first = _chances(pixels.take(range(middle + _OVERLAP), axis))
    second = _chances(pixels.take(range(middle - _OVERLAP, length), axis))
    return np.concatenate([first.take(range(middle), axis), np.split(second, [_OVERLAP], axis)[1]], axis)


def _strip(points: Vector, step: float) -> Strip:
    """`points` fill the core of a line, and lie `step` apart."""
    centre, (first, second), degrees = cv2.minAreaRect(points.astype(np.float32))
    angle = math.radians(degrees + 90 * (second > first))
    direction = np.array([math.cos(angle), math.sin(angle)])
    length, height, bend = max(first, second) + step, min(first, second) + step, np.zeros(1)
    thickness = len(points) * step**2 / length
    if length >= _MIN_BENT_LENGTH * thickness:
        offsets = points - centre
        bend = np.polyfit(offsets @ direction, offsets @ (-direction[1], direction[0]), 3)
        height = min(height, 1.1 * thickness)
    growth = _GROWTH * length * height / (length + height)
    return Strip(np.array(centre), direction, length + growth, height + growth, bend)
