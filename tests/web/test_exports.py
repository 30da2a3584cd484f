"""CSV and RSS hold what the total counts."""

import csv
import html
import io
import re
from xml.etree import ElementTree

import pytest

from tests.driving import library, run, serving

MAX_ = 10_000
ENTRIES = {
    "both": "annual budget",
    "copy": "annual budget",
    "typo": "annual budgte",
    **{f"part{number}": f"annual meeting {number}" for number in range(1200)},
    **{f"n{number}.mkv": {} for number in range(MAX_ + 1)},
}


@pytest.fixture(scope="module")
def client():
    with library(ENTRIES) as engine, serving(engine.home) as client:
        client.home = engine.home
        yield client


def rows(text):
    return list(csv.reader(io.StringIO(text)))[1:]


@pytest.mark.parametrize(
    ("parameters", "count"),
    [
        ({}, 2),
        ({"group": "true"}, 2),
        ({"mode": "fuzzy"}, 3),
        ({"limit": 1}, 1),
        ({"offset": 1}, 1),
        ({"q": "annual nowhere"}, 0),
    ],
)
def test_csv_and_rss_have_every_match_and_no_partial_one(client, parameters, count):
    def get(format):
        return client.get("api/search", params={"q": "annual budget", "format": format} | parameters)

    assert len(rows(get("csv").text)) == count
    assert len(ElementTree.fromstring(get("rss").content).findall("channel/item")) == count


@pytest.mark.parametrize(
    ("query", "label", "count"),
    [
        ("annual budget", "Save as CSV", 2),
        ("meeting", "Save as CSV", 1200),
        ("type:mkv", "Save the first 10,000 as CSV", MAX_),
    ],
)
def test_the_link_on_the_page_saves_all_results_or_says_how_many(client, query, label, count):
    page = client.get("", params={"q": query, "format": "csv", "limit": 1}).text
    link = re.search(f'href="([^"]*)"[^>]*>{label}<', page)[1]
    assert len({row[1] for row in rows(client.get(html.unescape(link)).text)}) == count


def test_the_command_saves_all_results_or_says_how_many(client):
    assert len(rows(run(client.home, "search", "annual budget", "--format", "csv").stdout)) == 2
    done = run(client.home, "search", "type:mkv", "--format", "csv")
    assert (len(rows(done.stdout)), "10,000 of 10,001" in done.stderr) == (MAX_, True)
