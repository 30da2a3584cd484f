"""Lets a sentence go on over a page break.

One page ends `消防演` and `- 3 -`, and the next begins with its running head and then `练`. Page numbers,
heads, feet and footnotes are moved to where no sentence is under way, so they are still found.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from xunmi.extract.pages.hyphens import BROKEN_WORD

# Word draws the head and the foot before the body, so all of their lines can stand at one end of the text.
_MAX_MARGIN_LINES = 5
_MAX_MARGIN_LENGTH = 160
# Left and right pages can have different heads.
_NEIGHBOURS = (-2, -1, 1, 2)

_NUMERAL = "[〇○零一二三四五六七八九十百]{1,5}"
_ROMAN = r"(?:(?=[ivxl])(?:xl|l?x{0,3})(?:ix|iv|v?i{0,3})|[\u2160-\u217b])"
_NUMBER = rf"(?:\d{{1,4}}|{_ROMAN}|{_NUMERAL})"
_ORNAMENT = r"[-‐-―−－─━~～·•・.．*|()（）\[\]【】<>\xad]{0,3}"
_COUNT = rf"(?:第|共|总|總|总第|page|pages|p\.|页码[:：]?)?{_NUMBER}[页頁]?"
_PAGE_NUMBER = re.compile(
    rf"{_ORNAMENT}{_COUNT}(?:(?:[/／,，(（-]|of|之|(?<=[页頁])){_COUNT})?{_ORNAMENT}", re.IGNORECASE
)
_NUMBERS = re.compile(r"(\d{1,9})")
_SENTENCE_END = re.compile(r"[。！？!?.．；;：:][”’」』）)\"]?\n|[。！？][”’」』）]?|(?<=[a-z]{3})[.!?] ")
_HYPHENATED = re.compile(r"[^\W\d_\u2e80-\uffff][-‐\xad]")
_FIRST_TOKEN = re.compile(r"\S*\s*")
_IDEOGRAPHS = "\u2e80"

_Words = tuple[str, ...]
_Numbers = list[int]


def join_pages(
    pages: Sequence[str], notes: Sequence[Sequence[str]], margin_lines: Sequence[tuple[int, int]]
) -> list[str]:
    """Each page's text with its notes, and with the break that follows it."""
    lines = [page.split("\n") if page else [] for page in pages]
    margins = _Margins(lines)
    heads, bodies, feet = [], [], []
    for number, page in enumerate(lines):
        start, end = margins.body_of(number, *margin_lines[number])
        heads.append("\n".join(page[:start]))
        bodies.append("\n".join(page[start:end]))
        feet.append("\n".join(page[end:]))
    goes_on = [_goes_on(*pair) for pair in pairwise([*bodies, ""])]
    texts: list[str] = []
    waiting: list[str] = []
    for number, body in enumerate(bodies):
        is_open, stays_open = number > 0 and goes_on[number - 1], goes_on[number]
        if not (is_open or stays_open):
            text = _blocks(pages[number], *notes[number])
            texts.append(text and text + "\n\n")
            continue
        if stays_open and _HYPHENATED.fullmatch(body[-2:]):
            rest = _FIRST_TOKEN.findall(bodies[number + 1])[0]
            body, bodies[number + 1] = body[:-1] + BROKEN_WORD + rest.strip(), bodies[number + 1][len(rest) :]
        waiting += [heads[number], feet[number], *notes[number]]
        if not stays_open:
            text, waiting = _blocks(body, *waiting), []
        elif any(waiting) and (stop := _SENTENCE_END.search(body)):
            text, waiting = _blocks(body[: stop.end()], *waiting, body[stop.end() :]), []
        elif not is_open:
            text, waiting = _blocks(*waiting, body), []
        else:
            text = body  # The page is all one sentence, so the next one takes its margins.
        texts.append(text + ("\n" if stays_open else "\n\n"))
    return texts


def _blocks(*texts: str) -> str:
    return "\n\n".join(filter(None, map(str.strip, texts)))


def _goes_on(page: str, following: str) -> bool:
    last, first = page[-1:], following[:1]
    if not first.isalnum():
        return False
    if _HYPHENATED.fullmatch(page[-2:]):
        return first.isalpha()
    # A Latin word on a line of its own is a label or a cell.
    line = page.rpartition("\n")[2]
    return (last.isalnum() or last in (",", "，")) and (" " in line or max(line) >= _IDEOGRAPHS)


class _Margins:
    """Tells which of the first and last lines of each page are its number, its head or its foot."""

    def __init__(self, pages: Sequence[Sequence[str]]) -> None:
        self._pages = pages
        # For each page: the lines near its ends, by the words between their numbers.
        self._edges: list[dict[_Words, list[_Numbers]]] = [{} for _ in pages]
        for page, edges in zip(pages, self._edges, strict=True):
            for line in {*page[:_MAX_MARGIN_LINES], *page[-_MAX_MARGIN_LINES:]}:
                words, numbers = _pattern(line)
                edges.setdefault(words, []).append(numbers)

    def body_of(self, number: int, head: int, foot: int) -> tuple[int, int]:
        """The lines that are left, without those already known. A page that would have none is all body."""
        page = self._pages[number]
        start = self._count(number, page[:_MAX_MARGIN_LINES], head)
        end = len(page) - max(foot, self._count(number, page[: -_MAX_MARGIN_LINES - 1 : -1]))
        return (start, end) if start < end else (0, len(page))

    def _count(self, number: int, lines: Sequence[str], known: int = 0) -> int:
        """How many of the lines, which are given from the edge inwards, are margin."""
        is_numbered = False
        for count, line in enumerate(lines):
            if len(line) > _MAX_MARGIN_LENGTH:
                return count
            # A page has one number. The next such line is a figure of its text.
            if not is_numbered and _PAGE_NUMBER.fullmatch("".join(line.split())):
                is_numbered = True
            elif count < known:
                continue
            elif line and not self._recurs(number, line) and (count or not self._counts_on(number, line)):
                return count
        return len(lines)

    def _recurs(self, number: int, line: str) -> bool:
        """Whether a page nearby has the same line, but for the page's number."""
        words, numbers = _pattern(line)
        return any(
            all(b - a in (0, step) for a, b in zip(numbers, others, strict=True))
            for step, near in self._near(number)
            for others in self._edges[near].get(words, ())
        )

    def _counts_on(self, number: int, line: str) -> bool:
        """Whether it starts or ends with the page's number, as a head does that names the current section."""
        own = _outer_numbers(line)
        return bool(own) and any(
            other - step in own
            for step, near in self._near(number)
            for edge in (*self._pages[near][:1], *self._pages[near][-1:])
            for other in _outer_numbers(edge)
        )

    def _near(self, number: int) -> Iterator[tuple[int, int]]:
        return ((step, number + step) for step in _NEIGHBOURS if 0 <= number + step < len(self._pages))


def _pattern(line: str) -> tuple[_Words, _Numbers]:
    """The words between a line's numbers, and the numbers."""
    pieces = _NUMBERS.split(line[:_MAX_MARGIN_LENGTH])
    return tuple(pieces[::2]), list(map(int, pieces[1::2]))


def _outer_numbers(line: str) -> list[int]:
    words = line[:_MAX_MARGIN_LENGTH].strip("-—–·• ").split()
    return [int(word) for word in (*words[:1], *words[-1:]) if word.isdecimal()]
