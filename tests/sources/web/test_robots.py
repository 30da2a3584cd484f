"""robots.txt against RFC 9309."""

import base64
import json
from contextlib import closing
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.servers.web import Reply, page, redirect, web_server
from tests.sources.web.asking import answers, fetch, session_for
from xunmi.model.reasons import ROBOTS
from xunmi.sources.web.robots import MAX_BYTES, Robots

NOT_A = "User-agent: *\nDisallow: /a\n"


def test_the_public_robots_cases(shared_data):
    cases = [
        case
        for case in json.loads((shared_data / "robots/cases.json").read_text())
        if case["type"] == "standard"
    ]
    differing = {
        case["id"]
        for case in cases
        if Robots(base64.b64decode(case["robots_b64"]), case["user_agent"]).allows(case["url"])
        != case["allowed"]
    }
    # RFC 9309, 2.2.2: both sides are brought to one percent-encoding, and /robots.txt is always allowed.
    encoding = {f"correctness/non-ascii-paths#{number}" for number in (2, 4, 5)}
    itself = {"stress/327748#5", "stress/369883#5", "stress/369883#9", "stress/860237#9"}
    assert (len(cases), differing) == (378, encoding | itself)


@pytest.mark.parametrize("spell", [lambda raw: raw, lambda raw: quote(raw).lower().encode()])
def test_a_rule_in_gbk_holds_for_its_own_word_only(spell):
    rules = Robots(b"User-agent: *\nDisallow: /%s/" % spell("财务".encode("gbk")), "Xunmi")
    allowed = [rules.allows(f"http://a.test/{quote(word, encoding='gbk')}/") for word in ("财务", "新闻")]
    assert allowed == [False, True]


def test_rules_that_notepad_has_saved_as_unicode_hold():
    assert not Robots(NOT_A.encode("utf-16"), "Xunmi").allows("http://a.test/a")


def test_a_sitemap_keeps_its_address():
    assert Robots("Sitemap: /图%E5%9B%BE.xml".encode(), "Xunmi").sitemaps == ["/%E5%9B%BE%E5%9B%BE.xml"]


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.binary(min_size=1, max_size=3), st.binary(min_size=1, max_size=3))
def test_a_rule_matches_by_bytes(ruled, asked):
    rules = Robots(f"User-agent: Xunmi\nDisallow: /x{quote(ruled)}x$".encode(), "Xunmi")
    assert rules.allows(f"http://a.test/x{quote(asked)}x") == (asked != ruled)
    assert not rules.allows(f"http://a.test/x{quote(ruled)}x")


def refused(reply, **more):
    with web_server({"/robots.txt": reply, "/a": page(), "/b": page(), **more}) as site:
        responses = fetch(site.url, (f"{site.url}/a", None), (f"{site.url}/b", None))
    return "".join(sorted(each.url[-1] for each in responses if each.forbidden or each.problem))


@pytest.mark.parametrize(
    ("status", "expected"), [(200, "a"), (203, "a"), (401, ""), (404, ""), (429, "ab"), (501, "ab")]
)
def test_what_its_status_means(status, expected):
    wait = {"Retry-After": "3600"}
    assert refused(Reply(NOT_A, status, headers=wait)) == expected


@pytest.mark.parametrize(("count", "expected"), [(5, "a"), (6, "")])
def test_five_redirects_are_followed(count, expected):
    hops = {f"/{n}": redirect(f"/{n + 1}") for n in range(1, count)}
    assert refused(redirect("/1"), **hops, **{f"/{count}": Reply(NOT_A)}) == expected


def test_a_rule_that_the_limit_cuts_is_left_out():
    head = f"{NOT_A}#".ljust(MAX_BYTES - len("\nDisallow: /"), "-")
    assert refused(Reply(f"{head}\nDisallow: /private\nDisallow: /b\n")) == "a"


def test_a_long_crawl_reads_it_again_and_keeps_its_copy_through_an_outage(monkeypatch):
    monkeypatch.setattr("xunmi.sources.web.robots.SECONDS_TO_KEEP", 0)
    with web_server({}) as site, closing(session_for(site.url)) as session:
        seen = []
        for reply in (Reply(""), Reply(NOT_A), Reply(status=501), Reply(status=404)):
            site.pages["/robots.txt"] = reply
            seen += [each.forbidden for each in answers(session, (f"{site.url}/a", None))]
        assert (seen, session.problem_of(site.url)) == ([None, ROBOTS, ROBOTS, None], None)
