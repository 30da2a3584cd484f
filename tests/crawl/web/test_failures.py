"""Sites that mislead a crawler without meaning to."""

import itertools
import random

import pytest

from tests.driving import paths
from tests.extract.making.packages import docx
from tests.extract.making.printed import pdf
from tests.servers.web import Reply, page, redirect, web_server

PDF = "application/pdf"
MENU = "".join(f'<a href="/#{n}">栏目{n}</a>' for n in range(30))


@pytest.mark.parametrize("address", ["/p{n}?token={token}", "/s/{token}/p{n}"])
def test_tokens_with_a_visitor_counter_come_to_an_end(engine, address):
    rng, visitors = random.Random(1), itertools.count()

    def answer(handler):
        links = [address.format(n=n, token=f"{rng.getrandbits(64):016x}") for n in range(4)]
        return page(f"第{next(visitors)}位访客", *links)

    with web_server({"/robots.txt": Reply(status=404)}) as site:
        site.otherwise = answer
        engine.add(site.url, max_pages=500)
        engine.crawl()
    assert 5 <= len(site.asked()) < 40


def test_a_start_that_led_to_a_sign_in_page_recovers_without_widening(engine):
    pages = {
        "/docs/": redirect("/login", 302),
        "/login": '<title>登录</title><input type="password">' + page("", "/x"),
    }
    with web_server(pages | {"/x": page("other"), "/docs/a": page("inner")}) as site:
        assert "sign-in" in engine.crawl(f"{site.url}/docs/")[0].problem
        site.pages["/docs/"] = page("welcome", "a", "/x")
        assert engine.crawl()[0].ok
    assert paths(engine) == ["/docs/", "/docs/a"]


def test_a_start_that_refreshes_or_sets_a_cookie_first(engine):
    def front(handler):
        return page("home", "a") if handler.headers["Cookie"] else redirect("/new/init", 302)

    pages = {"/old/": '<meta http-equiv="refresh" content="0;url=/new/">', "/new/": front}
    pages["/new/init"] = Reply(status=302, headers={"Location": "/new/", "Set-Cookie": "ok=1; Path=/"})
    pages |= {"/new/a": Reply(page("on"), headers={"Refresh": "0; url=b"}), "/new/b": page("end")}
    with web_server(pages) as site:
        assert engine.crawl(f"{site.url}/old/")[0].ok
    assert paths(engine, "home OR end") == ["/new/", "/new/b"]


def test_equal_pages_with_different_files_and_files_under_wrong_headers(engine):
    pages = {"/": page("", *(f"view?id={n}" for n in range(4)), ("get.jsp", "招生简章"))}
    pages |= {f"/view?id={n}": f'在线预览<iframe src="file.jsp?id={n}"></iframe>' for n in range(4)}
    pages |= {f"/file.jsp?id={n}": Reply(pdf(f"inside {n}"), type="text/html") for n in range(4)}
    with web_server(pages | {"/get.jsp": Reply(docx("正文"), type="application/octet-stream")}) as site:
        engine.crawl(site.url)
    assert len(paths(engine, "inside type:pdf")) == 4
    assert engine.search("type:docx").hits[0].title == "招生简章.docx"


@pytest.mark.parametrize(
    "later",
    [
        redirect("/closed", 302),
        redirect("/missing", 302),
        redirect("/private/pay.pdf", 302),
        Reply('{"code": 401}', type="application/json"),
        Reply(""),
        Reply(f"{MENU}登录已过期，请重新登录"),
        Reply("请输入验证码<input>", headers={"Content-Disposition": "attachment; filename=a.doc"}),
    ],
)
def test_an_attachment_keeps_its_text_through_what_proves_nothing(engine, later):
    pages = {"/": page("", "download.jsp"), "/download.jsp": Reply(pdf("kept"), type=PDF)}
    pages |= {
        "/robots.txt": "User-agent: *\nDisallow: /closed",
        "/private/pay.pdf": Reply(pdf("pay"), type=PDF),
    }
    with web_server(pages) as site:
        engine.add(site.url, exclude=["/private/**"])
        engine.crawl()
        pages["/download.jsp"] = later
        engine.crawl()
    assert (paths(engine, "kept"), "/private/pay.pdf" in site.asked()) == (["/download.jsp"], False)


def test_many_dead_scripts_are_not_an_outage(engine):
    pages = {"/": page("", *map(str, range(60)), "z"), "/z": page("good", "zz"), "/zz": page("behind")}
    with web_server(pages | {"/robots.txt": ""}) as site:
        site.otherwise = lambda handler: None
        assert engine.crawl(site.url)[0].ok
    assert paths(engine, "behind") == ["/zz"]


def test_a_canonical_link_in_the_template_loses_no_article(engine):
    pages = {f"/{n}": '<link rel="canonical" href="/">' + page(f"article{n}", title="学校") for n in range(6)}
    with web_server({"/": page("home", *pages, title="学校"), **pages}) as site:
        engine.crawl(site.url)
    assert len(paths(engine)) == 7


def test_a_notice_gives_a_mapped_file_its_referrer_and_name(engine):
    def download(handler):
        return (
            Reply(pdf("form"), type=PDF) if handler.headers["Referer"].endswith("/c") else Reply(status=403)
        )

    pages = {"/": page("", "a"), "/a": page("a", "b"), "/b": page("b", "c"), "/download.jsp": download}
    with web_server(pages | {"/c": page("c", ("download.jsp", "报名表.pdf（12KB）"))}) as site:
        site.pages["/sitemap.xml"] = f"<urlset><loc>{site.url}/download.jsp</loc></urlset>"
        engine.crawl(site.url)
        engine.crawl()
    assert [(hit.title, hit.linked_from) for hit in engine.search("form").hits] == [
        ("报名表.pdf", f"{site.url}/c")
    ]


def test_sitemaps_without_end(engine):
    with web_server({"/": page("home"), "/robots.txt": ""}) as site:
        site.otherwise = lambda handler: f"<sitemapindex><loc>{site.url}/x{handler.path}</loc></sitemapindex>"
        engine.crawl(site.url)
    assert len(site.asked()) < 6
