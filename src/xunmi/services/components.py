"""Wires up the components of one home, each when it is first needed."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import tzinfo
from functools import cached_property
from typing import TYPE_CHECKING

from xunmi.catalog import Catalog, open_database
from xunmi.catalog.database import is_held
from xunmi.catalog.migrations import upgrade
from xunmi.catalog.secrets import SecretStore
from xunmi.catalog.sqlite import FILE
from xunmi.crawl.context import CrawlContext
from xunmi.errors import CatalogDamaged, HomeError, ModelError, UsageError, require
from xunmi.hooks import IndexEngine, ResultFormat
from xunmi.index import HasDeadline, Index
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
from xunmi.messages import msg
from xunmi.model.status import Appearance, Progress, Report, unwatched
from xunmi.model.timezones import find_time_zone, portable_time_zone, use_time_zone
from xunmi.plugins import Plugins, plugins_of
from xunmi.search.query_statistics import QueryStatistics
from xunmi.services.disk_space import DiskSpace
from xunmi.settings import (
    CHANGEABLE,
    EMBEDDED,
    Settings,
    Value,
    find_home,
    fixed_settings,
    load_settings,
    overlaid,
    unusable_home,
)
from xunmi.workers import Workers, ZonedWorkers
from xunmi.workers.local import LocalWorkers

if TYPE_CHECKING:
    from xunmi.auth import Authenticator
    from xunmi.auth.external import ExternalAccounts
    from xunmi.search.nearness import Nearness
    from xunmi.search.searcher import Searcher
    from xunmi.services.batches import BatchKind
    from xunmi.services.page_rendering import Renderer
    from xunmi.services.tasks import TaskKind
    from xunmi.workers.cluster import Cluster

BACKUPS = "backups"
"""The folder of the home for the backups that are made before an upgrade."""
TRIAL_PREFIX = "trial-"
"""Of the folder in the home in which a source is tried before it is saved."""
RESTORING = ".xunmi-restoring"
"""This is in the home from the start of a restore to its end. No engine opens a home that has it."""

_log = logging.getLogger(__name__)


def open_index(plugins: Plugins, settings: Settings, catalog: int) -> Index:
    engines = {engine.scheme: engine for _, engine in plugins.collect("xunmi_engines", IndexEngine)[::-1]}
    scheme = settings.index.partition(":")[0]
    if scheme not in engines:
        known = ", ".join(engines)
        raise UsageError(
            msg('There is no index engine "{name}". There is: {known}.', name=scheme, known=known)
        )
    index: Index = engines[scheme].open(settings, plugins.home, catalog)
    return index


class Components:
    def __init__(
        self,
        home: str | os.PathLike[str] | None,
        settings: Settings | None = None,
        key: bytes | None = None,
        zone: tzinfo | None = None,
    ) -> None:
        """`settings`, `key` and `zone` stand in for the home's own."""
        self.home = find_home(home)
        if (self.home / RESTORING).exists():
            raise HomeError(
                msg(
                    "A restore into {home} has not ended. Unless it still runs, run it again.", home=self.home
                )
            )
        refuse_newer_index(newest_format(self.home))
        self.settings = self._own_settings = settings or load_settings(self.home)
        self.fixed_settings = dict.fromkeys(CHANGEABLE, "file") if settings else fixed_settings(self.home)
        self._stored_settings: dict[str, Value] = {}
        self.had_meaning = True
        """Whether search by meaning was enabled when the settings were last refreshed."""
        self._refreshing = threading.Lock()
        # For each component that has copied a setting which may change, how it is given the new one.
        self._on_settings: dict[str, Callable[[Settings], None]] = {}
        if self.settings.catalog == EMBEDDED and newest_format(self.home) and not (self.home / FILE).exists():
            raise CatalogDamaged(
                msg(
                    "{home} has an index, but its {file} is gone. Put that back, or bring a backup back "
                    "with xunmi restore. To start afresh, delete {index}.",
                    home=self.home,
                    file=FILE,
                    index=self.home / FOLDER,
                )
            )
        self._closing = ExitStack()
        self.catalog = Catalog(open_database(self.home, self.settings.catalog), SecretStore(self.home, key))
        self._closing.callback(self.catalog.close)
        self.zone = zone or find_time_zone(self.settings.time_zone)
        self._zoning = ExitStack()
        self._zoning.enter_context(use_time_zone(self.zone))
        self._closing.callback(self._zoning.close)
        try:
            refuse_newer_index(self.catalog.facts["index format"])
            upgrade(self.catalog.database, self._back_up_before_upgrade, self._convert)
            if not settings:
                self.refresh_settings()
        except BaseException:
            self.close()
            raise
        self.plugins = plugins_of(self.home)
        self.disk_space = DiskSpace(self.home, self.settings, self.catalog.queue)
        self.last_appearance = Appearance()
        self._vector_kinds: tuple[int, tuple[BatchKind, ...]] = 0, ()
        self._renderer: Renderer | None = None
        self._making_renderer = threading.Lock()

    def refresh_settings(self) -> None:
        """Take over the settings that are kept in the catalog. No search asks for them."""
        with self._refreshing:
            self.had_meaning = bool(self.catalog.facts["meaning"])
            stored = self.catalog.home_state.get("settings", dict[str, Value]) or {}
            if stored == self._stored_settings:
                return
            old, self._stored_settings = self.settings, stored
            self.settings = overlaid(self._own_settings, stored, self.fixed_settings)
            if self.settings.time_zone != old.time_zone:
                self.zone = find_time_zone(self.settings.time_zone)
                with self._zoning.pop_all():
                    self._zoning.enter_context(use_time_zone(self.zone))
            for apply in list(self._on_settings.values()):
                apply(self.settings)

    def _follow_settings(self, component: str, apply: Callable[[Settings], None]) -> None:
        with self._refreshing:
            self._on_settings[component] = apply
            apply(self.settings)

    @cached_property
    def task_kinds(self) -> tuple["TaskKind", ...]:
        """The kinds of background task on contents, the most urgent first."""
        from xunmi.services import ocr

        return ocr.kinds(self.plugins)

    def current_task_kinds(self) -> tuple["TaskKind | BatchKind", ...]:
        """Those, and the making of vectors while a model is enabled: openings first, and the rest last."""
        if (stamp := self.catalog.facts["meaning"]) != self._vector_kinds[0]:
            from xunmi.services import embedding

            self._vector_kinds = stamp, embedding.kinds(self)
        return *self._vector_kinds[1][:1], *self.task_kinds, *self._vector_kinds[1][1:]

    def _convert(self, format: int) -> None:
        from xunmi.services.upgrading import convert

        convert(self.catalog, self.home, format)

    def _back_up_before_upgrade(self, format: int) -> None:
        from xunmi.services.backups import back_up

        file = self.home / BACKUPS / f"format-{format}.zip"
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
        if isinstance(index, HasDeadline):
            self._follow_settings("index", lambda settings: index.set_deadline(settings.search_deadline))
        return self._closing.enter_context(closing(index))

    @cached_property
    def result_formats(self) -> list[tuple[str, ResultFormat]]:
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
        unsound = msg("it was missing, outdated or another catalog's")
        return find_damage(self._index, afresh=True) or (None if self.index_is_sound() else unsound)

    def repair_index(self) -> None:
        repair(self.catalog, self._index)

    @cached_property
    def searcher(self) -> "Searcher":
        from xunmi.search.searcher import Searcher  # Loads numpy, which a crawl leaves to its workers.

        return Searcher(self.catalog, self.index, self.plugins, self._load_model)

    def _load_model(self) -> "Nearness":
        from xunmi.search.nearness import Nearness

        models = self.catalog.models.all()
        if not (model := models.get("previous") or models.get("current")):
            raise ModelError(msg("Search by meaning is not enabled."))
        # The other half is for the words.
        nearness = Nearness(self.home, self.catalog, model, self.settings.search_deadline / 2)
        self._follow_settings("model", lambda settings: nearness.set_deadline(settings.search_deadline / 2))
        return nearness

    @property
    def renderer(self) -> "Renderer":
        """Many threads ask at once for a page's thumbnails, and must all get the same workers."""
        from xunmi.services.page_rendering import Renderer

        with self._making_renderer:
            self._renderer = self._renderer or self._closing.enter_context(closing(Renderer(self.home)))
            return self._renderer

    @cached_property
    def authenticator(self) -> "Authenticator":
        from xunmi.auth import Authenticator
        from xunmi.auth.rechecking import Rechecker

        rechecker = self._closing.enter_context(closing(Rechecker(self.catalog, self.external_accounts)))
        authenticator = Authenticator(self.settings, self.catalog, self.external_accounts, rechecker)
        self._follow_settings("authenticator", authenticator.limit_outsiders)
        return authenticator

    @cached_property
    def external_accounts(self) -> "ExternalAccounts":
        from xunmi.auth.external import ExternalAccounts
        from xunmi.auth.providers import Providers

        return ExternalAccounts(self.catalog, Providers(self.catalog, self.plugins))

    @cached_property
    def query_statistics(self) -> QueryStatistics:
        return QueryStatistics(self.catalog.statistics)

    @cached_property
    def cluster(self) -> "Cluster | None":
        if not self.settings.cluster:
            return None
        require("distributed", "dask")
        from xunmi.workers.cluster import Cluster

        return Cluster(self.settings.cluster, self.plugins)

    def choose_workers(self, local: Workers, seconds: float | None = None) -> ZonedWorkers:
        """The cluster if there is one, or else `local`. `seconds` is a longer time limit than usual."""
        if self.cluster:
            return ZonedWorkers(
                self.cluster.allowing(seconds) if seconds else self.cluster,
                lambda: portable_time_zone(self.zone),
            )
        return ZonedWorkers(local, lambda: self.zone)

    @cached_property
    def crawl_context(self) -> CrawlContext:
        workers = self.choose_workers(LocalWorkers(self.settings.processes))
        self._closing.callback(workers.close)
        return CrawlContext(self.home, self.settings, self.catalog, workers, self.plugins)

    def follower(self, *, in_bulk: bool = False) -> Follower:
        from xunmi.services.tasks import planner

        workers, plan_tasks = self.crawl_context.workers, planner(self.catalog, self.current_task_kinds)
        return Follower(self.catalog, self.index, workers, self.plugins, plan_tasks, in_bulk=in_bulk)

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
