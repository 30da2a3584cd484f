"""Pinned answers: which queries trigger them, who is shown them, and what they leave as it was."""

import pytest

from tests.driving import IDENTITY_NUMBER, library, load, run, run_json, write
from tests.servers.web import page, redirect, web_server
from xunmi.errors import UsageError
from xunmi.mcp import tools
from xunmi.model.users import INSIDER, OUTSIDER, Viewer
from xunmi.services import search

LINK = "https://www.example.edu/"


def pinned(engine, query, **options):
    return [each.title for each in engine.search(query, **options).pinned]


def as_shown(engine, query, **options):
    """As the pages ask."""
    return search.search(engine.context(), search.Request(query, **options))


@pytest.fixture(scope="module")
def links():
    with library({"a": "word"}) as engine:
        for words in ("图书馆开放时间", "校历", "VPN 账号", "Wi-Fi", "opening hours", "C++"):
            engine.pin(words, f"{LINK}#{words}", title=words)
        yield engine


@pytest.mark.parametrize(
    ("words", "triggering", "others"),
    [
        (
            "图书馆开放时间",
            ["圖書館開放時間", "开放时间 图书馆", "时间 开放 图书 馆", "图书馆周末的开放时间是什么"],
            ["图书馆", "图书馆 -开放时间", "图书馆 OR 开放时间", "图书馆 NOT (开放时间 OR 电话)"],
        ),
        (
            "校历",
            ["校曆", "2027年校历", '"校历"', "校历 OR 假期", "(校历 OR 假期) 2027", "校历 -2026", "校 历"],
            ["学校历史", "历校", "title:校历", "校历 type:pdf", "-校历"],
        ),
        ("VPN 账号", ["ｖｐｎ賬號", "账号vpn", "申请 Vpn  账号"], ["vpn", "openvpn 账号"]),
        ("Wi-Fi", ["wifi", "WI FI", "campus wi-fi"], ["fiwi", "wi"]),
        ("opening hours", ["Hours OPENING", "library opening hour"], ["hours", "opening -hours"]),
        ("C++", ["c++ 教程"], ["c 教程", "c#"]),
    ],
)
def test_a_query_with_all_the_words_triggers_a_pin(links, words, triggering, others):
    assert [query for query in triggering + others if pinned(links, query) == [words]] == triggering
    assert pinned(links, words, mode="exact") == pinned(links, words, mode="fuzzy") == [words]


def test_a_search_that_triggers_no_pin_asks_the_catalog_nothing_more(engine, monkeypatch):
    load(engine, {"a": "word"})
    database, asked = engine.context().catalog.database, []
    rows = database.rows
    monkeypatch.setattr(database, "rows", lambda *arguments: asked.append(arguments) or rows(*arguments))

    def questions():
        engine.search("word")
        asked.clear()
        assert engine.search("word").total == 1
        return len(asked)

    before = questions()
    engine.pin("other word", "http://127.0.0.1/a")
    assert questions() == before > 0


@pytest.mark.parametrize("group", [False, True])
def test_the_total_and_the_facets_stay_and_paging_neither_repeats_nor_skips(engine, group):
    twin = {"title": "twin", "text": "word twin"}
    load(engine, {f"n{n}.txt": f"word {n}" for n in range(8)} | {"x.txt": twin, "y.txt": twin, "z": "apart"})
    before = engine.search("word", facets=True)
    for name in ("n5.txt", "x.txt", "z"):
        engine.pin("word", f"http://127.0.0.1/{name}")
    pages, shown = [], []
    while not pages or pages[-1].more:
        pages.append(as_shown(engine, "word", offset=2 * len(pages), limit=2, group=group, facets=True))
        hits = [each.hit for each in pages[-1].pinned] + pages[-1].hits
        shown += [each.path for hit in hits for each in (hit, *hit.copies)]
    assert sorted(shown) == sorted(["/z", *(hit.path for hit in before.hits)])
    assert [len(each.pinned) for each in pages] == [3] + [0] * (len(pages) - 1) and pages[-1].hits
    assert all((each.total, each.facets) == (10, before.facets) for each in pages)
    assert (pages[0].pinned[2].hit.via, pages[0].pinned[2].hit.missing) == ([], [])
    loose = as_shown(engine, "twin word absent", group=group)
    assert ["/y.txt" in [hit.path for hit in loose.hits], bool(loose.pinned[1].hit.copies)] == [
        not group,
        group,
    ]
    assert engine.search("word").hits == before.hits


