"""The index follows the catalog, whatever happens to either process or to the index itself."""

import json
import shutil
import threading

import pytest

import xunmi
from tests.driving import eventually, load, paths, run, run_json, started, write
from tests.servers.ftp import ftp_server
from tests.servers.web import page, web_server


def test_a_killed_web_crawl_goes_on_where_it_was(engine, home):
    hold = threading.Event()
    pages = {"/": page("", *map(str, range(200))), **{f"/{n}": page(f"word{n}") for n in range(100)}}
    pages |= {f"/{n}": lambda handler: hold.wait() and page(f"late{handler.path}") for n in range(100, 200)}
    with web_server(pages) as site:
        with started(home, "crawl", site.url) as process:
            eventually(lambda: (sources := engine.sources()) and sources[0].entries == 101)
            assert engine.sources()[0].state == "crawling"
            process.kill()
        eventually(lambda: engine.sources()[0].state == "unfinished")
        pages["/7"] = page("edited meanwhile")
        hold.set()
        engine.crawl()
    assert (len(paths(engine)), paths(engine, "edited")) == (201, ["/7"])
    assert [site.asked(200).count(f"/{n}") for n in range(100)] == [1] * 7 + [2] + [1] * 92


def test_a_killed_ftp_crawl_fetches_only_the_rest(engine, home, docs):
    write(docs, {f"{n}.txt": "word" for n in range(60)})
    answered = [30]

    def intercept(handler, verb, argument):
        answered[0] -= verb == "RETR"
        return verb == "RETR" and answered[0] < 0

    with ftp_server(docs, intercept=intercept) as server:
        with started(home, "crawl", server.url) as process:
            eventually(lambda: (sources := engine.sources()) and sources[0].states.get("read") == 30)
            assert engine.sources()[0].files_to_fetch == 30
            process.kill()
        answered[0] = 1000
        engine.crawl()
    assert (engine.search("word").total, answered[0]) == (60, 970)


def test_searches_during_a_rebuild_see_everything_and_edits_are_kept(engine, home):
    load(engine, {str(n): "通知 " * 50 for n in range(5000)})
    totals = set()
    with started(home, "reindex") as process:
        load(engine, {"5": "通知 edited"})
        while process.poll() is None:
            totals.add(engine.search("通知", limit=0).total)
        assert process.returncode == 0
    assert totals | {engine.search("通知").total} == {5000}
    assert paths(engine, "edited") == ["/5"]


@pytest.mark.usefixtures("embedded_index")
@pytest.mark.parametrize("damage", ["deleted", "garbled"])
def test_a_lost_index_is_rebuilt_from_the_catalog(home, damage):
    with xunmi.Engine(home) as engine:
        load(engine, {"a": "北京大学"})
    if damage == "deleted":
        shutil.rmtree(home / "index")
    else:
        next(home.glob("index/*/meta.json")).write_text("{")
    assert run_json(home, "search", "北京")["total"] == 1


def test_two_crawls_of_one_source_take_turns(home, docs):
    write(docs, {f"{n}.txt": "word" for n in range(300)})
    with started(home, "crawl", docs) as other:
        run(home, "crawl", docs)
        assert run_json(home, "search", "word")["total"] == 300
        assert other.wait() == 0
    assert len(run_json(home, "sources")) == 1


def test_a_source_removed_during_its_crawl_stays_removed(engine, home):
    hold = threading.Event()
    with web_server({"/": page("first", "a"), "/a": lambda _: hold.wait() and page("second")}) as site:
        with started(home, "crawl", site.url) as process:
            eventually(lambda: engine.search("first").total)
            assert engine.remove("127.0.0.1") == 1
            hold.set()
            assert process.wait() == 1
    assert (paths(engine), engine.sources()) == ([], [])


def test_the_index_sheds_what_was_replaced(engine, home, embedded_index):
    def size():
        return sum(file.stat().st_size for file in home.glob("index/*/*"))

    def text(number, version):
        return " ".join(f"w{(number * step + version) % 9973}" for step in range(1, 60)) + f" v{version}"

    load(engine, {str(n): text(n, 0) for n in range(3000)})
    fresh = size()
    for version in (1, 2, 3):
        load(engine, {str(n): text(n, version) for n in range(version, 3000, 4)})
    assert size() < 1.25 * fresh
    assert [engine.search(f"v{version}", mode="exact").total for version in range(4)] == [750] * 4


@pytest.mark.parametrize(("tags", "renewed"), [("", range(1, 1201)), ("unread", ())])
def test_an_entry_that_a_segment_holds_twice_is_renewed_once(engine, embedded_index, tags, renewed):
    writer = engine.context().components.index.writer()
    for these in (tags, ""):
        for id in range(1, 1201):
            writer.add(id, json.dumps({"id": id, "tags": these}).encode())
    writer.commit()
    writer.close()
    assert sorted(id for ids in engine.context().components.index.worn() for id in ids) == list(renewed)


def test_a_writer_that_has_committed_often_is_replaced(engine, monkeypatch):
    monkeypatch.setattr("xunmi.index.follower._COMMITS_A_WRITER", 1)
    index, opened = engine.context().components.index, []
    monkeypatch.setattr(index, "writer", lambda real=index.writer: opened.append(None) or real())
    with engine.context().components.indexing():
        for number in range(3):
            load(engine, {"a": f"word{number}"})
            assert (paths(engine, f"word{number}"), len(paths(engine))) == (["/a"], 1)
    assert len(opened) > 1
