"""Automatic numbering. A file stores only a paragraph's list and level, so `第三条` has to be counted out."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping

from msgspec import Struct

from xunmi.extract.office.numerals import spelt

#: A paragraph's list is looked for through so many styles that are based on each other.
MAX_STYLE_DEPTH = 20
_PLACEHOLDER = re.compile(r"%(10|[1-9])")
_BULLETS = ("bullet", 23)
_MAX_PATTERN_LENGTH = 200


class Level(Struct):
    pattern: str = ""
    """Such as `第%1条`, where `%1` stands for the count of the first level."""
    style: str | int = "decimal"
    start: int = 1
    separator: str = " "
    restarts_after: int | None = None
    """It restarts only after so many of the top levels, and not after every level above it."""
    all_digits: bool = False
    """The levels above it are written in digits too, as in 1.1 under 第一章."""


class Numbering(Struct, frozen=True):
    """One use of a list's definition. Levels count from 0."""

    counter: Hashable
    """Those with the same counter go on from each other."""
    levels: Mapping[int, Level]
    restarts: dict[int, int] = {}
    """The number that the next paragraph of a level gets. Each is used up by that paragraph."""


class Counters:
    def __init__(self) -> None:
        self._counts: defaultdict[Hashable, dict[int, int]] = defaultdict(dict)

    def next_label(self, numbering: Numbering, depth: int) -> str:
        """Counts one more paragraph. The label ends with its separator, and is empty for a bullet."""
        levels, counts = numbering.levels, self._counts[numbering.counter]
        if not (level := levels.get(depth)):
            return ""
        for above in range(depth):
            if above not in counts and above in levels:
                counts[above] = numbering.restarts.pop(above, levels[above].start)
        counts[depth] = numbering.restarts.pop(depth, counts.get(depth, level.start - 1) + 1)
        for below in [each for each in counts if each > depth]:
            after = levels[below].restarts_after if below in levels else None
            if after is None or depth < after:
                del counts[below]

        def number(placeholder: re.Match[str]) -> str:
            index = int(placeholder[1]) - 1
            if index not in levels or levels[index].style in _BULLETS:
                return ""
            return spelt(counts.get(index, 1), "decimal" if level.all_digits else levels[index].style)

        label = (
            "" if level.style in _BULLETS else _PLACEHOLDER.sub(number, level.pattern[:_MAX_PATTERN_LENGTH])
        )
        # Without a blank, a digit or a letter would become a part of the first word.
        return label and label + (" " if label[-1].isascii() and label[-1].isalnum() else level.separator)
