"""A wrong Basic password must not lock the account, nor a right one be given up."""

import base64
import threading

import pytest

from tests.servers.web import Reply, page, web_server
from xunmi.crawl.context import CrawlRequest
from xunmi.crawl.crawler import Crawler
from xunmi.model.status import unwatched
from xunmi.sources.web.password_probe import MAX_REFUSALS

INNER = [f"/in/{number}" for number in range(12)]


def behind(password, text):
    """Also opens to the cookie that it hands out."""
    expected = f"Basic {base64.b64encode(f'li:{password}'.encode()).decode()}"

    def answer(handler):
        if handler.headers["Authorization"] == expected or handler.headers["Cookie"] == f"in={password}":
            return Reply(text, headers={"Set-Cookie": f"in={password}; Path=/"})
        return Reply(status=401, headers={"WWW-Authenticate": 'Basic realm="staff"'})

    return answer


def locked(password, word, where=INNER):
    return {path: behind(password, page(f"{word} {path}")) for path in where}


def refusals(site):
    return sum(status == 401 and "Authorization" in headers for _, status, headers in site.requests)


def signed(site, password):
    return site.url.replace("//", f"//li:{password}@")


@pytest.mark.parametrize("open_start", [True, False])
def test_a_changed_password_stops_the_source_and_removes_nothing(open_start, engine):
    def pages(password):
        start = page("hall", *INNER)
        return {"/": start if open_start else behind(password, start)} | locked(password, "inner")

    with web_server(pages("old")) as site:
        assert engine.crawl(signed(site, "old"))[0].ok
        site.pages = pages("new")
        assert 'refused the password for "li"' in engine.crawl()[0].problem
        assert 0 < refusals(site) <= MAX_REFUSALS
        assert 'refused the password for "li"' in engine.crawl()[0].problem
        assert refusals(site) <= MAX_REFUSALS
        assert engine.search("inner").total == len(INNER)
        assert engine.crawl(signed(site, "new"))[0].ok


@pytest.mark.parametrize("open_start", [True, False])
def test_pages_that_refuse_what_another_accepts_have_just_failed(open_start, engine):
    start = page("hall", "/staff/list")
    pages = {
        "/": start if open_start else behind("mine", start),
        "/robots.txt": behind("theirs", ""),
        "/staff/list": behind("mine", page("list", *INNER)),
    }
    with web_server(pages | locked("theirs", "inner")) as site:
        [report] = engine.crawl(signed(site, "mine"))
    assert (report.problem, report.failed) == (None, len(INNER))


def test_another_host_that_refuses_is_asked_without_the_password(engine, tmp_path):
    theirs = {"/": page("lobby", *INNER)} | locked("theirs", "inner")
    with web_server(theirs, "127.0.0.2") as other, web_server({"/": behind("mine", page("own"))}) as site:
        (tmp_path / "seeds.txt").write_text(f"{other.url}/")
        engine.add(signed(site, "mine"), seeds=tmp_path / "seeds.txt")
        [report] = engine.crawl()
    assert (report.problem, report.failed, refusals(other)) == (None, len(INNER), MAX_REFUSALS - 1)


def test_a_crawl_that_goes_on_among_refusing_pages_keeps_the_password(engine):
    go_on = threading.Event()
    stalling = dict.fromkeys(INNER, lambda handler: go_on.wait() and Reply(status=401))
    with web_server({"/": behind("mine", page("hall", *INNER))} | stalling) as site:
        source = engine.add(signed(site, "mine"))
        with pytest.raises(InterruptedError):
            Crawler(
                engine.context().components.crawl_context, unwatched, lambda: engine.sources()[0].entries
            ).crawl(source, CrawlRequest())
        go_on.set()
        report = Crawler(engine.context().components.crawl_context, unwatched, lambda: False).crawl(
            source, CrawlRequest(everything=False)
        )
    assert (report.problem, report.failed) == (None, len(INNER))
