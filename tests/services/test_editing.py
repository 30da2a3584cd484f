"""Changing a source's address, login and name."""

import os
import shutil

import pytest

from tests.driving import IDENTITY_NUMBER, LONG_AGO, eventually, load, paths, serving, write
from tests.servers.file_servers import PASSWORD, server_folder, smbd, sshd
from tests.servers.ftp import ftp_server
from tests.servers.web import Reply, page, redirect, web_server
from xunmi import UsageError
from xunmi.model.users import INSIDER, OUTSIDER
from xunmi.services import editing, reviews

FILES = {"a.txt": "alpha", "课件/b.txt": "beta", "课件/secret.txt": "gamma", "old/c.txt": "delta"}


def ids(engine):
    return {hit.path.rpartition("/")[2]: hit.id for hit in engine.search("*", limit=100).hits}


def release_all(engine):
    waiting = reviews.waiting(engine.context(), None, 0, 10)
    reviews.release(engine.context(), {each.entry.id: each.key for each in waiting})


def test_a_moved_server_keeps_everything_and_no_file_is_read_again(engine, tmp_path):
    files = FILES | {"list.txt": f"names {IDENTITY_NUMBER}"}
    write(tmp_path / "one/pub", {name.encode("gbk"): text for name, text in files.items()})
    write(tmp_path / "two/data/files", files)
    with ftp_server(tmp_path / "one") as one, ftp_server(tmp_path / "two") as two:
        engine.crawl(engine.add(f"{one.url}pub", name="files", audience="everyone", exclude=["/pub/old/"]))
        engine.hide("files/课件/secret.txt")
        release_all(engine)
        before = ids(engine)
        moved = engine.add("files", address=f"{two.url}data/files", name="archive")
        assert (moved.audience, moved.options.exclude) == ("everyone", ("/data/files/old/",))
        shown = ["/data/files/a.txt", "/data/files/list.txt", "/data/files/课件", "/data/files/课件/b.txt"]
        assert paths(engine, viewer=OUTSIDER) == shown
        [report] = engine.crawl()
    assert (report.ok, report.added, report.removed, report.moved) == (True, 0, 0, 0)
    assert (ids(engine), two.arguments("RETR")) == (before, [])
    assert paths(engine, "source:files", viewer=OUTSIDER) == shown
    assert paths(engine, "gamma") == []
    assert [url for url, _ in reviews.releases(engine.context(), 0, 9)] == [f"{two.url}data/files/list.txt"]
    engine.unhide(f"{two.url}data/files/课件/secret.txt")
    assert engine.context().catalog.hidden.all(0, 9) == []


def test_a_typo_loses_nothing(engine, tmp_path):
    write(tmp_path / "disk1", FILES)
    write(tmp_path / "other", {f"{n}.txt": "else" for n in range(9)})
    (tmp_path / "empty").mkdir()
    engine.crawl(engine.add(tmp_path / "disk1", name="files"))
    before = ids(engine)
    for wrong in (
        tmp_path / "dsik2",
        tmp_path / "other",
        tmp_path / "empty",
        "ftp://127.0.0.1:9/",
        "http://h.test",
    ):
        with pytest.raises(UsageError):
            engine.add("files", address=str(wrong))
    engine.add("files", address=str(tmp_path / "empty"), force=True)
    assert engine.crawl()[0].held
    engine.add("ftp://127.0.0.1:9/", name="files")
    assert engine.crawl()[0].problem
    (tmp_path / "disk1").rename(tmp_path / "disk2")
    write(tmp_path / "disk2", {"a.txt": "ALPHB"})  # It looks unchanged, so this shows if it is read again.
    engine.add(tmp_path / "disk2", name="files")
    assert engine.crawl()[0].ok
    assert (ids(engine), paths(engine, "alpha")) == (before, ["/a.txt"])


