"""Vertical writing whose glyphs are placed one by one: read down each column, from right to left."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

IDEOGRAPH = re.compile("[\u2e80-\u2fdf\u3040-\u30ff\u3400-\u9fff]")
# Distances are in ems, between the centres of glyphs.
_ALIGNED = 0.6
_MAX_PITCH = 2.2
# Where the order in the file says nothing, only close setting tells columns from a table of characters.
_MAX_UNORDERED_PITCH, _MAX_COLUMN_PITCH = 1.7, 4.0
_MIN_SHARE = 0.6
_MIN_GLYPHS = 4


class Glyph(NamedTuple):
    text: str
    x: float
    y: float
    """The centre, with `y` growing downwards."""
    size: float
    follows_blank: bool = False
    """Whether the file has a space character before it."""


def runs_across(first: Glyph, second: Glyph) -> bool:
    """Whether the second stands right behind the first on a horizontal line."""
    is_close = second.follows_blank or second.x - first.x < 1.15 * first.size
    return is_close and second.x > first.x and abs(second.y - first.y) < 0.3 * first.size


def vertical_text(glyphs: Sequence[Glyph]) -> str | None:
    """The text of a page that is set in columns, or else None. `glyphs` are in the file's order."""
    ideographs = [glyph for glyph in glyphs if IDEOGRAPH.match(glyph.text)]
    across = {glyph for pair in pairwise(ideographs) if runs_across(*pair) for glyph in pair}
    upright = [glyph for glyph in ideographs if glyph not in across]
    if len(upright) < max(_MIN_GLYPHS, _MIN_SHARE * len(ideographs), len(glyphs) / 4):
        return None
    size = median(glyph.size for glyph in upright)
    top, bottom = min(g.y for g in upright) - 1.6 * size, max(g.y for g in upright) + 1.6 * size
    body = [glyph for glyph in glyphs if glyph not in across and top < glyph.y < bottom]
    columns = _in_file_order(body, size) or _by_position(body, upright, size)
    if not columns:
        return None
    inside = set(body)
    rest = _lines(glyph for glyph in glyphs if glyph not in inside)
    return "\n".join([*(_column_text(column, size) for column in columns), rest])


def _in_file_order(body: Sequence[Glyph], size: float) -> list[list[Glyph]] | None:
    """The file's order is kept where it can be, since it also knows the tiers of a page."""
    columns = _split(body, lambda a, b: abs(b.x - a.x) > _ALIGNED * size or b.y < a.y - _ALIGNED * size)
    steps = sum(0 < b.y - a.y <= _MAX_PITCH * a.size for column in columns for a, b in pairwise(column))
    if steps < _MIN_SHARE * (len(body) - 1):
        return None
    leftwards = sum(b[0].x < a[0].x for a, b in pairwise(columns))
    if 2 * leftwards >= len(columns) - 1:
        return columns
    by_top = {column[0]: column for column in columns}
    return [by_top[top] for tops in _columns(list(by_top), size) for top in tops]


def _by_position(body: Sequence[Glyph], upright: Sequence[Glyph], size: float) -> list[list[Glyph]] | None:
    """Characters stand closer to their neighbours in the text than to those in the next line."""
    rows = _split(sorted(upright, key=lambda g: g.y), lambda a, b: b.y - a.y > _ALIGNED * size)
    down = [b.y - a.y for column in _columns(upright, size) for a, b in pairwise(column)]
    sideways = [b - a for row in rows for a, b in pairwise(sorted(glyph.x for glyph in row))]
    if len(down) < len(upright) / 2 or len(upright) < _MIN_SHARE * len(body):
        return None
    pitch, column_pitch = median(down), median(sideways or [_MAX_COLUMN_PITCH * size])
    is_vertical = (
        pitch <= _MAX_UNORDERED_PITCH * size and 1.1 * pitch < column_pitch <= _MAX_COLUMN_PITCH * size
    )
    return _columns(body, size) if is_vertical else None


def _columns(glyphs: Sequence[Glyph], size: float) -> list[list[Glyph]]:
    columns = _split(sorted(glyphs, key=lambda g: -g.x), lambda a, b: a.x - b.x > _ALIGNED * size)
    return [sorted(column, key=lambda g: (g.y, g.x)) for column in columns]


def _split(glyphs: Iterable[Glyph], are_apart: Callable[[Glyph, Glyph], bool]) -> list[list[Glyph]]:
    groups: list[list[Glyph]] = []
    for glyph in glyphs:
        if not groups or are_apart(groups[-1][-1], glyph):
            groups.append([])
        groups[-1].append(glyph)
    return groups


def _column_text(column: Sequence[Glyph], size: float) -> str:
    steps = [b.y - a.y for a, b in pairwise(column)]
    limit = max(1.8 * size, 1.5 * median(steps or [0]))
    return " ".join(
        map(_text, _split(column, lambda a, b: b.y - a.y > limit or (b.follows_blank and b.text.isascii())))
    )


def _lines(glyphs: Iterable[Glyph]) -> str:
    lines = _split(glyphs, lambda a, b: abs(b.y - a.y) > _ALIGNED * a.size)
    words = (_split(line, lambda a, b: b.follows_blank or not runs_across(a, b)) for line in lines)
    return "\n".join(" ".join(map(_text, line)) for line in words)


def _text(glyphs: Iterable[Glyph]) -> str:
    return "".join(glyph.text for glyph in glyphs)
