"""A file's permissions come with its listing and its text later, so the two may be of different versions."""

import os
import sys
from contextlib import ExitStack
from functools import partial

import pytest

import xunmi
from tests.descriptors import ALLOW, AUTHENTICATED, FULL, Ace, descriptor
from tests.driving import LONG_AGO, paths, write
from tests.servers.file_servers import UID, server_folder, smbd
from xunmi.model.users import INSIDER
from xunmi.sources.folder import FolderTree, permissions
from xunmi.sources.folder.permissions import AclReader
from xunmi.sources.smb import connection


@pytest.fixture(params=["folder", "smb"])
def replace(request, engine, docs):
    """Adds a source, and gives a function that writes its one file. All versions have the same size."""
    with ExitStack() as stack:
        root = address = docs
        if request.param == "smb":
            server = stack.enter_context(smbd(stack.enter_context(server_folder())))
            root, address = server.files, server.address("files")
        engine.add(address, audience="intranet")

        def replace(text, mode, seconds):
            write(root, {"draft": text}, LONG_AGO + seconds)
            if request.param == "smb":
                os.chown(root / "draft", UID, -1)
            (root / "draft").chmod(mode)
            (root / "draft").replace(root / "a.txt")

        yield replace


def before_the_reading(action):
    done = []

    def progress(report):
        if report.stage.startswith("reading") and not done:
            done.append(action())

    return progress


def test_the_text_of_a_private_version_is_not_shown_for_an_open_one(engine, replace):
    replace("secret", 0o600, 0)
    engine.crawl()
    replace("public", 0o644, 100)
    seen = []
    with xunmi.Engine(engine.home) as other:
        engine.crawl(progress=before_the_reading(lambda: seen.extend(each.text for each in other.export())))
    assert len(seen) == 1 and not seen[0]
    assert len(paths(engine, "public", viewer=INSIDER)) == 1


def test_a_file_that_is_replaced_while_it_is_listed_does_not_open_the_old_text(engine, replace, monkeypatch):
    replace("secret", 0o600, 0)
    engine.crawl()
    pending = [partial(replace, "public", 0o644, 100)]

    def after_replacing(function, path_at):
        def call(*arguments):
            if arguments[path_at].endswith(b"a.txt") and pending:
                pending.pop()()
            return function(*arguments)

        return call

    monkeypatch.setattr(connection, "_ask_descriptor", after_replacing(connection._ask_descriptor, 0))
    monkeypatch.setattr(AclReader, "read", after_replacing(AclReader.read, 1))
    engine.crawl()
    assert (pending, paths(engine, "secret"), len(paths(engine, "public", viewer=INSIDER))) == ([], [], 1)


@pytest.mark.parametrize(("mode", "hits"), [(0o600, 0), (0o644, 1)])
def test_what_replaces_a_listed_file_is_read_only_if_it_is_as_open(engine, replace, mode, hits):
    replace("public", 0o644, 0)
    engine.crawl(progress=before_the_reading(lambda: replace("second", mode, 100)))
    assert len(paths(engine, "second", viewer=INSIDER)) == hits
    engine.crawl()
    assert (len(paths(engine, "second", viewer=INSIDER)), len(paths(engine, "second"))) == (hits, 1)


def test_a_file_that_is_rewritten_in_place_while_it_is_listed_does_not_open_the_old_text(
    engine, docs, monkeypatch
):
    """On a share, the permissions are read apart from the size and the time."""
    write(docs, {"a.txt": "secret"}, LONG_AGO)
    (docs / "a.txt").chmod(0o600)
    engine.crawl(engine.add(docs, audience="intranet"))
    read, pending = AclReader.read, [True]

    def after_rewriting(reader, path, status):
        if path.endswith(b"a.txt") and pending and pending.pop():
            write(docs, {"a.txt": "public"}, LONG_AGO + 100)
            (docs / "a.txt").chmod(0o644)
        return read(reader, path, os.stat(path))

    monkeypatch.setattr(AclReader, "read", after_rewriting)
    engine.crawl()
    assert (pending, paths(engine, "secret"), len(paths(engine, "public", viewer=INSIDER))) == ([], [], 1)


def test_a_link_to_a_file_that_is_rewritten_while_it_is_listed_does_not_open_the_old_text(
    engine, docs, monkeypatch
):
    write(docs, {"sub/a.txt": "secret"}, LONG_AGO)
    (docs / "sub/a.txt").chmod(0o600)
    (docs / "link.txt").symlink_to("sub/a.txt")
    engine.crawl(engine.add(docs, audience="intranet"))
    acls, pending = FolderTree._acls_down_to, [True]

    def after_rewriting(tree, path, known):
        if path.endswith(b"a.txt") and pending and pending.pop():
            write(docs, {"sub/a.txt": "public"}, LONG_AGO + 100)
            (docs / "sub/a.txt").chmod(0o644)
        return acls(tree, path, known)

    monkeypatch.setattr(FolderTree, "_acls_down_to", after_rewriting)
    engine.crawl()
    assert (pending, paths(engine, "secret"), len(paths(engine, "public", viewer=INSIDER))) == ([], [], 2)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows descriptors as attributes")
def test_the_cache_of_a_mounted_share_does_not_hide_a_rewritten_file(engine, docs, tmp_path, monkeypatch):
    """No test may mount a share, so the kernel's cache and the attribute that it gives are stood in for."""
    write(docs, {"a.txt": "secret"}, LONG_AGO)
    write(tmp_path, {"mounts": f"//files/share {docs} cifs rw 0 0\n"})
    lstat, refresh, cache, pending = os.lstat, permissions._refresh_cached_status, {}, []

    def attribute(path, name):
        if path.endswith(b"a.txt") and pending and pending.pop():
            cache[path] = lstat(path)
            write(docs, {"a.txt": "public"}, LONG_AGO + 100)
        is_private = path.endswith(b"a.txt") and (docs / "a.txt").read_text() == "secret"
        return descriptor([Ace(ALLOW, "S-1-5-21-1-2-3-1101" if is_private else AUTHENTICATED, FULL)])

    monkeypatch.setattr(permissions, "MOUNT_TABLE", tmp_path / "mounts")
    monkeypatch.setattr(permissions, "_refresh_cached_status", lambda p: (cache.pop(p, None), refresh(p)))
    monkeypatch.setattr(os, "getxattr", attribute)
    monkeypatch.setattr(os, "lstat", lambda path, **more: cache.get(path) or lstat(path, **more))
    engine.crawl(engine.add(docs, audience="intranet"))
    pending.append(True)
    engine.crawl()
    assert (pending, paths(engine, "secret"), paths(engine, "public")) == ([], [], ["/a.txt"])
