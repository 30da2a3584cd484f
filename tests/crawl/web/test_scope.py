"""Everything that a site offers is collected, once."""

import gzip
import random
import threading
from urllib.parse import parse_qs, quote, urlsplit

import pytest

from tests.driving import eventually, paths, write
from tests.extract.making.packages import docx
from tests.extract.making.printed import pdf
from tests.servers.web import Reply, page, redirect, web_server
from xunmi import UsageError

WORD = "application/msword"


def test_sitemaps_feeds_frames_and_embedded_documents(engine):
    pages = {}
    with web_server(pages) as site:
        sitemap = f"<urlset><url><loc> {site.url}/s/mapped?a=1&amp;b=2 </loc></url>"
        sitemap += f"<url><loc>{site.url}/out</loc></url>"
        pages |= {
            "/robots.txt": Reply(f"Sitemap: {site.url}/index.xml", type="text/plain"),
            "/index.xml": Reply(
                f"<sitemapindex><sitemap><loc>{site.url}/1.xml.gz</loc></sitemap></sitemapindex>"
            ),
            "/1.xml.gz": Reply(gzip.compress(sitemap.encode()), type="application/gzip"),
            "/s/": '<link rel="alternate" type="application/rss+xml" href="/rss"><a href="atom.xml"></a>'
            '<iframe src="framed"></iframe><embed src="/files/e.pdf">'
            '<meta http-equiv="refresh" content="9;url=later">',
            "/rss": Reply(
                f"<rss><link>/x</link><item><link><![CDATA[{site.url}/s/fed]]></link></item></rss>"
            ),
            "/s/atom.xml": Reply(
                '<feed><entry><link rel="alternate" href="atomic"/></entry></feed>', type="text/xml"
            ),
            "/files/e.pdf": Reply(pdf("embedded"), type="application/pdf"),
            **{f"/s/{name}": page(name) for name in ("mapped?a=1&b=2", "framed", "later", "fed", "atomic")},
        }
        engine.add(f"{site.url}/s/", depth=2)
        assert engine.crawl()[0].failed == 0
    assert paths(engine) == [
        "/files/e.pdf",
        "/s/",
        "/s/atomic",
        "/s/fed",
        "/s/framed",
        "/s/later",
        "/s/mapped?a=1&b=2",
    ]


def test_the_usual_sitemap_is_tried_and_an_unlinked_page_stays_while_it_answers(engine):
    pages = {"/": page("", "a"), "/a": page("first"), "/b": page("mapped")}
    with web_server(pages) as site:
        pages["/sitemap.xml"] = Reply(f"<urlset><url><loc>{site.url}/b</loc></url></urlset>", type="text/xml")
        engine.crawl(site.url)
        pages |= {"/": page("no links"), "/a": page("edited"), "/sitemap.xml": Reply(status=404)}
        engine.crawl()
        assert paths(engine, "edited OR mapped") == ["/a", "/b"]
        del pages["/a"]
        engine.crawl()
    assert paths(engine) == ["/", "/b"]


@pytest.mark.parametrize(
    ("disposition", "name"),
    [
        (f"attachment; filename*=UTF-8''{quote('申请表.docx')}", "申请表.docx"),
        (f"attachment;filename={quote('申请')}+1.docx", "申请 1.docx"),
        ('attachment; filename="' + "申请表.docx".encode("gbk").decode("latin-1") + '"', "申请表.docx"),
        ('attachment; filename="' + "../申请表.docx".encode().decode("latin-1") + '"', "申请表.docx"),
        (None, "奖学金表格.docx"),
    ],
)
def test_an_attachment_needs_its_referrer_and_cookie_and_leads_back(engine, disposition, name):
    text = ["家庭情况"]

    def download(handler):
        if handler.headers["Referer"] != f"{site.url}/news/1" or "visit=1" not in (
            handler.headers["Cookie"] or ""
        ):
            return page("请从通知页面下载")
        return Reply(docx(text[0]), type=WORD, headers={"Content-Disposition": disposition})

    def notice(handler):
        cookie = None if handler.headers["If-None-Match"] else "visit=1; Path=/"
        return Reply(
            page("通知", ("/download.jsp?id=7", "奖学金表格"), "/other.jsp?id=1"),
            headers={"Set-Cookie": cookie},
        )

    with web_server(
        {
            "/news/": page("", "1"),
            "/news/1": notice,
            "/download.jsp?id=7": redirect("/send", 302),
            "/send": download,
        }
    ) as site:
        engine.crawl(f"{site.url}/news/")
        hit = engine.search("家庭情况").hits[0]
        assert (hit.title, hit.url, hit.linked_from) == (
            name,
            f"{site.url}/download.jsp?id=7",
            f"{site.url}/news/1",
        )
        text[0] = "修订版本"
        engine.crawl()
    assert paths(engine, "修订版本") == ["/download.jsp?id=7"]
    assert "/other.jsp?id=1" not in site.asked()


