"""Requests and responses against RFC 9110, and the headers that servers get wrong."""

import gzip
import time
from contextlib import closing
from email.utils import formatdate

import msgspec
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.servers.web import Reply, page, redirect, web_server
from tests.sources.web.asking import answers, fetch, session_for
from xunmi.model.content import pack_text
from xunmi.sources.web import exchange, headers

PAST, FUTURE = "Sun, 06 Nov 1994 08:49:37 GMT", "Fri, 01 Jan 2100 00:00:00 GMT"
UNPACKING = "its body is cut short, or cannot be unpacked"


@pytest.fixture(scope="module")
def site():
    with web_server({}) as running:
        yield running


@pytest.fixture
def get(site, monkeypatch):
    monkeypatch.setattr("xunmi.sources.web.host._PAUSES_BEFORE_RETRIES", ())
    with closing(session_for(site.url)) as session:

        def get(reply, referrer=None, **request):
            site.pages["/x"] = reply
            return answers(session, (f"{site.url}/x", referrer), **request)[0]

        yield get


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ('Text/HTML;Charset="GBK"', ("text/html", "GBK")),
        ("text/html charset=gbk", ("text/html", "gbk")),
        ("text/html, text/html", ("text/html", None)),
        ("text/html; a*", ("text/html", None)),
        ("text/html" + "(" * 3000, ("text/html", None)),
        ("?", (None, None)),
    ],
    ids=range(6),
)
def test_content_type(get, value, expected):
    response = get(Reply("x", type=value))
    assert (response.media_type, response.charset) == expected


@pytest.mark.parametrize(("length", "body"), [(60_000, b"x"), (70_000, None)])
def test_a_long_header(get, length, body):
    assert get(Reply("x", headers={"Content-Security-Policy": "a" * length})).body == body


@pytest.mark.parametrize(
    ("coding", "sent", "body", "problem"),
    [
        ("gzip", gzip.compress(b"x"), b"x", None),
        ("X-Gzip", gzip.compress(b"x"), b"x", None),
        ("utf-8", b"x", b"x", None),
        ("gzip", b"plain", None, UNPACKING),
        ("x-gzip", b"plain", None, UNPACKING),
        ("gzip, gzip", gzip.compress(gzip.compress(b"x")), None, UNPACKING),
        ("zstd", pack_text("x"), b"x", None),
        ("zstd", b"plain", None, UNPACKING),
    ],
    ids=range(8),
)
def test_content_codings(get, coding, sent, body, problem):
    response = get(Reply(sent, headers={"Content-Encoding": coding}))
    assert (response.body, response.problem) == (body, problem)


@pytest.mark.parametrize("coding", ["gzip", "x-gzip", "zstd"])
def test_unpacking_stops_at_the_limit(get, coding):
    packed = pack_text("\0" * 500_000) if coding == "zstd" else gzip.compress(bytes(500_000))
    response = get(Reply(packed, headers={"Content-Encoding": coding}))
    assert (len(response.body), response.cut, response.size) == (1000, True, None)


def test_a_status_counts_whatever_becomes_of_its_body(get):
    assert get(Reply("plain", 410, headers={"Content-Encoding": "gzip"})).status == 410
    assert get(Reply("touched", 203)).body == b"touched"


