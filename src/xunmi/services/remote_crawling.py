"""Crawling a source on a worker of the cluster, with the same `Crawler` as here.

The two sides meet in the catalog. Whoever asks for the crawl holds a lease, and the worker stops once
that is free: after Ctrl-C, a pause or a kill alike. A worker that dies is replaced by Dask, and the crawl
goes on from the marks on the entries.
"""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import tzinfo

import distributed
from msgspec import Struct

from xunmi.catalog.database import holding, is_held
from xunmi.crawl.context import CrawlRequest
from xunmi.crawl.crawler import Crawler
from xunmi.errors import HomeError, Unreachable
from xunmi.messages import msg
from xunmi.model.source import Source
from xunmi.model.status import Progress, Report, unwatched
from xunmi.model.timezones import portable_time_zone
from xunmi.services.components import Components
from xunmi.settings import Settings
from xunmi.workers.cluster import Cluster
from xunmi.workers.dask_worker import WorkerContext, plugins_from

_SECONDS_BETWEEN_LOOKS = 0.25
_lock = threading.Lock()
_crawls_by_worker: Counter[str | None] = Counter()


class _Access(Struct, frozen=True):
    """To the catalog and its passwords. It is kept in memory only."""

    settings: Settings
    key: bytes | None
    zone: tzinfo

    def __repr__(self) -> str:
        return "Access()"


def crawl_remotely(
    components: Components,
    cluster: Cluster,
    source: Source,
    request: CrawlRequest,
    progress: Progress,
    stopped: Callable[[], bool],
) -> Report | None:
    """As `Crawler.crawl`."""
    catalog = components.catalog

    def follow() -> None:
        if stopped():
            raise InterruptedError
        control = catalog.crawl_control.all().get(source.id)
        progress((control and control.progress) or Report(source.name))

    # Left to itself, Dask would pile crawls on one worker: a task that waits counts as no load.
    workers = cluster.workers()
    with _lock:
        near = min(workers, key=lambda each: (_crawls_by_worker[each], random.random()), default=None)
        _crawls_by_worker[near] += 1
    try:
        access = _Access(components.settings, catalog.secret_store.key(), portable_time_zone(components.zone))
        with holding(catalog.database.lease(_lease_name(request))):
            return cluster.run(_crawl_here, access, source, request, near=near, idle=follow)
    finally:
        with _lock:
            _crawls_by_worker[near] -= 1


def _lease_name(request: CrawlRequest) -> str:
    return f"order-{request.id}"


def _crawl_here(
    worker_context: WorkerContext, access: _Access, source: Source, request: CrawlRequest
) -> tuple[Report | None, dict[str, str]]:
    distributed.secede()  # type: ignore[no-untyped-call]  # The thread that it frees parses what we fetch.
    try:
        with _shared_components(worker_context, access) as components:
            lease, looked = components.catalog.database.lease(_lease_name(request)), 0.0

            def stopped() -> bool:
                nonlocal looked
                if time.monotonic() - looked > _SECONDS_BETWEEN_LOOKS:
                    if not is_held(lease):
                        return True
                    looked = time.monotonic()
                return False

            if stopped():
                raise HomeError(msg("It sees another catalog, or the crawl was called off."))
            with closing(Crawler(components.crawl_context, unwatched, stopped)) as crawler:
                return crawler.crawl(source, request), components.plugins.take_problems()
    except InterruptedError:
        raise Unreachable(
            msg("The crawl on the cluster stopped, since our connection to the catalog broke.")
        ) from None
    except HomeError as error:
        problem = msg(
            "On the worker {address}: {cause}", address=distributed.get_worker().address, cause=error.message
        )
        raise type(error)(problem, error.advice) from None


_open: dict[tuple[WorkerContext, _Access], Components] = {}
_users: Counter[tuple[WorkerContext, _Access]] = Counter()


@contextmanager
def _shared_components(worker_context: WorkerContext, access: _Access) -> Iterator[Components]:
    """The crawls on one worker share their connections."""
    key = worker_context, access
    with _lock:
        if key not in _open:
            home = plugins_from(worker_context).home
            _open[key] = Components(home, access.settings, access.key, access.zone)
        _users[key] += 1
    try:
        yield _open[key]
    finally:
        with _lock:
            _users[key] -= 1
            if not _users[key]:
                del _users[key]
                _open.pop(key).close()
