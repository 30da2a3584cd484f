"""Tells text from what comes out of a font whose codes are not mapped to Unicode."""

import re
import unicodedata

_MIN_COUNT, _MIN_SHARE = 5, 0.05
_HAN = re.compile("[\u3400-\u9fff]")
_CONTROLS = "\0\x01\x03-\x08\x0e-\x1f\x7f-\x9f\ufffd"
# Bytes of a Chinese encoding, taken for Western letters. No language has so many of these in a row.
_HIGH = "\xa1-\xffŒœŠšŸŽžƒˆ˜‚„†‡‰‹›€™"
_MISREAD = f"[{_CONTROLS}]|[{_HIGH}]{{4,}}"
# Formulas use the private codes from U+F000 on, and Founder's system those before U+E020.
_PRIVATE = "[\ue020-\uefff]{4,}"
_GARBAGE = re.compile(f"(?=[{_CONTROLS}{_HIGH}\ue020-\uefff])(?:{_MISREAD}|{_PRIVATE})")
_SIGN = re.compile(f"[{_CONTROLS}{_HIGH}\ue020-\uefff]")
_LETTER = re.compile("[\xc0-\xd6\xd8-\xf6\xf8-\xff\ue020-\uefff]")
_VOWELS = frozenset("aeiouyаеиоуыяαεηιου")
_FIGURES = frozenset("0123456789.,%-+/:()")
_MAX_LABEL_LENGTH = 12


def garbage_in(text: str) -> list[re.Match[str]]:
    """The stretches that are no text in any language."""
    if not _SIGN.search(text):
        return []
    # Rules and dot leaders repeat one sign, and a row of symbols has no letter.
    return [
        match
        for match in _GARBAGE.finditer(text)
        if len(match[0]) == 1 or (len(set(match[0])) > 2 and _LETTER.search(match[0]))
    ]


def is_much(lost: int, kept: str) -> bool:
    """Whether a reader would miss so many characters of a page. A few are bullets and symbols."""
    return lost >= max(_MIN_COUNT, _MIN_SHARE * (lost + _length(kept))) or (lost > 0 and not kept.strip())


def is_most(lost: int, kept: str) -> bool:
    """Whether what is left of a page is not worth keeping. Chinese characters do not come about by chance."""
    length = _length(kept)
    has_chinese = len(_HAN.findall(kept)) >= 0.02 * (length + lost)
    return is_much(lost, kept) and lost >= (length if has_chinese else length / 3)


def is_readable(characters: str) -> bool:
    """Whether they are distributed as those of a text are, in whatever order they come."""
    characters = "".join(characters.split())
    if len(re.findall(f"[{_CONTROLS}]", characters)) > _MIN_SHARE * len(characters):
        return False
    if ideographs := _HAN.findall(characters):
        return sum(map(_is_common, ideographs)) >= 0.85 * len(ideographs) >= 0.25 * len(characters)
    if len(characters) <= _MAX_LABEL_LENGTH and characters.isascii() and characters.isalnum():
        return True
    letters = [
        character for character in unicodedata.normalize("NFD", characters.lower()) if character.isalpha()
    ]
    figures = sum(character in _FIGURES for character in characters)
    has_words = sum(letter in _VOWELS for letter in letters) >= 0.27 * len(letters)
    is_table = sum(map(str.isdigit, characters)) >= 0.6 * len(characters)
    return (has_words or is_table) and len(letters) + figures >= 0.85 * len(characters)


def _is_common(ideograph: str) -> bool:
    """Whether it is in the first level of GB 2312 or of Big5."""
    simplified, traditional = ideograph.encode("gb2312", "ignore"), ideograph.encode("big5", "ignore")
    return b"\xb0" <= simplified < b"\xd8" or b"\xa4" <= traditional < b"\xc7"


def _length(text: str) -> int:
    return sum(map(len, text.split()))
