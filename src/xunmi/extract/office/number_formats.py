"""A cell's number as its format code shows it: 46086 under `yyyy"年"m"月"d"日"` is 2026年3月5日.

A code is parsed once into a function, since a sheet has few formats and very many cells.
"""

import math
import operator
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import lru_cache
from itertools import takewhile

from xunmi.extract.office.date_formats import DATE_CODE, date_format
from xunmi.extract.office.numerals import FULL_WIDTH, digit_by_digit
from xunmi.model.numerals import CHINESE, FINANCIAL, in_words

Show = Callable[[float], str]
_Token = tuple[str, str]
"""Its kind, which is the name of a group of `_TOKEN`, and its text."""

# The formats that a file names only by number. Those that depend on the system are mainland China's.
_BUILT_IN = {
    number: code
    for code, numbers in {
        "0": [1],
        "0.00": [2],
        "#,##0": [3],
        "#,##0.00": [4],
        "¥#,##0": [5, 6, 42],
        "¥#,##0.00": [7, 8, 44],
        "0%": [9],
        "0.00%": [10],
        "0.00E+00": [11],
        "# ?/?": [12],
        "# ??/??": [13],
        "yyyy/m/d": [14],
        "d-mmm-yy": [15],
        "d-mmm": [16],
        "mmm-yy": [17],
        "h:mm AM/PM": [18],
        "h:mm:ss AM/PM": [19],
        "h:mm": [20],
        "h:mm:ss": [21],
        "yyyy/m/d h:mm": [22],
        "yyyy年m月": [27, 36, 50, 52, 57],
        "m月d日": [28, 29, 51, 53, 54, 58],
        "m-d-yy": [30],
        "yyyy年m月d日": [31],
        "h时mm分": [32],
        "h时mm分ss秒": [33],
        "上午/下午h时mm分": [34, 55],
        "上午/下午h时mm分ss秒": [35, 56],
        "#,##0;(#,##0)": [37, 38, 41],
        "#,##0.00;(#,##0.00)": [39, 40, 43],
        "mm:ss": [45],
        "[h]:mm:ss": [46],
        "mm:ss.0": [47],
        "##0.0E+0": [48],
    }.items()
    for number in numbers
}
_SYSTEM_FORMATS = {"[$-f800]": "yyyy年m月d日", "[$-x-sysdate]": "yyyy年m月d日"}
_SYSTEM_FORMATS |= {"[$-f400]": "h:mm:ss", "[$-x-systime]": "h:mm:ss"}
_TOKEN = re.compile(
    r'"(?P<quoted>[^"]*)"?|[\\!](?P<escaped>.)|[_*](?P<padding>.)|\[\$(?P<currency>[^-\]]*)[^\]]*\]'
    r"|(?P<general>general|G/通用格式|G/標準)|(?P<exponent>(?<=[0#?.])e[-+])"
    rf"|(?P<date>{DATE_CODE})|\[(?P<option>[^\]]*)\]|(?P<digit>[0#?])|(?P<sign>[.,%/;@])|(?P<text>.)",
    re.IGNORECASE | re.DOTALL,
)
_CONDITION = re.compile(r"(<=|>=|<>|<|>|=)\s*(-?\d+(?:\.\d*)?)")
_COMPARISONS = {"<": operator.lt, ">": operator.gt, "=": operator.eq}
_COMPARISONS |= {"<=": operator.le, ">=": operator.ge, "<>": operator.ne}
_NUMERALS = {"dbnum1": CHINESE, "dbnum2": FINANCIAL, "dbnum3": FULL_WIDTH}
_POINT, _COMMA, _SLASH = ("sign", "."), ("sign", ","), ("sign", "/")
_MAX_CODE_LENGTH = 255
# Excel rounds the decimal number that was typed, half up. As a binary fraction, 2.675 is just below its half.
_NUDGE = 1 + 2**-51


