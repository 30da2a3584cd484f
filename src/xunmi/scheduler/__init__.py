"""The background of `serve`: watches sources, crawls what is due or has changed, and runs the tasks.

One loop looks at the catalog and the `Watchers`, and gives each source that has work a thread of its own.
"""

import gc
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial

from xunmi.catalog.migrations import check_format
from xunmi.crawl.context import CrawlRequest
from xunmi.crawl.crawler import Crawler
from xunmi.errors import CatalogDamaged, DiskFull, HomeError, NewerHome, Unreachable, XunmiError
from xunmi.index.follower import Follower
from xunmi.index.repair import ForeignIndex
from xunmi.model.source import Kind, Source
from xunmi.model.status import ControlState, Progress, Report
from xunmi.scheduler.repeating import SECONDS_AFTER_A_FAILURE, repeating
from xunmi.scheduler.watchers import Watchers
from xunmi.services.census import CensusTaker
from xunmi.services.components import Components
from xunmi.services.crawling import MAX_CRAWLS, Crawls
from xunmi.services.hiding import ERASURE
from xunmi.services.housekeeping import HOUSEKEEPING
from xunmi.services.schedule import RETRY_SECONDS, is_on_time, scheduler_lease
from xunmi.services.task_runner import Runner
from xunmi.services.tasks import is_halted

_log = logging.getLogger(__name__)
_TICK_SECONDS = 0.025
_TICKS_BETWEEN_LOOKS = 12
_TICKS_BETWEEN_CHECKS = 120
# The command seldom collects garbage, to spare large crawls. What old crawls left would pile up for hours.
_TICKS_BETWEEN_COLLECTIONS = 8000
_SECONDS_AFTER_AN_OUTAGE, _MAX_REST = 3.0, 300.0
_RETRY_SECONDS_WITH_CHANGE_EVENTS = 3.0
# A server that has had change events keeps its connections for this long, since more tend to follow.
_LINGER_SECONDS = 20.0
_SECONDS_BETWEEN_TASK_CHECKS = 1.0
# The tasks' workers stay for this long after their last task. Loading a model costs more than most tasks do.
_SECONDS_TO_KEEP_MODELS = 120.0
_NO_CONTROL = ControlState()


def _rest(seconds: float, keep_going: Callable[[], bool]) -> None:
    until = time.monotonic() + seconds
    while time.monotonic() < until and keep_going():
        time.sleep(_TICK_SECONDS)


