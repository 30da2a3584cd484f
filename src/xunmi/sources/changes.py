"""What watchers have in common: the folders that have changed, gathered until somebody takes them."""

import threading
import time

from xunmi.messages import msg

# Changes are handed over once they pause, so that the two halves of a move come together.
_PAUSE_SECONDS, _MAX_WAIT = 0.05, 0.4
_MAX_FOLDERS = 20_000
# While watching does not work, everything is listed this often, and watching is tried again.
RESCAN_SECONDS = 300.0

Changed = set[bytes | None]
"""Paths below the root, which is `b""`. None stands for every folder."""


def unwatched(cause: str) -> str:
    """A watcher's problem."""
    minutes = f"{RESCAN_SECONDS / 60:g}"
    return msg(
        "{cause}, so the folder is listed every {minutes} minutes instead", cause=cause, minutes=minutes
    )


class PendingChanges:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._changed: Changed = set()
        self._first = self._last = 0.0

    def note(self, changed: Changed) -> None:
        with self._lock:
            self._last = time.monotonic()
            if not self._changed:
                self._first = self._last
            self._changed |= changed
            if None in self._changed or len(self._changed) > _MAX_FOLDERS:
                self._changed = {None}

    def take(self) -> Changed:
        now = time.monotonic()
        with self._lock:
            if now - self._last < _PAUSE_SECONDS and now - self._first < _MAX_WAIT:
                return set()
            changed, self._changed = self._changed, set()
        return changed
