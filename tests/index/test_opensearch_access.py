"""Reaching OpenSearch: addresses, TLS, passwords, outages, and servers that are slow."""

import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

import xunmi
from tests.driving import eventually, load, paths, run, serving
from tests.homes import configure
from tests.servers.ftp_certificate import make_certificate
from tests.servers.opensearch_proxy import failure, proxy_to
from xunmi.errors import HomeError, Unreachable, UsageError
from xunmi.index.opensearch.client import Cause, refusal
from xunmi.index.opensearch.scatter_gather import Gathering

SECRET = "s3cr3t:/@,密 码"
pytestmark = pytest.mark.usefixtures("own_settings")


def total(home, query="word", **settings):
    with xunmi.Engine(configure(home, **settings)) as engine:
        return engine.search(query).total


def fill(home, address, **settings):
    with xunmi.Engine(configure(home, index=address, **settings)) as engine:
        load(engine, {"a": "word"})


@pytest.fixture
def dead():
    """A host that refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


def test_tls_with_a_private_authority_and_a_password(opensearch, home, dead, monkeypatch):
    certificate = make_certificate(configure(home)).file
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://{dead}")
    with proxy_to(opensearch, certificate=certificate, login=f"li:{SECRET}") as proxy:
        start = f"opensearch+https://li:{quote(SECRET, safe='')}@"
        right = opensearch.address([proxy.host], start)
        fill(home, right, index_authority=certificate.name)
        assert total(home, index=right, index_authority=certificate.name) == 1
        for address, authority, said in [
            (right, "", "untrusted certificate"),
            (right.replace("127.0.0.1", "localhost"), certificate.name, "Hostname mismatch"),
            (right.replace("@", "x@"), certificate.name, "refused the user name or password"),
            (right.replace("+https", ""), "", "write opensearch+https://"),
            (opensearch.address(start=start), certificate.name, "Cannot speak TLS"),
        ]:
            configure(home, index=address, index_authority=authority)
            done = run(home, "search", "word", expect=1)
            assert said in done.stderr and "s3cr3t" not in done.stdout + done.stderr
        with pytest.raises(UsageError, match=r"Cannot use .*absent\.pem"):
            total(home, index=right, index_authority="absent.pem")


@pytest.mark.parametrize(
    "rest",
    ["", "li:s3cr3t", "s3cr3t@a", "li:s3cr3t@a:0", "li:s3cr3t@a,,b", "a:70000", "a/UPPER", "a?b", "a..b"],
)
def test_a_wrong_address_is_not_quoted(home, rest):
    with pytest.raises(UsageError, match="no OpenSearch address") as caught:
        total(home, index=f"opensearch://{rest}")
    assert "s3cr3t" not in str(caught.value)


def test_the_extra_is_named_when_it_is_missing(home, dead, monkeypatch):
    monkeypatch.setitem(sys.modules, "urllib3", None)
    with pytest.raises(UsageError, match='extra "opensearch"'):
        total(home, index=f"opensearch://{dead}")


def test_an_old_version_is_refused(opensearch, home):
    banner = 200, {"version": {"distribution": "opensearch", "number": "2.9.0"}}
    with proxy_to(opensearch, lambda passage: passage.path == "/" and banner) as proxy:
        with pytest.raises(HomeError, match=r"2\.9\.0.*2\.19 or later"):
            total(home, index=opensearch.address([proxy.host]))
    assert not opensearch.indexes()


def test_an_outage_is_never_taken_for_a_missing_index(opensearch, home, dead):
    fill(home, opensearch.address())
    before = opensearch.indexes()
    with pytest.raises(Unreachable, match=dead):
        total(home, index=opensearch.address([dead]))

    def without_a_manager(passage):
        if "local=true" in passage.path:
            return 200, {}
        return passage.path != "/" and failure(503, "cluster_manager_not_discovered_exception")

    with proxy_to(opensearch, without_a_manager) as proxy, pytest.raises(Unreachable):
        total(home, index=opensearch.address([proxy.host]))
    assert total(home, index=opensearch.address([dead, *opensearch.hosts])) == 1
    assert opensearch.indexes() == before


def test_a_healthy_search_is_one_request_on_a_kept_connection(opensearch, home):
    with proxy_to(opensearch) as proxy:
        configure(home, index=opensearch.address([proxy.host]), shards=3)
        with xunmi.Engine(home) as engine:
            load(engine, {"a": "word"})
            proxy.passages.clear()
            proxy.clients.clear()
            assert [paths(engine, '"word"') for _ in range(5)] == [["/a"]] * 5
    assert (len(proxy.passages), len(proxy.clients)) == (5, 1)


def test_facets_that_miss_the_deadline_mark_the_answer(opensearch, home, monkeypatch):
    def gather(gathering, body, scored, real=Gathering.gather):
        if "aggs" in body:  # The hits have used up most of the time.
            gathering._left = 0.2
        return real(gathering, body, scored)

    monkeypatch.setattr(Gathering, "gather", gather)
    fill(home, opensearch.address())
    release = threading.Event()

    def stall(passage):
        return b'"aggs"' in passage.body and release.wait() and failure(503, "late")

    with proxy_to(opensearch, stall) as proxy:
        with xunmi.Engine(configure(home, index=opensearch.address([proxy.host]))) as engine:
            results = engine.search("word", facets=True)
        release.set()
    assert (results.total, results.incomplete, results.facets.source) == (1, True, [])


def test_a_waiting_search_holds_up_no_other_request(opensearch, home):
    fill(home, opensearch.address())
    release, waiting = threading.Event(), []

    def stall(passage):
        if "/_search?" in passage.path:
            waiting.append(passage)
            release.wait()

    with proxy_to(opensearch) as proxy, ThreadPoolExecutor() as background:
        configure(home, index=opensearch.address([proxy.host]))
        with serving(home, XUNMI_WORKERS="1") as served:
            assert served.search("word")["total"] == 1
            proxy.intercept = stall
            try:
                answers = [background.submit(served.get, path) for path in ("/api/search?q=word", "/healthz")]
                eventually(lambda: len(waiting) == 2)
                assert served.get("/robots.txt").status_code == 200
            finally:
                release.set()
            assert [answer.result().status_code for answer in answers] == [200, 200]


def test_a_node_that_has_just_left_is_an_outage():
    cause = Cause("illegal_argument_exception", "no data nodes with criteria [QK6o] found for shard: [x][2]")
    assert isinstance(refusal(400, cause), Unreachable)