def test_a_pin_is_shown_only_to_those_who_may_see_it_and_under_their_filters(engine, docs):
    write(docs, {"open.txt": "a", "private.md": "b", "number.txt": IDENTITY_NUMBER, "secret.txt": "c"})
    (docs / "private.md").chmod(0o600)
    engine.crawl(engine.add(docs, audience="everyone"))
    for name in ("open.txt", "private.md", "number.txt", "secret.txt"):
        engine.pin("word", docs / name)
    engine.hide(str(docs / "secret.txt"))
    assert engine.pin("word", LINK, title="inside").audience == "intranet"
    engine.pin("word", "mailto:hr@example.edu", title="staff", audience="HR")
    assert pinned(engine, "word") == ["open.txt", "private.md", "number.txt", "inside", "staff"]
    assert pinned(engine, "word", viewer=INSIDER) == ["open.txt", "number.txt", "inside"]
    assert pinned(engine, "word", viewer=OUTSIDER) == ["open.txt"]
    assert pinned(engine, "word", viewer=Viewer(frozenset({"hr"}))) == ["staff"]
    assert pinned(engine, "word", type="md") == pinned(engine, "word type:md") == ["private.md"]
    assert pinned(engine, "word -private -number") == ["open.txt", "inside", "staff"]
    assert str(docs) not in repr(engine.search("word", viewer=OUTSIDER))
    assert [pin.address for pin in engine.pins() if pin.gone] == [(docs / "secret.txt").as_uri()]
    found = tools.call(tools.Caller(engine.context(), None), "search", {"query": "word"})
    assert [bool(each.id) for each in found.pinned] == [True, True, True, False, False] and not found.note


def test_a_pin_follows_its_file_and_says_when_that_is_gone(engine, docs):
    write(docs, {"a.txt": "text", "b.txt": "other"})
    engine.crawl(docs)
    engine.pin("word", "docs/a.txt")
    (docs / "old").mkdir()
    (docs / "a.txt").rename(docs / "old/a.txt")
    engine.crawl()
    assert [each.hit.path for each in engine.search("word").pinned] == ["/old/a.txt"]
    (docs / "old/a.txt").unlink()
    engine.crawl()
    assert pinned(engine, "word") == [] and engine.pins()[0].gone
    write(docs, {"old/a.txt": "put back"})
    engine.crawl()
    assert pinned(engine, "word") == ["a.txt"] and not engine.pins()[0].gone


def test_a_pin_follows_a_redirect(engine):
    pages = {"/": page("start", "/a"), "/a": page("calendar")}
    with web_server(pages) as site:
        engine.crawl(site.url)
        engine.pin("word", f"{site.url}/a")
        pages |= {"/a": redirect("/b"), "/b": page("calendar")}
        engine.crawl()
    assert [each.hit.path for each in engine.search("word").pinned] == ["/b"]


@pytest.mark.parametrize(
    ("words", "address", "options", "reason"),
    [
        (" ，", LINK, {"title": "t"}, "Give the words"),
        *(
            (words, LINK, {"title": "t"}, "plain words")
            for words in ("a OR b", "a -b", "type:pdf", "!!", "OR")
        ),
        ("a" * 101, LINK, {"title": "t"}, "up to 100"),
        *(
            ("a", address, {"title": "t"}, "A link starts with")
            for address in ("javascript:alert(1)", " java\tscript:x", "data:text/html,x", "example.edu", "")
        ),
        ("a", "https://li:secret@example.edu/", {"title": "t"}, "login"),
        ("a", LINK, {"title": " "}, "needs a title"),
        ("a", LINK, {"title": "t", "audience": ""}, "Name the groups"),
        ("a", LINK, {"title": "t", "description": "x" * 501}, "at most 500"),
        ("a", LINK, {"title": "t", "replace": 10**30}, "no pinned answer"),
        ("a", LINK, {}, "is not indexed"),
        ("a", "http://127.0.0.1/a", {"audience": "everyone"}, "Only a link"),
    ],
)
def test_wrong_input_is_refused_with_its_reason(links, words, address, options, reason):
    with pytest.raises(UsageError, match=reason):
        links.pin(words, address, **options)
    assert len(links.pins()) == 6


def test_the_commands(engine, home):
    load(engine, {"a.txt": "校历"})
    run(home, "pin", "add", "校历，calendar", "http://127.0.0.1/a.txt", "--description", "This year's")
    link = engine.pin("校历", LINK, title="old", audience="admins")
    changed = run_json(home, "pin", "add", "校历", LINK, "--title", "教务处", "--replace", link.id)
    assert (changed["id"], changed["audience"]) == (link.id, "admins")
    shown = run(home, "search", "校历").stdout
    assert shown.count("[Pinned]") == 2 and "This year's" in shown and "1 result" in shown
    assert "a.txt" in run(home, "search", "校历", "--format", "csv").stdout
    run(home, "pin", "remove", link.id)
    assert "校历, calendar" in (listed := run(home, "pin", "list").stdout) and LINK not in listed
