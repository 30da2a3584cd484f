"""What becomes of the addresses that a site no longer links to, or has no more room for."""

from itertools import count

import pytest

from tests.driving import paths
from tests.servers.web import Reply, page, redirect, web_server


def addresses(engine):
    return sum(engine.sources()[0].states.values())


@pytest.mark.parametrize("former", [Reply(status=404), redirect("/")], ids=["gone", "moved"])
def test_former_pages_are_forgotten_and_no_longer_asked_for(engine, former):
    with web_server({}) as site:
        site.otherwise, sizes = former, []
        for number in range(6):
            site.pages = {"/": page("latest", f"{number}"), f"/{number}": page("news")}
            site.requests.clear()
            engine.crawl(site.url)
            sizes.append(addresses(engine))
    assert (paths(engine), set(site.asked()), sizes[2:]) == (
        ["/", "/5"],
        {"/", "/3", "/4", "/5"},
        sizes[2:3] * 4,
    )


def test_an_unlinked_page_that_has_only_failed_is_tried_again(engine):
    with web_server({"/": page("", "a"), "/a": Reply(status=403)}) as site:
        for number in range(3):
            engine.crawl(site.url)
            site.pages["/"] = page(f"edition {number}")
        site.pages["/a"] = page("open")
        engine.crawl()
    assert paths(engine, "open") == ["/a"]


def test_an_unread_file_under_ever_new_addresses_is_one_hit(engine):
    visits, others = count(), ["old.iso?key=0"]

    with web_server({"/": lambda _: page("files", f"disc.iso?key={next(visits)}", *others)}) as site:
        site.otherwise = Reply(b"\0" * 100, type="application/octet-stream")
        for _ in range(3):
            engine.crawl(site.url)
            others.clear()
    assert paths(engine) == ["/", "/disc.iso?key=2", "/old.iso?key=0"]


def test_a_file_leads_back_to_a_page_that_still_links_to_it(engine):
    pages = {"/": page("start", "a", "b"), "/a": page("first", "form.txt"), "/b": page("second")}
    pages["/form.txt"] = Reply("signature", type="text/plain")
    with web_server(pages) as site:
        for change, expected in (
            ({}, "/a"),
            ({"/": page("start", "a", "b", "form.txt")}, "/a"),
            ({"/": page("start", "a", "b"), "/a": Reply(status=404), "/b": page("second", "form.txt")}, "/b"),
            ({"/b": page("second")}, "/b"),
        ):
            pages |= change
            engine.crawl(site.url)
            assert engine.search("signature").hits[0].linked_from == site.url + expected


def test_lowering_max_pages_keeps_the_nearest_and_raising_it_brings_the_rest_back(engine):
    pages = {"/": page("start", "a", "b"), "/a": page("one", "c"), "/b": page("two", "d")}
    with web_server(pages | {"/c": page("three"), "/d": page("four")}) as site:
        engine.crawl(site.url)
        engine.add(site.url, max_pages=3)
        assert (engine.crawl()[0].removed, paths(engine)) == (2, ["/", "/a", "/b"])
        assert "--max-pages" in engine.why(f"{site.url}/c").reason
        engine.add(site.url, max_pages=5)
        engine.crawl()
    assert paths(engine) == ["/", "/a", "/b", "/c", "/d"]


def test_names_only_takes_all_text_away_whatever_the_server_then_answers(engine):
    pages = {"/": page("start", "a", "tiny.txt", title="home"), "/a": page("secret")}
    with web_server(pages | {"/tiny.txt": Reply("secret", type="text/plain")}) as site:
        engine.crawl(site.url)
        site.pages["/a"] = Reply(status=403)
        engine.add(site.url, names_only=True)
        engine.crawl()
    assert (paths(engine), paths(engine, "secret OR start")) == (["/", "/a", "/tiny.txt"], [])
    assert paths(engine, "home") == ["/"]
