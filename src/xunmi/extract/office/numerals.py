"""Numbers as lists and cells spell them: 十一, 壹拾壹, xi, k, ⑪."""

from collections.abc import Callable
from functools import partial

from xunmi.model.numerals import CHINESE, FINANCIAL, in_words

_TRADITIONAL_FINANCIAL = "零壹貳參肆伍陸柒捌玖拾佰仟"
FULL_WIDTH = "０１２３４５６７８９"
_ROMAN = {1000: "M", 900: "CM", 500: "D", 400: "CD", 100: "C", 90: "XC", 50: "L", 40: "XL"}
_ROMAN |= {10: "X", 9: "IX", 5: "V", 4: "IV", 1: "I"}
_MAX_ROMAN, _MAX_LETTERS = 3999, 780


def digit_by_digit(number: int | str, digits: str) -> str:
    return str(number).translate(str.maketrans("0123456789", digits[:10].replace("零一", "〇一")))


def _roman(number: int) -> str:
    if number > _MAX_ROMAN:
        return str(number)
    letters = ""
    for value, letter in _ROMAN.items():
        count, number = divmod(number, value)
        letters += letter * count
    return letters


def _letters(number: int) -> str:
    """After Z come AA and BB."""
    return (
        chr(ord("A") + (number - 1) % 26) * ((number + 25) // 26) if number <= _MAX_LETTERS else str(number)
    )


def _ordinal(number: int) -> str:
    return f"{number}{'th' if 10 < number % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def _one_of(signs: str) -> Callable[[int], str]:
    return lambda number: signs[number - 1] if number <= len(signs) else str(number)


def _from(first: str, count: int) -> Callable[[int], str]:
    return _one_of("".join(chr(ord(first) + step) for step in range(count)))


# Each style with its names in .docx and in OpenDocument, and its codes in .doc.
_STYLES: list[tuple[Callable[[int], str], tuple[str | int, ...]]] = [
    (_roman, ("upperRoman", "I", 1)),
    (lambda number: _roman(number).lower(), ("lowerRoman", "i", 2)),
    (_letters, ("upperLetter", "A", 3)),
    (lambda number: _letters(number).lower(), ("lowerLetter", "a", 4)),
    (_ordinal, ("ordinal", "1st", 5)),
    ("{:02}".format, ("decimalZero", "01", 22)),
    (in_words, ("chineseCounting", "chineseCountingThousand", "japaneseCounting", "一", 37, 39, 11)),
    (in_words, ("taiwaneseCounting", "taiwaneseCountingThousand", 33, 35)),
    (partial(in_words, digits=FINANCIAL), ("chineseLegalSimplified", "壹", 38)),
    (partial(in_words, digits=_TRADITIONAL_FINANCIAL), ("ideographLegalTraditional", 34)),
    (partial(digit_by_digit, digits=CHINESE), ("ideographDigital", "taiwaneseDigital", 10, 36)),
    (partial(digit_by_digit, digits=FULL_WIDTH), ("decimalFullWidth", "decimalFullWidth2", "１", 14, 19)),
    (_one_of("甲乙丙丁戊己庚辛壬癸"), ("ideographTraditional", "甲", 30)),
    (_one_of("子丑寅卯辰巳午未申酉戌亥"), ("ideographZodiac", "子", 31)),
    (_from("①", 20), ("decimalEnclosedCircle", "decimalEnclosedCircleChinese", "①", 18, 28)),
    (_from("⒈", 20), ("decimalEnclosedFullstop", 26)),
    (_from("⑴", 20), ("decimalEnclosedParen", 27)),
    (_from("㈠", 10), ("ideographEnclosedCircle", 29)),
    (lambda _: "", ("none", "", 255)),
]
_BY_NAME = {name: spell for spell, names in _STYLES for name in names}


def spelt(number: int, style: str | int) -> str:
    """A style that is not known is written in digits."""
    return _BY_NAME.get(style, str)(number) if number > 0 or style in ("decimalZero", 22) else str(number)