WALLS = {
    "captcha": '<title>附件下载</title>请输入验证码下载附件<form><input name="code"><img src="c.jpg"></form>',
    "sign-in": '<title>统一身份认证</title>统一登录<form><input name="user"><input type="password"></form>',
    "not found": "<title>提示</title>对不起，您访问的页面不存在！",
}


@pytest.mark.parametrize("kind", WALLS)
def test_walls_are_reported_as_unread(engine, kind):
    portal = (
        page("新闻" * 400, ("/download.jsp?id=7", "申请表.doc"), "/inner", "/kept")
        + '<input type="password">'
    )
    pages = {"/": portal, "/download.jsp?id=7": WALLS[kind], "/inner": WALLS[kind], "/kept": page("earlier")}
    with web_server(pages) as site:
        assert engine.crawl(site.url)[0].failed == 2
        pages["/kept"] = WALLS[kind]
        engine.crawl()
    assert paths(engine, "验证码 OR 登录 OR 对不起") == []
    assert paths(engine) == ["/", "/download.jsp?id=7", "/kept"]
    assert (engine.search("type:doc").hits[0].title, paths(engine, "earlier")) == ("申请表.doc", ["/kept"])
    for path in ("/download.jsp?id=7", "/inner"):
        assert f"it is unread: the server sent a {kind}" in engine.why(site.url + path).reason.replace(
            "page that says it is ", ""
        )


def test_depth_is_the_shortest_distance_whatever_arrives_first(engine):
    hold = threading.Event()
    pages = {"/": page("", "slow", "a"), "/a": page("a", "b"), "/b": page("b", "c"), "/c": page("c", "d")}
    pages |= {
        "/d": page("d", "e"),
        "/e": page("e", "f"),
        "/slow": lambda _: hold.wait() and page("slow", "c"),
    }
    with web_server(pages) as site:
        engine.add(site.url, depth=4)
        engine.crawl(progress=lambda report: report.added == 5 and hold.set())
    assert paths(engine) == ["/", "/a", "/b", "/c", "/d", "/e", "/slow"]
    assert engine.why(f"{site.url}/f").stopped_at == "scope"


def test_one_page_under_several_addresses_is_one_hit_until_they_differ(engine):
    def canonical(target, text, title="通知"):
        return f'<link rel="canonical" href="{target}">' + page(text, title=title)

    start = page(
        "home",
        "index.html",
        "print/1",
        "n?id=1",
        "n?id=1&from=list",
        "n?id=1&utm_source=x",
        "m1",
        "m2",
        title="首页",
    )
    pages = {"/": start, "/index.html": start, "/print/1": canonical("/n?id=1", "notice to print")}
    pages |= dict.fromkeys(["/n?id=1", "/n?id=1&from=list"], page("notice", title="通知"))
    pages |= {f"/m{n}": canonical("/", f"misled{n}", f"M{n}") for n in (1, 2)}
    with web_server(pages) as site:
        assert engine.crawl(site.url)[0].added == 4
        assert paths(engine) == ["/", "/m1", "/m2", "/n?id=1"]
        assert engine.why(f"{site.url}/print/1").reason == f"it is indexed as {site.url}/n?id=1"
        del pages["/n?id=1"]
        engine.crawl()
    assert paths(engine, "notice") == ["/n?id=1&from=list", "/print/1"]


def query_of(handler):
    return {key: values[0] for key, values in parse_qs(urlsplit(handler.path).query).items()}


def month(handler):
    year, number = divmod(int(query_of(handler).get("y", 2026)) * 12 + int(query_of(handler).get("m", 0)), 12)
    days = [f"/trap?y={year}&m={number}&d={day}" for day in range(3)]
    return page(
        f"{year}年{number}月", f"/trap?y={year}&m={number + 1}", f"/trap?y={year}&m={number - 1}", *days
    )


rng = random.Random()
TRAPS = {
    "growing query": lambda handler: page(
        handler.path, handler.path.replace("&", "&amp;") + ("&amp;amp;n=2" if "?" in handler.path else "?n=1")
    ),
    "growing path": lambda handler: page(handler.path, "trap/more"),
    "calendar": month,
    "counter": lambda handler: page(f"第{(n := int(query_of(handler).get('n', 0)))}页", f"/trap?n={n + 1}"),
    "session": lambda handler: page(
        handler.path.partition("?")[0], *(f"/trap{n}?visit={rng.getrandbits(60):x}" for n in range(5))
    ),
}


