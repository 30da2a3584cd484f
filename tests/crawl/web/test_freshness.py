"""What is kept of a page, how often it is asked for, and what `why` says of it."""

import gzip

import pytest

from tests.driving import marks, names, paths, run, run_json, serving, write
from tests.servers.web import Reply, page, web_server
from xunmi.crawl.context import CrawlRequest
from xunmi.crawl.crawler import Crawler
from xunmi.model.status import unwatched

TOPICS = ["停电检修", "体检安排", "学术讲座", "运动会", "图书馆开放", "校车时刻"]


def laid_out(text, *links):
    menu = '<div><a href="/">首页</a> | 招生就业 | 科学研究 | 校园生活</div>'
    return f"{menu}{page(text, *links)}<div>版权所有 招生办电话 12345</div>"


@pytest.mark.parametrize("count", [6, 150])
def test_repeated_navigation_drowns_neither_ranking_nor_snippets(engine, count):
    pages = {f"/{n}": laid_out(f"{TOPICS[n % 6]}{n}") for n in range(count)}
    pages["/own"] = laid_out("校园里的各种事情。" * 60 + "今年招生计划有所增加。")
    with web_server({"/": laid_out("", *pages), **pages}) as site:
        engine.crawl(site.url)
        pages["/own"] = site.pages["/own"] = pages["/own"].replace("今年", "明年")
        assert engine.crawl()[0].updated == 1
    hit = engine.search("招生").hits[0]
    assert (hit.path, marks(hit.snippet_html), "首页" in hit.snippet_html) == ("/own", ["招生"], False)
    assert engine.search("停电检修0").hits[0].snippet_html == "<mark>停电检修0</mark>"
    assert len(paths(engine, '"版权所有"')) == len(paths(engine, "12345")) == count + 2


def test_a_notice_beats_its_list_and_this_year_s_beats_an_old_one(engine):
    def notice(year):
        return page(
            f"发布时间：{year}年9月20日 来源：校办</p><p>" + "各单位按国家规定执行。" * 30,
            title="国庆节放假通知",
        )

    listing = page("", ("new", "国庆节放假通知"), ("old", "国庆节放假通知"), title="通知公告")
    with web_server({"/": listing, "/old": notice(2019), "/new": notice(2026)}) as site:
        engine.crawl(site.url)
    assert names(engine, "国庆放假") == ["new", "old", ""]
    assert paths(engine, "after:2026-09-20 before:2026-09-21") == ["/new"]


def test_the_stored_text_can_be_viewed_inside_only(engine, home):
    with web_server({"/": page("下周 &lt;b&gt; 停电<script>x()</script>", title="通知")}) as site:
        engine.add(site.url, audience="everyone")
        engine.crawl()
    with serving(home, "--public-listen", "127.0.0.1:0") as client:
        link = client.search("停电")["hits"][0]["cached"]
        assert '下周 &lt;b&gt; <span id="match"><mark>停电</mark>' in client.get(f"{link}?q=停电").text
        assert "cached" not in client.get(f"{client.urls[1]}api/search?q=停电").json()["hits"][0]
        assert client.get(client.urls[1] + link[1:]).status_code == 404


def test_scheduled_passes_visit_calm_pages_less_and_a_crawl_visits_all(engine):
    pages = {
        "/": page("", "calm", "lively"),
        "/calm": page("same"),
        "/lively": lambda _: page(f"v{len(site.requests)}"),
    }
    with web_server(pages) as site:
        source = engine.add(site.url)
        for _ in range(32):
            source = engine.context().catalog.sources.get(source.id)
            Crawler(engine.context().components.crawl_context, unwatched, lambda: False).crawl(
                source, CrawlRequest(scheduled=True)
            )
        assert [site.asked().count(path) for path in ("/", "/lively")] == [32, 32]
        assert 8 <= site.asked().count("/calm") <= 14
        pages["/calm"] = page("edited")
        engine.crawl()
    assert paths(engine, "edited") == ["/calm"]


