"""Several sources on one web server ask it no harder than one would."""

import threading
import time
from itertools import pairwise

import pytest

from tests.driving import eventually, paths, started
from tests.servers.web import Reply, page, web_server
from xunmi.crawl.web.dispatch import SECONDS_A_TURN

DELAY = 0.1


def sections(count, moments, told):
    """A busy machine may note a page late. But none is asked for before robots.txt has been `told`."""

    def noted(body):
        return lambda handler: moments.append((time.monotonic(), handler.path[1])) or body

    rules = Reply(f"User-agent: *\nCrawl-delay: {DELAY}", type="text/plain")
    pages = {"/robots.txt": lambda _: told.append(time.monotonic()) or rules}
    for section in "ab":
        pages[f"/{section}/"] = noted(page(section, *map(str, range(count))))
        pages |= {f"/{section}/{n}": noted(page(f"{section} word{n}")) for n in range(count)}
    return pages


def test_the_crawl_delay_holds_across_sources(engine):
    moments, told = [], []
    with web_server(sections(10, moments, told)) as site:
        began = time.monotonic()
        engine.crawl(engine.add(f"{site.url}/a/", name="a"), engine.add(f"{site.url}/b/", name="b"))
    assert len(paths(engine)) == len(moments) == 22
    # On a very busy machine, a turn may also run out of time.
    run_out = (moments[-1][0] - began) // SECONDS_A_TURN
    assert 1 <= sum(one != other for (_, one), (_, other) in pairwise(moments)) <= 1 + 2 * run_out
    assert moments[-1][0] - told[0] > 22 * DELAY


@pytest.mark.unclustered
def test_a_long_crawl_lets_another_have_its_turns(monkeypatch, engine):
    monkeypatch.setattr("xunmi.crawl.web.dispatch.SECONDS_A_TURN", 0.3)
    # A turn ends once what was asked for is answered, which by default could be all of these pages.
    monkeypatch.setattr("xunmi.crawl.web.dispatch._FIRST_SHARE", 2)
    moments, told, locks = [], [], engine.context().catalog.host_locks
    pages = sections(25, moments, told)

    def once_both_have_begun(handler, rules=pages["/robots.txt"]):
        eventually(lambda: told or locks.wanted(1) or locks.wanted(2))
        return rules(handler)

    with web_server(pages | {"/robots.txt": once_both_have_begun}) as site:
        engine.crawl(engine.add(f"{site.url}/a/", name="a"), engine.add(f"{site.url}/b/", name="b"))
    assert len(paths(engine)) == len(moments) == 52
    assert sum(one != other for (_, one), (_, other) in pairwise(moments)) > 1
    assert moments[-1][0] - told[0] > 52 * DELAY


def test_a_killed_crawl_holds_nobody_up(engine, home):
    reached = threading.Event()
    with web_server(
        {"/a/": lambda _: reached.set() or (site.closing.wait() and None), "/b/": page("b")}
    ) as site:
        with started(home, "crawl", f"{site.url}/a/") as process:
            eventually(reached.is_set)
            process.kill()
        engine.crawl(engine.add(f"{site.url}/b/", name="b"))
    assert paths(engine) == ["/b/"]