def general(value: float) -> str:
    """With all digits that Excel keeps, since a telephone number in E notation could not be found."""
    text = f"{value:.15g}"
    if "e" not in text:
        return text
    if 1 < abs(value) < 1e21:
        return str(int(Fraction(text)))
    return f"{value:.15f}".rstrip("0") if 1e-9 <= abs(value) < 1 else text.upper()


def number_format(number: int, codes: Mapping[int, str], *, from_1904: bool) -> Show:
    """`codes` are the formats that the file defines."""
    return _compile(codes.get(number, _BUILT_IN.get(number, ""))[:_MAX_CODE_LENGTH], from_1904)


@lru_cache(maxsize=256)
def _compile(code: str, from_1904: bool) -> Show:
    code = next((system for mark, system in _SYSTEM_FORMATS.items() if mark in code.lower()), code)
    if code.lower() in ("", "general", "@"):
        return general
    sections: list[list[_Token]] = [[]]
    for token in _TOKEN.finditer(code):
        if token["sign"] == ";":
            sections.append([])
        elif (kind := token.lastgroup or "") != "padding":
            sections[-1].append(("text" if kind in ("quoted", "escaped", "currency") else kind, token[kind]))
    # The section for text comes last, and shows no numbers.
    sections = [each for each in sections[:3] if ("sign", "@") not in each] or [[("general", "")]]
    choose = _chooser(sections)
    shows = [_section(section, from_1904) for section in sections]

    def show(value: float) -> str:
        index, is_signed = choose(value)
        try:
            text = shows[index](abs(value))
        except (OverflowError, ValueError):  # No date, or no number at all.
            return general(value)
        return "-" + text if is_signed and value < 0 and text.strip("0.,%") else text

    # A column of dates or prices repeats its values.
    return lru_cache(maxsize=1024)(show)


def _chooser(sections: list[list[_Token]]) -> Callable[[float], tuple[int, bool]]:
    """For a value: the index of its section, and whether a minus sign has to be put before it."""
    stated = [
        next(
            (found for kind, text in section if kind == "option" and (found := _CONDITION.match(text))), None
        )
        for section in sections
    ]
    last = len(sections) - 1
    if not any(stated):
        positive, negative, zero = (0, False), (min(1, last), not last), (2 if last == 2 else 0, False)
        return lambda value: positive if value > 0 else negative if value < 0 else zero
    tests = [(_COMPARISONS[found[1]], float(found[2])) if found else (operator.lt, 0.0) for found in stated]

    def choose(value: float) -> tuple[int, bool]:
        index = next((at for at, (holds, bound) in enumerate(tests[:last]) if holds(value, bound)), last)
        return index, index == last or tests[index] != (operator.lt, 0.0)

    return choose


def _section(tokens: list[_Token], from_1904: bool) -> Show:
    options = [text.lower() for kind, text in tokens if kind == "option"]
    numerals = next((_NUMERALS[option] for option in options if option in _NUMERALS), None)
    tokens = [token for token in tokens if token[0] != "option"]
    kinds = [kind for kind, _ in tokens]
    if "general" in kinds:
        before, after = _text(tokens[: kinds.index("general")]), _text(tokens[kinds.index("general") + 1 :])
        return lambda value: before + _in_numerals(general(value), numerals) + after
    if "date" in kinds:
        return date_format([(kind == "date", text) for kind, text in tokens], numerals, from_1904=from_1904)
    if "digit" not in kinds:
        return lambda _: _text(tokens)
    if "exponent" in kinds:
        return _scientific(tokens[: kinds.index("exponent")], tokens[kinds.index("exponent") :])
    at = tokens.index(_SLASH) if _SLASH in tokens else 0
    is_fraction = at and kinds[at - 1] == "digit" and re.match("[?#1-9]", _text(tokens[at + 1 :]))
    show = _fraction(tokens[:at], _text(tokens[at + 1 :])) if is_fraction else _decimal(tokens)
    return (lambda value: digit_by_digit(show(value), numerals)) if numerals else show


def _text(tokens: list[_Token]) -> str:
    return "".join(text for _, text in tokens)


