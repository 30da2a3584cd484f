"""The time zone in which dates are shown, filtered, and read when they name no zone.

Like the system's own zone, it holds for a whole process: an open home sets it, and hands it to its workers
with each batch. Stored times are seconds since 1970, and the index does not depend on the zone.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from xunmi.messages import msg

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LAST_SECOND = 253_402_300_799
# Windows knows its zone's offsets only between these times, so times outside them take the nearest one's.
_MIN_SYSTEM_TIME, _MAX_SYSTEM_TIME = 2 * 86_400, 32_503_680_000
_DAY = 86_400
# The zone of each open home, the latest last. None stands for the system's.
_zones: dict[object, tzinfo | None] = {}


def find_time_zone(name: str) -> tzinfo | None:
    """An empty name gives None, for the system's zone. Raises ValueError for an unknown one."""
    if not name:
        return None
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(
            msg('time_zone is a name such as Asia/Shanghai or America/New_York, not "{name}"', name=name[:60])
        ) from None


@contextmanager
def use_time_zone(zone: tzinfo | None) -> Iterator[None]:
    """Sets the zone for all threads. These contexts may end in any order."""
    _zones[key := object()] = zone
    try:
        yield
    finally:
        del _zones[key]


def current_time_zone() -> tzinfo | None:
    """None stands for the system's zone, as it does in `datetime`."""
    return [None, *_zones.values()][-1]


def portable_time_zone(zone: tzinfo | None) -> tzinfo:
    """The zone in a form that means the same on another machine.

    The system's zone has no name that we could send, so its standard offset stands in for it. In summer
    time that is an hour late, which leaves the start of a day in that day.
    """
    return zone or timezone(timedelta(seconds=-time.timezone))


def local_time(seconds: float) -> datetime:
    """What the zone's clocks show at this time. They stop at the end of the year 9999."""
    offset = _offset(seconds)
    reading = min(seconds // 1 + offset.total_seconds(), LAST_SECOND)
    return (EPOCH + timedelta(seconds=reading)).replace(tzinfo=timezone(offset))


def from_wall_clock(reading: float) -> float:
    """The time at which the zone's clocks show `reading`, which counts seconds as if they showed UTC.

    A reading that occurs twice is the earlier time. One that summer time skips is taken as standard time.
    """
    before, after = _offsets_around(reading // _DAY, current_time_zone() or time.tzname)
    early, late = reading - before.total_seconds(), reading - after.total_seconds()
    return late if before != after and _offset(early) != before and _offset(late) == after else early


@lru_cache(maxsize=20_000)
def _offsets_around(day: float, zone: object) -> tuple[timedelta, timedelta]:
    """On the day before and on the day after. `zone` only keeps the answers for two zones apart."""
    return _offset((day - 1) * _DAY), _offset((day + 2) * _DAY)


def _offset(seconds: float) -> timedelta:
    zone = current_time_zone()
    known = min(max(seconds, -_MAX_SYSTEM_TIME if zone else _MIN_SYSTEM_TIME), _MAX_SYSTEM_TIME)
    return (EPOCH + timedelta(seconds=known // 1)).astimezone(zone).utcoffset() or timedelta()


def today() -> int:
    """Days since 1970."""
    return (local_time(time.time()).date() - EPOCH.date()).days
