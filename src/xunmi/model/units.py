"""Sizes, durations, dates and schedules, as people type them and as we show them."""

import re
import time
from datetime import UTC, datetime, timedelta

from xunmi.errors import UsageError
from xunmi.messages import listed, msg, plural, translatable
from xunmi.model.timezones import EPOCH, LAST_SECOND, current_time_zone, from_wall_clock, local_time

_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?)\s*(?:([kmgt])i?)?b?", re.IGNORECASE)
_MAX_MINUTES_SHOWN = 120
_DURATION = re.compile(
    r"(\d{1,9}(?:\.\d+)?)\s*(s(?:ec|econd)?s?|m(?:ins?|inutes?)?|h(?:r|our)?s?|d(?:ays?)?|w(?:k|eek)?s?)\s*"
)
_DAY = re.compile(r"(\d{4})(?:[-/.年](?:(\d{1,2})(?:[-/.月](?:(\d{1,2})[日号]?)?)?)?)?|(\d{4})(\d\d)(\d\d)")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"({'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
# As in `Sat, 14 Mar 2026`, `14-Mar-2026` and `March 14, 2026`.
_NAMED_DAY = re.compile(
    rf"(?:[a-z]{{3,9}}, )?(?:(\d\d?)[ -]{_MONTH}|{_MONTH} (\d\d?))(?:, |[ -])(\d{{4}})\b",
    re.IGNORECASE | re.ASCII,
)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}

_SPAN = re.compile(r"(\d{1,2})(?:[:：](\d\d))?\s*[-~–]\s*(\d{1,2})(?:[:：](\d\d))?")
_MINUTES_A_DAY = 24 * 60
MIN_INTERVAL, MAX_INTERVAL = 1, 3650 * 86_400
_NO_SCHEDULE = translatable(
    '--every takes a duration such as 6h, or a cron line such as "0 2 * * *", not "{every}".'
)
_NO_HOURS = translatable('--quiet-hours takes hours such as 8-18 or 08:00-12:00,13:30-18:00, not "{hours}".')


def parse_size(text: str) -> int | None:
    """`10MB` is 10 × 1024 × 1024 bytes, as file managers count."""
    match = _SIZE.fullmatch(text.strip())
    return round(float(match[1]) * 1024 ** " kmgt".index((match[2] or " ").lower())) if match else None


def show_size(size: float) -> str:
    for unit in ("B", "KB", "MB", "GB"):
        if size < 1000:
            return f"{size:.{unit != 'B' and size < 10:d}f} {unit}"
        size /= 1024
    return f"{size:.1f} TB"


