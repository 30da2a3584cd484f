"""Finding the numbers of Chinese identity cards (GB 11643) in text, however they are laid out."""

import re
from collections.abc import Iterator
from itertools import accumulate

import xxhash

_MONTH = ("0 [1-9]", "1 [0-2]")
_DAY = ("0 [1-9]", r"[12] \d", "3 [01]")
_PROVINCE = ("1 [1-5]", "2 [1-3]", "3 [1-7]", "4 [1-6]", "5 [0-4]", "6 [1-5]", "7 1", "8 [1-3]")


def _pattern(*parts: tuple[str, ...] | str, gap: str) -> str:
    """Each part is a run of characters with blanks between them, or a choice of such runs."""
    return " ".join(p if isinstance(p, str) else f"(?:{'|'.join(p)})" for p in parts).replace(" ", gap)


# Blanks, line breaks, dashes, invisible characters and the marks of quoting and emphasis may stand anywhere.
_BLANKS = r"\s\u00ad\u200b-\u200d\u2060\ufeff\-\u2010-\u2015\u2212\uff0d>*"
# These also part the cells of a table, whose neighbouring figures would fit by chance now and then.
_CELL_BREAKS = "\t,.|/_·•，．｜／、│()（）"
_GAP = f"[{_BLANKS}{_CELL_BREAKS}]{{0,80}}+"
_CHECK_CHARACTERS = "XxＸｘⅩⅹ×"
_UP_TO_THE_CHECK = (_PROVINCE, r"\d \d \d \d", ("1 9", "2 0"), r"\d \d", _MONTH, _DAY, r"\d \d \d")
# As a look-ahead, so that a run that fails its check does not hide a number that overlaps it.
_NUMBER = re.compile(
    rf"(?<!\d)(?=({_pattern(*_UP_TO_THE_CHECK, gap=_GAP)}{_GAP}(?:\d(?!\d)|[{_CHECK_CHARACTERS}])))"
)
_SQUEEZED_NUMBER = re.compile(_pattern(*_UP_TO_THE_CHECK, gap="").encode())
_GROUP = re.compile(rf"[\d{_CHECK_CHARACTERS}]+")
# After the province, the city, the county, the year, the month, the day and the serial number.
_FIELD_ENDS = {2, 4, 6, 10, 12, 14, 17, 18}

# Those from before 1999 have 15 digits and no check character, so they count only where a text names them.
_OLD_NUMBER = re.compile(
    rf"(?<![\d.]){_pattern(_PROVINCE, gap='')}\d{{4}}[ -]?"
    rf"\d\d{_pattern(_MONTH, _DAY, gap='')}[ -]?\d{{3}}(?![\d.]?\d|[Xx])"
)
# Each branch begins with one plain character, which lets the search skip ahead.
_AFTER_THE_I = "(?i:dentity|d[ _]?(?:card|num|no))"
_NAMES_THE_CARD = re.compile(f"身份[证證号號]|身分證|证件[号號]|證件[号號]|i{_AFTER_THE_I}|I{_AFTER_THE_I}")

_NARROW = str.maketrans("０１２３４５６７８９", "0123456789")
# In ASCII, with `?` for every other character.
_ASCII_GAPS = b" \t\n\r\f\v\x1c\x1d\x1e\x1f-,.|/_?>*()"
_ZEROS_AND_BLANKS = bytes.maketrans(b"123456789" + _ASCII_GAPS, b"0" * 9 + b" " * len(_ASCII_GAPS))
_MANY_DIGITS = re.compile(rb"0(?: *+0){14}[ 0]*+")


def identity_numbers(text: str) -> Iterator[tuple[int, int]]:
    """The span of each number whose province, date of birth and check character are right."""
    if "１" in text or "２" in text:  # The century has one of them.
        text = text.translate(_NARROW)
    # The patterns are slow, so they only look at stretches of many digits, which few texts have.
    plain, old = text.encode("ascii", "replace"), []
    for stretch in _MANY_DIGITS.finditer(plain.translate(_ZEROS_AND_BLANKS)):
        start, end = stretch.span()
        with_check = end + 1
        if _SQUEEZED_NUMBER.search(plain[start:end].translate(None, _ASCII_GAPS)):
            matches = _NUMBER.finditer(text, start, with_check)
            yield from (match.span(1) for match in matches if _is_a_number(match[1]))
        old += [match.span() for match in _OLD_NUMBER.finditer(text, start, with_check)]
    if old and _NAMES_THE_CARD.search(text):
        yield from old


def _is_a_number(written: str) -> bool:
    groups = _GROUP.findall(written)
    values = [int(sign) if sign.isdecimal() else 10 for sign in "".join(groups)]
    if sum(value << place for place, value in enumerate(reversed(values))) % 11 != 1:
        return False
    lengths = list(map(len, groups))
    is_even = len(set(lengths[:-1])) <= 1 or len(set(lengths[1:])) <= 1
    return is_even or set(accumulate(lengths)) <= _FIELD_ENDS or set(written).isdisjoint(_CELL_BREAKS)


def holds_identity_number(text: str) -> bool:
    return any(identity_numbers(text))


def identity_digest(title: str, text: str) -> str | None:
    """A digest of a document that holds a number, by which a release is tied to this very text."""
    words = f"{title}\n{text}"
    return xxhash.xxh3_128_hexdigest(words.encode(errors="replace")) if holds_identity_number(words) else None