def test_a_body_that_never_ends_is_given_up_on(get, site, monkeypatch):
    assert get("robots.txt has had the usual time").status == 200
    monkeypatch.setattr(exchange, "SECONDS_TO_ANSWER", 0.2)

    def trickle(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        while not site.closing.wait(0.02):
            handler.wfile.write(b"x")

    assert get(trickle).problem == "the server did not answer in time"


@pytest.mark.parametrize(
    ("sent", "asked"),
    [
        ({"ETag": 'W/"1"', "Last-Modified": PAST}, ('W/"1"', None)),
        ({"Last-Modified": PAST}, (None, PAST)),
        ({"Last-Modified": FUTURE}, (None, None)),
        ({"Last-Modified": "now"}, (None, None)),
        ({"ETag": '"\x01"'}, (None, None)),
    ],
)
def test_what_the_next_request_asks(get, site, sent, asked):
    reply = Reply("x", headers=sent, etag=False)
    assert get(reply, validators=get(reply).validators).status == 200
    last = site.requests[-1][2]
    assert (last["If-None-Match"], last["If-Modified-Since"]) == asked


def test_a_download_that_leads_to_another_and_older_file_is_read_again(get, site):
    def file(handler):
        status = 304 if handler.headers["If-Modified-Since"] else 200
        body = handler.path * (status == 200)
        return Reply(body, status, "text/plain", {"Last-Modified": PAST}, etag=False)

    site.pages |= {"/one": file, "/two": file}
    asking = {"may_follow": lambda _: True}
    asking["validators"] = get(redirect("/one", 302), **asking).validators
    assert get(redirect("/one", 302), **asking).status == 304
    assert get(redirect("/two", 302), **asking).body == b"/two"


@pytest.mark.parametrize(
    ("reply", "body"),
    [
        (Reply("cd", 206, headers={"Content-Range": "Bytes 2-3/4"}), b"cd"),
        (Reply("abcd", 206, headers={"Content-Range": "bytes 0-3/4"}), None),
        (Reply("cd", 206, headers={"Content-Range": "bytes 2-3/4", "Content-Encoding": "x-gzip"}), None),
        (Reply("abcd"), b"cd"),
    ],
)
def test_a_part_is_the_one_that_was_asked_for(get, reply, body):
    assert get(reply, offset=2).body == body


def test_another_server_is_told_only_the_origin_of_the_page_that_linked(site):
    with web_server({"/": page()}, "127.0.0.2") as other:
        secret = f"{site.url}/minutes?key=1"
        fetch(site.url, (f"{other.url}/", secret), (f"{site.url}/y", secret))
    assert [each.requests[-1][2]["Referer"] for each in (other, site)] == [f"{site.url}/", secret]


@pytest.mark.parametrize("date", [PAST, "Sunday, 06-Nov-94 08:49:37 GMT", "Sun Nov  6 08:49:37 1994"])
def test_the_three_forms_of_a_date(date):
    assert headers.moment(date) == 784111777


def test_retry_after_as_a_date_goes_by_the_server_s_clock_or_else_by_ours():
    assert headers.retry_after({"Retry-After": PAST.replace("37", "47"), "Date": PAST}) == 10
    assert 3000 < headers.retry_after({"Retry-After": formatdate(time.time() + 3600, usegmt=True)}) <= 3600


@pytest.mark.parametrize(
    ("value", "noindex"),
    [
        ("max-snippet: 20, noindex", True),
        ("unavailable_after: Wed, 25 Jun 2100 15:00:00 GMT, NOINDEX", True),
        ("otherbot: nofollow, xunmi: none", True),
        ("index, max-image-preview: none", False),
        ("nofollow, otherbot: nofollow, noindex", False),
    ],
)
def test_x_robots_tag(get, value, noindex):
    assert get(Reply("x", headers={"X-Robots-Tag": value})).noindex == noindex


@pytest.mark.parametrize(
    ("value", "target"), [("0;URL='b c'", "b%20c"), ("1, it's", "it's"), ("0; url=", None), ("5", None)]
)
def test_refresh(value, target):
    assert headers.refresh("http://a.test/", value) == (target and f"http://a.test/{target}")


def test_a_quotation_mark_in_a_file_name():
    assert headers.filename(r'attachment; filename="the \"plan\".pdf"') == 'the "plan".pdf'


PIECES = [
    *(
        "filename=",
        "filename*=",
        "UTF-8''",
        "gbk''",
        "=?utf-8?b?",
        "=?gbk?q?",
        "?=",
        "..",
        "%00",
        "%2F",
        "%C4",
    ),
    *("Mon, ", "Jan ", "1 ", "2020 ", "99999999999999999999 ", "00:00:00 ", "GMT", "+9999"),
    *("url=", "text/html", "charset=", *'"\\/;,%: 中\udcc4'),
]


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
@example("Mon, 99999999999999999999 Jan 2020 00:00:00 GMT")
@example("filename=..")
def test_any_value_gives_what_the_catalog_can_hold_and_a_name_without_a_path(value):
    sent = dict.fromkeys(("ETag", "Last-Modified", "Retry-After"), value)
    name, url = headers.filename(value), "http://a.test/"
    found = [name, headers.content_type(value), headers.moment(value), headers.refresh(url, value)]
    assert msgspec.msgpack.encode([*found, headers.validators(url, sent), headers.retry_after(sent)])
    assert name is None or (name not in (".", "..") and not set(name) & set("/\\\0"))


@pytest.mark.parametrize("alive", [True, False])
def test_a_server_is_left_after_many_silences_unless_it_still_answers_at_all(alive, monkeypatch):
    monkeypatch.setattr("xunmi.sources.web.host._PAUSES_BEFORE_RETRIES", ())
    with web_server({"/robots.txt": "", "/": ""}) as site, closing(session_for(site.url)) as session:
        answers(session, (f"{site.url}/", None))
        site.otherwise, site.pages = lambda _: None, site.pages if alive else {}
        answers(session, *((f"{site.url}/{n}", None) for n in range(24)))
        assert (session.problem_of(site.url) is None) == alive
