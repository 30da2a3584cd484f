"""Telling from size and time whether a file is the one that we know."""

from xunmi.model.entry import Entry
from xunmi.model.timezones import from_wall_clock
from xunmi.sources.tree import Item

_LOCAL, _SHIFT = " local", " shifted "
_WIDEST_ZONE, _ZONE_STEP = 14 * 3600, 900


def time_of(item: Item) -> float | None:
    """A time in an unknown zone, or a bare day, is taken in our zone, so that it is shown as listed."""
    if item.modified is not None and (item.local_time or item.precision >= 86_400):
        return from_wall_clock(item.modified)
    return item.modified


def clock_of(item: Item) -> str:
    """How the item's time was measured, and how far `time_of` moved it. A file keeps this as its version."""
    clock = f"{item.precision}{_LOCAL}" if item.local_time else str(item.precision)
    shift = round((time_of(item) or 0) - (item.modified or 0))
    return f"{clock}{_SHIFT}{shift}" if shift else clock


def as_listed(modified: float | None, clock: str | None) -> tuple[float | None, str | None]:
    """A time and its clock without the shift into our zone."""
    if modified is None or not clock or _SHIFT not in clock:
        return modified, clock
    plain, _, shift = clock.partition(_SHIFT)
    return modified - int(shift), plain


def is_same(entry: Entry, size: int | None, modified: float | None, clock: str) -> bool:
    """A difference of precision or of time zone between two measurements is not an edit."""
    if entry.size != size:
        return False
    (old, old_clock), (new, new_clock) = as_listed(entry.modified, entry.version), as_listed(modified, clock)
    if old == new:
        return True
    if old is None or new is None or not old_clock or not new_clock or old_clock == new_clock:
        return False
    precision = max(int(each.removesuffix(_LOCAL)) for each in (old_clock, new_clock))
    apart = abs(old - new)
    if precision >= 86_400:
        # A listing that gives only the day gives the server's day.
        return apart < precision + _WIDEST_ZONE
    if old_clock.endswith(_LOCAL) != new_clock.endswith(_LOCAL) and apart <= _WIDEST_ZONE + precision:
        apart = min(apart % _ZONE_STEP, -apart % _ZONE_STEP)
    return apart < precision


def fits_time(entry: Entry, modified: float) -> bool:
    """Whether a time to the second is the entry's. A server may give it in UTC or by its own clock."""
    return any(is_same(entry, entry.size, modified, clock) for clock in ("1", f"1{_LOCAL}"))
