"""When `serve` will crawl a source next, and what keeps it from doing so."""

import time
from typing import Literal

from msgspec import Struct

from xunmi.catalog.database import CLOCK_SKEW, Lease, is_held
from xunmi.messages import msg
from xunmi.model.source import Kind, Source
from xunmi.model.status import ControlState
from xunmi.model.units import end_of_quiet, next_crawl, show_time
from xunmi.services.components import Components

RETRY_SECONDS = 300.0
"""After a failure a source is tried again this soon, if its schedule does not come first."""

Obstacle = Literal["crawling", "no-room", "paused", "refused", "no-scheduler", "quiet-hours"]


class Outlook(Struct, frozen=True):
    next_crawl: float | None = None
    """None if somebody has to act first, or while it is being crawled."""
    is_due: bool = False
    obstacle: Obstacle | None = None
    has_unapplied_change: bool = False

    @property
    def explanation(self) -> str | None:
        """Why a saved change has not acted yet, or else why there is no crawl."""
        if self.obstacle is None or (self.obstacle == "crawling" and not self.has_unapplied_change):
            return None
        cause = self._cause()
        if self.has_unapplied_change:
            return msg("The last change has not taken effect yet, because {cause}.", cause=cause)
        return msg("It is not being crawled, because {cause}.", cause=cause)

    def _cause(self) -> str:
        if self.obstacle == "quiet-hours" and self.next_crawl:
            return msg("its quiet hours last until {time}", time=show_time(self.next_crawl))
        return {
            "crawling": msg("the crawl that applies it is still under way"),
            "no-room": msg("the disk is nearly full"),
            "paused": msg("the source is paused"),
            "refused": msg("its password was refused, and is not sent again"),
            "no-scheduler": msg("no Xunmi server is running its schedule"),
            "quiet-hours": msg("its quiet hours last all day"),
        }[self.obstacle or "crawling"]


def scheduler_lease(components: Components) -> Lease:
    """One of the schedulers of a home holds it. It only tells others that there is one."""
    return components.catalog.database.lease("scheduler")


def is_on_time(source: Source, now: float) -> bool:
    """Whether its schedule asks for no crawl yet."""
    crawled = source.status.crawled
    return crawled is not None and crawled - CLOCK_SKEW < now < next_crawl(source.options.every, crawled)


def outlook(components: Components, source: Source, control: ControlState, *, is_crawling: bool) -> Outlook:
    if source.kind == Kind.IMPORT:
        return Outlook()
    now, status = time.time(), source.status
    is_behind = source.kind != Kind.RECORDS and source.state.revision != source.revision
    changed = source.revision > 0 and (status.crawled is None or is_behind)
    obstacles: dict[Obstacle, object] = {
        "crawling": is_crawling,
        "no-room": components.disk_space.shortage(),
        "paused": control.paused,
        "refused": status.login_refused,
    }
    if obstacle := next((name for name, holds in obstacles.items() if holds), None):
        return Outlook(None, False, obstacle, changed)
    due = now if control.wanted else _due(source, now)
    hours = None if control.wanted else source.options.quiet_hours
    start = end_of_quiet(hours, due) if hours else due
    if due == now and not is_held(scheduler_lease(components)):
        return Outlook(None, True, "no-scheduler", changed)
    is_held_up = start is None or (due == now and start > now)
    return Outlook(start, start == now, "quiet-hours" if is_held_up else None, changed)


def _due(source: Source, now: float) -> float:
    crawled = source.status.crawled
    if crawled is None or not is_on_time(source, now):
        return now
    due = next_crawl(source.options.every, crawled)
    if source.status.problem:
        return max(now, min(due, crawled + RETRY_SECONDS))
    return now if source.state.unfinished else due
