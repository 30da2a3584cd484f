"""Previews of PDF pages, and what thumbnails cost the results page."""

import re
import shutil
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

from benchmarks.harness.client import Client
from benchmarks.harness.errors import Absent, Failed, given
from benchmarks.harness.figures import Figure, Side, ours, percentile
from benchmarks.harness.home import new_home
from benchmarks.harness.options import Options

_QUERY = "type:pdf"
_CONNECTIONS_OF_A_BROWSER = 6
_PAUSE = 0.02


def _milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - started)


def _open(client: Client, preview: str) -> None:
    """The page and then its picture, as a browser asks for them."""
    if not (picture := re.search(r'src="\.\.(/picture/[^"]+)"', client.get(preview).decode())):
        raise Failed(f"{preview} shows no picture")
    client.get(picture[1])


def _previews(client: Client) -> list[str]:
    """Of each PDF with text, for the last word of its opening."""
    addresses = []
    for hit in client.json("/api/search", q=_QUERY, limit=1000)["hits"]:
        if words := re.findall(r"[a-z]{4,}|[一-鿿]{2}", re.sub("&.+?;", " ", hit["snippet_html"])):
            found = client.json("/api/search", q=f"{words[-1]} {_QUERY}", limit=1000)["hits"]
            addresses += [each["preview"] for each in found if each["id"] == hit["id"]]
    return addresses


def _results_beside(client: Client, thumbnails: Sequence[str]) -> list[float]:
    def fetch(address: str) -> None:
        with closing(Client(client.origin)) as own, suppress(Failed):  # Not every file can be drawn.
            own.get(address)

    times: list[float] = []
    with ThreadPoolExecutor(_CONNECTIONS_OF_A_BROWSER) as browser:
        asked = [browser.submit(fetch, address) for address in thumbnails]
        while len(times) < 20 or not all(each.done() for each in asked):
            times.append(_milliseconds(partial(client.get, "/", q=_QUERY)))
            time.sleep(_PAUSE)
    return times


def showing(options: Options) -> Iterator[Figure]:
    """The first and a cached preview of each PDF in --documents, and results while thumbnails are made."""
    with new_home(options) as home:
        home.run("add", given(options.documents, "--documents"), "--include", "*.pdf", "--no-ocr")
        home.run("crawl")
        with home.serving() as server:
            client = server.client
            if not (addresses := _previews(client)):
                raise Absent("--documents has no PDF with text")
            hits = client.json("/api/search", q=_QUERY, limit=1000)["hits"]
            cold = _milliseconds(partial(_open, client, addresses[0]))
            first, cached, alone, beside = [], [], [], []
            for _ in range(options.runs):
                shutil.rmtree(home.path / "previews")
                first += [_milliseconds(partial(_open, client, address)) for address in addresses]
                cached += [_milliseconds(partial(_open, client, address)) for address in addresses]
                alone += _results_beside(client, [])
                beside += _results_beside(client, [hit["thumbnail"] for hit in hits if "thumbnail" in hit])
    for work, times, limit in (("First preview of a page", first, 300), ("Cached preview", cached, 20)):
        note = (
            f"median of {len(addresses)} PDFs, with the picture; 95% within {percentile(times, 0.95):.0f} ms"
        )
        yield Figure(work, "ms", ours(statistics.median(times)), limit=limit, note=note)
    yield Figure("First preview after a start", "ms", ours(cold), note="it starts a worker")
    sides = ours(statistics.median(beside)), Side("without", statistics.median(alone))
    yield Figure("Results page while thumbnails are drawn", "ms", *sides, target=0.9)
