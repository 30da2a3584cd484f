"""Replies that the RFCs allow and the usual servers never give, and some that nothing allows."""

import os
import socket
import tracemalloc
from contextlib import closing, suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.servers.ftp import ftp_server
from tests.sources.ftp.walking import WAYS, answering_list, connect, download_all, files_in, walk, write
from xunmi.errors import LoginRefused, SourceError
from xunmi.model.source import Login
from xunmi.sources.ftp.connection import Connection
from xunmi.sources.tree import Throttle


def answering(wanted, reply):
    def intercept(handler, verb, argument):
        if verb == wanted:
            handler.push(reply + "\r\n")
        return verb == wanted

    return intercept


@pytest.mark.parametrize("form", ['257-"{}"\r\n257 is where you are', '257-Welcome\r\n257 "{}" it is'])
def test_the_folder_of_the_login_is_read_from_a_reply_of_several_lines(form, root):
    write(root, {b'/li "2"/file': b"1", b"/other": b"2"})

    def intercept(handler, verb, argument):
        if verb == "TYPE":
            handler.fs.cwd = '/li "2"'
        return verb == "PWD" and answering(verb, form.format(handler.fs.cwd.replace('"', '""')))(
            handler, verb, argument
        )

    with ftp_server(root, intercept=intercept) as server, connect(server.url) as tree:
        assert download_all(tree) == {b"/file": b"1"}


@pytest.mark.parametrize(
    "reply", ["250-Listing\r\n250-more\r\n2500\r\n modify=20200301000000; /file\r\n250", "451 Not now."]
)
def test_what_mlst_answers_does_not_keep_a_folder_from_being_listed(reply, root):
    files = write(root, {b"/file": b"1"})
    with ftp_server(root, intercept=answering("MLST", reply)) as server, connect(server.url) as tree:
        assert download_all(tree) == files
    assert len(server.arguments("MLST")) == 1


def test_sizes_and_times_are_asked_for_where_mlsd_would_leave_them_out(root):
    write(root, {b"/file": b"123"})
    os.utime(root / "file", (1e9, 1e9))

    def intercept(handler, verb, argument):
        if verb == "USER":
            handler._current_facts = ["type"]

    with ftp_server(root, without=WAYS["MLSD"], intercept=intercept) as server, connect(server.url) as tree:
        item = files_in(walk(tree))[b"/file"]
    assert (item.size, item.modified) == (3, 1e9)


def test_a_name_with_telnet_s_escape_is_streamed_from_its_offset(root):
    write(root, {b"/\xff": b"abcd"})
    with ftp_server(root) as server, connect(server.url) as tree:
        assert b"".join(tree.stream(b"/\xff", 2)) == b"cd"


def test_a_server_that_wants_an_account_has_not_refused_the_password(root):
    with (
        ftp_server(root, intercept=answering("PASS", "332 Need account for login.")) as server,
        connect(server.url, Login("li", "x")) as tree,
        pytest.raises(SourceError, match="asks for an account") as caught,
    ):
        tree.open()
    assert not isinstance(caught.value, LoginRefused)


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ("227 " + "1" * 250_000, "impossible passive port"),
        ("227 (127,0,0,1,256,0)", "impossible passive port"),
        ("227 " + "1" * 300_000, "longer than 262,144 bytes"),
    ],
    ids=["digits", "too high", "too long"],
)
def test_a_passive_reply_without_a_port_is_an_error(reply, problem, root):
    with (
        ftp_server(root, intercept=answering("PASV", reply)) as server,
        connect(server.url) as tree,
        pytest.raises(SourceError, match=problem),
    ):
        walk(tree)


def test_a_link_of_nothing_but_arrows_takes_no_more_than_its_length(root):
    files = write(root, {b"/a/file": b"1"})
    link = b"lrwxrwxrwx 1 a b 5 Mar  1  2020 x" + b" -> " * 20_000 + b"\r\n"
    with (
        ftp_server(root, without=WAYS["MLSD"], intercept=answering_list(link)) as server,
        connect(server.url) as tree,
    ):
        tracemalloc.start()
        try:
            assert download_all(tree) == files
            assert tracemalloc.get_traced_memory()[1] < 50 << 20
        finally:
            tracemalloc.stop()


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.lists(st.sampled_from([b"213", b"2", b"-", b" ", b"\r\n", b"\n", b"\r"])).map(b"".join))
@example(b"2\n2-\n")
def test_replies_end_in_the_same_places_however_their_bytes_arrive(sent):
    def replies(bytes_a_read):
        throttle = Throttle(None)
        throttle.chunk = bytes_a_read
        connection, found = Connection(throttle, None), []
        connection.sock, server = socket.socketpair()
        with server:
            server.sendall(sent)
        with closing(connection), suppress(EOFError):
            while True:
                found.append(connection.read_reply())
        return found

    assert replies(1) == replies(4096)
    assert sent.startswith(b"".join(replies(1)))
