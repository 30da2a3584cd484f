"""Many folded texts in one array, so that a step over all of them costs a few passes in numpy."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xunmi.text.characters import KINDS, RUN, WORD, Codes, to_codes, to_text

# Folded text never holds this, so it can keep the texts apart.
END = "\0"
BLANK = ord(" ")
# Enough that a look ahead from the last character stays inside.
_PADDING = 4
LAST_BYTE = 255

Cells = NDArray[Any]
"""Codes, in one byte each or in four."""
Offsets = NDArray[np.intp]
Mask = NDArray[np.bool_]


class Batch:
    def __init__(self, folded: Sequence[str]) -> None:
        self.count = len(folded)
        self.codes = to_codes(END.join(["", *folded, END * _PADDING]))
        self.kinds = KINDS.take(self.codes)
        self.word: Mask = self.kinds == WORD
        self.run: Mask = self.kinds == RUN
        self.narrow = narrowed(self.codes)
        self.ends: Mask = self.narrow == 0
        self.has_runs = bool(self.run.any())

    @cached_property
    def words_alone(self) -> Cells:
        """With blanks for all else. In bytes, which are four times less to move, where those will do."""
        kept = self.word | self.ends
        if not self.has_runs and (narrow := blanked(self.narrow, kept)).max() < LAST_BYTE:
            return narrow
        return blanked(self.codes, kept)

    @cached_property
    def word_edges(self) -> Offsets:
        return edges(self.word)

    def texts(self, cells: Cells) -> list[str]:
        """Of an array that has kept every END."""
        text = str(cells.data, "latin-1") if cells.itemsize == 1 else to_text(cells) + END * (self.count + 1)
        return text.split(END, self.count + 1)[1:-1]


def edges(mask: Mask) -> Offsets:
    """Where each stretch of it starts and ends, by turns."""
    found = np.flatnonzero(mask[:-1] != mask[1:])
    found += 1
    return found


def narrowed(cells: Cells) -> NDArray[np.uint8]:
    """In bytes, with the last of them for all that need more."""
    return cells if cells.itemsize == 1 else np.minimum(cells, LAST_BYTE).astype(np.uint8)


def blanked(codes: Cells, kept: Mask, blank: int = BLANK) -> Cells:
    """Arithmetic is several times quicker than `where`, which branches."""
    result: Cells = codes ^ blank
    result *= kept.view(np.uint8)
    result ^= blank
    return result


def squeezed(codes: Codes, kept: Mask) -> Codes:
    """What is `kept`, with one blank after each stretch of it."""
    needed = kept.copy()
    needed[1:] |= kept[:-1]
    return blanked(codes, kept).compress(needed)
