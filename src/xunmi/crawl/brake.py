"""The brake: removals that look more like an outage than a clean-up are held until an administrator agrees.

It judges by what a source had at the start of each window of the last day, and not by one pass. So an outage
that is noticed little by little trips it, and files that come and go within the day do not.
"""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from xunmi.catalog.edits import Edit
from xunmi.crawl.context import CrawlRun
from xunmi.model.source import RemovalWindow

BRAKE_FROM = 50
"""A source or a folder of more entries than this is large: it is suspect to lose half of it, or all."""
MIN_EMPTIED = 3
"""A source or a mount point that loses all of its entries is suspect from this many on."""

_WINDOW_SECONDS, _SECONDS_BETWEEN_WINDOWS = 86_400, 3600
_MAX_WINDOWS = 50
_ANY_ID = 1 << 62


class Brake:
    """For one pass. Entries with an id above `newest` were added by it.

    All ids are those of entries that can be found: `leaving` ones are still in the catalog, and `moved` ones
    have been taken out of it. A source of which only `starts` entries stay, its start pages, is emptied.
    """

    def __init__(
        self, run: CrawlRun, newest: int, leaving: Sequence[int], moved: Sequence[int] = (), starts: int = 0
    ) -> None:
        self._run = run
        self._leaving = leaving
        self._starts = starts
        self._is_holding = bool(run.source.status.held) and not run.accepted
        self._windows = [
            replace(window, moved=window.moved + _count_in(window, moved)) for window in self._open(newest)
        ]

    def trips(self, sampled_one_in: int = 1) -> bool:
        """With `sampled_one_in`, whether it might if the pass had looked at that many times as much."""
        return any(self._is_suspect(window, sampled_one_in) for window in self._windows)

    def record(self, edit: Edit, removed: Sequence[int]) -> None:
        """Call this at the end of a pass, also if nothing was removed."""
        windows = [replace(w, removed=w.removed + _count_in(w, removed)) for w in self._windows]
        self._run.remember(edit, windows=tuple(windows))

    def _open(self, newest: int) -> list[RemovalWindow]:
        """Windows do not run out while removals are held, or those would go through on a timer."""
        now = time.time()
        earlier = () if self._run.accepted else self._run.state.windows
        windows = [w for w in earlier if self._is_holding or abs(now - w.start) < _WINDOW_SECONDS]
        is_due = not windows or (now - windows[-1].start > _SECONDS_BETWEEN_WINDOWS and not self._is_holding)
        if self._leaving and (is_due or max(self._leaving) > windows[-1].last_id):
            if windows[1:] and now - windows[-2].start < _SECONDS_BETWEEN_WINDOWS:
                windows.pop()
            windows.append(RemovalWindow(now, newest))
        del windows[1:-_MAX_WINDOWS]
        return windows

    def _is_suspect(self, window: RemovalWindow, sampled_one_in: int) -> bool:
        count, source_id = self._run.entries.count_searchable_between, self._run.source.id
        leaving = _count_in(window, self._leaving) * sampled_one_in
        if not leaving:
            return False
        lost = window.removed + leaving
        # It is enough to know that more stay than are lost.
        listed = count(source_id, 0, window.last_id, lost + leaving + self._starts)
        staying = max(0, listed - leaving) + window.moved
        if lost > staying and lost + staying > BRAKE_FROM:
            return True
        if staying > self._starts or leaving < MIN_EMPTIED:
            return False
        # A small source whose entries have all been replaced by as many new ones is not an empty one.
        return self._is_holding or count(source_id, window.last_id, _ANY_ID, leaving) < leaving


def _count_in(window: RemovalWindow, ids: Sequence[int]) -> int:
    return sum(id <= window.last_id for id in ids)