class Scheduler:
    def __init__(
        self, components: Components, progress: Progress, finished: Callable[[Report, bool], None]
    ) -> None:
        """`finished` also learns whether the crawl covered everything, rather than a few changes."""
        self._components = components
        self._catalog = components.catalog
        self._crawl_context = components.crawl_context
        self._progress = progress
        self._finished = finished
        self._sources: dict[int, Source] = {}
        self._changed: set[int] = set()
        self._wanted: set[int] = set()
        self._threads: dict[int, threading.Thread] = {}
        self._last_started: dict[int, float] = {}
        self._watchers = Watchers(components.catalog, components.home)
        self._resting: dict[int, float] = {}
        self._crawls = Crawls(components)
        self._stopping = threading.Event()
        self._control: dict[int, ControlState] = {}
        self._outage: str | None = None
        self._short_of_room = False
        self._noting = threading.Lock()
        self._lease = scheduler_lease(components)

    def run(self, at_once: Iterable[int], keep_going: Callable[[], bool]) -> None:
        """Until `keep_going` says no, or raises. The sources `at_once` are crawled whether due or not."""
        self._wanted = set(at_once)
        rest = _SECONDS_AFTER_AN_OUTAGE
        try:
            while keep_going():
                began = time.monotonic()
                try:
                    self._components.repair_index()
                    return self._run(keep_going)
                except (NewerHome, ForeignIndex):
                    raise  # Searches go on through anything else, but here they would be wrong.
                except HomeError as error:
                    self._note_outage(error)
                    _rest(_SECONDS_AFTER_AN_OUTAGE, keep_going)
                except XunmiError:
                    raise
                except Exception:
                    rest = _SECONDS_AFTER_AN_OUTAGE if time.monotonic() - began > _MAX_REST else rest
                    _log.exception("Indexing broke off. Searches go on, and it is tried again in %d s.", rest)
                    _rest(rest, keep_going)
                    rest = min(2 * rest, _MAX_REST)
        finally:
            self._watchers.close()

    def _note_room(self) -> bool:
        """Whether the disk is too full to crawl."""
        with self._noting:
            if bool(shortage := self._components.disk_space.shortage()) != self._short_of_room:
                self._short_of_room = bool(shortage)
                _log.warning("%s", shortage or "The disk has room again, and crawling goes on.")
            return self._short_of_room

    def _note_outage(self, error: HomeError) -> None:
        if str(error) != self._outage:
            self._outage = str(error)
            _log.warning("%s The work goes on as soon as it can.", error)

    def _run(self, keep_going: Callable[[], bool]) -> None:
        """Whatever ends this ends every crawl and gives up every lease."""
        self._stopping.clear()
        with self._components.follower() as follower:
            works = [(work, _SECONDS_BETWEEN_TASK_CHECKS) for work in self._background_work(follower)]
            try:
                with repeating(works, self._stopping, self._note_failure):
                    self._tick(follower, keep_going)
            finally:
                for thread in self._threads.values():
                    thread.join()
                self._lease.release()

    def _background_work(self, follower: Follower) -> Iterator[Callable[[], None]]:
        yield self._run_tasks
        yield CensusTaker(self._catalog, self._stopping.is_set).count_what_has_changed
        for task in (ERASURE, *HOUSEKEEPING):
            self._catalog.tasks.request(task.name)
            yield partial(task.run, self._components, follower, self._stopping.is_set)

    def _tick(self, follower: Follower, keep_going: Callable[[], bool]) -> None:
        tick = 0
        while keep_going():
            follower.check()
            if looks := tick % _TICKS_BETWEEN_LOOKS == 0:
                self._look_at_sources()
            self._watchers.look(self._sources)
            self._changed = self._catalog.change_events.sources()
            self._start_threads(everyone=looks)
            tick += 1
            if tick % _TICKS_BETWEEN_CHECKS == 0 and not follower.leads:
                self._components.repair_index()
            if tick % _TICKS_BETWEEN_COLLECTIONS == 0:
                gc.collect()
            time.sleep(_TICK_SECONDS)

    def _look_at_sources(self) -> None:
        self._sources = {each.id: each for each in self._catalog.sources.all() if each.kind != Kind.IMPORT}
        self._control = self._catalog.crawl_control.all()
        check_format(self._catalog.database)
        self._lease.take()
        self._note_room()

    def _note_failure(self, error: HomeError) -> None:
        if isinstance(error, Unreachable):
            self._note_outage(error)
        else:
            _log.warning("%s", error)
            self._stopping.wait(SECONDS_AFTER_A_FAILURE)

    def _run_tasks(self) -> None:
        if not self._components.current_task_kinds():
            return
        with closing(Runner(self._components, self._progress, stopped=self._stopping.is_set)) as runner:
            until = 0.0
            while True:
                worked = False
                while not self._stopping.is_set() and not self._short_of_room and runner.step():
                    worked = True
                if worked:
                    self._finished(runner.take_report(), False)
                    until = time.monotonic() + _SECONDS_TO_KEEP_MODELS
                over = self._short_of_room or time.monotonic() > until
                if over or self._stopping.wait(_SECONDS_BETWEEN_TASK_CHECKS):
                    return

    def _start_threads(self, *, everyone: bool) -> None:
        self._threads = {id: thread for id, thread in self._threads.items() if thread.is_alive()}
        ids = self._sources.keys() if everyone else self._sources.keys() & self._changed
        for id in sorted(ids - self._threads.keys(), key=lambda id: (self._last_started.get(id, 0), id)):
            if len(self._threads) < MAX_CRAWLS and self._what_is_due(source := self._sources[id]) is not None:
                self._last_started[id] = time.monotonic()
                self._threads[id] = threading.Thread(target=self._work_on, args=(source,), daemon=True)
                self._threads[id].start()

    def _what_is_due(self, source: Source) -> bool | None:
        """Whether to crawl everything (True), only what is unfinished or changed (False), or nothing."""
        now, status = time.time(), source.status
        if self._short_of_room:
            return None
        if self._control.get(source.id, _NO_CONTROL).wanted:
            return True
        if self._is_halted(source.id) or time.monotonic() < self._resting.get(source.id, 0):
            return None
        if source.id in self._wanted:
            return not source.state.unfinished or source.kind != Kind.WEB
        if status.login_refused:
            return None
        crawled = status.crawled
        if crawled is None or not is_on_time(source, now):
            return not source.state.unfinished or bool(status.problem)
        changed = source.id in self._changed
        if status.problem:
            pause = _RETRY_SECONDS_WITH_CHANGE_EVENTS if changed else RETRY_SECONDS
            return True if now > crawled + pause else None
        return False if changed or source.state.unfinished else None

    def _is_halted(self, id: int, *, ordered: bool = False) -> bool:
        source = self._sources.get(id)
        return source is not None and is_halted(source, self._control.get(id), ordered=ordered)

    def _work_on(self, source: Source) -> None:
        """For as long as there is work."""
        id, ordered = source.id, False

        def stopped() -> bool:
            return self._stopping.is_set() or self._note_room() or self._is_halted(id, ordered=ordered)

        crawler = Crawler(self._crawl_context, self._progress, stopped)
        linger = time.monotonic()
        try:
            with closing(crawler):
                while not self._stopping.is_set() and (current := self._catalog.sources.get(id)):
                    self._changed = self._catalog.change_events.sources()
                    self._control = control = self._catalog.crawl_control.all()
                    if (everything := self._what_is_due(current)) is not None:
                        ordered = control.get(id, _NO_CONTROL).wanted
                        asked = ordered or id in self._wanted
                        if not asked and self._catalog.sources.is_being_crawled(id):
                            return
                        self._wanted.discard(id)
                        if (accepted := ordered and self._catalog.crawl_control.take(id)) is not None:
                            request = CrawlRequest(everything, accepted, scheduled=not asked)
                            self._crawl(crawler, current, request)
                        lingers = not everything and current.kind != Kind.FOLDER
                        linger = time.monotonic() + _LINGER_SECONDS * lingers
                        if len(self._threads) >= MAX_CRAWLS:  # Others may be waiting for a thread.
                            return
                    elif time.monotonic() > linger or len(self._threads) >= MAX_CRAWLS:
                        return
                    else:
                        self._stopping.wait(_TICK_SECONDS)
        except InterruptedError:
            self._finished(Report(source.name, "paused"), False)
        except NewerHome:  # It ends the server.
            pass
        except (Unreachable, DiskFull, CatalogDamaged) as error:
            self._resting[id] = time.monotonic() + _SECONDS_AFTER_AN_OUTAGE
            self._note_outage(error)
        except Exception:
            if not self._stopping.is_set():
                self._resting[id] = time.monotonic() + RETRY_SECONDS
                _log.exception("The crawl of %s broke off. It is tried again later.", source.name)

    def _crawl(self, crawler: Crawler, source: Source, request: CrawlRequest) -> None:
        """A few changes are fetched at once, from here, over the connections that are still open."""
        whole = request.everything or source.state.unfinished
        if report := (self._crawls.run if whole else self._crawls.run_changes)(crawler, source, request):
            self._outage = None
            report.plugins = self._components.plugins.problems() if whole else {}
            self._finished(report, whole)
