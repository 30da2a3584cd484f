"""Dates are shown, filtered and read in the server's time zone. Timestamps for programs stay in UTC."""

import re
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

import xunmi
from tests.driving import load, run, run_json, serving, write
from tests.homes import configure
from tests.servers.web import web_server
from xunmi.model.units import is_quiet, next_crawl, parse_moment, show_moment

# 07:00 on New Year's Day in Beijing, and still 2025 in London and New York.
SAVED = datetime(2025, 12, 31, 23, tzinfo=UTC).timestamp()
MIDNIGHTS = {"Asia/Shanghai": "2026-02-28T16:00:00Z", "America/New_York": "2026-03-01T05:00:00Z"}


def years(engine):
    return {each.value: each.count for each in engine.search("*", facets=True).facets.date}


def test_pages_commands_and_csv_show_the_local_day_and_json_keeps_utc(home, docs):
    write(docs, {"early.txt": "word"}, modified=SAVED)
    with xunmi.Engine(configure(home, time_zone="Asia/Shanghai")) as engine:
        engine.add(docs)
        engine.crawl()
    assert "2026-01-01 07:00" in run(home, "ls", "docs").stdout
    with serving(home) as client:
        assert '<time datetime="2025-12-31T23:00:00Z">2026-01-01</time>' in client.get("?q=word").text
        assert ">2026-01-01<" in client.get("browse?source=docs").text
        assert '"2026-01-01T07:00:00+08:00"' in client.get("api/search?q=word&format=csv").text
        assert client.search("word")["hits"][0]["modified"] == "2025-12-31T23:00:00Z"
        assert [client.search("word", year=year)["total"] for year in (2025, 2026)] == [0, 1]


def test_facets_and_filters_follow_a_change_of_the_zone_at_once(home):
    moments = ("2025-06-01T00:00Z", "2025-12-31T18:14:59Z", "2025-12-31T18:15Z", "2026-01-01T04:59Z")
    with xunmi.Engine(home) as engine:
        load(engine, {str(number): {"modified": moment} for number, moment in enumerate(moments)})
    for zone, new in (("UTC", 1), ("Asia/Shanghai", 3), ("Asia/Kathmandu", 2), ("America/New_York", 0)):
        with xunmi.Engine(configure(home, time_zone=zone)) as engine:
            assert years(engine) == {"2025": 4 - new} | ({"2026": new} if new else {})
            assert [engine.search(f"{side}:2026").total for side in ("before", "after")] == [4 - new, new]


def test_many_dates_around_new_year_are_counted_right_in_the_first_zone_and_the_last(home):
    new_years = [datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in range(2010, 2022)]
    moments = [start + step * 900 for start in new_years for step in range(-60, 60)]
    with xunmi.Engine(home) as engine:
        load(engine, {str(number): {"modified": moment} for number, moment in enumerate(moments)})
    for zone in ("Pacific/Kiritimati", "Etc/GMT+12", "Pacific/Chatham"):
        with xunmi.Engine(configure(home, time_zone=zone)) as engine:
            expected = Counter(str(datetime.fromtimestamp(each, ZoneInfo(zone)).year) for each in moments)
            assert years(engine) == expected


def test_without_the_setting_the_zone_is_the_systems(home):
    with xunmi.Engine(home) as engine:
        load(engine, {"early": {"modified": SAVED}})
    found = run_json(home, "search", "after:2026", "--facets", TZ="CST-8")
    assert found["facets"]["date"] == [{"value": "2026", "count": 1}]


@pytest.mark.parametrize("zone", MIDNIGHTS)
def test_a_date_without_a_zone_is_that_day_where_the_server_is(home, tmp_path, zone):
    with closing(sqlite3.connect(tmp_path / "news.db")) as database:
        database.execute("CREATE TABLE news AS SELECT 1 AS id, 'notice' AS title, '2026-03-01' AS modified")
    page = "<meta charset=utf-8><title>notice</title><p>发布时间：2026年3月1日</p>"
    with web_server({"/": page}) as site, xunmi.Engine(configure(home, time_zone=zone)) as engine:
        engine.add(site.url)
        engine.add(f"sql+sqlite:///{tmp_path / 'news.db'}", query="SELECT * FROM news")
        engine.crawl()
        load(engine, {"notice": {"modified": "2026-03-01"}})
        hits = engine.search("notice after:2026-03-01 before:2026-03-02").hits
    assert [hit.modified for hit in hits] == [MIDNIGHTS[zone]] * 3


@pytest.mark.parametrize(
    ("typed", "moment"),
    [
        ("2026-07-01", "2026-07-01T04:00:00Z"),
        ("2026-03-08 01:59", "2026-03-08T06:59:00Z"),
        ("2026-03-08 03:00", "2026-03-08T07:00:00Z"),
        ("2026-11-01 01:30", "2026-11-01T05:30:00Z"),
        ("2026-11-01 02:00", "2026-11-01T07:00:00Z"),
        ("1949-10-01", "1949-10-01T05:00:00Z"),
        ("Sat, 14 Mar 2026 01:00:00 GMT", "2026-03-14T01:00:00Z"),
        ("2026-03-14T09:00+08:00", "2026-03-14T01:00:00Z"),
    ],
)
def test_summer_time_and_a_named_zone_are_respected(home, typed, moment):
    with xunmi.Engine(configure(home, time_zone="America/New_York")):
        assert show_moment(parse_moment(typed)) == moment


def test_the_last_valid_date_is_shown_in_a_zone_that_is_ahead(home):
    with xunmi.Engine(configure(home, time_zone="Asia/Shanghai")) as engine:
        load(engine, {"never": {"modified": "9999-12-31T23:59:59Z"}})
        assert years(engine) == {"9999": 1}


def test_schedules_and_quiet_hours_follow_the_setting(home):
    with xunmi.Engine(configure(home, time_zone="Asia/Shanghai")):
        assert next_crawl("0 8 * * *", SAVED) == SAVED + 3600
        assert (is_quiet("7-8", SAVED), is_quiet("23-24", SAVED)) == (True, False)


@pytest.mark.parametrize("name", ["Beijing", "Asia", "+08:00", "../etc", "zone.tab"])
def test_a_wrong_zone_is_named(home, name):
    with pytest.raises(xunmi.UsageError, match=f'time_zone is a name such as .* not "{re.escape(name)}"'):
        xunmi.Engine(configure(home, time_zone=name))
