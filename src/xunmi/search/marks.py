"""Finds the place on a page's picture of each match in its stored text.

The stored text has been tidied: blanks, hyphens and the order of columns differ from what the page has. So
both are reduced to their folded characters, and each match is looked for with as much of its context as fits.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence

from xunmi.model.previews import GRID, UNKNOWN, Box, Rendered
from xunmi.model.scans import Line
from xunmi.text.folding import Folded, fold_all
from xunmi.text.matchers import Span

#: Further matches on one page are not marked, unless one of them is the current one.
MAX_MARKS = 500
_KEPT = re.compile(r"[^\s\-\x00-\x1f\xad\u2010\u2011\ufffe]")
# Characters before and after a match, in the order in which they are tried.
_CONTEXTS = ((10, 10), (4, 0), (0, 4), (0, 0))
# Boxes are joined if the joint one is not much larger than both, as it is for neighbours in a line.
_MAX_GROWTH = 1.7
# A snowman, which folding leaves as it is.
_WILDCARD = "\u2603"


def find_marks(
    text: str, spans: Mapping[int, Span], page: Rendered, lines: Sequence[Line], current: int | None
) -> dict[int, list[Box]]:
    """`text` is that of the page, and `spans` are its matches by number. `lines` are those that OCR read."""
    if not spans:
        return {}
    stored, stored_offsets = _reduced(text)
    drawn, offsets = _reduced(page.text.replace(UNKNOWN, _WILDCARD) + "".join(line.text for line in lines))
    places = [(line, at) for line in lines for at in range(len(line.text))]
    numbers = memoryview(page.boxes).cast("H")

    def box_at(offset: int) -> Box:
        if offset >= len(page.text):
            line, at = places[offset - len(page.text)]
            return line.box(at, at + 1)
        left, top, right, bottom = numbers[4 * offset : 4 * offset + 4]
        return left / GRID, top / GRID, right / GRID, bottom / GRID

    marks, taken = {}, set[int]()
    for count, (number, span) in enumerate(spans.items()):
        start, end = (stored.offset(bisect_left(stored_offsets, offset)) for offset in span)
        if start < end and (count < MAX_MARKS or number == current):
            candidates = _candidates(stored.text, start, end, drawn.text)
            found = next((at for at in candidates if at not in taken), None)
            if found is not None:
                taken.add(found)
                first, last = drawn.span(found, found + end - start)
                marks[number] = _joined([box_at(offset) for offset in offsets[first:last]])
    return marks


def _reduced(original: str) -> tuple[Folded, list[int]]:
    """The characters that count, folded, and the offset in the original of each."""
    [folded] = fold_all(["".join(_KEPT.findall(original))])
    return folded, [match.start() for match in _KEPT.finditer(original)]


def _candidates(stored: str, start: int, end: int, drawn: str) -> Iterator[int]:
    for before, after in _CONTEXTS:
        first = max(0, start - before)
        needle = stored[first : end + after]
        # Unknown characters fit anything, so they prove a place only together with its context.
        if _WILDCARD in drawn and before + after:
            pattern = "".join(f"[{re.escape(character)}{_WILDCARD}]" for character in needle)
            found = (match for match in re.finditer(pattern, drawn) if match[0].strip(_WILDCARD))
            yield from (match.start() + start - first for match in found)
            continue
        at = -1
        while (at := drawn.find(needle, at + 1)) >= 0:
            yield at + start - first


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _joined(boxes: Sequence[Box]) -> list[Box]:
    joined: list[Box] = []
    for box in filter(_area, boxes):
        last = joined[-1] if joined else box
        both = min(last[0], box[0]), min(last[1], box[1]), max(last[2], box[2]), max(last[3], box[3])
        if joined and _area(both) <= _area(last) + _MAX_GROWTH * _area(box):
            joined[-1] = both
        else:
            joined.append(box)
    return joined
