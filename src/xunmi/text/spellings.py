"""Things that people write in several ways. Every way gets the same key, which is indexed and searched for.

    2026年3月5日   2026-03-05   5 March 2026    d20260305
    010-6275 1234                               01062751234
    128,500.00                                  128500
    iPhone13                                    iphon  13
    王　芳, padded to the width of a list        王_芳

The same functions read documents, queries and hits, so that what is found is also marked.
"""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate, chain, combinations
from string import ascii_lowercase

from xunmi.text.numerals import DIGITS, value_of
from xunmi.text.unigrams import stem

Key = tuple[str, int, int]
"""With where it starts and ends in the folded text."""
Finder = Callable[[str], Iterator[Key]]

# Each pattern that runs over a whole text starts with a few characters, which `re` finds quickly. What
# stands before them is then looked for in so many characters.
_LOOK_BACK = 24
# One byte is found several times quicker than a class of characters, so all digits are made zeros first.
_ALL_ZEROS = bytes.maketrans(b"123456789", b"000000000")
_AMONG_ZEROS = re.compile(rb"0(?:[^0]{0,%d}+0)*+" % (2 * _LOOK_BACK))
_FIRST_BYTES_OF_HAN = range(0xE3, 0xEA)  # In UTF-8.

_MONTH, _DAY = "(?P<month>1[0-2]|0?[1-9])", "(?P<day>3[01]|[12][0-9]|0?[1-9])"
_YEAR = re.compile(r"[12](?<![0-9].)(?:(?<=1)[89]|(?<=2)0)[0-9][0-9]")
_AFTER_A_YEAR = (
    re.compile(rf"(?P<sign>[-—/_·]|\. ?){_MONTH}(?P=sign){_DAY}(?![0-9])"),
    re.compile(r"(?=[0-9]{4}(?:[0-9]{6})?(?![0-9]))(?P<month>1[0-2]|0[1-9])(?P<day>3[01]|[12][0-9]|0[1-9])"),
    re.compile(rf"[-/.]{_MONTH}(?![0-9]|[-/.][0-9])"),
)
_DAY_AND_MONTH = re.compile(r"(?<![0-9.])([0-9]{1,2})([-/.])([0-9]{1,2})\2\Z")
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelled: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelled in (name, name[:3], name.replace("september", "sept"))
}
_ORDINAL = "([0-9]{1,2})(?:st|nd|rd|th)?"
_ENGLISH = re.compile(rf"(?<![a-z0-9])(?:{_ORDINAL}[ -](?:of )?)?([a-z]{{3,9}})\.?(?: {_ORDINAL})?,?[\s-]\Z")
_SMALL = f"[0-9]{{1,2}}|[{DIGITS[1:]}十]{{1,3}}"
# A form leaves room round the numbers that are filled in.
_ROOM = r"\s?+ {0,3}+"
_CHINESE_MONTH = re.compile(
    rf"(?:([0-9{DIGITS}〇○o]{{4}}){_ROOM}年{_ROOM}|(?<![0-9{DIGITS}十]))({_SMALL}){_ROOM}\Z"
)
_CHINESE_DAY = re.compile(rf"{_ROOM}({_SMALL})(?:{_ROOM}[日号]|\Z)")
_CHINESE_YEAR = re.compile(f"(?:二[〇零○o]|一[八九])[{DIGITS}〇○o]{{2}}")
_YEAR_DIGITS = str.maketrans(DIGITS + "〇○o", "0123456789000")

_THOUSANDS = re.compile(r"[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?|[0-9]{1,3}(?: [0-9]{3})+(?:\.[0-9]+)?")
_SEPARATOR = r"[-–—]|,(?=[0-9]{3}(?![0-9]))|(?:\) ?| (?:[-–—] )?)(?=[0-9]{3})"
_GROUPS = re.compile(rf"[0-9](?<![0-9].)[0-9]*+(?:(?:{_SEPARATOR})[0-9]++)+(?:\.[0-9]+)?")
_NUMBER = re.compile(r"[0-9]+")
# The points of 138.0013.8000, which is neither a version nor the address of a computer.
_DOTTED = re.compile(r"\.(?<=[0-9]{3}\.)([0-9]{3,4})\.(?=[0-9]{4}(?![0-9]|\.[0-9]))")
_MOBILE_WITH_COUNTRY = re.compile(r"86(?<![0-9]..)(1[3-9][0-9]{9})(?![0-9])")
# Telephone, card and book numbers. Fewer digits are more likely a range, and more groups a row of a table.
_MIN_CODE_DIGITS, _MAX_CODE_GROUPS = 7, 6

