import base64

import pytest

from tests.driving import names, paths
from tests.patience import PATIENT
from tests.servers.web import Reply, page, redirect, web_server
from xunmi.sources.web import exchange


def test_links_are_followed_within_the_scope_and_the_depth(engine):
    pages = {
        "/docs/index.html": page(
            "start", "a.html", "../other.html", "http://127.0.0.2:9/x", "notes.txt", "film.mkv"
        ),
        "/docs/a.html": page("one", "sub/b.html#part", "index.html"),
        "/docs/sub/b.html": page("two", "c.html"),
        "/docs/sub/c.html": page("three"),
        "/docs/notes.txt": Reply("停电通知，请注意".encode("gbk"), type="text/plain"),
        "/docs/film.mkv": Reply(b"\0" * 200_000, type="video/x-matroska"),
    }
    with web_server(pages) as site:
        for depth, count in ((0, 1), (2, 5), (3, 6), (1, 4)):
            engine.add(f"{site.url}/docs/index.html", depth=depth)
            assert engine.crawl()[0].ok
            assert len(paths(engine)) == count
        assert set(site.asked()) == pages.keys()
    assert paths(engine, "停电") == ["/docs/notes.txt"]
    film = engine.search("film").hits[0]
    assert (film.url, film.type, film.size, film.download) == (
        f"{site.url}/docs/film.mkv",
        "mkv",
        200_000,
        None,
    )
    assert engine.sources()[0].states == {"read": 3, "named": 1, "passed": 1, "skipped": 4}


def test_a_second_crawl_asks_only_for_changes_and_removes_only_on_evidence(engine):
    pages = {"/": page("home", "a", "b", "c", "d"), **{f"/{name}": page(f"text{name}") for name in "abcd"}}
    with web_server(pages) as site:
        engine.crawl(site.url)
        site.requests.clear()
        pages |= {
            "/a": page("edited", "e"),
            "/e": page("fresh"),
            "/b": Reply(status=503),
            "/c": redirect("/", 302),
        }
        [report] = engine.crawl()
        assert (report.added, report.updated, report.removed, report.failed, report.ok) == (1, 1, 0, 1, True)
        assert sorted(site.asked(200)) == ["/a", "/e"]
        assert paths(engine, "texta OR textb OR textc OR fresh") == ["/b", "/c", "/e"]
        pages |= {
            "/b": Reply(status=404),
            "/c": redirect("/d"),
            "/d": '<meta name="robots" content="noindex">',
        }
        assert engine.crawl()[0].removed == 3
        assert paths(engine) == ["/", "/a", "/e"]
        pages["/b"] = page("back")
        engine.crawl()
    assert "cannot be reached: connection refused" in engine.crawl()[0].problem
    assert paths(engine) == ["/", "/a", "/b", "/e"]


def test_a_site_that_is_all_404_is_held(engine):
    pages = {"/": page("", *map(str, range(60))), **{f"/{n}": page(f"p{n}") for n in range(60)}}
    with web_server(pages) as site:
        engine.crawl(site.url)
        pages.clear()
        assert (engine.crawl()[0].held, len(paths(engine))) == (61, 61)
        engine.crawl(accept_removals=True)
    assert paths(engine) == []


def test_robots_txt_is_obeyed_and_its_changes_act(engine):
    pages = {"/": page("", "open", "private/x"), "/open": page("a"), "/private/x": page("b")}
    pages["/robots.txt"] = Reply("User-agent: *\nDisallow: /private/", type="text/plain")
    with web_server(pages) as site:
        engine.crawl(site.url)
        assert paths(engine) == sorted(site.asked()) == ["/", "/open"]
        pages["/robots.txt"] = Reply("User-agent: xunmi\nDisallow: /open", type="text/plain")
        engine.crawl()
        assert paths(engine) == ["/", "/private/x"]
        site.requests.clear()
        pages["/robots.txt"] = Reply(status=500)
        assert "robots.txt" in engine.crawl()[0].problem
        assert (site.asked(), len(paths(engine))) == ([], 2)


