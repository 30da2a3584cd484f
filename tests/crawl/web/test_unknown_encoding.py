from tests.driving import paths
from tests.servers.web import Reply, page, web_server


def test_a_page_in_no_known_encoding_says_so_and_its_links_are_followed(engine):
    broken = page("下周一全楼停电检修，请提前保存文件。", ("next", "下一页"), "课件").encode("gbk") + b"\xcd "
    with web_server({"/": Reply(broken, type="text/html"), "/next": page("reached")}) as site:
        engine.crawl(site.url)
        assert site.asked() == ["/", "/next"]
    assert paths(engine, "reached") == ["/next"]
    assert engine.sources()[0].states["named"] == engine.sources()[0].states["read"] == 1
    assert engine.why(f"{site.url}/").reason.endswith("its encoding cannot be told")