@pytest.mark.parametrize("kind", TRAPS)
def test_a_trap_is_cut_off_and_reported_and_the_rest_is_complete(engine, kind):
    rng.seed(5)  # Whichever tests this process has run before.
    pages = {"/": page("", "trap", "list0")}
    titles = ["".join(rng.choices("甲乙丙丁戊己庚辛", k=8)) for _ in range(250)]
    pages |= {f"/list{n}": page(f"real {title}", f"list{min(n + 1, 249)}") for n, title in enumerate(titles)}
    with web_server(pages) as site:
        site.otherwise = TRAPS[kind]
        engine.crawl(site.url)
        assert len(site.asked()) < 250 + 600
        assert any("trap" in reason for reason in engine.sources()[0].reasons)
        known = engine.sources()[0].entries
        if kind == "session":
            engine.crawl()
            assert engine.sources()[0].entries == known == 1 + 250 + 6
    assert engine.search("real").total == 250


def test_known_session_ids_are_dropped_before_they_are_fetched(engine):
    links = ["a;jsessionid=1A2B", "a?PHPSESSID=x", f"a?sessionid={'f' * 32}", "a?sid=2"]
    with web_server({"/": page("", *links), "/a": page("one"), "/a?sid=2": page("two")}) as site:
        engine.crawl(site.url)
    assert sorted(site.asked()) == ["/", "/a", "/a?sid=2"]


def test_max_pages_bounds_what_nothing_else_does(engine):
    with web_server({}) as site:
        site.otherwise = lambda handler: page(handler.path, *(f"{handler.path}{letter}" for letter in "ab"))
        engine.add(site.url, max_pages=40)
        engine.crawl()
    assert len(site.asked()) == len(paths(engine)) == 40


def test_wider_scopes_and_the_files_of_nutch(engine, tmp_path):
    with (
        web_server({"/": page("third", "/deep"), "/deep": page("deep")}, "127.0.0.3") as third,
        web_server(
            {"/x/": page("second", third.url, "/y", "p.gif"), "/y": page("why")}, "127.0.0.2"
        ) as second,
        web_server(
            {"/a/": page("first", f"{second.url}/x/", "q?edit=1"), "/a/q?edit=1": page("edit")}
        ) as first,
    ):

        def found(**choices):
            engine.add("site", **choices)
            engine.crawl()
            return {
                word
                for word in ("first", "edit", "second", "why", "third", "deep")
                if paths(engine, f'"{word}" -name:{word}x')
            }

        seeds = f"# seeds\r\n\r\n{first.url}/a/\tnutch.score=2\r\n{second.url}/x/ \r\n"
        write(
            tmp_path,
            {
                "seeds.txt": seeds.encode("utf-16"),
                "filter.txt": "# rules\n-(?i)\\.(?:GIF|jpg)$\n-[?*!@=]\n+.\n",
            },
        )
        engine.add(tmp_path / "seeds.txt", name="site")
        assert found() == {"first", "edit", "second"}
        assert found(url_filter=tmp_path / "filter.txt") == {"first", "second"}
        assert "-[?*!@=]" in engine.why(f"{first.url}/a/q?edit=1").reason
        assert found(seeds="", url_filter="") == {"first", "edit"}
        assert found(scope=["127.0.0.2"]) == {"first", "edit", "second", "why"}
        with pytest.raises(UsageError, match="whole web"):
            engine.add("site", scope=["any"])
        assert "third" in found(scope=["any"], depth=2)
        assert found(scope=[]) == {"first", "edit"}


def test_a_slow_host_does_not_hold_up_another(engine, tmp_path):
    hold = threading.Event()
    with web_server({"/": page("", *map(str, range(600)))}, "127.0.0.2") as slow, web_server({}) as quick:
        slow.otherwise = lambda handler: hold.wait() and Reply(status=404)
        quick.pages |= {
            "/": page("", "0"),
            **{f"/{n}": page(f"quick{n}", str(min(n + 1, 29))) for n in range(30)},
        }
        write(tmp_path, {"seeds": f"{slow.url}\n{quick.url}"})
        crawling = threading.Thread(target=engine.crawl, args=[engine.add(tmp_path / "seeds")])
        crawling.start()
        eventually(lambda: len(quick.asked()) == 31, 15)
        assert set(slow.asked()) <= {"/"}
        hold.set()
        crawling.join()
