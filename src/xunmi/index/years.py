"""The value by which entries are counted for the year facet. It is the same in every time zone.

All dates of a year share one value, except those so near a New Year that zones disagree on their year.
Those keep their quarter of an hour, by which all zones differ. A search then asks in which year each
counted value lies where the server is, so a change of the zone needs no new index.
"""

from datetime import UTC, datetime
from functools import lru_cache

from xunmi.model.timezones import local_time
from xunmi.model.units import show_moment

_DAY, _QUARTER_HOUR = 86_400, 900


def year_bucket(modified: float) -> int | None:
    """A quarter of an hour that is in the same year as `modified` in every zone. None for no valid date."""
    if not (year := _year_of_day(modified // _DAY)):
        return None
    second_day, last_day = year
    return int((second_day if second_day <= modified < last_day else modified) // _QUARTER_HOUR)


def year_of_bucket(bucket: int) -> int:
    """In the current time zone."""
    return local_time(bucket * _QUARTER_HOUR).year


@lru_cache(maxsize=20_000)
def _year_of_day(day: float) -> tuple[float, float] | None:
    """When the second and the last day of its year begin in UTC."""
    if not (moment := show_moment(day * _DAY)):
        return None
    second_day = datetime(int(moment[:4]), 1, 2, tzinfo=UTC)
    return second_day.timestamp(), second_day.replace(month=12, day=31).timestamp()
