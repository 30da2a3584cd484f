from functools import partial

import pytest

import xunmi
from tests.driving import library, load, names, write
from tests.servers.ftp import ftp_server
from xunmi.index.embedded import ranking
from xunmi.model.users import INSIDER


@pytest.fixture(scope="module")
def engine():
    entries = {
        f"n{n}.{'pdf' if n % 3 else 'doc'}": {
            "text": f"通知 {n % 120}",
            "size": n % 7,
            "modified": f"{2020 + n % 2}",
        }
        for n in range(300)
    }
    with library(entries) as engine:
        load(
            engine,
            {"第10章": {"text": "通知"}, "第9章": {"text": "通知"}, "安全": {"text": "通知"}},
            name="second",
        )
        yield engine


@pytest.mark.parametrize("mode", ["smart", "fuzzy"])
@pytest.mark.parametrize("sort", ["relevance", "date", "size", "name"])
def test_pages_add_up_to_the_whole(engine, sort, mode):
    pages = [engine.search("通知", sort=sort, mode=mode, offset=at, limit=37) for at in range(0, 303, 37)]
    whole = engine.search("通知", sort=sort, mode=mode, limit=303).hits
    assert [hit.url for page in pages for hit in page.hits] == [hit.url for hit in whole]
    assert len({hit.url for hit in whole}) == 303
    assert [page.more for page in pages] == [True] * 8 + [False]


@pytest.mark.parametrize(("sort", "field"), [("date", "modified"), ("size", "size")])
def test_the_newest_or_largest_come_first_and_unknown_ones_last(engine, sort, field):
    values = [getattr(hit, field) for hit in engine.search("通知", sort=sort, limit=303).hits]
    assert values == sorted(values[:300], reverse=True) + [None] * 3


def test_names_sort_by_pinyin_and_number(engine):
    assert names(engine, "通知", sort="name")[:6] == ["安全", "第9章", "第10章", "n0.doc", "n1.pdf", "n2.pdf"]


def test_the_folder_facet_leads_down_and_counts_what_each_step_then_finds(home, docs):
    files = [
        "top.txt",
        "a/1.txt",
        "a/2026-01-01T00:00:00Z/2.txt",
        "a/课 件/3.txt",
        "a/课 件/x/4.txt",
        "b/5.txt",
    ]
    write(docs, dict.fromkeys([*(f"pub/{file}" for file in files), "pub/a/closed/6.txt"], "word"))
    (docs / "pub/a/closed").chmod(0o700)
    with ftp_server(docs) as ftp, xunmi.Engine(home) as engine:
        engine.add(docs / "pub", name="disk")
        engine.add(f"{ftp.url}pub/a/", name="ftp")
        engine.crawl()

        def folders(query):
            facets = engine.search(f"word {query}", facets=True, viewer=INSIDER).facets
            for each in facets.folder:
                found = engine.search(f'word {query} folder:"{each.value}"', viewer=INSIDER)
                assert found.total == each.count
            return [(each.source, each.value, each.count) for each in facets.folder]

        assert folders("source:disk") == [("disk", "/a", 4), ("disk", "/b", 1)]
        assert folders("source:ftp")[0] == ("ftp", "/pub/a/课 件", 2)
        assert folders("folder:a/") == [(None, "/a/课 件", 2), (None, "/a/2026-01-01T00:00:00Z", 1)]
        assert folders('folder:/a folder:"/a/课 件"') == [(None, "/a/课 件/x", 1)]
        assert folders("folder:/b") == folders("folder:" + "/a" * 40) == []


def test_facets_count_every_match(engine):
    facets = engine.search("通知", facets=True, limit=0).facets
    counts = [
        [(each.value, each.count) for each in facet] for facet in (facets.source, facets.type, facets.date)
    ]
    assert counts == [
        [("library", 300), ("second", 3)],
        [("pdf", 200), ("doc", 100)],
        [("2021", 150), ("2020", 150)],
    ]


@pytest.mark.parametrize("sort", ["relevance", "name"])
def test_grouping_shows_each_content_once_with_all_its_places(engine, sort):
    pages = [engine.search("通知", group=True, sort=sort, offset=at) for at in range(0, 130, 10)]
    hits = [hit for page in pages for hit in page.hits]
    assert len(hits) == len({hit.content_id for hit in hits}) == 121
    assert len({place.url for hit in hits for place in (hit, *hit.copies)}) == 303 == pages[0].total
    assert not pages[-1].more


@pytest.mark.parametrize("group", [False, True])
def test_pages_add_up_with_weights_permissions_word_boundaries_and_two_steps(
    home, tmp_path, monkeypatch, group
):
    monkeypatch.setattr(ranking, "MAX_MATCHES_RANKED", 10)
    monkeypatch.setattr(ranking, "MIN_WORK_SAVED", 10)
    words = ("产品和服务", "穿着和服", "和服")
    with xunmi.Engine(home) as engine:
        for name, weight in (("light", 1), ("heavy", 1.2)):
            texts = {f"{n}.txt": f"{words[n % 3]} {'x ' * (n % 11)} report {n % 120}" for n in range(130)}
            write(tmp_path / name, texts)
            for number in range(0, 130, 13):
                (tmp_path / name / f"{number}.txt").chmod(0o600)
            engine.add(tmp_path / name, name=name, weight=weight)
        engine.crawl()
        search = partial(engine.search, "和服 report", viewer=INSIDER, group=group)
        pages = [search(offset=at, limit=37) for at in range(0, 259, 37)]
        hits = [hit for page in pages for hit in page.hits]
        assert [hit.id for hit in hits] == [hit.id for hit in search(limit=240).hits if not hit.missing]
    places = [(place.source, place.path) for hit in hits for place in (hit, *hit.copies)]
    assert sorted(places) == sorted(
        (s, f"/{n}.txt") for s in ("light", "heavy") for n in range(130) if n % 13
    )
    assert {page.total for page in pages} == {240}
