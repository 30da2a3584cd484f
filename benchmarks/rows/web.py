"""Crawling a static site from nginx."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from benchmarks.harness.errors import Failed, installed, same
from benchmarks.harness.figures import Figure, median_time, middle, number, ours
from benchmarks.harness.home import Home, Server, new_home
from benchmarks.harness.load import CLIENTS, Load
from benchmarks.harness.options import Options
from benchmarks.harness.processes import wait_until
from benchmarks.harness.profiling import profiled
from benchmarks.inputs.homes import passage_records, word_queries
from benchmarks.peers.programs import scrapy, scrapy_version
from benchmarks.servers.nginx import static_site
from xunmi import Engine

_MAX_CRAWL_LENGTH = 3600
_SECONDS_BETWEEN_LOOKS = 0.5


def crawl(options: Options) -> Iterator[Figure]:
    """Crawl --site until it is searchable, and again unchanged, beside Scrapy."""
    first, again, peer = [], [], []
    with static_site(options.site) as start:
        version = scrapy_version(options.scrapy_python)
        for _ in range(options.runs):
            with new_home(options) as home:
                first.append(home.measure("web crawl", "crawl", start))
                found = home.total("type:html")
                again.append(home.measure("web recrawl", "crawl"))
                found_again = home.total("type:html")
            timing, pages = scrapy(options.scrapy_python, start)
            peer.append(timing)
            same("pages", Xunmi=found, again=found_again, Scrapy=pages)
    for work, runs, target in (("Crawl a site", first, 4), ("Recrawl it, unchanged", again, 20)):
        sides = median_time("Xunmi", runs), median_time("Scrapy", peer)
        yield Figure(work, "s", *sides, target, note=f"{pages:,} pages; Scrapy {version}")


def busy(options: Options) -> Iterator[Figure]:
    """Search the passages of --texts while the server crawls --site, against idle."""
    installed("wrk")
    runs: list[tuple[Load, Load]] = []
    with static_site(options.site) as start:
        queries, passages = word_queries(options), passage_records(options).home(options)
        for _ in range(options.runs):
            with new_home(options, copy_of=passages) as home, home.serving() as server:
                server.load(queries, min(options.seconds, 5))
                idle = server.load(queries, options.seconds)
                runs.append((idle, _during_crawl(home, server, start, queries)))
                if not (entries := server.total("source:site")):
                    raise Failed("the crawl found nothing")
    idle, during = middle(runs, lambda run: run[1].p99 / run[0].p99)
    note = (
        f"{CLIENTS} clients; p99 {number(during.p99)} ms against {number(idle.p99)}, "
        f"{during.rate:,.0f} queries/s against {idle.rate:,.0f}; "
        f"{entries:,} entries searchable after {during.seconds:.0f} s"
    )
    yield Figure("Search p99 during a crawl", "× idle", ours(during.p99 / idle.p99), limit=3, note=note)


def _during_crawl(home: Home, server: Server, start: str, queries: list[str]) -> Load:
    """The load lasts from the crawl's start until all that it found is searchable."""
    with Engine(home.path) as engine:

        def is_done() -> bool:
            site = next(source for source in engine.sources() if source.name == "site")
            return site.state not in ("new", "crawling") and server.total("source:site") >= site.entries

        def has_begun() -> bool:
            return any(source.name == "site" and source.state != "new" for source in engine.sources())

        @contextmanager
        def until_crawled(wrk: int) -> Iterator[None]:
            def watch() -> None:
                while not ended.wait(_SECONDS_BETWEEN_LOOKS):
                    if is_done():
                        with suppress(ProcessLookupError):
                            os.kill(wrk, signal.SIGINT)  # It stops, and reports as usual.
                        return

            ended, watcher = threading.Event(), threading.Thread(target=watch)
            watcher.start()
            try:
                yield
            finally:
                ended.set()
                watcher.join()

        engine.add(start, name="site")
        wait_until(has_begun, step=0.1)
        if is_done():
            raise Failed("the crawl ended before the load began; give a larger site")
        with profiled(home.profiles, "busy", server.pid):
            return server.load(queries, _MAX_CRAWL_LENGTH, until_crawled)
