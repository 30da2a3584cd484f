"""Knows a page's running head and its footnotes by their type, which is smaller than that of its body."""

import re
from collections.abc import Iterable
from itertools import accumulate, takewhile
from statistics import median_high

from xunmi.extract.pdf.characters import LINE_HYPHEN, Characters

_MAX_SHARE_OF_BODY_SIZE = 0.93
_SAMPLED_LINES = 5
_MAX_HEAD_LINES, _MAX_NUMBER_LENGTH = 3, 16
_FULL_STOPS = tuple("。．.！!？?”")
_NOTE_MARK = re.compile(r"\s*(?:[①-⒇❶-❿*＊∗†‡¹²³⁴-⁹注]|[\[〔［(（]?\d|收稿日期|基金项目|作者简介)")


def small_print(characters: Characters) -> tuple[int, int]:
    """How many lines the head has, and how many there are from the first footnote on.

    Small print that may be a part of a sentence on another page, as in a table or a quotation, is neither.
    """
    lines = characters.text.split("\r\n")
    starts = list(accumulate((len(line) + 2 for line in lines), initial=0))

    def size(at: int) -> float:
        line = lines[at]
        return characters.size(starts[at] + len(line[: len(line) // 2 + 1].rstrip()) - 1)

    # The longest lines of the upper half are the body's.
    upper = sorted(range(len(lines) // 2 + 1), key=lambda at: -len(lines[at]))[:_SAMPLED_LINES]
    limit = _MAX_SHARE_OF_BODY_SIZE * median_high(map(size, upper))

    def small(places: Iterable[int]) -> list[int]:
        return list(takewhile(lambda at: size(at) < limit, places))

    head = small(range(min(len(lines), _MAX_HEAD_LINES + 1)))
    if len(head) > _MAX_HEAD_LINES or any(_ends_sentence(lines[at]) for at in head):
        head = []
    last = len(lines) - 1
    if last and len(lines[last]) <= _MAX_NUMBER_LENGTH and not _ends_sentence(lines[last]):
        last -= 1
    foot = small(range(last, -1, -1)) if _ends_sentence(lines[last]) else []
    first = min((at for at in foot if _NOTE_MARK.match(lines[at])), default=len(lines))
    return len(head), sum(1 + len(LINE_HYPHEN.findall(line)) for line in lines[first:])


def _ends_sentence(line: str) -> bool:
    return line.rstrip().endswith(_FULL_STOPS)
