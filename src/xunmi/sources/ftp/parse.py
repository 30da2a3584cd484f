"""Parses listings and their dates: the Unix and Windows styles of `LIST`, and `MLSD`.

No standard describes `LIST`. The columns before the date vary from server to server, so the parser
looks for the first size that is followed by a date. After the date comes one space, then the name,
exactly: leading and doubled spaces belong to it.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, lru_cache, partial
from pathlib import Path

from msgspec import Struct

from xunmi.sources.tree import Item

MINUTE = 60
DAY = 86_400
#: A date without a year may lie this far ahead of our clock: the server can be in any time zone.
LEAD_SECONDS = DAY
#: Two-digit years below this are in the 2000s.
CENTURY_PIVOT = 70
#: The longest wait for a 29 February.
LEAP_YEARS = 8

_ENGLISH = {name: n for n, name in enumerate(b"jan feb mar apr may jun jul aug sep oct nov dec".split(), 1)}
_ENCODINGS = ("utf-8", "gbk", "big5", "cp1252", "cp1250", "cp1251", "koi8-r")
_ISO = re.compile(rb"(\d{4})[-/.](\d\d)[-/.](\d\d) +(\d\d?):(\d\d)(?::(\d\d))?")
_DOS = re.compile(rb"(\d\d)[-/.](\d\d)[-/.](\d{4}|\d\d) +(\d\d?):(\d\d)(?::(\d\d))? ?([AP]M)?", re.IGNORECASE)
_NUMBERED = re.compile(rb"(\d\d?)(?:[\x80-\xff][\x40-\xff]{1,2})?")
_STAMP = re.compile(rb"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)")

Moment = tuple[float | None, int]
"""Seconds since 1970, or None for an impossible date; and the precision."""

#: This many dates that have been read are looked up instead.
REMEMBERED_DATES = 50_000

_MODE = rb"([-dlbcpsDn])(?:[-rwxsStTlL]{6,9}[^ ]?| \[[-A-Z]{8}\])"
_SIZE = rb"(\d{1,18})"
#: The layout of nearly every server, which can be matched without backtracking.
_USUAL = re.compile(
    rb"([-dl])[-rwxsStT]{9}[+.@]? ++\d++ ++[^ ]++ ++[^ ]++ ++"
    + _SIZE
    + rb" ([A-Z][a-z][a-z] [ \d]\d (?:\d\d:\d\d| \d{4})) (.+)",
    re.DOTALL,
)
_START = re.compile(_MODE + rb"(?=[ \d])")
_SIZE_AND_DATE = re.compile(
    rb"(?<!\d)" + _SIZE + rb"(?= ++("
    rb"\d{4}-\d\d-\d\d \d\d:\d\d(?::\d\d(?:\.\d++)?(?: [-+]\d{4})?)?"
    rb"|[^ \t-\r]{1,12}+ ++[^ \t-\r]{1,12}+ ++(?:\d\d?:\d\d?(?::\d\d)?"
    # A year that is set flush left in its five columns is padded on the right.
    rb"|(?<=\d )\d{4} (?= )|\d{4}(?:\xe5\xb9\xb4|\xc4\xea)?)"
    rb") )"
)
_WINDOWS = re.compile(
    rb" *+(\d{4}[-/.]\d\d[-/.]\d\d ++\d\d?:\d\d(?::\d\d)?"
    rb"|\d\d[-/.]\d\d[-/.](?:\d{4}|\d\d) ++\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?) ++"
    rb"(?:<(DIR|JUNCTION|SYMLINKD?)> {1,10}+|(\d[\d,]{0,17}) )(.+)",
    re.DOTALL,
)
#: "total 12", in any language.
_HEADING = re.compile(rb"\.:|[^ :]{2,16}:? -?\d[\d.,]*[KMGT]?")
_FACT = re.compile(rb"(?:^|;)(type|size|modify)=([^;]*)", re.IGNORECASE)
_DOTS = (b".", b"..")


def read_date(text: bytes, now: float) -> Moment | None:
    """Read the date columns of a `LIST` line. None means that they are not a date at all."""
    if match := _ISO.match(text):
        return _seconds(*map(int, match.groups(b"0"))), 1 if match[6] else MINUTE
    if match := _DOS.match(text):
        return _dos_date(match)
    first, second, last = text.split()
    if first.rstrip(b".").isdigit() and not second.isdigit() and _named_month(second):
        first, second = second, first
    month = _named_month(first) or _number(first)
    day = _number(second.rstrip(b"."))
    if not month or not day:
        return None
    if b":" not in last:
        return _seconds(int(last[:4]), month, day), DAY
    hour, minute, *seconds = map(int, last.split(b":"))
    latest = now + LEAD_SECONDS
    this_year = datetime.fromtimestamp(latest, UTC).year
    for year in range(this_year, this_year - LEAP_YEARS - 1, -1):
        moment = _seconds(year, month, day, hour, minute, *seconds)
        if moment is not None and moment <= latest:
            return moment, 1 if seconds else MINUTE
    return None, MINUTE


def read_stamp(text: bytes) -> float | None:
    """Read a time as `MLSD` and `MDTM` give it (RFC 3659), to the second."""
    match = _STAMP.match(text)
    return _seconds(*map(int, match.groups())) if match else None


def _dos_date(match: re.Match[bytes]) -> Moment:
    month, day, year, hour, minute, second = map(int, match.groups(b"0")[:6])
    if month > 12 or b"." in match[0]:
        month, day = day, month
    if year < 100:
        year += 2000 if year < CENTURY_PIVOT else 1900
    if match[7]:
        hour = hour % 12 + (12 if match[7].upper() == b"PM" else 0)
    return _seconds(year, month, day, hour, minute, second), 1 if match[6] else MINUTE


def _seconds(
    year: int, month: int, day: int, hour: int = 0, minute: int = 0, second: int = 0
) -> float | None:
    try:
        leap = second == MINUTE
        return datetime(year, month, day, hour, minute, second - leap, tzinfo=UTC).timestamp()
    except ValueError:
        return None


def _number(word: bytes) -> int | None:
    """`3`, `3月` or `30日`, in any encoding."""
    match = _NUMBERED.fullmatch(word)
    return int(match[1]) if match else None


def _named_month(word: bytes) -> int | None:
    word = word.rstrip(b".")
    if word[:1].isdigit():
        return None
    return _ENGLISH.get(word.lower()) or _foreign_months().get(word)


@cache
def _foreign_months() -> dict[bytes, int]:
    """Each line of the file has twelve names. Where two languages share a spelling, the earlier one wins."""
    months: dict[bytes, int] = {}
    for line in Path(__file__).with_name("months.txt").read_text("utf-8").splitlines():
        for number, name in enumerate(line.split(), 1):
            for spelling in (name.rstrip("."), name[:3], name[:3].capitalize()):
                for encoding in _ENCODINGS:
                    with suppress(UnicodeEncodeError):
                        months.setdefault(spelling.encode(encoding), number)
    return months


class Parsed(Struct):
    items: list[Item] = []
    """Files and real folders."""
    dots: list[Item] = []
    """The lines for `.` and `..`."""
    links: list[bytes] = []
    """Symbolic links, as `name -> target` where the server says so."""
    unreadable: list[bytes] = []


def _parse_lines(raw: bytes, read: Callable[[list[bytes]], Parsed]) -> Parsed:
    """Where lines end in CRLF, a bare CR or LF is part of a name, unless an entry seems to follow it."""
    end = b"\r\n" if b"\r\n" in raw else b"\n"
    lines = raw.removesuffix(end).split(end)
    if raw.count(b"\r") + raw.count(b"\n") > raw.count(end) * len(end):
        hidden = read([part for line in lines for part in line.splitlines()[1:]])
        ends_otherwise = not raw.endswith(end) and raw.endswith(b"\n") and lines[-1].strip()
        if hidden.items or hidden.dots or hidden.links or ends_otherwise:
            # Some name is misread either way, so the listing must not pass for complete.
            parsed = read(raw.splitlines())
            parsed.unreadable.append(next(line for line in lines if b"\r" in line or b"\n" in line))
            return parsed
        lines = [line.replace(b"\r\0", b"\r") for line in lines]  # RFC 2640 pads a CR in a name.
    return read(lines)


class ListParser:
    """Reads `LIST` and `STAT`. `offset` is how far the server's clock is ahead of UTC, if that is known."""

    def __init__(self, now: float, offset: int | None = None) -> None:
        self._when = lru_cache(REMEMBERED_DATES)(partial(_time_of_item, now, offset))

    def parse(self, raw: bytes) -> Parsed:
        return _parse_lines(raw, self._read)

    def _read(self, lines: list[bytes]) -> Parsed:
        parsed = Parsed()
        usual, read_when = _USUAL.match, self._when
        for line in lines:
            if match := usual(line):
                kind, size, date, name = match.groups()
                if (when := read_when(date)) and kind != b"l" and b"/" not in name:
                    is_folder = kind == b"d"
                    item = Item(name, is_folder, None if is_folder else int(size), *when)
                    (parsed.dots if name in _DOTS else parsed.items).append(item)
                    continue
            if self._unix(line, parsed) or self._windows(line, parsed) or not line.strip():
                continue
            if parsed.items or not _HEADING.fullmatch(line):
                parsed.unreadable.append(line)
        return parsed

    def _unix(self, line: bytes, parsed: Parsed) -> bool:
        if not (start := _START.match(line)):
            return False
        for match in _SIZE_AND_DATE.finditer(line, start.end()):
            if not (when := self._when(match[2])):
                continue
            name = line[match.end(2) + 1 :]
            if start[1] == b"l":
                parsed.links.append(name)
            elif start[1] == b"d":
                return _keep(Item(name, True, None, *when), parsed)
            elif start[1] == b"-":
                # A size that has run into the group's name cannot be told from digits in that name.
                size = int(match[1]) if line[match.start() - 1] == ord(" ") else None
                return _keep(Item(name, False, size, *when), parsed)
            return True
        return False

    def _windows(self, line: bytes, parsed: Parsed) -> bool:
        if not (match := _WINDOWS.match(line)) or not (when := self._when(match[1])):
            return False
        kind, size, name = match.groups()[1:]
        if kind and kind != b"DIR":
            parsed.links.append(name)
            return True
        return _keep(Item(name, bool(kind), int(size.replace(b",", b"")) if size else None, *when), parsed)


