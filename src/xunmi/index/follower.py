"""The thread that keeps the index in step with the catalog, whenever no other process does."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from types import TracebackType
from typing import Self

from xunmi.catalog import Catalog
from xunmi.errors import IndexDamaged, Unreachable
from xunmi.index import Index, Verifiable
from xunmi.index.indexer import Indexer
from xunmi.index.repair import LEASE, find_damage, is_own_index, make_anew
from xunmi.messages import msg
from xunmi.plugins import Plugins
from xunmi.workers import Workers

_log = logging.getLogger(__name__)
_SECONDS_BETWEEN_CHECKS = 1.0
# An index that is lost again and again has a cause that making it anew does not mend.
_MAX_LOSSES = 3
_POLL_SECONDS = 0.03
# A commit makes results visible, but each costs a segment. So it comes once the queue has been quiet
# for a moment, and under steady load at growing intervals. After many rows, a pause is likely just a pause.
_QUIET_SECONDS, _QUIET_FOR_A_ROW, _MAX_QUIET = 0.1, 0.001, 0.3
_MIN_INTERVAL, _FIRST_INTERVAL, _LAST_INTERVAL = 0.3, 1.0, 10.0
# Each segment has its own table of terms to write, and Tantivy merges the segments once there are eight.
_GROWTH = 2.0
# Tantivy keeps 1.5 KB for each commit, until its index is opened anew.
_COMMITS_A_WRITER = 10_000


class Follower:
    """Follows the queue from `__enter__` to `__exit__`, and makes the index anew if it is lost meanwhile."""

    def __init__(
        self,
        catalog: Catalog,
        index: Index,
        workers: Workers,
        plugins: Plugins,
        plan_tasks: Callable[[Sequence[int]], None],
        *,
        in_bulk: bool = False,
    ) -> None:
        """`plan_tasks` gets the ids of changed entries before they leave the queue.

        With `in_bulk`, nobody waits for the first results, and fewer commits leave a quicker index.
        """
        self._plan_tasks = plan_tasks
        self._first_interval = _LAST_INTERVAL if in_bulk else _FIRST_INTERVAL
        self._uncommitted = 0
        self._plugins = plugins
        self._catalog = catalog
        self._index = index
        self._has_files = isinstance(index, Verifiable)
        self._workers = workers
        self._thread = threading.Thread(target=self._run, name="indexer", daemon=True)
        self._lease = catalog.database.lease(LEASE)
        self._wake = threading.Event()
        self._stopping = False
        self._hurry = False
        self._may_need_compaction = False
        self._next_check = time.monotonic() + _SECONDS_BETWEEN_CHECKS
        self._error: Exception | None = None
        self.leads = False
        """Whether this is the one that has the lease."""

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._stopping = True
        self._wake.set()
        self._thread.join()

    def check(self) -> None:
        """Raise whatever has stopped the indexing."""
        if self._error:
            raise self._error

    def settle(self, on_wait: Callable[[int], None] = lambda waiting: None) -> None:
        """Return once everything queued so far can be found, whichever process indexes it.

        If that is this one, the index is also compact.
        """
        last = self._catalog.queue.last()
        self._hurry = True
        self._wake.set()
        queue = self._catalog.queue
        while (waiting := queue.waiting(last)) or self._may_need_compaction or queue.lag().refilling:
            self.check()
            on_wait(max(0, waiting - self._uncommitted))
            time.sleep(_POLL_SECONDS / 3)
        self._hurry = False

    def _pause(self) -> None:
        self._wake.wait(_POLL_SECONDS)
        self._wake.clear()

    def _wait_for(self, condition: Callable[[], object]) -> bool:
        while not condition():
            if self._stopping:
                return False
            self._pause()
        return True

    def _run(self) -> None:
        try:
            if self._wait_for(self._lease.take):
                self.leads = True
                try:
                    self._lead()
                finally:
                    self.leads = False
                    self._lease.release()
        except Exception as error:
            self._error = error
        except BaseException as panic:  # Tantivy's are not Exceptions, which is all that callers expect.
            self._error = RuntimeError(f"The index engine failed: {panic}")
            self._error.__cause__ = panic

    def _lead(self) -> None:
        losses = 0
        while True:
            try:
                return self._write()
            except BaseException as error:
                losses += 1
                if self._stopping or losses > _MAX_LOSSES or not self._is_lost(error):
                    raise
            _log.warning("The index is damaged or gone, and is being rebuilt from the catalog.")
            make_anew(self._catalog, self._index)

    def _is_lost(self, error: BaseException) -> bool:
        if isinstance(error, Unreachable):
            return isinstance(error, IndexDamaged)
        return not is_own_index(self._catalog, self._index) or bool(find_damage(self._index))

    def _write(self) -> None:
        while not self._stopping and self._wait_for(self._has_work):
            self._check_index(at_once=True)
            with closing(self._index.writer()) as writer:
                self._follow(
                    Indexer(
                        self._catalog,
                        writer,
                        self._workers,
                        self._plugins,
                        self._is_stopped,
                        self._plan_tasks,
                    )
                )

    def _has_work(self) -> bool:
        self._lease.take()  # Raises once it has been lost.
        self._check_index()
        return self._may_need_compaction or bool(self._catalog.queue.last())

    def _is_stopped(self) -> bool:
        self._check_index()
        return self._stopping

    def _check_index(self, *, at_once: bool = False) -> None:
        """Raises once the index is lost. An outage of its server is left to the writer to outlast."""
        if at_once or time.monotonic() >= self._next_check:
            lost = False
            with suppress(*(() if at_once else (Unreachable,))):
                lost = not is_own_index(self._catalog, self._index)
            self._next_check = time.monotonic() + _SECONDS_BETWEEN_CHECKS
            if lost:
                raise IndexDamaged(
                    msg("The index is lost again and again. Check the disk, and who else writes there.")
                )

    def _follow(self, indexer: Indexer) -> None:
        interval, compacting = self._first_interval, self._compact(indexer)
        worked = committed = time.monotonic()
        commits = 0
        while not self._is_stopped():
            self._lease.take()  # Raises once it has been lost.
            busy = indexer.step()
            now = time.monotonic()
            if busy:
                worked = now
            if calm := now - worked > _LAST_INTERVAL:
                interval = self._first_interval
            age, self._uncommitted = indexer.backlog_age, indexer.backlog
            pause = min(_QUIET_SECONDS + _QUIET_FOR_A_ROW * self._uncommitted, _MAX_QUIET)
            quiet = not busy and (self._hurry or (now - worked >= pause and now - committed >= _MIN_INTERVAL))
            if age is not None and (quiet or age >= interval):
                self._may_need_compaction = True
                # A commit reads the files, and one that was cut short would kill the process.
                self._check_index(at_once=self._has_files)
                indexer.commit()
                committed, self._uncommitted, commits = time.monotonic(), 0, commits + 1
                interval = min(_GROWTH * interval, _LAST_INTERVAL) if age >= interval else interval
            elif not busy and age is None and self._may_need_compaction and (self._hurry or calm):
                self._may_need_compaction = next(compacting)
            elif not busy and age is None and commits >= _COMMITS_A_WRITER:
                return
            elif not busy:
                self._pause()

    def _compact(self, indexer: Indexer) -> Iterator[bool]:
        """In short steps, between which changes come first. False after one that found nothing to do."""
        while True:
            renewed = False
            for ids in self._index.worn():
                indexer.renew(ids)
                yield (renewed := True)
            if renewed:
                indexer.commit()
            yield renewed