def show_length(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"


def time_left(seconds: float) -> str:
    if (minutes := max(1, round(seconds / 60))) < _MAX_MINUTES_SHOWN:
        return msg("about {minutes} min left", minutes=minutes)
    return msg("about {hours:,} h left", hours=round(minutes / 60))


def show_backlog(tasks: int, seconds_left: float | None) -> str:
    count = plural(tasks, "{count:,} background task", "{count:,} background tasks")
    return count if seconds_left is None else listed([count, time_left(seconds_left)])


def parse_duration(text: str) -> float | None:
    """Seconds in `90s`, `6h` or `1h 30min`."""
    text = text.strip().lower()
    if not text or _DURATION.sub("", text):
        return None
    return sum(float(number) * _SECONDS[unit[0]] for number, unit in _DURATION.findall(text))


def parse_moment(text: str) -> float | None:
    """The start of a year, month or day, or a time on that day, in the current zone unless it names one.

    The year comes first unless the month is named, since 01/02/2026 can be read in two ways.
    """
    text = text.strip()
    if named := _NAMED_DAY.match(text):
        number = _MONTHS.index((named[2] or named[3]).lower()) + 1
        text = f"{named[5]}-{number}-{named[1] or named[4]}{text[named.end() :]}"
    without_utc = text.removesuffix(" GMT").removesuffix(" UTC")
    day, _, clock = without_utc.replace("T", " ", 1).partition(" ")
    match = _DAY.fullmatch(day)
    if not match:
        return None
    year, month, date = ([int(part) for part in match.groups() if part] + [1, 1])[:3]
    clock = re.sub(r"^\d:", r"0\g<0>", clock.strip()) or "00:00"
    try:
        moment = datetime.fromisoformat(f"{year:04}-{month:02}-{date:02}T{clock}")
    except ValueError:
        return None
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return seconds if moment.tzinfo or without_utc != text else from_wall_clock(seconds)


def show_moment(seconds: float | None) -> str | None:
    """The timestamp that programs get, in UTC. None for a time that is no valid date."""
    if seconds is None or not -LAST_SECOND / 5 < seconds <= LAST_SECOND:
        return None
    if 0 <= seconds < 1 << 32:
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
    return (EPOCH + timedelta(seconds=seconds // 1)).isoformat().replace("+00:00", "Z")


def show_day(moment: float | str) -> str:
    """`2026-03-01` in the current zone, for seconds since 1970 or a timestamp from `show_moment`."""
    return _local(moment).date().isoformat()


def show_time(moment: float | str) -> str:
    """`2026-03-01 07:00`, likewise."""
    return _local(moment).replace(tzinfo=None).isoformat(" ", "minutes")


def show_local_moment(moment: float | str) -> str:
    """`2026-03-01T07:00:00+08:00`, likewise, for where both people and programs read it."""
    return _local(moment).isoformat().replace("+00:00", "Z")


def _local(moment: float | str) -> datetime:
    return local_time(datetime.fromisoformat(moment).timestamp() if isinstance(moment, str) else moment)


def next_crawl(every: str, last: float) -> float:
    """Raises UsageError for an `every` that is neither a duration nor a cron line."""
    if (seconds := parse_duration(every)) is not None:
        if not MIN_INTERVAL <= seconds <= MAX_INTERVAL:
            raise UsageError(
                msg("--every goes from {least}s to {most}d.", least=MIN_INTERVAL, most=MAX_INTERVAL // 86400)
            )
        return last + seconds
    from cronsim import CronSim, CronSimError

    try:
        return next(CronSim(every, datetime.fromtimestamp(last, current_time_zone()))).timestamp()
    except (CronSimError, StopIteration, ValueError):
        raise UsageError(msg(_NO_SCHEDULE, every=every)) from None


def is_quiet(hours: str, now: float) -> bool:
    """`hours` is spans such as `8-12,13:30-18`. One may run past midnight."""
    moment = local_time(now)
    minute = moment.hour * 60 + moment.minute
    return any(
        start <= minute < end if start < end else not end <= minute < start for start, end in _spans(hours)
    )


def end_of_quiet(hours: str, now: float) -> float | None:
    """The first moment from `now` on that is outside these hours. None if they last all day."""
    midnight = local_time(now).replace(hour=0, minute=0, second=0, microsecond=0)
    ends = (midnight + timedelta(days, minutes=end) for days in (0, 1) for _, end in _spans(hours))
    moments = (now, *(end.timestamp() for end in ends))
    return min((each for each in moments if each >= now and not is_quiet(hours, each)), default=None)


def _spans(hours: str) -> list[tuple[int, int]]:
    """In minutes since midnight."""
    spans = []
    for span in re.split(r"[,，]", hours):
        match = _SPAN.fullmatch(span.strip())
        numbers = [int(part or 0) for part in match.groups()] if match else [0] * 4
        start, end = numbers[0] * 60 + numbers[1], numbers[2] * 60 + numbers[3]
        if start == end or max(start, end) > _MINUTES_A_DAY or max(numbers[1::2]) > 59:
            raise UsageError(msg(_NO_HOURS, hours=hours))
        spans.append((start, end))
    return spans
