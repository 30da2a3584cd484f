"""Starting crawls, and taking the changes that agents report. `Crawls` says where and when each crawl runs.

A few crawls are enough to keep the machine busy, and more would only take memory. But a crawl that waits for
its source takes next to nothing, so it does not count, and the next one starts beside it.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace

from xunmi.catalog.crawl_control import CHANGE_EVENTS
from xunmi.crawl.context import CrawlRequest
from xunmi.crawl.crawler import Crawler
from xunmi.errors import NotFound, UsageError
from xunmi.index.indexer import warm_up
from xunmi.messages import Advice, msg
from xunmi.model.source import FILE_SERVERS, TREES, Changes, Kind, Source
from xunmi.model.status import Progress, Report
from xunmi.openfiles import open_file_limit
from xunmi.services import Context, admin_only
from xunmi.services.components import Components
from xunmi.services.sources import add
from xunmi.services.task_runner import finish_tasks
from xunmi.workers import Failure, In, Out, Workers

# A crawl has its connections, and its thread one to the catalog. The index and the workers need the rest.
_OPEN_FILES_FOR_A_CRAWL, _OPEN_FILES_BESIDES = 24, 96
MAX_CRAWLS = max(1, min(512, (open_file_limit() - _OPEN_FILES_BESIDES) // _OPEN_FILES_FOR_A_CRAWL))
"""How many threads may run crawls or wait to."""
_CRAWLS_ON_ONE_MACHINE = 8
MAX_WITH_STALLED = 128
# A crawl on the cluster reports its progress only once a second.
_SECONDS_UNTIL_STALLED, _SECONDS_UNTIL_STALLED_ON_A_CLUSTER = 0.5, 3.0
_SECONDS_BETWEEN_COUNTS, _SECONDS_BETWEEN_STOP_CHECKS = 0.05, 1.0
# A folder, a database or a plugin's source may mean something else, or nothing, on another machine.
_SAME_EVERYWHERE = (Kind.WEB, *FILE_SERVERS)


@admin_only
def crawl(
    context: Context,
    sources: Sequence[str | Source],
    progress: Progress,
    *,
    accept_removals: bool,
    wait: bool,
) -> list[Report]:
    """Visit everything in these sources, or in all, and return once it can be found.

    With `wait`, their background tasks are done by then too.
    """
    components = context.components
    named = [_source(context, each) for each in sources] or context.catalog.sources.all()
    chosen = {source.id: source for source in named}
    components.disk_space.check()
    for source in chosen.values():
        if accept_removals and source.status.held:
            context.audit("accept-removals", source.name)
    stopping, crawls = threading.Event(), Crawls(components)
    servers = [source for source in chosen.values() if source.kind in _SAME_EVERYWHERE]
    if not components.settings.cluster and any(source.status.crawled is None for source in servers):
        warm_up(components.crawl_context.workers, components.plugins)  # Their first answers take a while.
    with components.indexing(progress) as follower:

        def stopped() -> bool:
            follower.check()
            components.disk_space.check()
            return stopping.is_set()

        def crawl_one(source: Source) -> Report | None:
            with closing(Crawler(components.crawl_context, progress, stopped)) as crawler:
                return crawls.run(crawler, source, CrawlRequest(accept_removals=accept_removals))

        threads = ThreadPoolExecutor(MAX_CRAWLS, "crawl")
        try:
            crawled = [source for source in chosen.values() if source.kind != Kind.IMPORT]
            reports = list(filter(None, threads.map(crawl_one, crawled)))
        finally:
            stopping.set()
            threads.shutdown(cancel_futures=True)
    if wait:
        finish_tasks(components, chosen.keys(), progress)
    for report in reports[-1:]:
        report.plugins = components.plugins.problems()
    return reports


def _source(context: Context, text: str | Source) -> Source:
    if isinstance(text, Source):
        return text
    if named := [source for source in context.catalog.sources.all() if text in (source.name, source.address)]:
        return named[0]
    if "/" not in text and not os.path.exists(text):
        raise NotFound(msg('There is no source or folder named "{name}".', name=text), Advice("list_sources"))
    return add(context, text, {})


@admin_only
def issue_token(context: Context, source: Source) -> str:
    """The one before it stops working."""
    if source.kind not in TREES:
        raise UsageError(
            msg('"{name}" is not an FTP server or a folder, so no agent can watch it.', name=source.name)
        )
    context.audit("token", source.name)
    return context.catalog.agents.issue_token(source.id)


def source_of_token(context: Context, token: str) -> Source | None:
    id = context.catalog.agents.source_of(token)
    return context.catalog.sources.get(id) if id else None


def report_changes(context: Context, source: Source, changes: Changes) -> None:
    """`source` is the one that the agent's token is good for."""
    from xunmi.sources.folder.watch import as_message  # watchdog is slow to load.

    with context.catalog.database.transaction(CHANGE_EVENTS):
        context.catalog.change_events.put(source.id, [None] if changes.everything else changes.folders)
        context.catalog.agents.note(source.id, time.time(), changes.problem and as_message(changes.problem))