_BESIDE_A_LETTER = re.compile(r"[0-9](?:(?<=[a-z].)|(?=[a-z]))[a-z0-9]*")
_IN_A_WORD = ascii_lowercase + "0123456789"
_LETTERS_OR_DIGITS = re.compile(r"[a-z]+|[0-9]+")
# A word of more parts is a hash or a serial number.
_MAX_PARTS = 3

_HAN = "[\u3400-\u9fff]"
_PADDING = re.compile(f" (?<={_HAN} )(?:(?<!{_HAN}{{2}} ) *{_HAN}| *{_HAN}(?!{_HAN}))")
_CAPITAL_S = re.compile(r"S(?<=[A-Za-z]{2}S)(?![A-Za-z0-9])")
MAX_ACRONYM_LENGTH = 5
_ACRONYM = re.compile(rf"(?<![A-Za-z0-9])[A-Za-z]{{2,{MAX_ACRONYM_LENGTH}}}S\Z")


def dates(folded: str) -> Iterator[Key]:
    """A day also has the keys of its month, and of its day in any year. Those are shorter."""
    return chain(_dates_by_year(folded), _chinese_dates(folded))


def _dates_by_year(folded: str) -> Iterator[Key]:
    for match in _YEAR.finditer(folded):
        start, end = match.span()
        if after := next(filter(None, (pattern.match(folded, end) for pattern in _AFTER_A_YEAR)), None):
            yield from _date(match[0], after["month"], after.groupdict().get("day"), start, after.end())
        elif not folded[end : end + 1].isdigit():
            yield from _dates_before(match[0], folded, start)


def _chinese_dates(folded: str) -> Iterator[Key]:
    at = -1
    while (at := folded.find("月", at + 1)) >= 0:
        if month := _CHINESE_MONTH.search(folded, max(0, at - _LOOK_BACK), at):
            day = _CHINESE_DAY.match(folded, at + 1)
            year = month[1] and month[1].translate(_YEAR_DIGITS)
            yield from _date(year, month[2], day and day[1], month.start(), day.end() if day else at + 1)


def _dates_before(year: str, folded: str, at: int) -> Iterator[Key]:
    earliest, end = max(0, at - _LOOK_BACK), at + len(year)
    if folded[at - 1 : at] not in ("-", "/", ".", " ", "\n"):
        return
    if match := _DAY_AND_MONTH.search(folded, earliest, at):
        # Nothing tells whether the day or the month comes first.
        yield from _date(year, match[3], match[1], match.start(), end)
        yield from _date(year, match[1], match[3], match.start(), end)
    elif (match := _ENGLISH.search(folded, earliest, at)) and match[2] in _MONTHS:
        yield from _date(year, str(_MONTHS[match[2]]), match[3] or match[1], match.start(), end)


def _date(year: str | None, month: str, day: str | None, start: int, end: int) -> Iterator[Key]:
    month_number, day_number = value_of(month) or 0, (value_of(day) or 0) if day else None
    if not 1 <= month_number <= 12 or (day_number is not None and not 1 <= day_number <= 31):
        return
    if year:
        yield f"d{year}{month_number:02}", start, end
    if day_number:
        yield f"d-{month_number:02}{day_number:02}", start, end
    if year and day_number:
        yield f"d{year}{month_number:02}{day_number:02}", start, end


