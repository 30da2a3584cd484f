"""Removes the blanks that are only spacing: `2 0 2 6`, `会 议 通 知`, and `消防 演练` in a layer made by OCR.

The text says where a blank may be one of those. Only there is the page asked how wide the blank is.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, Protocol

_HAN = "\u2e80-\u2fdf\u3007\u3400-\u9fff"
_LETTER = "0-9A-Za-z\xc0-\xd6\xd8-\xf6\xf8-\u024f\u0400-\u04ff\u1e00-\u1eff０-９Ａ-Ｚａ-ｚ"
_SINGLE = f"[-.,:/%@_{_LETTER}](?![{_LETTER}])"
# Each pattern starts with the blank, which the engine finds far quicker than a class of characters.
_SPACED_LETTERS = re.compile(f" (?<=[{_LETTER}] )(?<![{_LETTER}]{{2}} ){_SINGLE}(?: {_SINGLE})+")
# Three words of one letter are not rare: "il y a 3".
_SPELT_OUT = re.compile(rf"\d \d \d|[A-Z] [A-Z] [A-Z]|[{_LETTER}](?: [{_LETTER}]){{3}}")
_SPACED_HAN = re.compile(f" (?<=[{_HAN}] )(?<![{_HAN}]{{2}} )[{_HAN}](?![{_HAN}])(?: [{_HAN}](?![{_HAN}]))*")
_BETWEEN_HAN = re.compile(f" (?<=[{_HAN}] ) *(?=[{_HAN}])")
_BEFORE_PUNCTUATION = re.compile(f" (?<=[{_HAN}] )[，。、；] [{_HAN}]")
_AT_PUNCTUATION = re.compile(" (?:(?=[，。、；：！？（）《》])|(?<=[，。、；：！？（）《》] ))")

# Widths are in ems. Columns of a table are at least one apart.
_MAX_LETTER_SPACING = 0.95
_MAX_HAN_SPACING = 3.0
_MAX_JUSTIFICATION = 0.2
_MAX_OCR_SPACING = 0.6
_TOLERANCE = 0.12
# So many letters with typed blanks are a word. Fewer are as likely to be the answers to a quiz.
_MIN_TYPED_LETTERS = 5


class Blank(NamedTuple):
    width: float
    """The room between the characters on either side, in ems."""
    typed: float | None = None
    """The width of the space character, if the file has one here."""


class Layout(Protocol):
    """Answers for offsets in the text of a page."""

    def blank(self, start: int, end: int) -> Blank: ...

    def is_hidden(self, offset: int) -> bool:
        """Whether the character is invisible, as those are that OCR lays over a scan."""


def may_have_spacing(text: str) -> bool:
    return bool(
        (not text.isascii() and (_BETWEEN_HAN.search(text) or _BEFORE_PUNCTUATION.search(text)))
        or any(_SPELT_OUT.search(_whole(run)) for run in _SPACED_LETTERS.finditer(text))
    )


def without_spacing(text: str, layout: Layout) -> str:
    characters = list(text)
    for offset in (*_letter_spacing(text, layout), *_han_spacing(text, layout), *_word_spacing(text, layout)):
        characters[offset] = ""
    return "".join(characters)


def _whole(run: re.Match[str]) -> str:
    return run.string[run.start() - 1 : run.end()]


def _blanks(run: re.Match[str], layout: Layout) -> dict[int, Blank]:
    return {offset: layout.blank(offset, offset + 1) for offset in range(*run.span(), 2)}


def _narrowest(blanks: dict[int, Blank], limit: float) -> list[int]:
    """The wider blanks of a spaced-out line are those between its words."""
    widths = sorted(blank.width for blank in blanks.values())
    usual = widths[len(widths) // 4] if widths else 0
    return [at for at, blank in blanks.items() if blank.width <= min(limit, 1.25 * usual + _TOLERANCE)]


def _letter_spacing(text: str, layout: Layout) -> Iterator[int]:
    for run in _SPACED_LETTERS.finditer(text):
        if not _SPELT_OUT.search(_whole(run)):
            continue
        blanks, letters = _blanks(run, layout), _whole(run)[::2]
        if untyped := {at: blank for at, blank in blanks.items() if blank.typed is None}:
            yield from _narrowest(untyped, _MAX_LETTER_SPACING)
        elif len(letters) >= _MIN_TYPED_LETTERS and any(ord(b) - ord(a) != 1 for a, b in pairwise(letters)):
            yield from _narrowest(blanks, _MAX_LETTER_SPACING)


def _han_spacing(text: str, layout: Layout) -> Iterator[int]:
    """Headings and justified lines have room between all characters, and a heading may have any amount."""
    for run in _SPACED_HAN.finditer(text):
        is_line = not (
            text[max(0, run.start() - 2) : run.start() - 1] + text[run.end() : run.end() + 1]
        ).strip("\r\n")
        blanks = _blanks(run, layout)
        if len(blanks) > 1 and not is_line and min(b.width for b in blanks.values()) > _MAX_HAN_SPACING / 2:
            continue  # Cells of a table, such as 男 汉 是.
        yield from _narrowest(blanks, float("inf") if is_line else _MAX_HAN_SPACING)


def _word_spacing(text: str, layout: Layout) -> Iterator[int]:
    """A reader sees no blank that has no width, and none in a layer that is hidden."""
    is_segmented = len(_BEFORE_PUNCTUATION.findall(text)) > 1
    if is_segmented:
        yield from (match.start() for match in _AT_PUNCTUATION.finditer(text))
    for match in _BETWEEN_HAN.finditer(text):
        width, typed = layout.blank(*match.span())
        if width <= _MAX_JUSTIFICATION or (
            width <= max(_MAX_OCR_SPACING, (typed or 0) + _TOLERANCE)
            and (is_segmented or layout.is_hidden(match.end()))
        ):
            yield from range(*match.span())
