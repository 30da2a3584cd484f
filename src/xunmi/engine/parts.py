"""The parts of one home, wired together. Each is made when it is first needed."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import tzinfo
from functools import cached_property
from typing import TYPE_CHECKING

from xunmi.catalog import Catalog
from xunmi.catalog.database import is_held
from xunmi.catalog.migrations import upgrade
from xunmi.catalog.opening import open_database
from xunmi.catalog.secrets import SecretStore
from xunmi.catalog.sqlite import FILE
from xunmi.crawl.context import CrawlContext
from xunmi.engine import backups
from xunmi.engine.disk_space import DiskSpace
from xunmi.errors import CatalogDamaged, HomeError, UsageError, XunmiError, require
from xunmi.hooks import IndexEngine, ResultFormat
from xunmi.index import Index
from xunmi.index.follower import Follower
from xunmi.index.repair import (
    FOLDER,
    LEASE,
    find_damage,
    is_own_index,
    newest_format,
    refuse_newer_index,
    repair,
)
from xunmi.model.results import Results
from xunmi.model.status import Progress, Report, unwatched
from xunmi.model.timezones import find_time_zone, portable_time_zone, use_time_zone
from xunmi.model.users import Viewer
from xunmi.plugins import Plugins, plugins_of
from xunmi.search.scope import Scope
from xunmi.settings import EMBEDDED, Settings, find_home, load_settings, unusable_home
from xunmi.workers import ZonedWorkers
from xunmi.workers.local import LocalWorkers

if TYPE_CHECKING:
    from xunmi.search.searcher import Searcher
    from xunmi.workers.cluster import Cluster

_log = logging.getLogger(__name__)


def open_index(plugins: Plugins, settings: Settings, catalog: int) -> Index:
    engines = {engine.scheme: engine for _, engine in plugins.collect("xunmi_engines", IndexEngine)[::-1]}
    scheme = settings.index.partition(":")[0]
    if scheme not in engines:
        raise UsageError(f'There is no index engine "{scheme}". There is: {", ".join(engines)}.')
    index: Index = engines[scheme].open(settings, plugins.home, catalog)
    return index


class Parts:
    def __init__(
        self,
        home: str | os.PathLike[str] | None,
        settings: Settings | None = None,
        key: bytes | None = None,
        zone: tzinfo | None = None,
    ) -> None:
        """`settings`, `key` and `zone` stand in for the home's own."""
        self.home = find_home(home)
        if (self.home / backups.RESTORING).exists():
            raise HomeError(f"A restore into {self.home} has not ended. Unless it still runs, run it again.")
        refuse_newer_index(newest_format(self.home))
        self.settings = settings or load_settings(self.home)
        if self.settings.catalog == EMBEDDED and newest_format(self.home) and not (self.home / FILE).exists():
            raise CatalogDamaged(
                f"{self.home} has an index, but its {FILE} is gone. Put that back, or bring a backup back "
                f"with xunmi restore. To start afresh, delete {self.home / FOLDER}."
            )
        self._closing = ExitStack()
        self.catalog = Catalog(open_database(self.home, self.settings.catalog), SecretStore(self.home, key))
        self._closing.callback(self.catalog.close)
        self.zone = zone or find_time_zone(self.settings.time_zone)
        self._closing.enter_context(use_time_zone(self.zone))
        try:
            refuse_newer_index(self.catalog.facts["index format"])
            upgrade(self.catalog.database, self._back_up_before_upgrade, self._convert)
        except BaseException:
            self.close()
            raise
        self.plugins = plugins_of(self.home)
        self.disk_space = DiskSpace(self.home, self.settings, self.catalog.queue)

    def _convert(self, format: int) -> None:
        from xunmi.engine.upgrading import convert

        convert(self.catalog, self.home, format)

    def _back_up_before_upgrade(self, format: int) -> None:
        from xunmi.engine.backups.saving import back_up

        file = self.home / backups.FOLDER / f"format-{format}.zip"
        _log.warning("The catalog is being upgraded, after a backup to %s", file)
        try:
            file.parent.mkdir(exist_ok=True)
            file.unlink(missing_ok=True)  # From an upgrade that failed, and left the catalog as it was.
        except OSError as error:
            raise unusable_home(self.home, error.strerror) from None
        back_up(self.home, self.catalog.database, file)

    @cached_property
    def _index(self) -> Index:
        index = open_index(self.plugins, self.settings, self.catalog.facts["identity"])
        return self._closing.enter_context(closing(index))

    def result_format(self, name: str) -> ResultFormat:
        offers = {each.name: (plugin, each) for plugin, each in self._result_formats[::-1]}
        if name not in offers:
            raise UsageError(f'format is one of {", ".join(sorted(offers))}, not "{name[:40]}".')
        plugin, chosen = offers[name]

        def render(results: Results) -> bytes:
            with self.plugins.guard(plugin, f"the format {name}"):
                return bytes(chosen.render(results))
            raise XunmiError(f'The plugin "{plugin}" failed. See: xunmi plugins')

        return ResultFormat(name, chosen.media_type, render)

    def media_types(self) -> dict[str, str]:
        """Of the result formats, by name."""
        return {each.name: each.media_type for _, each in self._result_formats[::-1]}

    @cached_property
    def _result_formats(self) -> list[tuple[str, ResultFormat]]:
        return self.plugins.collect("xunmi_result_formats", ResultFormat)

    def close(self) -> None:
        self._closing.close()

    @cached_property
    def index(self) -> Index:
        self.repair_index()
        return self._index

    def index_is_sound(self) -> bool:
        return is_own_index(self.catalog, self._index)

    def index_flaw(self) -> str | None:
        """Reads all of the index."""
        unsound = "it was missing, outdated or another catalog's"
        return find_damage(self._index, afresh=True) or (None if self.index_is_sound() else unsound)

    def repair_index(self) -> None:
        repair(self.catalog, self._index)

    @cached_property
    def searcher(self) -> "Searcher":
        from xunmi.search.searcher import Searcher  # Loads numpy, which a crawl leaves to its workers.

        return Searcher(self.catalog, self.index, self.plugins)

    def scope(self, viewer: Viewer) -> Scope:
        return Scope(self.catalog, self.index, viewer)

    @cached_property
    def cluster(self) -> "Cluster | None":
        if not self.settings.cluster:
            return None
        require("distributed", "dask")
        from xunmi.workers.cluster import Cluster

        return Cluster(self.settings.cluster, self.plugins)

    @cached_property
    def crawl_context(self) -> CrawlContext:
        if self.cluster:
            workers = ZonedWorkers(self.cluster, portable_time_zone(self.zone))
        else:
            workers = ZonedWorkers(LocalWorkers(self.settings.processes), self.zone)
        self._closing.callback(workers.close)
        return CrawlContext(self.home, self.settings, self.catalog, workers, self.plugins)

    def follower(self, *, in_bulk: bool = False) -> Follower:
        return Follower(self.catalog, self.index, self.crawl_context.workers, self.plugins, in_bulk=in_bulk)

    @contextmanager
    def indexing(self, progress: Progress = unwatched, *, in_bulk: bool = False) -> Iterator[Follower]:
        """What is changed inside is indexed meanwhile, and can all be found at the end."""
        with self.follower(in_bulk=in_bulk) as follower:
            yield follower
            report = Report("index", "indexing")
            most = 0

            def show(waiting: int) -> None:
                nonlocal most
                most = max(most, waiting)
                report.stage, report.done, report.waiting = "indexing", most - waiting, waiting
                if rebuilt := self.catalog.facts["rebuilt"]:
                    report.entries = report.entries or self.catalog.entries.count_searchable()
                    report.stage, report.done = "rebuilding", rebuilt
                    report.waiting = max(0, report.entries - rebuilt)
                progress(report)

            follower.settle(show)

    def settle(self, progress: Progress = unwatched) -> None:
        """Return once the index is sound and has all that is queued."""
        self.repair_index()
        with self.indexing(progress):
            pass

    def catch_up(self) -> None:
        """Index what a killed process has left in the queue, unless a living one is at it."""
        if self.index and self.catalog.queue.last() and not is_held(self.catalog.database.lease(LEASE)):
            self.settle()
