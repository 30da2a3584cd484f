"""Watches the space on the home's disk, so that storing pauses before it is full."""

import shutil
import time
from pathlib import Path

from xunmi.catalog.queue import Queue
from xunmi.errors import DiskFull
from xunmi.index.repair import (
    index_size,
)
from xunmi.messages import msg
from xunmi.model.units import show_size
from xunmi.settings import (
    EMBEDDED,
    Settings,
)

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
            needed = min(_FLOOR, disk.total * _SHARE) + index_size(self._home) + 2 * self._queued_size()
            enough = disk.free >= (needed * _HEADROOM if self._shortage else needed)
            self._shortage = (
                None
                if enough
                else msg(
                    "The disk of {home} has {free} free, so crawling and importing pause until it has "
                    "{needed}.",
                    home=self._home,
                    free=show_size(disk.free),
                    needed=show_size(needed * _HEADROOM),
                )
            )
            self._next_look = time.monotonic() + _SECONDS_BETWEEN_LOOKS
        return self._shortage

    def check(self) -> None:
        if shortage := self.shortage():
            raise DiskFull(
                msg("{shortage} What was stored stays: make room, and run this again.", shortage=shortage)
            )

    def check_for_rebuild(self) -> None:
        if (free := self.free()) < (size := index_size(self._home)):
            raise DiskFull(
                msg(
                    "The disk of {home} has {free} free, and a new index needs about {needed} beside the "
                    "old one. Make room.",
                    home=self._home,
                    free=show_size(free),
                    needed=show_size(size),
                )
            )

    def _queued_size(self) -> int:
        entries, packed = self._queue.size() if self._queue else (0, 0)
        return entries * _FOR_AN_ENTRY + packed * _FOR_A_BYTE
