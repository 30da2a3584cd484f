"""The buckets by which entries are counted for the year facet. They are the same in every time zone.

All dates of a year share one bucket, except those so near a New Year that zones disagree on their year.
Those have one for each quarter of an hour, the step by which zones differ. A search adds the buckets up by
the years of the server's zone, so a change of the zone needs no new index.
"""

from collections import Counter
from collections.abc import Mapping
from datetime import date
from functools import cache, lru_cache

from xunmi.model.timezones import EPOCH, from_wall_clock
from xunmi.model.units import show_moment

_DAY, _QUARTER_HOUR = 86_400, 900
# A year begins 14 hours before UTC's in the first zone, and 26 hours after that in the last.
_MAX_OFFSET, _QUARTERS_IN_DOUBT = 14 * 3600, 26 * 4
_BUCKETS_A_YEAR = _QUARTERS_IN_DOUBT + 1


@lru_cache(maxsize=1000)  # The files of a folder often share their time.
def year_bucket(modified: float) -> int | None:
    """None for a time that is no valid date."""
    earliest = modified + _MAX_OFFSET
    if not (year := _year_of_day(earliest // _DAY) or _year_of_day(modified // _DAY)):
        return None
    quarter = int((earliest - _new_year(year)) // _QUARTER_HOUR)
    return year * _BUCKETS_A_YEAR + min(quarter, _QUARTERS_IN_DOUBT)


def count_years(buckets: Mapping[str | int, int]) -> Counter[int]:
    """From counts by bucket to counts by the year in the current time zone."""
    years: Counter[int] = Counter()
    first_quarters: dict[int, float] = {}
    for bucket, count in buckets.items():
        year, quarter = divmod(int(bucket), _BUCKETS_A_YEAR)
        if quarter < _QUARTERS_IN_DOUBT:
            if year not in first_quarters:
                start = _new_year(year)
                first_quarters[year] = (from_wall_clock(start) - start + _MAX_OFFSET) / _QUARTER_HOUR
            year -= quarter < first_quarters[year]
        years[year] += count
    return years


@lru_cache(maxsize=20_000)
def _year_of_day(day: float) -> int:
    return int((show_moment(day * _DAY) or "0")[:4])


@cache
def _new_year(year: int) -> int:
    """When it begins in UTC."""
    return (date(year, 1, 1) - EPOCH.date()).days * _DAY
