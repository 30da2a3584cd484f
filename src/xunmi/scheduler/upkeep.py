"""What `serve` does for the home as a whole: alerts, backups, jobs, and taking over changed settings.

These threads stand apart from the scheduler's, which all end when indexing breaks off. That is when an alert,
a backup or a repair is needed most.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from xunmi.errors import HomeError
from xunmi.services import scheduled_backups, troubles
from xunmi.services.alerting import Alerter
from xunmi.services.components import Components
from xunmi.services.jobs import run_jobs
from xunmi.settings import SECONDS_TO_ACT

_log = logging.getLogger(__name__)
_SECONDS_BETWEEN_JOB_CHECKS, _SECONDS_BETWEEN_ALERT_CHECKS, _SECONDS_BETWEEN_BACKUP_CHECKS = 0.5, 3.0, 5.0
_SECONDS_AFTER_A_BUG = 60.0


@contextmanager
def upkeep(components: Components) -> Iterator[None]:
    stopping, alerter, is_new = threading.Event(), Alerter(components), True

    def alert() -> None:
        nonlocal is_new
        alerter.look(time.time())
        if is_new:
            troubles.check_certificate(components)
            is_new = False
        troubles.check_index(components)

    def plan_backups() -> None:
        scheduled_backups.request_if_due(components, time.time())
        troubles.check_backup_folder(components)

    def repeat(work: Callable[[], None], seconds: float) -> None:
        while not stopping.is_set():
            try:
                work()
            except (HomeError, InterruptedError):  # The scheduler meets the same outage, and logs it.
                pass
            except Exception:
                if not stopping.is_set():
                    _log.exception("A background task failed. It is tried again later.")
                stopping.wait(_SECONDS_AFTER_A_BUG)
            stopping.wait(seconds)

    threads = [
        threading.Thread(target=repeat, args=each, daemon=True)
        for each in (
            (components.refresh_settings, SECONDS_TO_ACT),
            (alert, _SECONDS_BETWEEN_ALERT_CHECKS),
            (plan_backups, _SECONDS_BETWEEN_BACKUP_CHECKS),
            (lambda: run_jobs(components, stopping.is_set), _SECONDS_BETWEEN_JOB_CHECKS),
        )
    ]
    with closing(alerter):
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stopping.set()
            for thread in threads:
                thread.join()
