"""Several sources on one server."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.servers.ftp import ftp_server
from tests.sources.ftp.walking import connect, download_all, write
from xunmi.errors import LoginRefused, SourceBusy
from xunmi.model.source import Login
from xunmi.sources.tree import FileRequest

FILES = {b"/%s/%d" % (folder, n): b"x" for folder in (b"a", b"b", b"c") for n in range(40)}


@pytest.fixture(autouse=True)
def short_turns(monkeypatch):
    monkeypatch.setattr("xunmi.sources.pool.TURN_SECONDS", 0.02)


def test_together_they_keep_to_the_limit_of_one(root):
    write(root, FILES)
    under_way, most = set(), []

    def intercept(handler, verb, argument):
        """Counts transfers, not connections: the server notices the end of those late."""
        if verb == "RETR":
            under_way.add(handler)
            most.append(len(under_way))
            handler.ioloop.call_later(0.005, lambda: under_way.remove(handler) or retrieve(handler, argument))
        return verb == "RETR"

    def crawl(folder):
        with connect(server.url + folder, connections=3) as tree:
            return download_all(tree)

    with ftp_server(root, intercept=intercept) as server, ThreadPoolExecutor() as threads:
        a, b, c = threads.map(crawl, "abc")
    assert a | b | c == FILES
    assert max(most) <= 3


def retrieve(handler, path):
    handler.ftp_RETR(handler.fs.ftp2fs(path))


@pytest.mark.parametrize(("allowed", "connections"), [(1, 8), (2, 8), (None, 1)])
def test_a_source_with_endless_work_lets_another_in(allowed, connections, root):
    write(root, FILES)
    begun, done = threading.Event(), threading.Event()

    def keep_busy():
        with (
            connect(server.url, connections=connections) as tree,
            closing(tree.fetch([FileRequest(b"/a/0", 9)] * 1_000_000)) as answers,
        ):
            for answer in answers:
                begun.set()
                if answer.problem or done.is_set():
                    return answer.problem
        return "it ran out of work"

    with ftp_server(root, max_connections=allowed) as server, ThreadPoolExecutor() as threads:
        busy = threads.submit(keep_busy)
        try:
            assert begun.wait(30)
            with connect(server.url + "b", connections=connections) as tree:
                assert len(download_all(tree)) == 40
        finally:
            done.set()
        assert busy.result() is None


def test_an_idle_connection_makes_way_and_its_source_goes_on_later(root):
    write(root, FILES)
    with (
        ftp_server(root, max_connections=1) as server,
        connect(server.url + "a") as one,
        connect(server.url + "b") as other,
    ):
        assert [len(download_all(tree)) for tree in (one, other, one)] == [40] * 3


def test_nobody_waits_for_a_download(root, no_pauses):
    write(root, {b"/file": bytes(1 << 20)})
    with (
        ftp_server(root, max_connections=1) as server,
        connect(server.url) as one,
        closing(one.stream(b"/file")) as chunks,
        connect(server.url) as other,
    ):
        next(chunks)
        with pytest.raises(SourceBusy):
            other.open()


def test_a_wrong_password_is_not_taken_for_a_full_server(root):
    with ftp_server(root) as server, connect(server.url) as one, connect(server.url, Login("li", "x")) as two:
        one.open()
        with pytest.raises(LoginRefused):
            two.open()
