"""A crawl that stops between listing a file and reading it leaves no old text behind."""

import pytest

from tests.driving import LONG_AGO, paths, write
from xunmi.crawl.context import CrawlRequest
from xunmi.crawl.crawler import Crawler
from xunmi.model.status import unwatched


def list_without_reading(engine, source):
    stages = []
    crawler = Crawler(
        engine.context().components.crawl_context,
        lambda r: stages.append(r.stage),
        lambda: "reading" in stages[-1],
    )
    with pytest.raises(InterruptedError):
        crawler.crawl(source, CrawlRequest())


@pytest.mark.parametrize(("old", "new"), [("in/a.txt", "out/a.txt"), ("in", "out/in")])
def test_a_file_that_moves_before_its_edit_is_read(engine, docs, old, new):
    write(docs, {"in/a.txt": "draft", "out/b.txt": "other"})
    engine.crawl(source := engine.add(docs))
    write(docs, {"in/a.txt": "final"}, LONG_AGO + 1)
    list_without_reading(engine, source)
    (docs / old).rename(docs / new)
    engine.crawl()
    assert (len(paths(engine, "final")), paths(engine, "draft")) == (1, [])


def test_files_that_vanish_unread_are_read_when_they_come_back(engine, docs, tmp_path):
    write(docs, {f"share/{n}.txt": "word" for n in range(60)})
    list_without_reading(engine, source := engine.add(docs))
    (docs / "share").rename(tmp_path / "away")
    engine.context().catalog.change_events.put(source.id, {b""})  # As a watcher would.
    assert (
        Crawler(engine.context().components.crawl_context, unwatched, lambda: False)
        .crawl(source, CrawlRequest(everything=False))
        .held
        == 61
    )
    (tmp_path / "away").rename(docs / "share")
    engine.crawl()
    assert len(paths(engine, "word")) == 60


def test_a_file_that_is_another_only_while_it_is_read_is_read_again(engine, docs):
    write(docs, {"a.txt": "lasting"})
    source = engine.add(docs)

    def replace_it(report):
        if "reading" in report.stage:
            write(docs, {"a.txt": "a passing draft"}, LONG_AGO + 1)

    Crawler(engine.context().components.crawl_context, replace_it, lambda: False).crawl(
        source, CrawlRequest()
    )
    write(docs, {"a.txt": "lasting"})
    engine.crawl()
    assert (paths(engine, "lasting"), paths(engine, "draft")) == (["/a.txt"], [])


def test_a_move_that_a_stopped_crawl_has_listed_is_still_known_as_one(engine, docs):
    write(docs, {"in/a.txt": "annual", "out/b.txt": "other"})
    engine.crawl(source := engine.add(docs))
    (docs / "in/a.txt").rename(docs / "out/a.txt")
    with pytest.raises(InterruptedError):
        Crawler(engine.context().components.crawl_context, unwatched, lambda: True).crawl(
            source, CrawlRequest()
        )
    assert (engine.crawl()[0].moved, paths(engine, "annual")) == (1, ["/out/a.txt"])