class Crawls:
    """Servers, other sources and changes each have their own slots, so that none waits behind another."""

    def __init__(self, components: Components) -> None:
        self._components = components
        self._servers = _Slots(
            lambda: max(_CRAWLS_ON_ONE_MACHINE, components.cluster.size if components.cluster else 0),
            _SECONDS_UNTIL_STALLED_ON_A_CLUSTER if components.settings.cluster else _SECONDS_UNTIL_STALLED,
        )
        self._others = _Slots(lambda: _CRAWLS_ON_ONE_MACHINE)
        self._changes = _Slots(lambda: _CRAWLS_ON_ONE_MACHINE)

    def run(self, crawler: Crawler, source: Source, request: CrawlRequest) -> Report | None:
        """Once there is room, here or on the cluster. `crawler` gives only its progress and when to stop."""
        crawl_context, is_server = self._components.crawl_context, source.kind in _SAME_EVERYWHERE
        crawler.close()
        with (self._servers if is_server else self._others).slot(crawl_context.workers, crawler) as activity:
            progress, stopped = activity.progress, crawler.stopped
            if is_server and (cluster := self._components.cluster):
                from xunmi.services.remote_crawling import crawl_remotely

                return crawl_remotely(self._components, cluster, source, request, progress, stopped)
            with closing(Crawler(replace(crawl_context, workers=activity), progress, stopped)) as own:
                return own.crawl(source, request)

    def run_changes(self, crawler: Crawler, source: Source, request: CrawlRequest) -> Report | None:
        """By `crawler` itself, which may still have its connections.

        It reports no activity, so changes that take long count as stalled, and hold up no others.
        """
        with self._changes.slot(self._components.crawl_context.workers, crawler):
            return crawler.crawl(source, request)


class _Slots:
    def __init__(
        self, size: Callable[[], int], seconds_until_stalled: float = _SECONDS_UNTIL_STALLED
    ) -> None:
        self._size = size
        self._seconds_until_stalled = seconds_until_stalled
        self._running: set[_Activity] = set()
        self._changed = threading.Condition()
        # Of hundreds that wait, only the one that holds this keeps counting.
        self._next_in_line = threading.Lock()

    @contextmanager
    def slot(self, workers: Workers, crawler: Crawler) -> Iterator["_Activity"]:
        while not self._next_in_line.acquire(timeout=_SECONDS_BETWEEN_STOP_CHECKS):
            _give_way(crawler)
        try:
            while not self._has_room():
                with self._changed:
                    self._changed.wait(_SECONDS_BETWEEN_COUNTS)
                _give_way(crawler)
            self._running.add(activity := _Activity(workers, crawler.progress))
        finally:
            self._next_in_line.release()
        try:
            yield activity
        finally:
            self._running.remove(activity)
            with self._changed:
                self._changed.notify()

    def _has_room(self) -> bool:
        size, running = self._size(), self._running.copy()
        working = sum(not each.is_stalled(self._seconds_until_stalled) for each in running)
        return working < size and len(running) < max(size, MAX_WITH_STALLED)


def _give_way(crawler: Crawler) -> None:
    if crawler.stopped():
        raise InterruptedError


class _Activity:
    """Stands between a crawl and its workers and progress, to tell whether it is getting anywhere."""

    def __init__(self, workers: Workers, progress: Progress) -> None:
        self._workers = workers
        self._progress = progress
        self._batches: set[object] = set()
        self._position: tuple[str, int] | None = None
        self._moved = time.monotonic()

    def is_stalled(self, seconds: float) -> bool:
        return not self._batches and time.monotonic() - self._moved > seconds

    def progress(self, report: Report) -> None:
        if (position := (report.stage, report.done)) != self._position:
            self._position, self._moved = position, time.monotonic()
        self._progress(report)

    @property
    def size(self) -> int:
        return self._workers.size

    def submit(
        self, function: Callable[[Sequence[In]], Sequence[Out]], items: Sequence[In]
    ) -> Future[list[Out | Failure]]:
        self._batches.add(batch := self._workers.submit(function, items))
        batch.add_done_callback(self._finish)
        return batch

    def close(self) -> None:
        """The workers are not this crawl's own."""

    def _finish(self, batch: object) -> None:
        self._moved = time.monotonic()
        self._batches.discard(batch)