def test_a_failure_half_way_leaves_the_source_as_it_was(engine, tmp_path, monkeypatch):
    write(tmp_path / "one", FILES)
    shutil.copytree(tmp_path / "one", tmp_path / "two")
    engine.crawl(engine.add(tmp_path / "one", name="files"))
    relocate = editing.relocate
    monkeypatch.setattr(editing, "relocate", lambda *arguments: relocate(*arguments) or 1 / 0)
    with pytest.raises(ZeroDivisionError):
        engine.add("files", address=str(tmp_path / "two"))
    assert engine.why(str(tmp_path / "one/a.txt")).indexed


def test_a_crawl_under_way_goes_on_at_the_new_address(engine, tmp_path):
    write(tmp_path / "one", FILES)
    shutil.copytree(tmp_path / "one", tmp_path / "two")
    engine.add(tmp_path / "one", name="files")
    pending = [str(tmp_path / "two")]

    def move(report):
        if report.stage.startswith("reading") and pending:
            engine.add("files", address=pending.pop())

    assert engine.crawl(progress=move)[0].ok and not pending
    assert [hit.url for hit in engine.search("alpha").hits] == [(tmp_path / "two/a.txt").as_uri()]


@pytest.mark.parametrize("moving", ["all", "inner"])
def test_what_lay_inside_a_narrower_source_stays_closed(engine, tmp_path, moving):
    write(tmp_path / "all", {"a.txt": "open", "hr/pay.txt": "closed"})
    shutil.copytree(tmp_path / "all", tmp_path / "new")
    engine.crawl(tmp_path / "all", engine.add(tmp_path / "all/hr", name="inner", audience="hr"))
    engine.add(moving, address=str(tmp_path / ("new" if moving == "all" else "new/hr")))
    assert paths(engine, viewer=INSIDER) == ["/a.txt"]
    engine.crawl()
    assert paths(engine, viewer=INSIDER) == ["/a.txt"]


def test_a_login_is_given_and_taken_away_without_showing_its_files(engine, tmp_path):
    write(tmp_path / "open", {"a.txt": "alpha"})
    write(tmp_path / "closed", {"a.txt": "alpha", **{f"pay/{n}.txt": "salary" for n in range(60)}})
    with ftp_server(tmp_path / "open") as server:
        engine.crawl(engine.add(server.url, name="files"))
    before = ids(engine)
    with ftp_server(tmp_path / "closed", port=server.port, user="li", password="s3cret"):
        with pytest.raises(UsageError, match="Nothing was changed"):
            engine.add("files", user="li", password="wrong")
        assert engine.add("files", user="li", password="s3cret").audience == "admins"
        engine.crawl()
        assert ids(engine)["a.txt"] == before["a.txt"]
    with ftp_server(tmp_path / "open", port=server.port):
        assert engine.add("files", user="", audience="intranet").user is None
        assert paths(engine, viewer=INSIDER) == []
        assert engine.crawl()[0].held
    assert paths(engine, viewer=INSIDER) == ["/a.txt"]


def test_no_stored_secret_goes_to_another_server(engine, docs):
    write(docs, {"a.txt": "alpha", "sub/a.txt": "alpha"})
    login = {"user": "li", "password": "s3cret"}
    with ftp_server(docs, **login) as one, ftp_server(docs, **login) as two:
        engine.crawl(engine.add(one.url, name="files", audience="staff", **login))
        with pytest.raises(UsageError, match="needs a password"):
            engine.add("files", address=two.url)
        assert two.commands == []
        assert engine.add("files", address=two.url, password="s3cret").audience == "staff"
        assert engine.add("files", address=f"{two.url}sub").address == f"{two.url}sub/"
    engine.add("http://old.test/", name="site", cookie="id=1")
    assert engine.add("site", address="https://old.test/").options.headers == ("Cookie",)
    for address in ("http://old.test/", "https://new.test/"):
        with pytest.raises(UsageError, match="not sent to another server"):
            engine.add("site", address=address)


