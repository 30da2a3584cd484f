"""What the statistics keep, and what leaves them again."""

from datetime import UTC, date, datetime

import pytest

import xunmi
from tests.driving import IDENTITY_NUMBER, load, run_json, write
from xunmi.model.users import INSIDER, Actor
from xunmi.services import search, statistics


def ask(context, query, **options):
    request = search.Request(query)
    search.count_search(context, request, search.search(context, request), **options)


def counts(rows):
    return {row.query: row.count for row in rows}


def test_queries_keep_their_case_and_count_together(engine, home):
    load(engine, {"a": "pdf", "b": "word"})
    context = engine.context()
    for query in ("PDF", "pdf", " ｐｄｆ ", "pdf OR Word", "pdf or word", f"{'x ' * 45}{IDENTITY_NUMBER}"):
        ask(context, query, on_page=True)
    ask(context, "word")
    statistics.count_opening(context, "PDF OR word", engine.search("pdf").hits[0].id)
    usage = statistics.usage(context)
    assert counts(usage.frequent) == {"PDF": 3, "pdf OR Word": 1, "pdf or word": 1, "word": 1}
    assert (counts(usage.found_nothing), counts(usage.nothing_opened)) == ({"pdf or word": 1}, {"PDF": 3})
    assert [each["path"] for each in run_json(home, "statistics")["most_opened"]] == ["/a"]


def test_openings_follow_a_move_and_go_with_their_entry(engine, docs):
    write(docs, {name: f"word {name}" for name in ("moved.txt", "hidden.txt", "removed.txt", "private.txt")})
    (docs / "private.txt").chmod(0o600)
    engine.crawl(docs)
    context, visitor = engine.context(), engine.context(Actor(INSIDER))
    ids = [hit.id for hit in engine.search("word").hits]

    def open_all():
        for id in (*ids, 10**10):
            statistics.count_opening(visitor, "word", id)

    def stored():
        opened = {each.path: each.count for each in statistics.usage(context).most_opened}
        assert len(context.catalog.database.rows("SELECT 1 FROM openings")) == len(opened)
        return opened

    open_all()
    assert stored() == {"/moved.txt": 1, "/hidden.txt": 1, "/removed.txt": 1}
    (docs / "a").mkdir()
    (docs / "moved.txt").rename(docs / "a/moved.txt")
    (docs / "removed.txt").unlink()
    engine.crawl()
    open_all()  # This count is still in memory as the entry is hidden.
    engine.hide(str(docs / "hidden.txt"))
    assert stored() == {"/a/moved.txt": 1}
    engine.remove("docs")
    assert stored() == {}


def test_a_flood_of_queries_does_not_fill_the_catalog(engine, monkeypatch):
    monkeypatch.setattr("xunmi.catalog.statistics.MAX_ROWS_A_DAY", 50)
    context = engine.context()
    for _ in range(3):
        ask(context, "usual")
    for wave in range(5):
        for number in range(40):
            statistics.count_opening(context, f"{wave} {number}", 0)
        assert counts(statistics.usage(context).frequent) == {"usual": 3}
        assert context.catalog.database.number("SELECT count(*) FROM queries") <= 50


@pytest.mark.parametrize(("zone", "day"), [("Asia/Shanghai", 2), ("America/New_York", 1)])
def test_days_are_those_of_the_homes_time_zone(home, monkeypatch, zone, day):
    monkeypatch.setenv("XUNMI_TIME_ZONE", zone)
    with xunmi.Engine(home) as engine:
        ask(context := engine.context(), "word")
        with monkeypatch.context() as patch:
            patch.setattr("time.time", datetime(2026, 3, 1, 17, tzinfo=UTC).timestamp)
            [counted] = statistics.search_days(context)
    assert counted.day == (date(2026, 3, day) - date(1970, 1, 1)).days