def _in_numerals(number: str, numerals: str | None) -> str:
    whole, point, decimals = number.partition(".")
    if numerals in (CHINESE, FINANCIAL) and whole.isdecimal():
        return in_words(int(whole), numerals or "") + point + digit_by_digit(decimals, numerals or "")
    return digit_by_digit(number, numerals) if numerals else number


def _decimal(tokens: list[_Token]) -> Show:
    places = [at for at, token in enumerate(tokens) if token[0] == "digit" or token == _POINT]
    point = tokens.index(_POINT) if _POINT in tokens else places[-1] + 1
    whole, fraction = tokens[places[0] : point], tokens[point + 1 : places[-1] + 1]
    # Commas between digits group them, and each comma behind the digits divides by a thousand.
    rest = tokens[places[-1] + 1 :]
    thousands = sum(len(list(takewhile(_COMMA.__eq__, each))) for each in (reversed(whole), rest))
    scale = 100.0 ** tokens.count(("sign", "%")) / 1000.0**thousands
    before, after = _text(tokens[: places[0]]), _text([token for token in rest if token != _COMMA])
    is_grouped = bool(re.search("[0#?],+[0#?]", _text([each for each in whole if each[0] != "text"])))
    whole = [token for token in whole if token != _COMMA]
    slots, decimal_slots = (
        _text([each for each in part if each[0] == "digit"]) for part in (whole, fraction)
    )
    width, kept = len(slots.lstrip("#?")), len(decimal_slots.rstrip("#?"))
    has_text = any(kind != "digit" for kind, _ in whole)
    specification = f"{',' * (is_grouped and not has_text)}.{len(decimal_slots)}f"
    mark = "." * (_POINT in tokens)

    def show(value: float) -> str:
        value *= scale
        digits, _, decimals = format(value if value > 1e14 else value * _NUDGE, specification).partition(".")
        digits = digits.lstrip("0").zfill(width)
        if has_text:
            digits = _spread(digits, whole)
        return f"{before}{digits}{mark}{decimals[:kept]}{decimals[kept:].rstrip('0')}{after}"

    return show


def _spread(digits: str, tokens: list[_Token]) -> str:
    """Fills a pattern such as `000-0000` from the right. Its first place takes all digits that are left."""
    pieces = []
    for kind, text in reversed(tokens):
        digits, text = (digits[:-1], digits[-1:]) if kind == "digit" else (digits, text)
        pieces.append(text)
    return digits + "".join(reversed(pieces))


def _scientific(mantissa: list[_Token], exponent: list[_Token]) -> Show:
    whole, _, decimals = _text([each for each in mantissa if each[0] != "text"]).partition(".")
    step = len(whole) if whole.startswith("#") else 1
    show_mantissa = _decimal(mantissa if whole or decimals else [("digit", "0")])
    width, after = exponent.count(("digit", "0")), _text([each for each in exponent if each[0] == "text"])
    letter, plus = exponent[0][1][0], exponent[0][1][1].strip("-")

    def show(value: float) -> str:
        rounded = float(f"{value * _NUDGE:.{len(decimals) + step - 1}e}")
        power = math.floor(math.log10(rounded)) // step * step if rounded else 0
        shown = show_mantissa(float(Fraction(value) / Fraction(10) ** power))
        return f"{shown}{letter}{'-' if power < 0 else plus}{abs(power):0{width}}{after}"

    return show


def _fraction(before: list[_Token], behind: str) -> Show:
    has_whole = bool(re.search(r"[0#?][^0#?]+[0#?]+$", _text(before)))
    [(denominator, after)] = re.findall(r"^([\d#?]{1,9})(.*)", behind, re.DOTALL)

    def show(value: float) -> str:
        if denominator.isdecimal():
            top, bottom = round(value * int(denominator)), int(denominator)
        else:
            top, bottom = Fraction(value).limit_denominator(10 ** len(denominator) - 1).as_integer_ratio()
        whole, top = divmod(top, bottom) if has_whole else (0, top)
        return f"{whole or ''} {top}/{bottom}{after}".lstrip() if top else f"{whole}{after}"

    return show
