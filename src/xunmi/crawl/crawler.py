"""Crawling one source of any kind, under its lease, and recording how that ended."""

import time
from collections.abc import Callable
from typing import Any

from xunmi.catalog.database import wait_for
from xunmi.catalog.edits import SourceChanged
from xunmi.crawl.records import crawl_records
from xunmi.crawl.run import Order, Run, Surroundings
from xunmi.crawl.trees.crawl import TreeCrawl
from xunmi.errors import LoginRefused, SourceError, XunmiError
from xunmi.model.progress import Progress, Report
from xunmi.model.source import Kind, Source, Status
from xunmi.sources.protocols import open_source, plugin_failure
from xunmi.sources.tree import Tree

_SECONDS_BETWEEN_SHOWINGS = 1.0


class Crawler:
    """For one source. Keeps a tree's connections open from one crawl to the next, until it is closed."""

    def __init__(self, around: Surroundings, progress: Progress, stopped: Callable[[], bool]) -> None:
        self._around = around
        self.progress = progress
        self.stopped = stopped
        self._tree: Tree | None = None
        self._revision = -1

    def crawl(self, source: Source, order: Order) -> Report | None:
        """None for scheduled work that another process has done since `source` was read.

        Raises InterruptedError when stopped. A source that cannot be read is a `Report.problem`.
        """
        started = time.monotonic()
        catalog = self._around.catalog
        report = Report(source.name)

        def give_way() -> None:
            report.stage = "waiting for another crawl of this source"
            self.progress(report)
            if self.stopped():
                raise InterruptedError

        wait_for(lease := catalog.sources.lease(source.id), give_way)
        try:
            now = catalog.sources.get(source.id)
            if order.scheduled and now and now.status.crawled not in (None, source.status.crawled):
                return None
            self._crawl_as_it_changes(source.id, order, report)
        finally:
            lease.release()
        if order.everything:
            report.entries = catalog.entries.count_searchable(source.id)
        report.seconds = round(time.monotonic() - started, 2)
        return report

    def close(self) -> None:
        if self._tree:
            self._tree.close()
        self._tree = None

    def _crawl_as_it_changes(self, source_id: int, order: Order, report: Report) -> None:
        catalog = self._around.catalog
        shown = began = time.monotonic()

        def progress(report: Report) -> None:
            nonlocal shown
            self.progress(report)
            if time.monotonic() - shown >= _SECONDS_BETWEEN_SHOWINGS:
                catalog.helm.show(source_id, report)
                shown = time.monotonic()

        try:
            while source := catalog.sources.get(source_id):
                if source.revision != self._revision:
                    self.close()
                self._revision = source.revision
                try:
                    return self._attempt(Run(self._around, source, report, progress, self.stopped, order))
                except SourceChanged:
                    order = Order(True, order.accept_removals, order.scheduled)
            report.problem = f'The source "{report.source}" was removed while it was being crawled.'
        finally:
            if shown != began:
                catalog.helm.show(source_id, None)

    def _crawl_by_kind(self, run: Run) -> None:
        around, source = self._around, run.source
        if source.kind == Kind.WEB:
            from xunmi.crawl.sites.crawl import SiteCrawl  # aiohttp is slow to load.

            SiteCrawl(run).crawl()
            return
        try:
            opened: Any = self._tree or open_source(
                around.plugins, source, around.catalog.sources.login(source), around.home
            )
            if source.kind == Kind.RECORDS:
                crawl_records(run, opened)
            else:
                self._tree = opened
                TreeCrawl(run, opened).crawl()
        except (XunmiError, InterruptedError):
            raise
        except Exception as error:
            raise plugin_failure(around.plugins, source, error) from error

    def _attempt(self, run: Run) -> None:
        source, report = run.source, run.report
        if source.status.login_refused:
            report.problem = source.status.problem
            return
        refused = False
        try:
            self._crawl_by_kind(run)
        except SourceError as error:
            self.close()
            report.problem, report.held = str(error), source.status.held
            refused = isinstance(error, LoginRefused) and source.user is not None
        whole = run.order.everything or source.status.crawled is None or report.problem
        crawled = time.time() if whole else source.status.crawled
        status = Status(crawled, report.problem, report.held, refused, self._around.catalog.queue.last())
        if status != source.status:
            self._around.catalog.sources.set_status(source, status)
