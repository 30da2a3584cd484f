"""When a source is due: `--every` and `--quiet-hours`. Both go by the server's time zone."""

import re
from datetime import datetime

from xunmi.errors import UsageError
from xunmi.model.timezones import current_time_zone, local_time
from xunmi.model.units import parse_duration

_SPAN = re.compile(r"(\d{1,2})(?:[:：](\d\d))?\s*[-~–]\s*(\d{1,2})(?:[:：](\d\d))?")
_DAY = 24 * 60
SHORTEST_INTERVAL, LONGEST_INTERVAL = 1, 3650 * 86_400


def next_crawl(every: str, last: float) -> float:
    """Raises UsageError for an `every` that is neither a duration nor a cron line."""
    if (seconds := parse_duration(every)) is not None:
        if not SHORTEST_INTERVAL <= seconds <= LONGEST_INTERVAL:
            raise UsageError(f"--every goes from {SHORTEST_INTERVAL}s to {LONGEST_INTERVAL // 86_400}d.")
        return last + seconds
    from cronsim import CronSim, CronSimError

    try:
        return next(CronSim(every, datetime.fromtimestamp(last, current_time_zone()))).timestamp()
    except (CronSimError, StopIteration, ValueError):
        raise UsageError(
            f'--every takes a duration such as 6h, or a cron line such as "0 2 * * *", not "{every}".'
        ) from None


def is_quiet(hours: str, now: float) -> bool:
    """`hours` is spans such as `8-12,13:30-18`. One may run past midnight."""
    moment = local_time(now)
    minute = moment.hour * 60 + moment.minute
    quiet = False
    for span in re.split(r"[,，]", hours):
        match = _SPAN.fullmatch(span.strip())
        numbers = [int(part or 0) for part in match.groups()] if match else [0] * 4
        start, end = numbers[0] * 60 + numbers[1], numbers[2] * 60 + numbers[3]
        if start == end or max(start, end) > _DAY or max(numbers[1::2]) > 59:
            raise UsageError(
                f'--quiet-hours takes hours such as 8-18 or 08:00-12:00,13:30-18:00, not "{hours}".'
            )
        quiet |= start <= minute < end if start < end else not end <= minute < start
    return quiet
