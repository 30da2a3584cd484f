"""Numbers that are written in Chinese or Roman numerals, as in 第三章, 高等数学（三） and Calculus III."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import accumulate

from xunmi.model.numerals import CHINESE, in_words
from xunmi.text.characters import RUNS
from xunmi.text.folding import fold
from xunmi.text.segmenting import segment, segment_by_dictionary

Numeral = tuple[int, int, int]
"""Its value, its start and its end."""

DIGITS = CHINESE[:10]
_UNITS = {"千": 1000, "百": 100, "十": 10}
_ROMAN = {
    "x" * tens + ones: 10 * tens + value
    for tens in range(4)
    for value, ones in enumerate(("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"))
    if tens or value
}
_CHINESE = re.compile(f"[{DIGITS[1:]}十][{DIGITS}十百千]*")
# Several letters are a numeral anywhere. I, V and X are one only after a word, where no other word follows.
_LETTERS = re.compile(r"[ivx](?<![a-z0-9].)(?:[ivx]+(?![a-z0-9])|(?<=[^/\n].)(?![a-z0-9']|[ -][a-z0-9]))")
# A numeral beside one of these counts something, although the dictionary may take the two for one word.
_BEFORE_A_NUMBER = frozenset(fold("周期高初大卷表图"))
_AFTER_A_NUMBER = frozenset(fold("章节讲课级号楼期届年月册卷篇组班"))


def value_of(numeral: str) -> int | None:
    """Of digits or of a Chinese numeral. None for what only looks like one, such as 五四."""
    if numeral.isascii():
        return int(numeral)
    total = digit = 0
    for character in numeral:
        if character in _UNITS:
            total, digit = total + (digit or 1) * _UNITS[character], 0
        else:
            digit = DIGITS.index(character)
    return total + digit if in_words(total + digit) == numeral else None


def numerals(folded: str) -> Iterator[Numeral]:
    """Those that stand for a number, unlike the 三 of 三角形 and of 张三."""
    for match in _LETTERS.finditer(folded):
        if match[0] in _ROMAN:
            yield _ROMAN[match[0]], *match.span()
    for run in () if folded.isascii() else RUNS.finditer(folded):
        for match in _CHINESE.finditer(run[0]):
            if (value := value_of(match[0])) and _counts(run[0], *match.span()):
                yield value, run.start() + match.start(), run.start() + match.end()


def _counts(run: str, start: int, end: int) -> bool:
    before, after = run[start - 1 : start], run[end : end + 1]
    if before == "第" or after in _AFTER_A_NUMBER:
        return True
    bounds = _bounds(run, segment)
    if end in bounds and (start in bounds or before in _BEFORE_A_NUMBER):
        return True
    # The segmenter guesses at words that it does not know, and may have made one of 一真题 in 数学一真题.
    bounds = _bounds(run, segment_by_dictionary)
    return {start, end} <= bounds and start > 1 and start - 1 not in bounds


@lru_cache(maxsize=2)
def _bounds(run: str, cut: Callable[[str], list[str]]) -> set[int]:
    """Where its words start and end. A long run is cut once, however many numerals it has."""
    return set(accumulate(map(len, cut(run)), initial=0))