def _time_of_item(now: float, offset: int | None, date: bytes) -> tuple[float | None, int, bool] | None:
    """An `Item`'s `modified`, `precision` and `local_time`. None means that this is not a date."""
    if (moment := read_date(date, now)) is None:
        return None
    seconds, precision = moment
    # A day in another time zone is not a day in UTC.
    if seconds is None or offset is None or (offset and precision == DAY):
        return seconds, precision, True
    return seconds - offset, precision, False


def parse_mlsd(raw: bytes) -> Parsed:
    return _parse_lines(raw, _read_facts)


def _read_facts(lines: list[bytes]) -> Parsed:
    parsed = Parsed()
    for line in lines:
        # The target of a link, among the facts, may hold a space.
        text, _, name = line.partition(b"; " if b"; " in line and b"link:" in line else b" ")
        facts = {fact.lower(): value for fact, value in _FACT.findall(text)}
        kind = facts.get(b"type", b"").lower()
        modified = read_stamp(facts.get(b"modify", b""))
        if kind in (b"cdir", b"pdir"):
            parsed.dots.append(Item(b"." if kind == b"cdir" else b"..", True, None, modified))
        elif kind in (b"file", b"dir"):
            digits = facts.get(b"size", b"")
            size = int(digits) if kind == b"file" and re.fullmatch(_SIZE, digits) else None
            if not _keep(Item(name, kind == b"dir", size, modified), parsed):
                parsed.unreadable.append(line)
        elif b"link" in kind:
            parsed.links.append(name)
        # Sockets and devices have types of their system's own, or "unknown" on Pure-FTPd.
        elif not kind.startswith((b"os.", b"unknown")) and line.strip():
            parsed.unreadable.append(line)
    return parsed


def _keep(item: Item, parsed: Parsed) -> bool:
    if not item.name or b"/" in item.name:
        return False
    (parsed.dots if item.name in _DOTS else parsed.items).append(item)
    return True
