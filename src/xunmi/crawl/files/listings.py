"""Converts what a listing says, raw paths and times of any precision, to what the catalog stores."""

from pathlib import Path
from urllib.parse import unquote_to_bytes

from xunmi.model.entry import Entry
from xunmi.model.source import Kind, Source
from xunmi.model.timezones import from_wall_clock
from xunmi.model.urls import origin_of, quote_path
from xunmi.sources.freshness import MAX_ZONE_OFFSET, ZONE_STEP
from xunmi.sources.tree import Item

_LOCAL, _SHIFT = " local", " shifted "


class UrlMapper:
    def __init__(self, source: Source) -> None:
        if source.kind == Kind.FOLDER:
            self._base = Path(source.folder).as_uri().rstrip("/")
        else:
            self._base = origin_of(source.address)

    def folder_url(self, path: bytes) -> str:
        return f"{self._base}{quote_path(path)}/"

    def raw_path(self, entry: Entry) -> bytes:
        return unquote_to_bytes(entry.url[len(self._base) :].rstrip("/"))


def time_and_clock(item: Item) -> tuple[float | None, str]:
    """A time in an unknown zone, or a bare day, is taken in our zone, so that it is shown as listed.

    The clock says how the time was measured, and how far it was moved. A file keeps that as its version.
    """
    clock = f"{item.precision}{_LOCAL}" if item.local_time else str(item.precision)
    if item.modified is None or not (item.local_time or item.precision >= 86_400):
        return item.modified, clock
    shift = round((modified := from_wall_clock(item.modified)) - item.modified)
    return modified, f"{clock}{_SHIFT}{shift}" if shift else clock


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
        return apart < precision + MAX_ZONE_OFFSET
    if old_clock.endswith(_LOCAL) != new_clock.endswith(_LOCAL) and apart <= MAX_ZONE_OFFSET + precision:
        apart = min(apart % ZONE_STEP, -apart % ZONE_STEP)
    return apart < precision
