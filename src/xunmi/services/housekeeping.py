"""Work on the home as a whole. It is queued in the table of background tasks, but runs in this process."""

import logging
import math
import shutil
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from xunmi.catalog.database import holding
from xunmi.errors import Unreachable
from xunmi.index.follower import Follower
from xunmi.index.repair import find_damage
from xunmi.model.timezones import today
from xunmi.services.components import TRIAL_PREFIX, Components
from xunmi.services.vector_upkeep import prune

_log = logging.getLogger(__name__)
_RETRY_SECONDS, _MAX_RETRY_SECONDS = 60.0, 3600.0
_SECONDS_BETWEEN_LOOKS = 1.0
_SECONDS_TO_KEEP_A_TRIAL = 600.0
QUERY_DAYS, AUDIT_DAYS = 90, 400


class HomeTask(Struct, frozen=True):
    name: str
    work: Callable[[Components, Follower, Callable[[], None]], None]
    """Calls its last argument while it waits, which raises InterruptedError to stop it."""
    every: float | None = None
    """The seconds after which it is due again, unless it only runs on request."""

    def run(
        self,
        components: Components,
        follower: Follower,
        stopped: Callable[[], bool] = lambda: False,
        *,
        at_once: bool = False,
    ) -> None:
        """Do it if it is due, in one process at a time. `at_once` does not wait out an earlier failure."""

        def give_way() -> None:
            if stopped():
                raise InterruptedError

        tasks, by = components.catalog.tasks, math.inf if at_once else time.time()
        if not tasks.requested(self.name, by):
            return
        with holding(components.catalog.database.lease(self.name), give_way):
            if not (requests := tasks.requested(self.name, by)):
                return
            try:
                self.work(components, follower, give_way)
            except (InterruptedError, Unreachable):
                raise
            except Exception:
                for task in requests:
                    pause = min(_RETRY_SECONDS * (task.tries + 1), _MAX_RETRY_SECONDS)
                    tasks.postpone(task, time.time() + pause, task.tries + 1)
                raise
            for task in requests:
                tasks.postpone(task, time.time() + self.every, 0) if self.every else tasks.delete(task)


def _check_index(components: Components, *_: object) -> None:
    """A flipped bit can make results wrong without making any search fail."""
    if flaw := find_damage(components.index):
        _log.warning("The index is damaged: %s.", flaw)


def _prune_logs(components: Components, *_: object) -> None:
    catalog = components.catalog
    catalog.statistics.note_size(today(), catalog.entries.count_searchable())
    catalog.statistics.prune(catalog.statistics.days_ago(today(), QUERY_DAYS))
    catalog.audit.prune(catalog.statistics.days_ago(today(), AUDIT_DAYS) * 86_400)


def _prune_results(components: Components, follower: Follower, give_way: Callable[[], None]) -> None:
    while components.catalog.queue.last():  # A file that has moved claims its results as it is indexed.
        give_way()
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    components.catalog.tasks.drop_unused()
    prune(components)


def _prune_trials(components: Components, *_: object) -> None:
    """A process that was stopped while it tried a source has left its password and its files' names there."""
    for folder in components.home.glob(f"{TRIAL_PREFIX}*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _SECONDS_TO_KEEP_A_TRIAL:
                shutil.rmtree(folder)


def _retry_tasks(components: Components, *_: object) -> None:
    """The machine may have been at fault, and a result is never asked for again otherwise."""
    components.catalog.tasks.retry_failed()


HOUSEKEEPING = (
    HomeTask("retry-tasks", _retry_tasks, 86_400.0),
    HomeTask("check-index", _check_index, 86_400.0),
    HomeTask("prune-logs", _prune_logs, 3600.0),
    HomeTask("prune-trials", _prune_trials, 3600.0),
    HomeTask("prune-results", _prune_results, 86_400.0),
)