@pytest.mark.unclustered
def test_a_silent_or_trickling_server_costs_only_those_pages(engine, monkeypatch):
    async def with_its_own_limit(client, request, headers):
        """An exchange reads the limit as it begins, before any other can run."""
        never_ends = request.url.endswith(("/slow", "/mute"))
        monkeypatch.setattr(exchange, "SECONDS_TO_ANSWER", 0.3 if never_ends else PATIENT)
        return await exchange.exchange(client, request, headers)

    monkeypatch.setattr("xunmi.sources.web.host.exchange", with_its_own_limit)

    def trickle(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n")
        while not site.closing.wait(0.02):
            handler.wfile.write(b"x")

    pages = {"/": page("", "slow", "mute", "loop", "junk", "fine"), "/fine": page("x"), "/slow": trickle}
    pages |= {"/mute": lambda _: site.closing.wait() and None, "/loop": redirect("/loop")}
    pages["/junk"] = lambda handler: handler.wfile.write(b"\0not http\r\n\r\n") and None
    with web_server(pages) as site:
        [report] = engine.crawl(site.url)
    assert (report.ok, report.failed, paths(engine)) == (True, 4, ["/", "/fine"])
    assert engine.sources()[0].reasons["the server did not answer in time"] == 2


def test_the_start_may_redirect(engine):
    with web_server(
        {"/site/": page("", "a", "/else"), "/site/a": page("found"), "/site": redirect("/site/")}
    ) as real:
        with web_server({"/": redirect(f"{real.url}/site", 302)}) as front:
            engine.add(front.url, depth=1)
            assert engine.crawl()[0].ok
            assert engine.crawl()[0].ok
        assert paths(engine) == ["/site/", "/site/a"]
        assert "/else" not in real.asked()


def test_a_wrong_start_is_a_problem(engine):
    with web_server({}) as site:
        assert (
            engine.crawl(f"{site.url}/x")[0].problem
            == f"{site.url}/x cannot be read: the server answered 404."
        )


def test_a_login_is_sent_and_never_shown(engine):
    expected = "Basic " + base64.b64encode("li:密码".encode()).decode()
    pages = {
        "/": lambda handler: (
            page("inner") if handler.headers["Authorization"] == expected else Reply(status=401)
        )
    }
    with web_server(pages) as site:
        assert engine.crawl(site.url.replace("//", "//li:密码@"))[0].ok
    assert engine.search("inner").hits[0].url == f"{site.url}/"


@pytest.mark.parametrize(
    ("choices", "indexed", "passed"),
    [
        ({"include": ["/docs/**"], "exclude": ["/docs/draft/**"]}, ["/docs/a"], ["/"]),
        ({"include": ["*.txt"]}, ["/news/n.txt"], ["/", "/docs/a", "/docs/draft/b", "/news/"]),
    ],
)
def test_globs(engine, choices, indexed, passed):
    pages = {"/": page("", "docs/a", "docs/draft/b", "news/"), "/docs/a": "a", "/docs/draft/b": "b"}
    with web_server(
        pages | {"/news/": page("", "n.txt"), "/news/n.txt": Reply("n", type="text/plain")}
    ) as site:
        engine.add(site.url, **choices)
        engine.crawl()
    assert paths(engine) == indexed
    assert sorted(site.asked()) == sorted(indexed + passed)


def test_anchor_texts_find_a_page_and_go_with_their_link(engine):
    pages = {"/": page("", ("x", "entry"), "y"), "/x": page("bare"), "/y": page("", ("x", "奖学金申请"))}
    with web_server(pages) as site:
        engine.crawl(site.url)
        assert {hit.path: hit.via for hit in engine.search("奖学金").hits} == {"/x": ["link"], "/y": []}
        pages["/y"] = page("nothing")
        engine.crawl()
    assert (paths(engine, "奖学金"), paths(engine, "entry")) == ([], ["/", "/x"])


def test_among_equals_the_page_that_many_link_to_goes_first(engine):
    pages = {
        "/": page("", "a", "m", "z", *map(str, range(30))),
        **{f"/{n}": page(str(n), "m") for n in range(30)},
    }
    with web_server(pages | {f"/{name}": page(f"policy {name}") for name in "amz"}) as site:
        engine.crawl(site.url)
    assert names(engine, "policy")[0] == "m"
