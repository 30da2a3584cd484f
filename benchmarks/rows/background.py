"""Searching while `serve` does its background tasks."""

from collections.abc import Iterator
from contextlib import suppress

import psutil

from benchmarks.harness.errors import Failed, installed
from benchmarks.harness.figures import Figure, middle, number, ours
from benchmarks.harness.home import Home, Server, new_home, scratch_folder
from benchmarks.harness.load import CLIENTS, Load
from benchmarks.harness.options import Options
from benchmarks.harness.processes import wait_until
from benchmarks.inputs.homes import passage_pool, passage_records, word_queries
from benchmarks.inputs.scans import photos
from xunmi import Engine
from xunmi.services.tasks import backlog

_PHOTOS = 8
# After so many CPU seconds, the workers have loaded their models and are at work.
_WARM = 3.0


def searching(options: Options) -> Iterator[Figure]:
    """Search the passages of --texts while the server does OCR, or makes their vectors, against idle."""
    installed("wrk")
    passages = passage_records(options).home(options)
    with scratch_folder(options) as folder, new_home(options, copy_of=passages) as home:
        for count, page in enumerate(photos(passage_pool(options), _PHOTOS)):
            (folder / f"{count}.jpg").write_bytes(page.jpeg)
        home.run("crawl", folder, "--no-wait")
        yield _compared(options, home, "OCR")
    with new_home(options, copy_of=passages) as home:
        home.run("semantic", "enable", "--no-wait", *filter(None, [options.model]))
        yield _compared(options, home, "vector work")


def _compared(options: Options, original: Home, work: str) -> Figure:
    idle, during, cores = middle(
        [_run(options, original) for _ in range(options.runs)], lambda run: run[1].p99 / run[0].p99
    )
    note = (
        f"{CLIENTS} clients; p99 {number(during.p99)} ms against {number(idle.p99)}, "
        f"{during.rate:,.0f} queries/s against {idle.rate:,.0f}; the tasks had {cores:.2f} cores"
    )
    return Figure(f"Search p99 during {work}", "× idle", ours(during.p99 / idle.p99), limit=2, note=note)


def _run(options: Options, original: Home) -> tuple[Load, Load, float]:
    """The same server is idle while all sources are paused."""
    queries = word_queries(options)
    with new_home(options, copy_of=original) as home, Engine(home.path) as engine:
        catalog = engine.context().catalog

        def pause(paused: bool) -> None:
            for source in catalog.sources.all():
                catalog.crawl_control.pause(source.id, paused)

        pause(True)
        with home.serving() as server:
            wait_until(lambda: bool(catalog.facts["task kinds"]), step=0.2)
            server.load(queries, min(options.seconds, 3))
            idle = server.load(queries, options.seconds)
            pause(False)
            wait_until(lambda: _cpu_of_workers(server) > _WARM, step=0.2)
            before = _cpu_of_workers(server)
            during = server.load(queries, options.seconds)
            if not backlog(engine.context()):
                raise Failed("the tasks ended before the load; give fewer --seconds")
            return idle, during, (_cpu_of_workers(server) - before) / during.seconds


def _cpu_of_workers(server: Server) -> float:
    seconds = 0.0
    for child in psutil.Process(server.pid).children():
        with suppress(psutil.Error):
            if any(word.endswith("child.py") for word in child.cmdline()):
                seconds += sum(child.cpu_times()[:2])
    return seconds
