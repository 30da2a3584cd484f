"""Folding makes spellings that people regard as the same equal: `ＣＰＵ` and `cpu`, `圖` and `图`.

Nearly every character folds to exactly one, so an offset in folded text is an offset in the
original. The few exceptions (`ﬁ`, a combining accent, a line break inside a Chinese sentence) are
recorded as edits, through which `Folded.span` finds its way back.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise, repeat

from msgspec import Struct

from xunmi.text.characters import (
    FOLDS,
    IRREGULAR,
    IRREGULAR_MARK,
    IS_VARIANT,
    RUN,
    VARIED,
    kind_of,
    to_codes,
    to_text,
    which_have,
)

_ASCII_FOLDS = bytes(code if code < 128 else 0 for code in FOLDS[:256].tolist())
_MARKS = re.compile(IRREGULAR_MARK)
# Starts with a literal, which the regex engine finds far quicker than a class of characters.
_WRAPS = re.compile(r"\n(?<=[^\x00-\x1f!-\u0dff、。]\n) *(?=[^\x00-\u0dff])")
# A line that holds only a name, padded to the width of the others in its list: 王　芳, 欧阳　锋.
_PADDED_LINE = re.compile(r"(?m)^ {0,8}[\u3400-\u9fff]{1,2} {1,4}[\u3400-\u9fff] {0,8}$")
_MAX_PADDED_LINE_LENGTH = 23
# Kana and Hangul in pieces, as macOS writes file names. The table counts their second pieces as irregular.
_IN_PIECES = re.compile("[\u3041-\u30ff][\u3099\u309a]|[\u1100-\u1112][\u1161-\u1175][\u11a8-\u11c2]?")

_Replacement = tuple[int, int, str]
_Edit = tuple[int, int, int, int]  # start and end after the edit, then before it


class Folded(Struct, frozen=True, gc=False):
    original: str
    text: str
    passes: tuple[list[_Edit], ...] = ()

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]` stands in the original."""
        if not self.passes:
            return start, end
        for edits in reversed(self.passes):
            start, end = _origin(edits, start)[0], _origin(edits, end - 1)[1]
        while end < len(self.original) and unicodedata.combining(self.original[end]):
            end += 1
        return start, end

    def offset(self, original: int) -> int:
        """Where in `text` the part begins that stands at or after this offset of the original."""
        if not self.passes:
            return original
        return bisect_left(range(len(self.text)), original, key=lambda at: self.span(at, at + 1)[0])


def fold(text: str) -> str:
    if text.isascii() and "\r" not in text:
        return _ascii_mapped(text)
    return fold_texts([text])[0]


def fold_texts(texts: Sequence[str]) -> list[str]:
    """`fold_all` for those who need no way back."""
    pairs = zip(texts, _mapped(texts), strict=True)
    return [text if text.isascii() else _finished(original, text).text for original, text in pairs]


def fold_all(texts: Sequence[str], sought: str | None = None) -> list[Folded]:
    """Fold many texts for little more than the cost of one.

    If only pieces of `sought` will be looked for, wrapped lines are joined only where one could span them.
    """
    mapped = _mapped(texts)
    # One look at them all settles the usual case.
    if IRREGULAR_MARK not in (joined := "".join(mapped)) and not _wrapped_lines(joined, sought):
        return list(map(Folded, texts, mapped))
    return list(map(_finished, texts, mapped, repeat(sought)))


def _mapped(texts: Sequence[str]) -> list[str]:
    """Character for character."""
    joined = "".join(texts)
    if joined.isascii() and "\r" not in joined:
        mapped = _ascii_mapped(joined)
    else:
        mapped = to_text(FOLDS.take(to_codes(joined)))
    if len(texts) == 1:
        return [mapped]
    return [mapped[start:end] for start, end in pairwise(accumulate(map(len, texts), initial=0))]


def _ascii_mapped(text: str) -> str:
    return text.encode("ascii").translate(_ASCII_FOLDS).decode("ascii")


def _finished(original: str, text: str, sought: str | None = None) -> Folded:
    passes: tuple[list[_Edit], ...] = ()
    if IRREGULAR_MARK in text:
        marks = (match.span() for match in _MARKS.finditer(text))
        text, edits = _replace(text, [(at, end, IRREGULAR[original[at]]) for at, end in marks])
        passes += (edits,)
        if pieces := [(*m.span(), unicodedata.normalize("NFC", m[0])) for m in _IN_PIECES.finditer(text)]:
            text, edits = _replace(text, pieces)
            passes += (edits,)
    if "\n" in text and (wraps := _wrapped_lines(text, sought)):
        text, edits = _replace(text, wraps)
        passes += (edits,)
    return Folded(original, text, passes)


def _wrapped_lines(text: str, sought: str | None) -> list[_Replacement]:
    """A single line break between two run characters is layout, not a boundary, except in a list of names."""
    wraps = []
    for match in () if text.isascii() else _WRAPS.finditer(text):
        start, end = match.span()
        if sought is not None and text[end] not in sought:
            continue
        while start and text[start - 1] == " ":
            start -= 1
        if start and kind_of(text[start - 1]) == RUN == kind_of(text[end]):
            may_be_padded = text[start - 2] == " " or " " in text[end + 1 : end + 3]
            if not (may_be_padded and _touches_padded_line(text, match.start())):
                wraps.append((start, end, ""))
    return wraps


def _touches_padded_line(text: str, line_break: int) -> bool:
    earliest = max(0, line_break - _MAX_PADDED_LINE_LENGTH)
    before = max(earliest, text.rfind("\n", earliest, line_break) + 1)
    return bool(_PADDED_LINE.match(text, before) or _PADDED_LINE.match(text, line_break + 1))


def _replace(text: str, replacements: list[_Replacement]) -> tuple[str, list[_Edit]]:
    pieces: list[str] = []
    edits, done, shift = [], 0, 0
    for start, end, new in replacements:
        pieces += text[done:start], new
        edits.append((start + shift, start + shift + len(new), start, end))
        shift += len(new) - (end - start)
        done = end
    pieces.append(text[done:])
    return "".join(pieces), edits


def _origin(edits: list[_Edit], offset: int) -> tuple[int, int]:
    """The span before the edits from which the character at `offset` came."""
    index = bisect_right(edits, (offset + 1,)) - 1
    if index >= 0:
        _, new_end, old_start, old_end = edits[index]
        if offset < new_end:
            return old_start, old_end
        offset += old_end - new_end
    return offset, offset + 1


def variant_terms(texts: Sequence[str]) -> list[str]:
    """Of each text, its variant characters and those that they fold to: `圖 图` for 圖."""
    pairs = zip(texts, which_have(IS_VARIANT, texts), strict=True)
    return [_variants(text) if has_any else "" for text, has_any in pairs]


def _variants(text: str) -> str:
    codes = to_codes(text)
    variants = "".join(sorted(set(to_text(codes.compress(IS_VARIANT.take(codes))))))
    return " ".join(variants + fold(variants))


def typed_forms(typed: str) -> tuple[list[str], list[str]]:
    """The variant terms that a text written like `typed` has, and those that it has not."""
    return [c for c in typed if IS_VARIANT[ord(c)]], [c for c in typed if c in VARIED]
