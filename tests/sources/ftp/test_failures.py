"""Servers that drop, stall, trickle and fill up."""

import threading
from itertools import count

import pytest

from tests.servers.ftp import ftp_server
from tests.sources.ftp.walking import WAYS, connect, download_all, files_in, problems_in, walk, write
from xunmi.errors import SourceBusy, SourceError
from xunmi.sources.ftp.connection import Connection
from xunmi.sources.tree import FileRequest, FolderRequest

every_way = pytest.mark.parametrize("way", WAYS)
HUNDRED = {b"/%d/file" % n: b"%d" % n for n in range(100)}


def dropping(should_drop):
    def intercept(handler, verb, argument):
        if handler._closed or should_drop(handler, verb):
            handler.close()
            return True
        return False

    return intercept


@every_way
def test_a_connection_that_drops_after_40_of_100_loses_and_doubles_nothing(way, root):
    write(root, HUNDRED)
    seen = {way: count(), "RETR": count()}
    intercept = dropping(lambda _, verb: verb in seen and next(seen[verb]) == 40)
    with (
        ftp_server(root, without=WAYS[way], intercept=intercept) as server,
        connect(server.url, connections=1) as tree,
    ):
        assert download_all(tree) == HUNDRED
    assert len(server.arguments("PASS")) == 3


@every_way
def test_a_folder_that_always_breaks_the_connection_is_the_only_loss(way, root):
    write(root, HUNDRED)
    intercept = dropping(lambda handler, verb: verb == way and handler.fs.cwd == "/40")
    with ftp_server(root, without=WAYS[way], intercept=intercept) as server, connect(server.url) as tree:
        listings = walk(tree)
    assert list(problems_in(listings)) == [b"/40"]
    assert set(files_in(listings)) == set(HUNDRED) - {b"/40/file"}


def test_a_server_that_allows_two_connections(root):
    write(root, HUNDRED)
    with ftp_server(root, without=WAYS["MLSD"], max_connections=2) as server, connect(server.url) as tree:
        assert download_all(tree) == HUNDRED
    assert len(server.arguments("PASS")) == 2


def test_a_server_that_allows_none(root, no_pauses):
    with (
        ftp_server(root, max_connections=0) as server,
        connect(server.url) as tree,
        pytest.raises(SourceBusy),
    ):
        tree.open()


def test_connections_that_were_closed_while_idle_are_replaced(root):
    write(root, HUNDRED)
    seen, stale = set(), set()
    intercept = dropping(lambda handler, _: seen.add(handler) or handler in stale)
    with ftp_server(root, intercept=intercept) as server, connect(server.url) as tree:
        download_all(tree)
        stale |= seen
        assert [answer.data for answer in tree.fetch([FileRequest(b"/7/file", 9)])] == [b"7"]


def test_an_outage_is_an_error_of_the_source_and_not_of_its_folders(root, no_pauses):
    write(root, HUNDRED)
    down = threading.Event()
    with (
        ftp_server(root, intercept=dropping(lambda *_: down.is_set())) as server,
        connect(server.url) as tree,
    ):
        requests = [FolderRequest(path) for path in walk(tree)]
        down.set()
        with pytest.raises(SourceError, match="cannot be reached"):
            next(tree.list(requests))
        down.clear()
        assert download_all(tree) == HUNDRED


def test_a_short_outage_is_waited_out(root):
    write(root, HUNDRED)
    users = count()
    first_listing = count()
    intercept = dropping(
        lambda _, verb: (
            (verb == "LIST" and next(first_listing) == 0) or (verb == "USER" and next(users) in (1, 2))
        )
    )
    with ftp_server(root, intercept=intercept) as server, connect(server.url) as tree:
        assert download_all(tree) == HUNDRED


@pytest.mark.parametrize("trickle", [False, True], ids=["silent", "trickling"])
def test_a_server_that_never_finishes_its_answer_is_given_up_on(trickle, root, monkeypatch):
    write(root, {b"/slow": b"", b"/fine": b"1"})

    def intercept(handler, verb, argument):
        if (verb, argument) != ("RETR", "/slow"):
            return False
        if trickle:
            handler.ioloop.call_every(0.02, lambda: handler._closed or handler.push("1"))
        return True

    def ask_about(connection, verb, path, real=Connection.ask_about):
        with monkeypatch.context() as patch:
            if (verb, path) == ("RETR", "/slow"):
                patch.setattr("xunmi.sources.connections.PATIENCE", 0.2)
            return real(connection, verb, path)

    monkeypatch.setattr(Connection, "ask_about", ask_about)
    with ftp_server(root, intercept=intercept) as server, connect(server.url, connections=1) as tree:
        tree.open()
        answers = {
            a.path: a.problem for a in tree.fetch([FileRequest(b"/slow", 9), FileRequest(b"/fine", 9)])
        }
    assert answers == {b"/slow": "the server took too long to answer", b"/fine": None}


def test_closing_the_generator_ends_stalled_transfers_and_leaves_the_tree_usable(root):
    write(root, HUNDRED)
    stall = threading.Event()
    stall.set()

    def intercept(handler, verb, argument):
        return verb == "RETR" and argument != "/0/file" and stall.is_set()

    with ftp_server(root, intercept=intercept) as server, connect(server.url) as tree:
        answers = tree.fetch([FileRequest(path, 9) for path in HUNDRED])
        assert next(answers).data == b"0"
        answers.close()
        assert len(server.arguments("RETR")) < 10
        stall.clear()
        assert download_all(tree) == HUNDRED


def test_fetching_runs_only_a_little_ahead_of_the_caller(root, monkeypatch):
    monkeypatch.setattr("xunmi.sources.batch.WAITING_BYTES", 2000)
    files = write(root, {b"/%d" % n: bytes(1000) for n in range(60)})
    with ftp_server(root) as server, connect(server.url, connections=2) as tree:
        for taken, _ in enumerate(tree.fetch([FileRequest(path, 1000) for path in files]), 1):
            # A round trip of our own gives the threads time to run ahead, if they would.
            with connect(server.url) as other:
                other.open()
            assert len(server.arguments("RETR")) <= taken + 4


def test_a_listing_and_a_file_that_have_had_their_time_are_reported(root, monkeypatch):
    write(root, {b"/a/file": b"1"})
    with ftp_server(root, without=WAYS["MLSD"]) as server, connect(server.url) as tree:
        walk(tree)
        monkeypatch.setattr("xunmi.sources.ftp.listing.LISTING_SECONDS", 0)
        monkeypatch.setattr("xunmi.sources.ftp.download.FETCH_SECONDS", 0)
        answers = [*tree.list([FolderRequest(b"/a")]), *tree.fetch([FileRequest(b"/a/file", 9)])]
    assert [answer.problem for answer in answers] == ["the server took too long to answer"] * 2
