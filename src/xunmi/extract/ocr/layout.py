"""Puts lines into reading order: columns of prose one after the other, and tables row by row.

Coordinates are those of the page once it is upright. Distances are measured in the heights of lines.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

WRAP, BLOCK, CELL = "\n", "\n\n", "\t"
_MIN_PROSE_WIDTH, _MIN_PROSE_LINES = 7, 3
_MAX_WORD_GAP, _MAX_LINE_GAP, _MAX_GAP_IN_A_CELL = 1.0, 1.5, 0.4
# A full line may end this far from the margin, in Chinese and in ragged English.
_CHINESE_RAG, _LATIN_RAG = 1.5, 5.0
_MAX_DEPTH = 6
_is_wide = re.compile("[\u2e80-\u9fff\uff00-\uffef]").match


class Box(NamedTuple):
    number: int
    text: str
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


def in_reading_order(boxes: list[Box]) -> list[tuple[Box, str]]:
    """Each with what parts it from the next."""
    ordered: list[tuple[Box, str]] = []
    regions = [_rows(region) for region in _regions(boxes, _MAX_DEPTH) if region]
    for rows, following in pairwise([*regions, []]):
        continuations = _continuations(rows)
        rows = _without(continuations, rows)
        for at, row in enumerate(rows):
            for box, after in pairwise([*row, None]):
                assert box
                separator = _within_a_row(box, after) if after else _after_a_row(rows, at, following)
                while box in continuations:
                    ordered.append((box, WRAP))
                    box, separator = continuations[box], CELL if after else BLOCK
                ordered.append((box, separator))
    return [*ordered[:-1], (ordered[-1][0], "")] if ordered else []


def _regions(boxes: list[Box], depth: int) -> Iterator[list[Box]]:
    """Parts that hold no columns. Headings that run across the gutter divide the page into bands."""
    gutter = _gutter(boxes) if depth else None
    if gutter is None:
        yield boxes
        return
    plain: list[Box] = []
    band: list[Box] = []
    for row in [*_rows(boxes), []]:
        if row and not any(box.left < gutter < box.right for box in row):
            band += row
            continue
        sides = [box for box in band if box.right <= gutter], [box for box in band if box.right > gutter]
        if all(map(_is_prose, sides)):
            for part in (plain, *sides):
                yield from _regions(part, depth - 1)
            plain, band = [], []
        plain, band = plain + band + row, []
    yield from _regions(plain, depth - 1) if len(plain) < len(boxes) else [plain]


def _gutter(boxes: list[Box]) -> float | None:
    """The upright line that has most long lines on both of its sides, and crosses fewest."""
    long = [box for box in boxes if box.width >= _MIN_PROSE_WIDTH * box.height]
    if len(long) < 2 * _MIN_PROSE_LINES:
        return None
    lefts, rights = np.sort([box.left for box in long]), np.sort([box.right for box in long])
    before, after = np.arange(1, len(long) + 1), len(long) - np.searchsorted(lefts, rights)
    merits = np.where(
        np.minimum(before, after) >= _MIN_PROSE_LINES,
        before + after + np.minimum(before, after) / len(long),
        0,
    )
    best = int(merits.argmax())
    return float(rights[best] + lefts[len(long) - after[best]]) / 2 if merits[best] else None


def _is_prose(boxes: list[Box]) -> bool:
    long = [box for box in boxes if box.width >= _MIN_PROSE_WIDTH * box.height]
    return len(long) >= _MIN_PROSE_LINES and sum(box.width for box in long) > 0.6 * sum(
        b.width for b in boxes
    )


def _rows(boxes: list[Box]) -> list[list[Box]]:
    rows: list[list[Box]] = []
    for box in sorted(boxes, key=lambda box: box.middle):
        nearest = min(rows[-1], key=lambda other: abs(other.left - box.left)) if rows else None
        if nearest and box.middle - nearest.middle < 0.4 * min(box.height, nearest.height):
            rows[-1].append(box)
        else:
            rows.append([box])
    return [sorted(row, key=lambda box: box.left) for row in rows]


def _continuations(rows: list[list[Box]]) -> dict[Box, Box]:
    """For each line that wraps inside a cell of a table, the next. Its row has fewer cells than the table."""
    found: dict[Box, Box] = {}
    for at, row in enumerate(rows):
        cells = max(map(len, rows[max(0, at - 2) : at + 3]))
        for below in rows[at + 1 : at + 3] if cells > 2 else ():
            if min(len(row), len(below)) < cells - 1 or min(len(row), len(below)) == 1:
                for box in (box for box in row if box not in found and len(box.text) > 2):
                    slack = box.height / 2
                    for other in below:
                        is_within = box.left - slack < other.left and other.right < box.right + slack
                        is_close = other.top - box.bottom < _MAX_GAP_IN_A_CELL * box.height
                        covered = sum(box.left < each.right and each.left < box.right for each in below)
                        if is_within and is_close and covered == 1 and other not in found.values():
                            found[box] = other
    return found


def _without(continuations: dict[Box, Box], rows: list[list[Box]]) -> list[list[Box]]:
    """The rows of cells' first lines. A cell that wraps may begin above the others of its row."""
    continuing = set(continuations.values())
    kept: list[list[Box]] = []
    for row in rows:
        if firsts := [box for box in row if box not in continuing]:
            above = kept[-1] if kept else []
            if above and all(
                b in continuations and continuations[b].bottom > firsts[0].middle for b in above
            ):
                firsts = sorted(kept.pop() + firsts, key=lambda box: box.left)
            kept.append(firsts)
    return kept


def _within_a_row(box: Box, after: Box) -> str:
    is_close = after.left - box.right < _MAX_WORD_GAP * min(box.height, after.height)
    if _is_wide(box.text[-1]) and _is_wide(after.text[0]):
        # Headings and names are set with room between their characters.
        return (
            "" if after.left - box.right < 0.3 * box.height or len(box.text) == len(after.text) == 1 else CELL
        )
    return " " if is_close else CELL


def _after_a_row(rows: list[list[Box]], at: int, next_region: list[list[Box]]) -> str:
    """A wrap that is taken for the end of a block would break a phrase, so doubts go the other way."""
    row, last = rows[at], rows[at][-1]
    margin = max(each[-1].right for each in rows[max(0, at - 2) : at + 3])
    is_full = margin - last.right < last.height * (_CHINESE_RAG if _is_wide(last.text[-1]) else _LATIN_RAG)
    is_prose = (
        sum(_within_a_row(*pair) == CELL for pair in pairwise(row)) < 2
        and last.right - row[0].left > 3 * last.height
    )
    if at + 1 == len(rows):
        next_is_beside = bool(next_region) and next_region[0][0].left > last.right - last.height
        return WRAP if is_prose and is_full and next_is_beside else BLOCK
    below = rows[at + 1]
    heights = sorted(median(box.height for box in each) for each in (row, below))
    is_near = below[0].top - last.bottom < _MAX_LINE_GAP * heights[0] and heights[1] < 1.5 * heights[0]
    are_centred = abs(row[0].left + last.right - below[0].left - below[-1].right) < heights[0]
    is_a_title = are_centred and abs(row[0].left - below[0].left) > heights[0] / 2
    return WRAP if is_prose and is_near and (is_full or is_a_title) else BLOCK
