"""Crawling, downloading from and watching a share on Samba."""

import os
import random
import struct
from contextlib import closing, contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.driving import eventually, full_hits, paths, run, serving, write
from tests.servers.file_servers import GID, PASSWORD, UID
from tests.sources.opening import items, opened
from xunmi.errors import LoginRefused, SourceError
from xunmi.model import reasons
from xunmi.model.permissions import UnknownAcl
from xunmi.model.source import Kind, Login, Source
from xunmi.sources.connections import Refused
from xunmi.sources.plugin import watch_share
from xunmi.sources.smb import messages
from xunmi.sources.smb.dialer import SmbDialer
from xunmi.sources.smb.share_permissions import acl_in
from xunmi.sources.tree import FileRequest, FolderRequest


def source_at(server, folder):
    return Source(1, "it", Kind.SMB, server.address(f"files/{folder.name}/", ""))


@contextmanager
def held_open(server, folder, name, access, sharing):
    """As a program on another machine would. Yields the status of the attempt."""
    dialer = SmbDialer(source_at(server, folder), Login("li", PASSWORD))
    with closing(dialer.new_connection()) as connection:
        dialer.dial(connection)
        request = messages.create(f"{folder.name}\\{name}", access, 0)
        body = request.body[:32] + struct.pack("<I", sharing) + request.body[36:]
        [reply] = connection.ask(request._replace(body=body))
        yield reply.status
        if not reply.status:
            connection.ask(messages.close(messages.handle_of(reply)))


def test_a_share_is_crawled_shown_traced_and_hidden_as_windows_spells_it(engine, server, folder):
    write(folder, {"资料/通知 #1%.txt": "北京大学", "a.txt": "apple", "gone.txt": "pear", "Thumbs.db": ""})
    address = server.address(f"FILES/{folder.name.lower()}")
    source = engine.add(address, name="it")
    assert (source.audience, engine.add(address.upper().replace(PASSWORD.upper(), PASSWORD)).id) == (
        "admins",
        1,
    )
    assert engine.crawl()[0].added == 4
    top = f"\\\\127.0.0.1\\FILES\\{folder.name.lower()}"
    [hit] = full_hits(engine, "北京大学")
    assert hit.shown_path == f"{top}\\资料\\通知 #1%.txt"
    assert [child.shown_path for child in engine.browse("it").entries][:2] == [
        f"{top}\\资料",
        f"{top}\\a.txt",
    ]
    for typed in (hit.shown_path, f'"{hit.shown_path.upper()}"', hit.shown_path.replace("\\", "/"), hit.url):
        assert engine.why(typed).address == hit.url
    assert engine.why(f"{top}\\thumbs.db".upper()).reason == reasons.JUNK
    assert engine.why(f"{top}\\new.txt".upper()).reason == reasons.NOT_LISTED

    engine.hide(f"{top}\\LATER.txt")
    engine.hide(hit.shown_path.upper())
    write(folder, {"a.txt": "apricot", "later.txt": "apricot"})
    (folder / "gone.txt").unlink()
    engine.crawl()
    assert [path.rpartition("/")[2] for path in paths(engine, "apricot OR pear OR 北京大学")] == ["a.txt"]


def test_a_large_folder_is_listed_whole_and_its_digest_covers_permissions(server, folder, monkeypatch):
    names = {f"{number:03}{'长' * 60}.txt" for number in range(700)}
    write(folder, dict.fromkeys(names, ""))
    with opened(server.address(f"files/{folder.name}")) as tree:
        [first] = tree.list([FolderRequest(top := tree.open())])
        assert {item.name.decode() for item in first.items} == names
        assert not any(item.permissions for item in first.items)
        (folder / min(names)).chmod(0o600)
        [second] = tree.list([FolderRequest(top, first.digest)])
        [restricted] = [item for item in second.items if item.permissions]
        assert tree.permissions(top + b"/" + restricted.name) == restricted.permissions
        monkeypatch.setattr("xunmi.sources.smb.connection.MAX_FOLDER_ENTRIES", 10)
        [cut] = tree.list([FolderRequest(top)])
        assert "longer than 10" in cut.problem


def test_the_share_and_the_folders_above_the_start_count(server, folder):
    write(folder, {"start/a.txt": "a"})
    folder.chmod(0o750)
    (folder / "start/a.txt").chmod(0o640)
    os.chown(folder / "start/a.txt", UID, GID)
    with opened(server.address(f"files/{folder.name}/start")) as tree:
        root = tree.root()
        assert not isinstance(root.share, UnknownAcl)
        assert root.above[-1] in items(tree)["a.txt"].permissions.acls


def test_a_shares_own_permissions_are_read_however_long_they_are(server):
    aces = ",".join(f"S-1-5-21-1-2-3-{rid}:ALLOWED/0/READ" for rid in range(1000, 1200))
    server.sharesec("dfs", f"--replace=S-1-22-1-{UID}:ALLOWED/0/FULL,S-1-5-11:ALLOWED/0/FULL,{aces}")
    with opened(server.address("dfs")) as tree:
        assert len(tree.root().share.checks[0]) == 202


