"""Watching a folder. It only ever says which folders to list again."""

import errno
import logging
import os
import queue
import time
from functools import cache

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver, EventEmitter

from xunmi.messages import known, msg
from xunmi.sources.changes import RESCAN_SECONDS, Changed, PendingChanges, unwatched
from xunmi.sources.folder.permissions import mounts

# Opening and reading are left out, or our own reading would wake us.
_EVENTS: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent, events.FileDeletedEvent),
    *(events.DirCreatedEvent, events.DirModifiedEvent, events.DirMovedEvent, events.DirDeletedEvent),
    *(events.FileAttribEvent, events.DirAttribEvent),  # A change of mode may make a file private.
    events.EventsLostEvent,
]
_SLASH = os.sep.encode()
_SECONDS_BETWEEN_CHECKS = 1.0
WATCH_LIMITS = {
    errno.ENOSPC: msg(
        "the system's limit on watched folders is reached (on Linux, raise fs.inotify.max_user_watches)"
    ),
    errno.EMFILE: msg(
        "the system's limit on open files or on programs that watch is reached "
        "(on Linux, raise fs.inotify.max_user_instances)"
    ),
}


def _problem(code: int, words: str) -> str:
    cause = WATCH_LIMITS.get(code) or msg("it cannot be watched ({cause})", cause=known(words))
    return unwatched(cause)


def as_message(problem: str) -> str:
    """An agent sends its watcher's problem in English. This gives the message back, to be translated."""
    words = problem.partition("(")[2].rpartition(")")[0]
    possible = (_problem(code, words) for code in (*WATCH_LIMITS, 0))
    return next((message for message in possible if message == problem), problem)


@cache
def _observer() -> BaseObserver:
    """All watchers of a process share one, since Linux allows a user as few as 128 of them."""
    observer = Observer()
    observer.start()
    return observer


class _LimitAlarm(logging.Handler):
    """watchdog tells only its log when it cannot watch a new folder."""

    def __init__(self, watcher: "Watcher") -> None:
        super().__init__(logging.WARNING)
        self._watcher = watcher

    def emit(self, record: logging.LogRecord) -> None:
        if isinstance(record.args, tuple) and len(record.args) == 2 and isinstance(record.args[1], OSError):
            self._watcher.cannot_watch(record.args[0], record.args[1])


class Watcher(events.FileSystemEventHandler):
    def __init__(self, root: str, excluded: str | None = None) -> None:
        """Changes under `excluded` are ignored."""
        self._root = os.path.realpath(os.fsencode(root))
        self._excluded = os.path.join(os.fsencode(excluded), b"") if excluded else b"\0"
        self._changes = PendingChanges()
        self._emitter: EventEmitter | None = None
        self._identity: object = None
        self._started = self._checked = -RESCAN_SECONDS
        self._alarm = _LimitAlarm(self)
        self.problem: str | None = None
        """Why some changes go unnoticed until the next rescan."""
        logging.getLogger("watchdog").addHandler(self._alarm)

    def take(self) -> Changed:
        """Call this often. The first call starts the watching, and answers "everything"."""
        now = time.monotonic()
        if now - self._checked >= _SECONDS_BETWEEN_CHECKS:
            self._checked = now
            identity = _identity(self._root)
            # Watching ends with the root, and a new folder in its place may get the same identity.
            ended = self._emitter and not self._emitter.is_alive()
            due = (self.problem or not self._emitter) and now - self._started > RESCAN_SECONDS
            if identity != self._identity or due or ended:
                self._restart(identity)
        return self._changes.take()

    def close(self) -> None:
        logging.getLogger("watchdog").removeHandler(self._alarm)
        self._stop()

    def cannot_watch(self, path: object, error: OSError) -> None:
        root = os.path.join(self._root, b"")
        if isinstance(path, bytes | str) and os.path.join(os.fsencode(path), b"").startswith(root):
            self.problem = _problem(error.errno or 0, error.strerror or "")

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._changes.note({None})
            return
        changed: Changed = set()
        for path in (os.fsencode(path) for path in (event.src_path, event.dest_path) if path):
            if path.startswith(self._root) and not (path + _SLASH).startswith(self._excluded):
                below = path.removeprefix(self._root.rstrip(_SLASH)).replace(_SLASH, b"/").rstrip(b"/")
                changed.add(below.rpartition(b"/")[0])
                if isinstance(event, events.DirCreatedEvent | events.DirModifiedEvent):
                    changed.add(below)
        if changed:
            self._changes.note(changed)

    def _restart(self, identity: object) -> None:
        """Also when another folder has taken the root's place, as when a share is mounted again."""
        self._stop()
        self._identity, self._started, self.problem = identity, time.monotonic(), None
        observer = _observer()
        try:
            watch = observer.schedule(self, os.fsdecode(self._root), recursive=True, event_filter=_EVENTS)
            self._emitter = next(each for each in observer.emitters if each.watch == watch)
        except OSError as error:
            self.cannot_watch(self._root, error)
        except queue.Empty:  # On Windows, the thread that opens the folder has failed or is late.
            self.cannot_watch(self._root, OSError(errno.ETIMEDOUT, msg("it could not be opened in time")))
        self._changes.note({None})

    def _stop(self) -> None:
        """Watchers of one folder share an emitter. The others see that it has ended, and start again."""
        emitter, self._emitter = self._emitter, None
        if emitter and emitter in _observer().emitters:
            _observer().unschedule(emitter.watch)


def _identity(path: bytes) -> object:
    """It also changes with what is mounted below, since a watch stays with its file system."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino, [at for at in mounts() if at.startswith(os.path.join(path, b""))]
