"""Crawling and downloading over SFTP, from OpenSSH."""

import os
import random
import time
from types import SimpleNamespace

import pytest

from tests.driving import paths, write
from tests.servers.domain import unique
from tests.servers.file_servers import GID, PASSWORD, UID, new_key, server_folder, sshd
from tests.sources.opening import items, opened
from xunmi.errors import LoginRefused, SourceError, UsageError
from xunmi.model import reasons
from xunmi.model.posix_acls import OPEN_TO_ALL
from xunmi.services import sources
from xunmi.services.downloads import Download
from xunmi.sources.tree import FileRequest, Throttle


@pytest.fixture(scope="module")
def server():
    with server_folder() as folder, sshd(folder) as server:
        yield server


@pytest.fixture
def folder(server):
    (folder := server.files / unique("test")).mkdir()
    return folder


def test_a_tree_is_crawled_and_its_links_are_left_with_a_reason(engine, server, folder):
    write(
        folder,
        {"start/a.txt": "apple", "start/资料/通知.txt".encode("gbk"): "北京大学", "secret.txt": "pear"},
    )
    (folder / "start/up").symlink_to("..")
    (folder / "start/link.txt").symlink_to("../secret.txt")
    os.mkfifo(folder / "start/pipe.txt")
    (folder / "way").symlink_to("start")
    engine.add(address := server.address(f"~/{folder.name}/way"), name="it")
    [report] = engine.crawl()
    assert (report.added, report.skipped, report.failed) == (3, 3, 0)
    assert paths(engine, "北京大学 OR pear") == [f"/~/{folder.name}/way/资料/通知.txt"]
    assert engine.why(f"{address}/up/secret.txt").reason == reasons.LINK
    assert engine.why(f"{address}/pipe.txt").reason == reasons.SPECIAL_FILE
    with opened(address) as tree:
        for path in (b"/link.txt", b"/up/secret.txt"):
            with pytest.raises(SourceError, match="a link"):
                list(tree.stream(tree.open() + path))


def test_modes_come_with_names_and_are_checked_again(server, folder):
    write(folder, {"start/a.txt": "a", "start/b.txt": "b"})
    os.chown(file := folder / "start/a.txt", UID, GID)
    file.chmod(0o640)
    folder.chmod(0o711)
    with opened(server.address(folder / "start")) as tree, opened(server.address(folder / "start")) as fresh:
        found = items(tree)
        [acl] = found["a.txt"].permissions.acls
        assert (acl.owner_name, acl.group_name, found["b.txt"].permissions) == ("li", "staff", None)
        assert set(tree.root().above) == {OPEN_TO_ALL}
        assert fresh.permissions(os.fsencode(file)) == found["a.txt"].permissions
        file.chmod(0o644)
        assert fresh.permissions(os.fsencode(file)) is None


def test_files_are_read_in_ranges_within_the_bandwidth_and_after_a_break(server, folder, monkeypatch):
    write(folder, {"a.bin": (data := random.Random(3).randbytes(2_500_000)), "closed.txt": ""})
    write(folder, {"fresh.txt": "fresh"}, modified=(now := time.time()))
    monkeypatch.setattr("xunmi.sources.remote.fetching.time", SimpleNamespace(time=lambda: now))
    (folder / "closed.txt").chmod(0)
    path, charges = os.fsencode(folder / "a.bin"), []
    monkeypatch.setattr(Throttle, "delay", lambda throttle, count: charges.append(count) or 0)
    with opened(server.address(folder), bandwidth=2_000_000, connections=1) as tree:
        requests = [
            FileRequest(os.fsencode(folder / name), 1 << 30) for name in ("a.bin", "closed.txt", "fresh.txt")
        ]
        whole, closed, fresh = tree.fetch(requests)
        assert (whole.data, whole.recheck, closed.problem) == (data, None, reasons.NO_PERMISSION)
        assert fresh.recheck
        assert max(charges) < 600_000 < len(data) <= sum(charges)
        first = next(chunks := tree.stream(path, 7))
        server.hang_up()
        assert first + b"".join(chunks) == data[7:]


def test_a_wrong_password_is_sent_once(server):
    before = server.log().count("Failed password")
    with opened(server.address("", "li:wrong@")) as tree:
        for _ in range(2):
            with pytest.raises(LoginRefused, match="refused the password"):
                tree.open()
    assert server.log().count("Failed password") == before + 1


def test_only_the_key_that_is_named_is_used(engine, server, folder, monkeypatch, tmp_path):
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/config").write_text("Host *\n  User stranger\n  Port 1\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    new_key(plain := tmp_path / ".ssh/id_ed25519")
    new_key(locked := tmp_path / "locked", passphrase="口令 phrase")
    keys = (file.with_suffix(".pub").read_text() for file in (plain, locked))
    (server.folder / "authorized_keys").write_text("".join(keys))
    with opened(server.address(folder, "li:wrong@")) as tree, pytest.raises(LoginRefused):
        tree.open()
    address = server.address(folder, "li@")
    for choices, words in (
        ({"key": locked}, "needs its passphrase"),
        ({"key": locked, "password": "wrong"}, "needs its passphrase"),
        ({"key": f"{plain}.pub"}, "no private key"),
    ):
        with pytest.raises(UsageError, match=words):
            engine.add(address, **choices)
    for choices in ({"key": plain}, {"key": locked, "password": "口令 phrase"}):
        engine.add(address, **choices)
        assert engine.crawl()[0].problem is None


def test_a_changed_host_key_stops_the_source_before_the_password_is_sent(engine):
    with server_folder() as folder:
        write(folder / "files", {"a.txt": "apple"})
        first = new_key(folder / "host_key", "ecdsa")
        with sshd(folder) as server:
            engine.add(server.address("~"), name="it")
            engine.crawl()
        assert engine.sources()[0].options.pin == first
        assert engine.add(server.address("tmp"), name="other").options.pin == first
        engine.remove("other")

        new_key(folder / "further")  # One of a kind that is preferred changes nothing.
        with sshd(folder, f"HostKey {folder}/further", server.port):
            assert engine.crawl()[0].problem is None

        second, logins = new_key(folder / "host_key"), server.log().count("password")
        with sshd(folder, port=server.port):
            assert f"xunmi add it --pin {second}" in engine.crawl()[0].problem
            [hit] = engine.search("apple").hits
            with pytest.raises(SourceError):
                Download(engine.context(), int(hit.download.rpartition("/")[2]))
            assert server.log().count("password") == logins
            sources.accept_host_key(engine.context(), sources.named(engine.context(), "it"), second)
            assert engine.crawl()[0].problem is None
        assert engine.add("sftp://li@127.0.0.1:1/", name="it", password=PASSWORD).options.pin is None
