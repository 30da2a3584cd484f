"""The format codes of dates and times. A cell holds the days since the end of 1899, or since 1904."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from xunmi.extract.office.numerals import FULL_WIDTH, digit_by_digit
from xunmi.model.numerals import in_words

DATE_CODE = r"AM/PM|A/P|上午/下午|\[(?:h+|m+|s+)\]|y+|e+|m+|d+|h+|s+(?:\.0{1,3})?|a{3,4}"
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_HALVES = {"am/pm": ("AM", "PM"), "a/p": ("A", "P"), "上午/下午": ("上午", "下午")}
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_DAY = 86400
# Excel counts a 29 February 1900, so the days before it have another origin.
_ORIGIN, _EARLY_ORIGIN, _LEAP_DAY = datetime(1899, 12, 30), datetime(1899, 12, 31), 60  # noqa: DTZ001
_ORIGIN_1904 = datetime(1904, 1, 1)  # noqa: DTZ001

_Part = Callable[[datetime, float], str]
"""It is given the moment, and the seconds since the origin."""


def serial_of(moment: datetime, *, from_1904: bool) -> float:
    return (moment.replace(tzinfo=None) - (_ORIGIN_1904 if from_1904 else _ORIGIN)) / timedelta(days=1)


def date_format(
    tokens: Sequence[tuple[bool, str]], numerals: str | None, *, from_1904: bool
) -> Callable[[float], str]:
    """Each token is a code or else text. The function raises `OverflowError` for a number that is no date."""
    codes = ["", *(text.lower() for is_code, text in tokens if is_code), ""]
    has_halves = any(code in _HALVES for code in codes)
    decimals = max(len(code.partition(".")[2]) for code in codes)
    parts: list[_Part | str] = []
    at = 0
    for is_code, text in tokens:
        at += is_code
        # An `m` means minutes only behind hours or before seconds.
        is_time = codes[at - 1].lstrip("[").startswith("h") or codes[at + 1].lstrip("[").startswith("s")
        parts.append(_part(codes[at], is_time, has_halves, numerals) if is_code else text)

    def show(days: float) -> str:
        seconds = round(days * _DAY, decimals)
        origin = _ORIGIN_1904 if from_1904 else _ORIGIN if days >= _LEAP_DAY else _EARLY_ORIGIN
        moment = origin + timedelta(0, seconds)
        return "".join([part if isinstance(part, str) else part(moment, seconds) for part in parts])

    return show


def _part(code: str, is_time: bool, has_halves: bool, numerals: str | None) -> _Part:
    letter, length = code[0], len(code)
    if halves := _HALVES.get(code):
        return lambda moment, _: halves[moment.hour >= 12]
    if letter == "[":
        return lambda _, seconds: str(int(seconds // _SECONDS[code[1]])).zfill(length - 2)
    if letter == "a":
        return lambda moment, _: "星期" * (length > 3) + "一二三四五六日"[moment.weekday()]
    if letter in "ye":
        digits = 2 if code in ("y", "yy") else 4
        if numerals:
            return lambda moment, _: digit_by_digit(str(moment.year)[-digits:], numerals)
        return lambda moment, _: str(moment.year)[-digits:]
    if "." in code:
        return lambda moment, _: f"{moment.second:02}.{moment.microsecond:06}"[: 3 + code.count("0")]
    if letter in "md" and length > 2:
        shown = {3: 3, 5: 1 if letter == "m" else None}.get(length)
        names = [name[:shown] for name in (_MONTHS if letter == "m" else _DAYS).split()]
        return lambda moment, _: names[moment.month - 1 if letter == "m" else moment.weekday()]
    unit = {"d": "day", "h": "hour", "s": "second", "m": "minute" if is_time else "month"}[letter]

    def number(moment: datetime, _: float) -> str:
        value: int = getattr(moment, unit)
        if has_halves and letter == "h":
            value = value % 12 or 12
        if numerals:
            return digit_by_digit(value, numerals) if numerals == FULL_WIDTH else in_words(value, numerals)
        return str(value).zfill(min(length, 2))

    return number