def grouped_numbers(folded: str) -> Iterator[Key]:
    """Without their separators. A telephone number is also found without its area code or its extension.

    The key of a Chinese mobile number lacks the country's code.
    """
    for match in _MOBILE_WITH_COUNTRY.finditer(folded):
        yield match[1], *match.span()
    for match in _GROUPS.finditer(_DOTTED.sub(r"-\1-", folded)):
        start, stretch = match.start(), match[0]
        if _THOUSANDS.fullmatch(stretch):
            amounts = [(stretch, start)]
        else:
            amounts = [(m[0], start + m.start()) for m in _THOUSANDS.finditer(stretch) if "," in m[0]]
        for amount, at in amounts:
            plain = amount.replace(",", "").replace(" ", "")
            for key in {plain, plain.partition(".")[0], without_zeros(plain)}:
                yield key, at, at + len(amount)
        groups = list(_NUMBER.finditer(stretch.partition(".")[0]))
        if "," not in stretch and len(groups) <= _MAX_CODE_GROUPS:
            digits, ends = "".join(g[0] for g in groups), [0, *accumulate(len(g[0]) for g in groups)]
            for first, last in combinations(range(len(groups)), 2):
                if len(key := digits[ends[first] : ends[last + 1]]) >= _MIN_CODE_DIGITS:
                    key = mobile[1] if (mobile := _MOBILE_WITH_COUNTRY.match(key)) else key
                    yield key, start + groups[first].start(), start + groups[last].end()


def chinese_years(folded: str) -> Iterator[Key]:
    return ((match[0].translate(_YEAR_DIGITS), *match.span()) for match in _CHINESE_YEAR.finditer(folded))


def plain_numbers(folded: str) -> Iterator[Key]:
    """All numbers that are not written as plain digits, under those digits."""
    return chain(grouped_numbers(folded), chinese_years(folded))


def without_zeros(number: str) -> str:
    """At the end of its fraction."""
    return number.rstrip("0").rstrip(".") if "." in number else number


def mixed_words(folded: str) -> Iterator[Key]:
    """The letters and the digits of a word that has both. One letter or digit says too little."""
    for match in _BESIDE_A_LETTER.finditer(folded):
        before = folded[max(0, match.start() - _LOOK_BACK - 1) : match.start()]
        if (length := len(before) - len(before.rstrip(_IN_A_WORD))) <= _LOOK_BACK:
            at = match.start() - length
            if len(parts := _LETTERS_OR_DIGITS.findall(folded, at, match.end())) <= _MAX_PARTS:
                for part in parts:
                    if len(part) > 1:
                        yield stem(part), at, at + len(part)
                    at += len(part)


def padded_pairs(folded: str) -> Iterator[Key]:
    """Two Chinese characters with blanks between them, of which at least one stands alone."""
    for match in _PADDING.finditer(folded):
        yield padded_key(folded[match.start() - 1], match[0][-1]), match.start() - 1, match.end()


def padded_key(first: str, second: str) -> str:
    return f"{first}_{second}"


def text_keys(original: str, folded: str) -> set[str]:
    """All the keys of a text. They include its acronyms that a stemmer would take for plurals."""
    keys: set[str] = set()
    if not folded.isascii() and any(map(folded.encode(errors="replace").__contains__, _FIRST_BYTES_OF_HAN)):
        keys.update(
            key for find in (_chinese_dates, chinese_years, padded_pairs) for key, _, _ in find(folded)
        )
    # Most of a text is far from any digit, so this spares two passes over it.
    zeros = folded.encode("ascii", "replace").translate(_ALL_ZEROS)
    spans = map(re.Match.span, _AMONG_ZEROS.finditer(zeros))
    if near := "|".join([folded[max(0, start - _LOOK_BACK) : end + _LOOK_BACK] for start, end in spans]):
        keys.update(
            key for key, _, _ in chain(_dates_by_year(near), grouped_numbers(near), mixed_words(near))
        )
    for match in _CAPITAL_S.finditer(original):
        if acronym := _ACRONYM.search(original, max(0, match.start() - MAX_ACRONYM_LENGTH), match.end()):
            keys.add(acronym_key(acronym[0].lower()))
    return keys


def acronym_key(folded: str) -> str:
    return f"^{folded}"
