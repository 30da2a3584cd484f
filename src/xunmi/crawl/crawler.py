"""Crawling one source of any kind, under its lease, and recording how that ended."""

import time
from collections.abc import Callable
from typing import Any

from xunmi.catalog.database import holding
from xunmi.catalog.edits import SourceChanged
from xunmi.crawl.context import CrawlContext, CrawlRequest, CrawlRun
from xunmi.crawl.files.crawl import FileCrawl
from xunmi.crawl.ocr_need import ocr_need, renew_pending_reasons
from xunmi.crawl.records import crawl_records
from xunmi.errors import LoginRefused, SourceError, XunmiError
from xunmi.messages import msg
from xunmi.model.advice import with_advice
from xunmi.model.certificates import validities
from xunmi.model.source import Kind, Source, Status
from xunmi.model.status import Progress, Report
from xunmi.sources.plugin import open_source, plugin_failure
from xunmi.sources.tree import HasCertificate, HasHostKey, Tree

_SECONDS_BETWEEN_SHOWINGS = 1.0


class Crawler:
    """For one source. Keeps a tree's connections open from one crawl to the next, until it is closed."""

    def __init__(self, crawl_context: CrawlContext, progress: Progress, stopped: Callable[[], bool]) -> None:
        self._crawl_context = crawl_context
        self.progress = progress
        self.stopped = stopped
        self._tree: Tree | None = None
        self._revision = -1

    def crawl(self, source: Source, request: CrawlRequest) -> Report | None:
        """None for scheduled work that another process has done since `source` was read.

        Raises InterruptedError when stopped. A source that cannot be read is a `Report.problem`.
        """
        started = time.monotonic()
        catalog = self._crawl_context.catalog
        report = Report(source.name)

        def give_way() -> None:
            report.stage = msg("waiting for another crawl of this source")
            self.progress(report)
            if self.stopped():
                raise InterruptedError

        with holding(catalog.sources.lease(source.id), give_way):
            now = catalog.sources.get(source.id)
            if request.scheduled and now and now.status.crawled not in (None, source.status.crawled):
                return None
            self._crawl_as_it_changes(source.id, request, report)
        if request.everything:
            report.entries = catalog.entries.count_searchable(source.id)
        report.seconds = round(time.monotonic() - started, 2)
        return report

    def close(self) -> None:
        if self._tree:
            self._tree.close()
        self._tree = None

    def _crawl_as_it_changes(self, source_id: int, request: CrawlRequest, report: Report) -> None:
        catalog = self._crawl_context.catalog
        shown = began = time.monotonic()

        def progress(report: Report) -> None:
            nonlocal shown
            self.progress(report)
            if time.monotonic() - shown >= _SECONDS_BETWEEN_SHOWINGS:
                catalog.crawl_control.show(source_id, report)
                shown = time.monotonic()

        try:
            while source := catalog.sources.get(source_id):
                if source.revision != self._revision:
                    self.close()
                self._revision = source.revision
                run = CrawlRun(self._crawl_context, source, report, progress, self.stopped, request)
                try:
                    return self._attempt(run)
                except SourceChanged:
                    self.close()
                    request = CrawlRequest(True, request.accept_removals, request.scheduled)
            name = report.source
            report.problem = msg('The source "{name}" was removed while it was being crawled.', name=name)
        finally:
            if shown != began:
                catalog.crawl_control.show(source_id, None)

    def _crawl_by_kind(self, run: CrawlRun) -> None:
        source = run.source
        if source.kind == Kind.WEB:
            from xunmi.crawl.web.crawl import WebCrawl  # aiohttp is slow to load.

            WebCrawl(run).crawl()
            return
        try:
            if source.kind == Kind.RECORDS:
                crawl_records(run, self._open(source))
            else:
                self._tree = self._tree or self._open(source)
                try:
                    crawl = FileCrawl(run, self._tree)
                finally:
                    if isinstance(self._tree, HasHostKey) and not source.options.pin:
                        run.catalog.sources.pin(source, self._tree.host_key())
                if isinstance(self._tree, HasCertificate) and (shown := self._tree.pinned_certificate()):
                    for validity in validities(shown):
                        run.catalog.home_state.put("certificate", validity, source.options.pin or "")
                crawl.crawl()
        except (XunmiError, InterruptedError):
            raise
        except Exception as error:
            raise plugin_failure(run.plugins, source, error) from error

    def _open(self, source: Source) -> Any:
        context = self._crawl_context
        return open_source(context.plugins, source, context.catalog.sources.login(source), context.home)

    def _attempt(self, run: CrawlRun) -> None:
        source, report = run.source, run.report
        if source.status.login_refused:
            report.problem = with_advice(source.status.problem or "", source.status.advice)
            return
        refused, problem, advice = False, None, None
        try:
            renew_pending_reasons(run)
            self._crawl_by_kind(run)
            if run.request.everything and (need := ocr_need(run.catalog, source)):
                report.notes.append(with_advice(*need))
            problem = report.problem
        except SourceError as error:
            self.close()
            problem, advice = error.message, error.advice
            report.problem, report.held = error.at_terminal(), source.status.held
            refused = isinstance(error, LoginRefused) and source.user is not None
        whole = run.request.everything or source.status.crawled is None or report.problem
        crawled = time.time() if whole else source.status.crawled
        status = Status(crawled, problem, report.held, refused, run.catalog.queue.last(), advice)
        if status != source.status:
            run.catalog.sources.set_status(source, status)
