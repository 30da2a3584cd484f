"""File names: their trigrams, by which any piece finds them, and the order in which people expect them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np

from xunmi.text.characters import to_codes, to_text
from xunmi.text.folding import fold_all
from xunmi.text.numerals import numerals
from xunmi.text.pinyin import romanize

# Marks for the two ends. Doubling the last one lets every character start a trigram.
OPEN, CLOSE = "\x02", "\x03"
GRAM = 3

# `re` skips ahead only where a pattern starts with one plain set.
_NUMBER = re.compile(r"([0-9][0-9]*)")
_MAY_HOLD_NUMERALS = re.compile(r"[一二三四五六七八九十Ⅰ-ⅻIVX](?!(?<=[IVX])[a-z])")


def solid(folded: str) -> str:
    """A folded name as one term: blanks would split it."""
    return folded.replace(" ", "␣").replace("\n", "␣")


def trigrams(solids: Sequence[str]) -> list[str]:
    """Of each name, with blanks between them."""
    codes = to_codes(OPEN + (CLOSE * 2 + OPEN).join(solids) + CLOSE * 2)
    cells = np.full((len(codes) - 2, GRAM + 1), ord(" "), np.uint32)
    cells[:, 0], cells[:, 1], cells[:, 2] = codes[:-2], codes[1:-1], codes[2:]
    spelled = to_text(cells.ravel())
    # The two trigrams that reach from one name into the next are left out.
    starts = accumulate([(GRAM + 1) * (len(name) + GRAM) for name in solids], initial=0)
    return [spelled[start : following - 2 * (GRAM + 1)] for start, following in pairwise(starts)]


def covering_trigrams(piece: str) -> tuple[tuple[int, str], ...]:
    """The fewest trigrams, with positions, that spell out a solid piece of three or more characters."""
    last = len(piece) - GRAM
    return tuple((at, piece[at : at + GRAM]) for at in (*range(0, last, GRAM), last))


def sort_key(name: str) -> str:
    """Numbers go by their value, also in Chinese or Roman numerals, and Chinese words by their pinyin."""
    if _MAY_HOLD_NUMERALS.search(name):
        [folded] = fold_all([name])
        for value, *span in sorted(numerals(folded.text), key=lambda numeral: -numeral[1]):
            start, end = folded.span(*span)
            name = f"{name[:start]}{value}{name[end:]}"
    if len(pieces := _NUMBER.split(romanize(name).casefold())) == 1:
        return pieces[0]
    pieces[1::2] = map(_by_length, pieces[1::2])
    return "".join(pieces)


@lru_cache(maxsize=4096)
def _by_length(number: str) -> str:
    """Puts 9 before 10."""
    digits = number.lstrip("0")
    return str(min(len(digits), 9)) + digits
