import os
from urllib.parse import quote

import pytest

from tests.servers.ftp import ftp_server
from tests.sources.ftp.walking import (
    WAYS,
    answering_list,
    connect,
    download_all,
    files_in,
    problems_in,
    walk,
    write,
)
from xunmi.errors import SourceError
from xunmi.sources.tree import FileRequest, FolderRequest

every_way = pytest.mark.parametrize("way", WAYS)


@every_way
def test_names_keep_their_bytes(way, root):
    folders = [
        "课件".encode("gbk"),
        "目录".encode("gbk"),
        "[2024] 资料".encode(),
        b"a b",
        b"-a",
        b"*",
        b"\xff",
    ]
    names = ["年度  总结.doc".encode(), "报告".encode("gbk"), b" a.txt", b"x\xfe", b"x\x85", b".hidden"]
    files = write(root, {b"/%s/%s" % (f, n): f + n for f in folders for n in names})
    with ftp_server(root, without=WAYS[way]) as server, connect(server.url) as tree:
        assert download_all(tree) == files


@every_way
def test_the_fastest_way_on_offer_is_taken(way, root):
    write(root, {b"/%d/file" % n: b"" for n in range(20)})
    with ftp_server(root, without=WAYS[way]) as server, connect(server.url) as tree:
        assert len(files_in(walk(tree))) == 20
    assert [verb for verb in WAYS if len(server.arguments(verb)) >= 20] == [way]


@every_way
def test_an_unchanged_folder_is_known_by_its_digest(way, root):
    write(root, {b"/same/file": b"1", b"/edited/file": b"1"})
    with ftp_server(root, without=WAYS[way]) as server:
        with connect(server.url) as tree:
            before = walk(tree)
        write(root, {b"/edited/file": b"22"})
        with connect(server.url) as tree:
            after = {a.path: a for a in tree.list([FolderRequest(p, a.digest) for p, a in before.items()])}
    assert (after[b"/same"].unchanged, after[b"/same"].items) == (True, ())
    assert [item.size for item in after[b"/edited"].items] == [2]


@every_way
def test_links_lead_neither_round_nor_out(way, root):
    files = write(root, {b"/pub/sub/file": b"1"})
    write(root, {b"/private/secret": b"2"})
    (root / "pub/sub/up").symlink_to("..")
    (root / "pub/out").symlink_to("../private")
    with ftp_server(root, without=WAYS[way]) as server, connect(server.url + "pub") as tree:
        assert download_all(tree) == files


@every_way
def test_a_line_break_in_a_name_sends_no_command(way, root):
    write(root, {b"/file": b""})
    path = b"/x\r\nDELE file"
    with ftp_server(root, without=WAYS[way]) as server, connect(server.url) as tree:
        answers = [*tree.list([FolderRequest(path)]), *tree.fetch([FileRequest(path, 9)])]
        assert tree.size(path) is None
        assert list(download_all(tree)) == [b"/file"]
    assert ["line break" in answer.problem for answer in answers] == [True, True]
    assert server.arguments("DELE") == []


def test_the_walk_ends_where_the_server_hides_links_altogether(root):
    (root / "again").symlink_to(".")
    intercept = answering_list(b"03-15-20  09:05PM       <DIR>          again\r\n")
    with ftp_server(root, without=WAYS["LIST"], intercept=intercept) as server, connect(server.url) as tree:
        listings = walk(tree)
    assert len(listings) < 10
    assert "repeats" in problems_in(listings)[max(listings, key=len)]


def test_a_stat_that_disagrees_with_list_is_not_used(root):
    files = write(root, {b"/a/1": b"", b"/b/2": b""})

    def intercept(handler, verb, argument):
        if verb == "STAT":
            handler.push("213-Status\r\ndrwxr-xr-x 1 a b 0 Mar  1  2020 a\r\n213 End\r\n")
        return verb == "STAT"

    with ftp_server(root, intercept=intercept) as server, connect(server.url) as tree:
        assert download_all(tree) == files


