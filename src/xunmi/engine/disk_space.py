"""Whether the home's disk has room for more entries."""

import shutil
import time
from pathlib import Path

from xunmi.catalog.queue import Queue
from xunmi.errors import DiskFull
from xunmi.index.repair import index_size
from xunmi.model.units import show_size
from xunmi.settings import EMBEDDED, Settings

# For the catalog's log and the batches under way. A small disk gives up only a share of itself.
_FLOOR, _SHARE = 256 << 20, 0.1
# Work that has paused goes on only with this much to spare, or it would pause again at once.
_HEADROOM = 1.1
# What the index takes for an entry, and for each byte of its packed text.
_FOR_AN_ENTRY, _FOR_A_BYTE = 500, 3
_SECONDS_BETWEEN_LOOKS = 0.1


class DiskSpace:
    """Above a floor, as much stays free as the index takes: a merge or a rebuild may write it again.

    Storing is quicker than indexing, so what waits in the queue counts twice: it is not written once yet.
    """

    def __init__(self, home: Path, settings: Settings, queue: Queue) -> None:
        self._queue = queue if settings.index == EMBEDDED else None
        self._home = home
        self._matters = EMBEDDED in (settings.catalog, settings.index)
        self._shortage: str | None = None
        self._next_look = 0.0

    def free(self) -> int:
        return shutil.disk_usage(self._home).free

    def shortage(self) -> str | None:
        """Why nothing more should be stored now, if so. Cheap enough to ask for each entry."""
        if self._matters and time.monotonic() >= self._next_look:
            disk = shutil.disk_usage(self._home)
            needed = min(_FLOOR, disk.total * _SHARE) + index_size(self._home) + 2 * self._owed()
            enough = disk.free >= (needed * _HEADROOM if self._shortage else needed)
            self._shortage = (
                None
                if enough
                else f"The disk of {self._home} has {show_size(disk.free)} free, "
                f"so crawling and importing pause until it has {show_size(needed * _HEADROOM)}."
            )
            self._next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
        return self._shortage

    def check(self) -> None:
        if shortage := self.shortage():
            raise DiskFull(f"{shortage} What was stored stays: make room, and run this again.")

    def check_for_rebuild(self) -> None:
        if (free := self.free()) < (size := index_size(self._home)):
            raise DiskFull(
                f"The disk of {self._home} has {show_size(free)} free, "
                f"and a new index needs about {show_size(size)} beside the old one. Make room."
            )

    def _owed(self) -> int:
        entries, packed = self._queue.size() if self._queue else (0, 0)
        return entries * _FOR_AN_ENTRY + packed * _FOR_A_BYTE
