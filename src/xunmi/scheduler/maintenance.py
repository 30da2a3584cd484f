"""What `serve` does besides crawling: erasing what was hidden, keeping the records and checking the index."""

import logging
import threading
from collections.abc import Callable

from xunmi.errors import HomeError, Unreachable
from xunmi.index.follower import Follower
from xunmi.index.repair import find_damage
from xunmi.model.timezones import today
from xunmi.services.components import Components

_log = logging.getLogger(__name__)
_SECONDS_AFTER_A_FAILURE = 60.0
_RECORDS_SECONDS, _CHECK_SECONDS = 3600.0, 86_400.0
QUERY_DAYS, AUDIT_DAYS = 90, 400


class Maintenance:
    def __init__(self, components: Components, stopping: threading.Event) -> None:
        self._components = components
        self._catalog = components.catalog
        self._stopping = stopping
        self._threads: list[threading.Thread] = []

    def start(self, follower: Follower) -> None:
        for seconds, job in (
            (1.0, lambda: self._erase(follower)),
            (_RECORDS_SECONDS, self._keep_records),
            (_CHECK_SECONDS, self._check_index),
        ):
            self._threads.append(threading.Thread(target=self._repeat, args=(seconds, job), daemon=True))
            self._threads[-1].start()

    def join(self) -> None:
        """After `stopping` has been set."""
        for thread in self._threads:
            thread.join()

    def _repeat(self, seconds: float, job: Callable[[], None]) -> None:
        while not self._stopping.is_set():
            try:
                job()
            except Unreachable:  # The scheduler says so.
                pass
            except HomeError as error:
                _log.warning("%s", error)
                self._stopping.wait(_SECONDS_AFTER_A_FAILURE)
            except Exception:
                if not self._stopping.is_set():
                    _log.exception("A chore failed. It is tried again later.")
                self._stopping.wait(_SECONDS_AFTER_A_FAILURE)
            self._stopping.wait(seconds)

    def _erase(self, follower: Follower) -> None:
        if not self._catalog.hidden.erasure_owed():
            return
        from xunmi.services.hiding import erase

        erase(self._catalog, follower, self._stopping.is_set)

    def _check_index(self) -> None:
        """A flipped bit can make results wrong without making any search fail."""
        if flaw := find_damage(self._components.index):
            _log.warning("The index is damaged: %s.", flaw)

    def _keep_records(self) -> None:
        catalog = self._catalog
        catalog.statistics.note_size(today(), catalog.entries.count_searchable())
        catalog.statistics.prune(catalog.statistics.days_ago(today(), QUERY_DAYS))
        catalog.audit.prune(catalog.statistics.days_ago(today(), AUDIT_DAYS) * 86_400)