def test_links_lead_neither_the_crawl_nor_a_download_outside(engine, server, folder):
    write(folder, {"start/real/a.txt": "inside", "other/a.txt": "outside"})
    write(server.folder, {"beyond/a.txt": "outside"})
    for name, target in {
        "up": "..",
        "here": ".",
        "other": "../other",
        "wide": server.folder / "beyond",
    }.items():
        (folder / "start" / name).symlink_to(target)
    (server.folder / "dfs" / folder.name).symlink_to("msdfs:127.0.0.1\\files")
    engine.add(address := server.address(f"files/{folder.name}/start"), name="it")
    engine.add(server.address("dfs"))
    assert [(report.added, report.skipped, report.failed) for report in engine.crawl()] == [
        (2, 4, 0),
        (0, 1, 0),
    ]
    assert engine.why(f"{address}/other/a.txt").reason == reasons.LINK
    assert engine.why(f"\\\\127.0.0.1\\dfs\\{folder.name}").reason == reasons.DFS_LINK
    with opened(address) as tree, pytest.raises(SourceError, match="a link"):
        list(tree.stream(tree.open() + b"/other/a.txt"))
    with opened(server.address(f"dfs/{folder.name}")) as tree, pytest.raises(SourceError):
        tree.open()


def test_a_locked_file_is_read_later_and_an_offline_one_is_not_recalled(engine, server, folder):
    def set_offline(name, attributes):
        os.setxattr(folder / name, "user.DOSATTRIB", f"0x{attributes:x}\0".encode())

    write(folder, {"locked.txt": "apple", "tape.txt": "banana", "read.txt": "cherry"})
    set_offline("tape.txt", 0x1000)
    engine.add(server.address(f"files/{folder.name}"), name="it")
    with held_open(server, folder, "locked.txt", messages.READ_DATA, sharing=0):
        assert engine.crawl()[0].notes[0].endswith("another program has locked it")
    assert engine.why(f"it/files/{folder.name}/tape.txt").reason == reasons.OFFLINE
    set_offline("tape.txt", 0x20)
    set_offline("read.txt", 0x1000)
    engine.crawl()
    assert len(paths(engine, "apple OR banana OR cherry")) == 3


def test_a_download_blocks_nobody_survives_a_break_and_notices_an_edit(server, folder):
    write(folder, {"a.bin": (data := random.Random(2).randbytes(3_000_000))})
    with opened(server.address(f"files/{folder.name}")) as tree:
        path = tree.open() + b"/a.bin"
        [piece] = tree.fetch([FileRequest(path, 70_000, offset=5)])
        assert (piece.data, piece.cut) == (data[5:70_005], True)
        first = next(chunks := tree.stream(path, 10))
        with held_open(server, folder, "a.bin", messages.READ_DATA, sharing=0) as status:
            assert status == messages.SUCCESS
        server.hang_up()
        assert first + b"".join(chunks) == data[10:]
        next(chunks := tree.stream(path))
        write(folder, {"a.bin": data[::-1]}, modified=None)
        with pytest.raises(SourceError, match="changed while it was read"):
            list(chunks)


def test_a_watcher_names_changed_folders_and_starts_over_after_a_break(server, folder, monkeypatch):
    monkeypatch.setattr("xunmi.sources.smb.watch.RECONNECT_SECONDS", (0.01, 0.01))
    server.smbclient(f"cd {folder.name}; mkdir 资料; mkdir 资料/a")
    with closing(watch_share(source_at(server, folder), Login("li", PASSWORD))) as watcher:
        assert eventually(watcher.take) == {None}
        server.smbclient(f"mkdir {folder.name}/资料/a/new")
        assert eventually(watcher.take) == {"/资料/a".encode()}
        (folder / "资料").chmod(0o700)
        eventually(lambda: b"" in watcher.take())
        server.hang_up()
        eventually(lambda: None in watcher.take())
    with closing(watch_share(source_at(server, folder), Login("li", "no"))) as watcher:
        with pytest.raises(LoginRefused):
            eventually(watcher.take)


def test_serve_follows_a_share_and_keeps_its_servers_name_from_outsiders(home, server, folder):
    write(folder, {"a.txt": "apple pie"})
    address = server.address(f"files/{folder.name}", "").replace("127.0.0.1", "localhost")
    options = "--user", "li", "--watch", "--audience", "everyone", "--name", "it"
    run(home, "add", address, *options, XUNMI_PASSWORD=PASSWORD)
    with serving(home, "--public-listen", "127.0.0.1:0") as served, served.visitor(listener=1) as outsider:
        [hit] = eventually(lambda: served.search("apple")["hits"])
        assert f'data-copy="{hit["shown_path"]}"' in served.get("/", params={"q": "apple"}).text
        assert outsider.get(hit["download"], headers={"Range": "bytes=6-"}).text == "pie"
        assert outsider.search("apple")["total"] == 1
        assert outsider.search("localhost")["total"] == 0
        server.smbclient(f"cd {folder.name}; rename a.txt b.txt")
        eventually(lambda: served.paths("apple") == [f"/files/{folder.name}/b.txt"])
        [hit] = served.search("apple")["hits"]
        (folder / "b.txt").unlink()
        for route in ("/?q=apple", "/api/search?q=apple", "/browse?source=it", hit["download"]):
            assert "localhost" not in outsider.get(route).text


@given(st.binary(max_size=300))
def test_a_malformed_reply_only_breaks_the_connection(data):
    reply = messages.Reply(0, data)
    parsers = (messages.entries, messages.changed_names, lambda result: [acl_in(result + bytes(4))])
    for parse in (*parsers, lambda _: [messages.entry_of(reply), reply.output(), reply.data()]):
        try:
            assert len(list(parse(data))) <= len(data)
        except (*SmbDialer.broken, Refused):
            continue