def test_an_ftp_server_becomes_an_sftp_server_and_then_a_share(engine):
    with server_folder() as folder, sshd(folder) as sftp, smbd(folder) as smb:
        write(sftp.files / "pub", FILES)
        with ftp_server(sftp.files) as ftp:
            engine.crawl(engine.add(f"{ftp.url}pub", name="files", exclude=["/old/"]))
        engine.hide("files/课件/secret.txt")
        before = ids(engine)
        write(sftp.files / "pub", {"a.txt": "ALPHB"})
        for address in (sftp.address("~/pub"), smb.address("files/pub")):
            moved = engine.add("files", address=address, password=PASSWORD)
            assert moved.audience == "admins" and bool(moved.options.pin) == (moved.kind == "sftp")
            assert engine.crawl()[0].ok
            assert ids(engine) == before and len(paths(engine, "alpha")) == 1


def site(top):
    return {
        f"{top}/": page("start", "a", "b", "hidden", "/files/c.txt", title="Home"),
        **{f"{top}/{name}": page(f"page {name * 2}", "./") for name in ("a", "b", "hidden")},
        "/files/c.txt": Reply("attached", type="text/plain"),
    }


@pytest.mark.parametrize("redirected", [False, True])
def test_a_moved_site_keeps_its_pages_and_asks_only_whether_they_have_changed(engine, redirected):
    with web_server(site("/news")) as one, web_server(site("/xinwen")) as two:
        engine.crawl(engine.add(f"{one.url}/news/", name="site"))
        engine.hide(f"{one.url}/news/hidden")
        before = {hit.id for hit in engine.search("*").hits}
        if redirected:
            one.pages = {path: redirect(two.url + path.replace("news", "xinwen"), 302) for path in one.pages}
            engine.crawl()
        with pytest.raises(UsageError, match="404"):
            engine.add("site", address=f"{two.url}/xinwne/")
        engine.add("site", address=f"{two.url}/xinwen/")
        two.requests.clear()
        assert engine.crawl()[0].ok
    hits = engine.search("*").hits
    assert {hit.id for hit in hits} == before and all(hit.url.startswith(two.url) for hit in hits)
    assert "/xinwen/hidden" not in two.asked() and (redirected or two.asked(200) == [])
    assert engine.search("attached").hits[0].linked_from == f"{two.url}/xinwen/"


def test_a_pinned_link_follows_only_what_has_moved_to_where_a_browser_can_go(engine, docs):
    write(docs, FILES)
    with web_server(site("/news")) as one, web_server(site("")) as two, ftp_server(docs) as ftp:
        engine.crawl(engine.add(f"{one.url}/news/", name="site"), engine.add(ftp.url, name="files"))
        for link in (f"{one.url}/news/a", f"{one.url}/calendar", f"{ftp.url}a.txt"):
            engine.pin("dates", link, title="A link")
        engine.add("site", address=f"{two.url}/")
        engine.add("files", address=str(docs))
    links = {each.url for each in engine.search("dates").pinned}
    assert links == {f"{two.url}/a", f"{one.url}/calendar", f"{ftp.url}a.txt"}


def test_a_name_is_changed_unless_it_is_taken(engine, docs):
    load(engine, {"a": "word"}, name="loaded")
    engine.add(docs)
    with pytest.raises(UsageError, match="already"):
        engine.add("loaded", name="docs")
    with pytest.raises(UsageError, match="only a name"):
        engine.add("loaded", every="1h")
    assert engine.add("loaded", name="archive", weight=2).weight == 2
    assert engine.search("word", source="loaded").hits[0].source == "archive"


def test_serve_deletes_what_a_stopped_trial_has_left(home):
    write(home, {"trial-stopped/secret.key": "key", "trial-running/secret.key": "key"})
    os.utime(home / "trial-stopped", (LONG_AGO, LONG_AGO))
    with serving(home):
        eventually(lambda: not (home / "trial-stopped").exists())
    assert (home / "trial-running").exists()