def test_headers_and_tags_that_say_noindex_or_nofollow(engine):
    pages = {
        "/": page("", "a", "b", "c", "d") + '<a rel="nofollow" href="never1"></a>',
        "/a": Reply(page("a", "through"), headers={"X-Robots-Tag": "noindex"}),
        "/b": Reply(page("b", "never2"), headers={"X-Robots-Tag": "xunmi: nofollow"}),
        "/c": '<meta name="ROBOTS" content="NOFOLLOW">' + page("c", "never3"),
        "/d": Reply(page("d"), headers={"X-Robots-Tag": "otherbot: noindex"}),
        "/through": page("e"),
    }
    with web_server(pages) as site:
        engine.crawl(site.url)
    assert (paths(engine), set(site.asked())) == (["/", "/b", "/c", "/d", "/through"], pages.keys())


def test_endless_and_exploding_bodies_are_cut_and_marked(engine):
    def endless(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n")
        while True:
            handler.wfile.write(b"opening\n" * 100_000)

    bomb = Reply(gzip.compress(b"<p>opening" + b" " * 200_000_000, 1), headers={"Content-Encoding": "gzip"})
    with web_server({"/": page("", "endless", "bomb"), "/endless": endless, "/bomb": bomb}) as site:
        engine.crawl(site.url)
    assert [hit.cut for hit in engine.search("opening").hits] == [True, True]


def test_why_names_the_stage_the_cause_and_the_cure(engine, home, docs):
    pages = {"/docs/": page("", "a", "draft/x", "private", "dead", "/else"), "/docs/a": page("a", "far")}
    pages["/robots.txt"] = Reply("User-agent: *\nDisallow: /docs/private", type="text/plain")
    write(docs, {"a.txt": "x", "b.xyz": "", "old/deep/c.txt": "", "课件.txt".encode("gbk"): "x"})
    with web_server(pages) as site:
        engine.add(
            f"{site.url}/docs/", name="site", depth=1, include=["/docs/**"], exclude=["/docs/draft/**"]
        )
        engine.add(docs, exclude=["old/"])
        engine.crawl()
    expected = {
        f"{site.url}/docs/./a#part": (True, None, "", ""),
        f"{site.url}/else": (False, "scope", "outside", "--scope"),
        f"{site.url}/docs/far": (False, "scope", "too many links", "--depth"),
        f"{site.url}/docs/draft/x": (False, "rules", "--exclude /docs/draft/**", "xunmi add site --exclude"),
        f"{site.url}/docs/draft/unseen": (False, "rules", "--exclude /docs/draft/**", "--exclude"),
        f"{site.url}/docs/private": (False, "robots", "robots.txt", "User-agent: Xunmi"),
        f"{site.url}/docs/dead": (False, "fetch", "404", "xunmi crawl site"),
        f"{site.url}/docs/unlinked": (False, "fetch", "links to it", "--seeds"),
        "http://127.0.0.9/": (False, "scope", "no source", "xunmi add"),
        f"{docs}/a.txt": (True, None, "", ""),
        "docs/课件.txt": (True, None, "", ""),
        (docs / "b.xyz").as_uri(): (True, "parsing", "format", "plugin"),
        f"{docs}/old/deep/c.txt": (False, "rules", "--exclude old/", "/old"),
        f"{docs}/.hidden": (False, "rules", "hidden", "--hidden-files"),
        f"{docs}/new.txt": (False, "fetch", "last listing", "xunmi crawl docs"),
    }
    for address, (indexed, stage, reason, advice) in expected.items():
        trace = engine.why(address)
        assert (trace.indexed, trace.stopped_at) == (indexed, stage), trace
        assert reason in (trace.reason or "") and advice in (trace.advice or ""), trace
    assert (
        "is not indexed" in (told := run(home, "why", f"{site.url}/docs/draft/x").stdout)
        and "/docs/draft/**" in told
    )
    assert run_json(home, "why", docs / "a.txt")["passed"] == ["scope", "rules", "fetch", "parsing", "index"]
    assert "1  robots.txt forbids it" in run(home, "sources").stdout
