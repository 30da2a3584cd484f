"""What `serve` does for the home as a whole: alerts, backups, jobs, and taking over changed settings.

These threads stand apart from the scheduler's, which all end when indexing breaks off. That is when an alert,
a backup or a repair is needed most.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from xunmi.scheduler.repeating import repeating
from xunmi.services import scheduled_backups, troubles
from xunmi.services.alerting import Alerter
from xunmi.services.components import Components
from xunmi.services.jobs import run_jobs
from xunmi.settings import SECONDS_TO_ACT

_SECONDS_BETWEEN_JOB_CHECKS, _SECONDS_BETWEEN_ALERT_CHECKS, _SECONDS_BETWEEN_BACKUP_CHECKS = 0.5, 3.0, 5.0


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

    works = (
        (components.refresh_settings, SECONDS_TO_ACT),
        (alert, _SECONDS_BETWEEN_ALERT_CHECKS),
        (plan_backups, _SECONDS_BETWEEN_BACKUP_CHECKS),
        (lambda: run_jobs(components, stopping.is_set), _SECONDS_BETWEEN_JOB_CHECKS),
    )
    # The scheduler meets the same outages, and logs them.
    with closing(alerter), repeating(works, stopping, lambda outage: None):
        yield
