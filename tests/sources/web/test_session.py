"""Logins, proxies, certificates, politeness, and the guard on private addresses."""

import asyncio
import base64
import ssl
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.driving import eventually, paths, run
from tests.servers.ftp_certificate import make_certificate
from tests.servers.web import Reply, page, redirect, web_server
from tests.sources.web.asking import INSIDE, FakeResolver, fetch, session_for
from xunmi.model.reasons import PRIVATE
from xunmi.settings import networks
from xunmi.sources.web import politeness
from xunmi.sources.web.address_guard import Guard
from xunmi.sources.web.messages import Request

PUBLIC, CAMPUS = "93.184.216.34", "202.112.0.9"


@pytest.mark.parametrize(
    ("target", "referrer", "permitted"),
    [
        *(
            (private, PUBLIC, False)
            for private in ("127.0.0.1", "10.1.2.3", "169.254.0.1", "__1", "__ffff_10.0.0.1")
        ),
        *((private, PUBLIC, False) for private in ("0.0.0.0", "100.64.0.1", "fd00__1", CAMPUS)),
        ("10.1.2.3", f"10.0.0.1+{PUBLIC}", False),
        ("169.254.0.1", "10.0.0.1", False),
        ("10.1.2.3", "10.0.0.1", True),
        ("10.1.2.3", CAMPUS, True),
        ("10.1.2.3", None, True),
        (PUBLIC, "10.0.0.1", True),
    ],
)
def test_who_may_lead_where(target, referrer, permitted):
    guard = Guard(INSIDE + networks((f"{CAMPUS}/32",)), set(), False, FakeResolver())
    assert asyncio.run(guard.permits(f"{target}.test", referrer and f"{referrer}.test")) == permitted


def test_of_a_name_with_both_kinds_only_the_public_address_is_used():
    found = asyncio.run(Guard(INSIDE, set(), False, FakeResolver()).resolve(f"127.0.0.1+{PUBLIC}.test", 80))
    assert [each["host"] for each in found] == [PUBLIC]


def test_a_link_on_a_public_page_never_reaches_a_private_server():
    with web_server({"/x": page("inner")}) as site:
        [response] = fetch(site.url, (f"{site.url}/x", f"http://{PUBLIC}.test/"))
    assert (response.forbidden, site.requests) == (PRIVATE, [])


@pytest.fixture
def pauses(monkeypatch):
    """The waits that the pace asks for, which are recorded and skipped. Its clock stands still."""
    asked = []
    enter = politeness.Pace.enter

    async def enter_at_once(self):
        self._loop = SimpleNamespace(time=lambda: 0)
        asked.append(self._next_turn)
        self._next_turn = 0
        return await enter(self)

    monkeypatch.setattr(politeness.Pace, "enter", enter_at_once)
    return asked


@pytest.mark.parametrize(
    ("robots", "inside", "expected"),
    [("", INSIDE, [0, 0, 0]), ("", [], [0, 1, 1]), ("User-agent: *\nCrawl-delay: 30", INSIDE, [0, 30, 30])],
)
def test_the_gap_between_requests(pauses, robots, inside, expected):
    with web_server({"/robots.txt": Reply(robots, type="text/plain")}) as site:
        fetch(site.url, (f"{site.url}/a", None), (f"{site.url}/b", None), inside=inside)
    assert pauses == expected


def test_retry_after_is_waited_for_or_ends_the_visit(pauses):
    replies = [Reply(status=429, headers={"Retry-After": "40"}), page("now")]
    with web_server(
        {"/a": lambda _: replies.pop(0), "/b": Reply(status=503, headers={"Retry-After": "3600"})}
    ) as site:
        assert [response.status for response in fetch(site.url, (f"{site.url}/a", None))] == [200]
        assert pauses == [0, 0, 40]
        responses = fetch(site.url, *((f"{site.url}/{name}", None) for name in "bcd"), connections=1)
    assert site.asked() == ["/a", "/a", "/b"]
    assert "left alone for 60 minutes" in responses[-1].problem


def test_a_strained_server_gets_fewer_connections_and_then_more_again():
    async def free_slots_after(*signs):
        limit = politeness.Pace(4)
        for overloaded in signs:
            limit.leave(await limit.enter(), overloaded=overloaded)
        return limit._slots._value

    strained = [True] * 9
    assert [asyncio.run(free_slots_after(*signs)) for signs in ([], strained, strained + [False] * 20)] == [
        4,
        1,
        4,
    ]


def test_logins_go_to_the_source_s_hosts_only_and_show_nowhere(engine, home):
    with web_server({"/": page("other")}, "127.0.0.2") as other:
        pages = {"/": page("own", other.url, "away", "logout.do"), "/away": redirect(f"{other.url}/2", 302)}
        with web_server(pages | {"/robots.txt": redirect(f"{other.url}/robots.txt")}) as site:
            choices = {"cookie": "session=c00kie", "headers": ["X-Key: k3y"], "scope": ["any"], "depth": 1}
            assert engine.add(site.url.replace("//", "//li:passw0rd@"), **choices).audience == "admins"
            engine.crawl()
    assert {(h["Cookie"], h["X-Key"]) for _, _, h in site.requests} == {("session=c00kie", "k3y")}
    basic = f"Basic {base64.b64encode(b'li:passw0rd').decode()}"
    assert [path for path, _, h in site.requests if h["Authorization"] != basic] == ["/"]  # The trial.
    assert {(h["Cookie"], h["X-Key"], h["Authorization"]) for _, _, h in other.requests} == {(None,) * 3}
    assert (len(other.asked()), "/logout.do" in site.asked()) == (2, False)
    everything = run(home, "sources", "--json").stdout + run(home, "export").stdout
    everything += b"".join(file.read_bytes() for file in home.glob("catalog*")).decode("latin-1")
    assert [secret for secret in ("c00kie", "k3y", "passw0rd") if secret in everything] == []


def test_a_proxy_for_one_source(engine):
    with web_server({"http://127.0.0.7:9/": page("relayed")}) as proxy:
        source = engine.add("http://127.0.0.7:9/", proxy=proxy.url.replace("//", "//u:pw@"))
        engine.crawl()
    assert (paths(engine, "relayed"), source.options.proxy) == (["/"], proxy.url)
    assert base64.b64decode(proxy.requests[0][2]["Proxy-Authorization"][6:]) == b"u:pw"


def test_a_private_certificate_authority(engine, tmp_path):
    certificate = make_certificate(tmp_path)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate.file)
    with web_server({"/": page("secured")}, tls=tls) as site:
        assert "certificate is not trusted" in engine.crawl(site.url)[0].problem
        assert "PRIVATE" not in engine.add(site.url, authority=certificate.file).options.authority
        assert engine.crawl()[0].ok


def test_a_session_closes_while_its_only_request_waits_for_an_answer():
    reached = threading.Event()
    with web_server({"/": lambda _: reached.set() or (site.closing.wait() and None)}) as site:
        with closing(session_for(site.url)) as session:
            session.start(Request(f"{site.url}/", lambda *_: 1000))
            eventually(lambda: session.collect(0.01) or reached.is_set())
            assert session.pending == 1
        assert session.pending == 0
