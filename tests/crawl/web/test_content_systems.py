"""Sites that keep their links in scripts and attributes."""

from tests.driving import paths
from tests.extract.making.printed import pdf
from tests.servers.web import Reply, page, redirect, web_server


def records(number, *items):
    following = f'<nextgroup><![CDATA[<a href="/module/dataproxy.jsp?page={number + 1}"></a>]]></nextgroup>'
    rows = "".join(f"<record><![CDATA[<li><a href='{item}'>条目</a></li>]]></record>" for item in items)
    return f"<datastore>{following}<recordset>{rows}</recordset></datastore>"


def test_a_site_whose_links_are_all_in_scripts_is_crawled_whole(engine):
    pager = '<script>createPageHTML(3, {}, "index", "html")</script>'
    pages = {
        "/old/": '<script>window.location.href = "/cn/index.html"</script>',
        "/cn/index.html": "<p onclick=\"window.open('notice.htm')\">通知</p>" + pager.format(0),
        "/cn/index_1.html": "second" + pager.format(1),
        "/cn/index_2.html": f'<script type="text/xml">{records(0, "a0.htm")}</script>' + pager.format(2),
        "/cn/notice.htm": '<title>校历</title><div pdfsrc="/_upload/a.pdf"></div><script src=/v.js></script>',
        "/_upload/a.pdf": Reply(pdf("semester"), type="application/pdf"),
        **{f"/cn/a{n}.htm": page(f"article {'x' * n}y") for n in range(7)},
        # From the sixth part on, the server repeats itself.
        **{f"/module/dataproxy.jsp?page={n}": records(n, f"/cn/a{min(n, 6)}.htm") for n in range(1, 20)},
    }
    with web_server(pages) as site:
        [report] = engine.crawl(f"{site.url}/old/")
        assert (report.ok, report.failed, site.asked(404)) == (True, 0, [])
        assert len([path for path in site.asked() if "dataproxy" in path]) == 7
    assert len(paths(engine, "article")) == 7
    assert not paths(engine, "dataproxy")
    assert [hit.linked_from for hit in engine.search("semester").hits] == [f"{site.url}/cn/notice.htm"]


def test_wrong_guesses_are_no_failures_and_are_tried_again(engine):
    guesses = ["/gone.htm", "/moved.htm", "/soft.htm", "/data.htm", "/no.pdf", "/private/a.htm", "/out/a.htm"]
    pages = {
        "/robots.txt": Reply("User-agent: *\nDisallow: /private/", type="text/plain"),
        "/": page("home", "/broken.htm") + f"<script>var all = {guesses}</script>",
        "/moved.htm": redirect("/nowhere.htm"),
        "/soft.htm": page("页面不存在"),
        "/data.htm": Reply('{"hits": 7}', type="application/json"),
    }
    with web_server(pages) as site:
        engine.add(site.url, exclude=["/out/"])
        for _ in range(2):
            [report] = engine.crawl()
            assert (report.ok, report.failed, paths(engine)) == (True, 1, ["/"])
        assert not {"/private/a.htm", "/out/a.htm"} & set(site.asked())
        assert engine.sources()[0].states["failed"] == 1
        trace = engine.why(f"{site.url}/gone.htm")
        assert (trace.reason_code, trace.cause_code) == ("wrong-guess", "http-status")
        pages["/gone.htm"] = page("here now")
        engine.crawl()
        assert paths(engine, "here") == ["/gone.htm"]
        pages["/gone.htm"] = Reply(status=403)
        assert engine.crawl()[0].failed == 2
