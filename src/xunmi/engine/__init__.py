"""The Python API, on which the command line and the web application rest."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Self, TypeVar, Unpack

from msgspec.structs import replace

from xunmi.catalog.opening import is_empty
from xunmi.catalog.queue import Job
from xunmi.catalog.site_data import WordList
from xunmi.engine.addresses import parse_source
from xunmi.engine.options import SourceChanges
from xunmi.engine.parts import Parts
from xunmi.engine.registration import register, unregister
from xunmi.errors import DiskFull, IndexDamaged, NotFound, UsageError
from xunmi.model.content import Record
from xunmi.model.results import Folder, Mode, Order, Results, Sort
from xunmi.model.source import TREES, Kind, Source, SourceSummary
from xunmi.model.status import HideResult, Progress, Report, unwatched
from xunmi.model.users import ADMINISTRATOR, COMMAND_LINE, Viewer
from xunmi.plugins import PluginSummary
from xunmi.search.request import Request

if TYPE_CHECKING:
    from xunmi.engine.backups.saving import Backup
    from xunmi.engine.doctor import DoctorReport
    from xunmi.engine.people import People
    from xunmi.engine.tracing import Trace
    from xunmi.search.analyze import Analysis

_T = TypeVar("_T")
_SETUP_SECONDS = 7 * 86_400


class Engine:
    """One home. Any number of engines, commands and servers may use the same home at once.

    `home` defaults to `XUNMI_HOME`, then to the platform's data folder. Problems raise `XunmiError`.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self.parts = Parts(home)
        self._catalog = self.parts.catalog
        self._caught_up = False

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def close(self) -> None:
        self.parts.close()

    def add(self, source: str | os.PathLike[str], **choices: Unpack[SourceChanges]) -> Source:
        """Add a source, or update the one with that name, or with that address and login."""
        typed = parse_source(os.fspath(source), self.parts.plugins, self._catalog.sources.all())
        self._caught_up = False  # What lies inside it in other sources has to be indexed again.
        return register(self._catalog, typed, choices, COMMAND_LINE)

    def sources(self) -> list[SourceSummary]:
        from xunmi.engine.summaries import summarize

        return [summarize(self.parts, source) for source in self._catalog.sources.all()]

    def remove(self, name: str) -> int:
        """Remove a source with its entries, and return how many of those could be found."""
        source = self._catalog.sources.named(name)
        with self.parts.indexing():
            count = self._catalog.entries.count_searchable(source.id)
            unregister(self._catalog, self.parts.plugins, source, COMMAND_LINE)
        return count

    def hide(self, address: str, *, copies: bool = False) -> HideResult:
        """Take an entry or a folder out of every route, erase its text, and keep it out.

        It is out of sight at once; erasing takes as long as `reindex`. `copies` hides identical ones too.
        """
        from xunmi.engine.hiding import address_meant, erase, hide

        with self.parts.indexing() as follower:
            hiding = hide(self._catalog, address_meant(self.parts, address), COMMAND_LINE, copies=copies)
            erase(self._catalog, follower)
        return hiding

    def unhide(self, address: str) -> None:
        """The next crawl or import brings it back."""
        from xunmi.engine.hiding import address_meant, unhide

        unhide(self._catalog, address_meant(self.parts, address), COMMAND_LINE)

    @property
    def users(self) -> "People":
        from xunmi.engine.people import People

        return People(self._catalog, COMMAND_LINE)

    def setup_key(self) -> str | None:
        """For the one-time link that makes the first administrator; None once there is one."""
        accounts = self._catalog.accounts
        with self._catalog.database.transaction():
            accounts.withdraw_setup_links()
            return None if accounts.has_administrator() else accounts.issue("setup", 0, _SETUP_SECONDS)

    def crawl(
        self,
        *sources: str | os.PathLike[str] | Source,
        accept_removals: bool = False,
        progress: Progress = unwatched,
    ) -> list[Report]:
        """Visit everything in these sources, or in all, and return once it can be found.

        A new address is added. A source that cannot be read raises nothing: its report has the `problem`.
        Raises `HomeError` before the disk is full.
        """
        from xunmi.crawl.context import CrawlRequest
        from xunmi.crawl.crawler import Crawler
        from xunmi.engine.crawling import MAX_CRAWLS, Crawls

        chosen = {source.id: source for source in map(self._source, sources or self._catalog.sources.all())}
        self.parts.disk_space.check()
        for source in chosen.values():
            if accept_removals and source.status.held:
                self._catalog.audit.note(COMMAND_LINE, "accept-removals", source.name)
        stopping, crawls = threading.Event(), Crawls(self.parts)
        with self.parts.indexing(progress) as follower:

            def stopped() -> bool:
                follower.check()
                self.parts.disk_space.check()
                return stopping.is_set()

            def crawl_one(source: Source) -> Report | None:
                with closing(Crawler(self.parts.crawl_context, progress, stopped)) as crawler:
                    return crawls.run(crawler, source, CrawlRequest(accept_removals=accept_removals))

            threads = ThreadPoolExecutor(MAX_CRAWLS, "crawl")
            try:
                crawled = [source for source in chosen.values() if source.kind != Kind.IMPORT]
                reports = list(filter(None, threads.map(crawl_one, crawled)))
            finally:
                stopping.set()
                threads.shutdown(cancel_futures=True)
        for report in reports[-1:]:
            report.plugins = self.parts.plugins.problems()
        return reports

    def search(
        self,
        query: str,
        *,
        mode: Mode = "smart",
        sort: Sort = "relevance",
        offset: int = 0,
        limit: int = 10,
        facets: bool = False,
        group: bool = False,
        explain: bool = False,
        viewer: Viewer = ADMINISTRATOR,
    ) -> Results:
        """Raises `QueryError` for a query that is wrong."""
        request = Request(query, mode, sort, offset, limit, facets, group, explain)
        results = self._answer(lambda: self.parts.searcher.search(request, viewer))
        return results if self._caught_up else replace(results, incomplete=True)

    def suggest(self, query: str, *, viewer: Viewer = ADMINISTRATOR) -> list[str]:
        """Ways to complete what has been typed so far."""
        return self._answer(lambda: self.parts.searcher.complete(query, viewer))

    def analyze(self, text: str) -> "Analysis":
        from xunmi.search.analyze import analyze_text

        return analyze_text(text, self.parts.searcher.vocabulary())

    def browse(
        self,
        source: str,
        path: str = "/",
        *,
        order: Order = "name",
        offset: int = 0,
        limit: int = 1000,
        viewer: Viewer = ADMINISTRATOR,
    ) -> Folder:
        from xunmi.engine.browsing import browse

        return browse(self._catalog, self.parts.scope(viewer), source, path, order, offset, limit)

    def import_file(
        self,
        file: str | os.PathLike[str],
        *,
        name: str | None = None,
        audience: str | None = None,
        progress: Progress = unwatched,
    ) -> Report:
        """Load JSON Lines or CSV into the source `name`, or the file's own. Returns once all can be found."""
        from xunmi.engine.transfer.importing import Import

        def while_there_is_room(report: Report) -> None:
            progress(report)
            self.parts.disk_space.check()

        started = time.monotonic()
        self.parts.disk_space.check()
        with self.parts.indexing(progress, in_bulk=True):
            report = Import(self.parts.crawl_context, Path(file), name, audience, while_there_is_room).run()
        report.plugins = self.parts.plugins.problems()
        report.seconds = round(time.monotonic() - started, 2)
        return report

    def export(self, name: str | None = None) -> Iterator[Record]:
        """Every entry of one source, or of all, that can be found."""
        from xunmi.engine.transfer.exporting import export

        return export(self._catalog, name)

    def why(self, address: str) -> "Trace":
        """Whether a web address or a file is indexed and, if not, what stopped it."""
        from xunmi.engine.tracing import trace

        return trace(self.parts, address)

    def plugins(self) -> list[PluginSummary]:
        return self.parts.plugins.summaries()

    def reindex(self, *, progress: Progress = unwatched) -> Report:
        """Build the index anew from the catalog. Searches go on meanwhile, on the old one."""
        started = time.monotonic()
        self.parts.repair_index()
        self.parts.disk_space.check_for_rebuild()
        with self.parts.indexing(progress):
            self._catalog.queue.put(Job.REBUILD)
        entries, seconds = self._catalog.entries.count_searchable(), round(time.monotonic() - started, 2)
        return Report("index", "rebuilding", entries, entries=entries, seconds=seconds)

    def doctor(self, *, progress: Progress = unwatched) -> "DoctorReport":
        """Check the catalog, the stored passwords, the disk and the index, and mend what can be mended."""
        from xunmi.engine.doctor import examine

        return examine(self.parts, progress)

    def backup(self, file: str | os.PathLike[str]) -> "Backup":
        """Copy all that cannot be rebuilt into one private file, the key to the stored passwords too."""
        from xunmi.engine.backups.saving import back_up

        if is_empty(self._catalog.database):  # As when a scheduled job runs without its XUNMI_HOME.
            raise UsageError(f"The home {self.parts.home} is empty, so no backup is written. Check --home.")
        made = back_up(self.parts.home, self._catalog.database, Path(file))
        with suppress(DiskFull):  # A disk that is full or failing is when a backup matters most.
            self._catalog.audit.note(COMMAND_LINE, "backup", made.file)
        return made

    def words(
        self, kind: WordList, *, add: Iterable[str] = (), remove: Iterable[str] = ()
    ) -> tuple[str, ...]:
        """Change the dictionary (a word a line) or the synonyms (a group a line); return its lines."""
        from xunmi.engine.wordlists import change_words

        add, remove = ([lines] if isinstance(lines, str) else list(lines) for lines in (add, remove))
        if add or remove:
            with self.parts.indexing():
                change_words(self.parts, kind, add, remove)
            self._catalog.audit.note(COMMAND_LINE, "words", kind)
        return self._catalog.words.lines(kind)

    def token(self, name: str) -> str:
        """A new token for the source's agent. The one before it stops working."""
        source = self._catalog.sources.named(name)
        if source.kind not in TREES:
            raise UsageError(f'"{name}" is not an FTP server or a folder, so no agent can watch it.')
        self._catalog.audit.note(COMMAND_LINE, "token", name)
        return self._catalog.agents.issue_token(source.id)

    def _source(self, meant: str | os.PathLike[str] | Source) -> Source:
        if isinstance(meant, Source):
            return meant
        text = os.fspath(meant)
        if named := [
            source for source in self._catalog.sources.all() if text in (source.name, source.address)
        ]:
            return named[0]
        if "/" not in text and not os.path.exists(text):
            raise NotFound(
                f'There is no source or folder named "{text}". List the sources with: xunmi sources'
            )
        return self.add(text)

    def _answer(self, ask: Callable[[], _T]) -> _T:
        """From an index that has been brought up to date, and rebuilt if it turns out to be damaged."""
        if not self._caught_up:
            with suppress(DiskFull):  # What the index has can be found all the same.
                self.parts.catch_up()
                self._caught_up = True
        try:
            return ask()
        except IndexDamaged:
            self.parts.settle()
            return ask()