def test_a_server_that_drops_pipelined_commands_is_listed_without_them(root, monkeypatch):
    monkeypatch.setattr("xunmi.sources.ftp.listing.PIPELINE_SECONDS", 0.05)
    files = write(root, {b"/a/1": b""})
    with (
        ftp_server(root, intercept=lambda _, verb, __: verb == "NOOP") as server,
        connect(server.url) as tree,
    ):
        assert download_all(tree) == files
    assert server.arguments("MLSD")


def test_an_empty_stat_is_no_proof(root):
    files = write(root, {b"/a/1": b""})

    def intercept(handler, verb, argument):
        if verb == "STAT" and handler.fs.cwd == "/a":
            handler.push("213-Status follows:\r\n213 End of status\r\n")
            return True
        return False

    with ftp_server(root, intercept=intercept) as server, connect(server.url) as tree:
        assert download_all(tree) == files


def test_a_root_that_answers_550_is_not_empty(root):
    def intercept(handler, verb, argument):
        if verb in WAYS:
            handler.respond("550 Permission denied.")
        return verb in WAYS

    with ftp_server(root, intercept=intercept) as server, connect(server.url) as tree:
        assert problems_in(walk(tree)) == {b"": "the server answered 550 Permission denied"}


def test_an_unreadable_line_is_quoted_and_the_rest_kept(root):
    lines = b"03-15-20  09:05PM                  458 Readme.txt\r\nwhat is this?\r\n"
    with (
        ftp_server(root, without=WAYS["LIST"], intercept=answering_list(lines)) as server,
        connect(server.url) as tree,
    ):
        listing = walk(tree)[b""]
    assert listing.problem == 'a line of its listing cannot be read: "what is this?"'
    assert ([item.name for item in listing.items], listing.digest) == ([b"Readme.txt"], None)


def test_the_offset_of_an_iis_listing_is_learnt_from_mdtm(root):
    write(root, {b"/a.txt": b"1"})
    midnight = 1_584_230_400  # 15 March 2020
    os.utime(root / "a.txt", (midnight + 7, midnight + 7))
    lines = b"03-15-20  08:00AM                    1 a.txt\r\n"
    with (
        ftp_server(root, without=WAYS["LIST"], intercept=answering_list(lines)) as server,
        connect(server.url) as tree,
    ):
        item = files_in(walk(tree))[b"/a.txt"]
    assert (item.modified, item.local_time) == (midnight, False)


@every_way
@pytest.mark.parametrize(("unit", "limit"), [("bytes", 2000), ("lines", 50)])
def test_a_listing_past_the_size_limit_is_a_problem_of_that_folder_alone(unit, limit, way, root, monkeypatch):
    monkeypatch.setattr(f"xunmi.sources.ftp.listing.LISTING_{unit.upper()}", limit)
    write(root, {b"/big/%d" % n: b"" for n in range(100)} | {b"/a/1": b"", b"/z/1": b""})
    with ftp_server(root, without=WAYS[way]) as server, connect(server.url) as tree:
        listings = walk(tree)
    assert problems_in(listings) == {b"/big": f"the server's answer is longer than {limit:,} {unit}"}
    assert set(files_in(listings)) == {b"/a/1", b"/z/1"}


@pytest.mark.parametrize(
    ("encoding", "option"), [("utf-8", None), ("gbk", None), ("big5", None), ("cp932", "cp932")]
)
def test_a_start_folder_typed_in_chinese_is_found_in_the_servers_spelling(encoding, option, root):
    start = "/公開/".encode() + "資料".encode(encoding)
    write(root, {start + b"/file": b""})
    with ftp_server(root) as server, connect(server.url + quote("公開/資料/"), encoding=option) as tree:
        assert tree.open() == start


def test_a_missing_start_folder_is_an_error(root):
    with (
        ftp_server(root) as server,
        connect(server.url + "gone/") as tree,
        pytest.raises(SourceError, match=r"/gone cannot be opened: the server answered 550"),
    ):
        tree.open()


def test_paths_start_where_the_login_lands(root):
    write(root, {b"/home/li/pub/file": b"1", b"/pub/other": b"2"})

    def intercept(handler, verb, argument):
        if verb == "TYPE":
            handler.fs.cwd = "/home/li"

    with ftp_server(root, intercept=intercept) as server, connect(server.url + "pub/") as tree:
        assert download_all(tree) == {b"/pub/file": b"1"}
