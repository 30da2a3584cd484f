"""Who finds a file of a folder source: its own permissions, its root's, and sources inside other sources."""

import errno
import os
import subprocess
import sys
from random import Random

import pytest

from tests.descriptors import ALLOW, AUTHENTICATED, FULL, Ace, descriptor
from tests.driving import paths, run, run_json, setfacl, write
from tests.servers.ftp import ftp_server
from tests.servers.web import Reply, page, web_server
from xunmi.errors import NotFound
from xunmi.model.users import INSIDER, OUTSIDER, Actor, Identity, Viewer
from xunmi.services.downloads import Download
from xunmi.sources.folder import FolderTree

HR, STAFF = 4001, 4002
MEMBER = Viewer(frozenset({"everyone", "intranet", "users", "hr"}))
as_root = pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="only root can change owners")


def arrange(root, modes):
    """`modes` maps a path to its mode, or to its mode, owner and group. A folder's path ends in a slash."""
    write(root, {path: f"word {path}" for path in modes if not path.endswith("/")})
    for path, mode in modes.items():
        mode, *owners = mode if isinstance(mode, tuple) else (mode,)
        if owners:
            os.chown(root / path, *owners)
        (root / path).chmod(mode)


def test_only_what_all_may_read_is_for_the_audience(engine, docs):
    arrange(docs, {"a.txt": 0o644, "b.txt": 0o640, "hr/": 0o750, "hr/c.txt": 0o644, "d.txt": 0o600})
    arrange(docs, {"drop/": 0o711, "drop/e.txt": 0o644, "f.txt": 0o604, "g.txt": 0o644, "h.txt": 0o644})
    setfacl("u:nobody:r", docs / "d.txt")
    setfacl("u:nobody:-", docs / "g.txt")
    setfacl("u:nobody:rw", docs / "h.txt")
    engine.crawl(docs)
    assert paths(engine, viewer=INSIDER) == ["/a.txt", "/h.txt"]
    assert engine.search("word", viewer=INSIDER, facets=True).facets.source[0].count == 2
    assert [child.name for child in engine.browse("docs", viewer=INSIDER).entries] == ["a.txt", "h.txt"]
    assert len(paths(engine, "word")) == 8
    assert (engine.why("docs/b.txt").audience, engine.why("docs/b.txt").restricted) == ("admins", True)
    assert {record.path for record in engine.export() if not record.owner_only} == {"/a.txt", "/h.txt"}


@as_root
def test_under_a_shared_root_the_groups_own_files_are_for_the_audience(engine, docs):
    arrange(docs, {"./": (0o2770, 0, HR), "ours.txt": (0o660, 501, HR), "open.txt": (0o644, 502, STAFF)})
    arrange(docs, {"own.txt": (0o600, 501, HR), "theirs.txt": (0o660, 501, STAFF)})
    arrange(docs, {"sub/": (0o2770, 502, HR), "sub/deep.txt": (0o640, 503, HR)})
    engine.crawl(engine.add(docs, audience="hr"))
    assert paths(engine, "word", viewer=MEMBER) == ["/open.txt", "/ours.txt", "/sub/deep.txt"]


@as_root
def test_a_permission_set_admits_those_whom_the_system_admits(docs, home):
    random, users = Random(1), {501: {HR}, 502: {STAFF}, 503: {HR, STAFF}, 504: set()}
    files = [f"d{n}/f{m}" for n in range(12) for m in range(6)]
    write(docs, dict.fromkeys(files, ""))
    for path in docs.rglob("*"):
        bits = (0, 5, 7) if path.is_dir() else (0, 4, 6)
        os.chown(path, random.choice(list(users)), random.choice((HR, STAFF)))
        path.chmod(sum(random.choice(bits) << shift for shift in (0, 3, 6)))
        if random.random() < 0.5:
            setfacl(
                f"u:{random.choice(list(users))}:{random.choice(bits)},g:{HR}:{random.choice(bits)}", path
            )
    sets = {file: FolderTree(str(docs), home).permissions(f"/{file}".encode()) for file in files}
    for user, groups in users.items():
        script = 'for file; do if cat "$file" 2> /dev/null; then echo "$file"; fi; done'
        command = ["sh", "-c", script, "-", *files]
        opened = subprocess.check_output(
            command, cwd=docs, user=user, group=4999, extra_groups=groups, text=True
        )
        admitted = [
            f for f in files if all(acl.allows(user, groups) for acl in (sets[f].acls if sets[f] else ()))
        ]
        assert admitted == opened.split() and 0 < len(admitted) < len(files)


def test_one_group_may_give_the_right_to_list_a_folder_and_another_the_right_to_enter_it(engine, docs):
    arrange(docs, {"sub/": 0o700, "sub/a.txt": 0o644})
    setfacl(f"g:{HR}:r,g:{STAFF}:x", docs / "sub")
    engine.crawl(docs)
    for groups, theirs in [({HR}, []), ({STAFF}, []), ({HR, STAFF}, ["/sub/a.txt"])]:
        viewer = Viewer(MEMBER.audiences, identity=Identity(uid=5001, gids=frozenset(groups)))
        assert paths(engine, "word", viewer=viewer) == theirs


def test_each_set_is_stored_once_and_follows_a_change_of_permissions(engine, docs):
    arrange(docs, {"a/": 0o755, "a/b/": 0o750, "a/b/x.txt": 0o644, "a/b/y.txt": 0o644, "a/z.txt": 0o644})
    source, catalog = engine.add(docs), engine.context().catalog

    def sets():
        engine.crawl()
        return {e.path: e.permission_set for page in catalog.entries.pages(source.id) for e in page}

    first = sets()
    assert first["/a/b"] == first["/a/b/x.txt"] == first["/a/b/y.txt"] != first["/a/z.txt"] == 0
    [acl] = catalog.permission_sets.by_id([first["/a/b"]])[first["/a/b"]].acls
    assert (acl.allows(os.getuid(), set()), acl.allows(4999, {os.getgid()}), acl.others) == (
        True,
        True,
        False,
    )
    (docs / "a").chmod(0o750)
    assert set(sets().values()) == {0, first["/a/b"]}
    assert paths(engine, viewer=INSIDER) == []
    (docs / "a").chmod(0o755)
    assert sets() == first
    (docs / "a/b").chmod(0o755)
    assert set(sets().values()) == {0} and catalog.permission_sets.ids() == []


def test_a_download_looks_at_the_permissions_again(engine, docs):
    write(docs, {"sub/a.txt": "word"})
    engine.crawl(docs)
    id = int(engine.search("word").hits[0].download.removeprefix("/get/"))
    Download(engine.context(Actor(INSIDER)), id).close()
    (docs / "sub").chmod(0o750)
    with pytest.raises(NotFound):
        Download(engine.context(Actor(INSIDER)), id)


def test_a_changed_acl_stops_a_download_at_once_and_acts_in_searches_after_the_next_pass(engine, docs):
    li, wang = (Viewer(MEMBER.audiences, identity=Identity(uid=uid)) for uid in (5001, 5002))
    arrange(docs, {"a.txt": 0o600})
    setfacl("u:5001:r", docs / "a.txt")
    engine.crawl(docs)
    id = int(engine.search("word", viewer=li).hits[0].download.removeprefix("/get/"))
    Download(engine.context(Actor(li)), id).close()
    setfacl("u:5001:-,u:5002:r", docs / "a.txt")
    with pytest.raises(NotFound):
        Download(engine.context(Actor(li)), id)
    engine.crawl()
    assert [paths(engine, viewer=viewer) for viewer in (li, wang, MEMBER)] == [[], ["/a.txt"], []]
    assert [record.owner_only for record in engine.export()] == [True]


def test_a_closed_root_is_for_administrators_until_it_is_opened(engine, home, docs):
    arrange(docs, {"./": 0o700, "a.txt": 0o644, "b.txt": 0o600})
    assert "xunmi add docs --audience intranet" in run(home, "add", docs).stderr
    engine.crawl()
    assert (paths(engine, viewer=INSIDER), engine.sources()[0].audience) == ([], "admins")
    engine.crawl(engine.add(docs, audience="intranet"))
    assert paths(engine, viewer=INSIDER) == ["/a.txt", "/b.txt"]


def test_closing_the_root_later_does_not_open_its_private_files(engine, home, docs):
    arrange(docs, {"a.txt": 0o644, "b.txt": 0o600})
    engine.crawl(docs)
    docs.chmod(0o700)
    assert "only administrators see it" in run(home, "crawl").stderr
    engine.crawl(engine.add(docs, every="1h"))
    assert paths(engine, viewer=INSIDER) == []
    docs.chmod(0o755)
    engine.crawl()
    assert paths(engine, viewer=INSIDER) == ["/a.txt"]


def test_a_mounted_windows_share_is_for_administrators(engine, docs, tmp_path, monkeypatch):
    (share := tmp_path / "our share" / "sub").mkdir(parents=True)
    write(tmp_path, {"mounts": f"root / ext4 rw 0 0\n//files/share {tmp_path}/our\\040share cifs rw 0 0\n"})
    monkeypatch.setattr("xunmi.sources.folder.permissions.MOUNT_TABLE", tmp_path / "mounts")
    assert [engine.add(each).audience for each in (share, docs)] == ["admins", "intranet"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows descriptors as attributes")
def test_a_mounted_share_is_restricted_by_its_descriptors_and_says_what_is_unresolved(
    engine, home, docs, tmp_path, monkeypatch
):
    """No test may mount a share, so the attribute that the kernel would give is stood in for."""
    li = "S-1-5-21-1-2-3-1101"

    def attribute(path, name):
        assert name == "system.cifs_acl"
        if path.endswith(b"unread.txt"):
            raise PermissionError(errno.EACCES, "Permission denied")
        return descriptor([Ace(ALLOW, li if path.endswith(b"own.txt") else AUTHENTICATED, FULL)])

    write(docs, dict.fromkeys(["open.txt", "own.txt", "unread.txt"], "word"))
    write(tmp_path, {"mounts": f"//files/share {docs} cifs rw 0 0\n"})
    monkeypatch.setattr("xunmi.sources.folder.permissions.MOUNT_TABLE", tmp_path / "mounts")
    monkeypatch.setattr(os, "getxattr", attribute)
    engine.crawl(engine.add(docs, audience="hr"))
    assert paths(engine, viewer=Viewer(MEMBER.audiences, identity=Identity(frozenset({li})))) == ["/open.txt"]
    [summary] = run_json(home, "sources")
    assert sum(summary["unresolved"].values()) == 2 and "smb://" in summary["share_problem"]
    assert "1 entry is kept from users who might open it: permissions cannot be read: permission denied" in (
        run(home, "sources").stdout
    )


@pytest.mark.parametrize("kind", ["folder", "link", "ftp"])
def test_what_lies_in_a_source_is_not_shown_more_widely_through_another(engine, docs, tmp_path, kind):
    write(docs, {"a.txt": "word", "hr/pay.txt": "word", "hr/x/y.txt": "word", "hrx/b.txt": "word"})
    os.symlink(docs / "hr", tmp_path / "alias")
    public = ["/a.txt", "/hrx", "/hrx/b.txt"]
    with ftp_server(docs) as ftp:
        outer, inner = (ftp.url, f"{ftp.url}hr/") if kind == "ftp" else (docs, docs / "hr")
        engine.crawl(engine.add(outer, name="all", audience="everyone"))
        engine.add(tmp_path / "alias" if kind == "link" else inner, name="hr", audience="hr")
        assert paths(engine, viewer=OUTSIDER) == public
        write(docs, {"hr/new.txt": "word"})
        engine.crawl()
    assert paths(engine, viewer=OUTSIDER) == paths(engine, viewer=INSIDER) == public
    assert [child.name for child in engine.browse("all", viewer=INSIDER).entries] == ["hrx", "a.txt"]
    assert len(paths(engine, "word source:all", viewer=MEMBER)) == 5
    assert sorted(record.path for record in engine.export("all") if not record.owner_only) == public
    engine.add("hr", audience="intranet")
    assert len(paths(engine, "word source:all", viewer=INSIDER)) == 5
    engine.remove("hr")
    assert len(paths(engine, "word", viewer=OUTSIDER)) == 5


def test_renaming_the_folder_of_an_inner_source_does_not_open_it(engine, docs):
    write(docs, {"a.txt": "word", "hr/pay.txt": "word one", "hr/notice.txt": "word two"})
    engine.add(docs / "hr", audience="hr")
    engine.crawl(engine.add(docs, audience="everyone"))
    (docs / "hr/notice.txt").rename(docs / "notice.txt")
    for old, new in (("hr", "hr-old"), ("hr-old", "archive")):
        (docs / old).rename(docs / new)
        engine.crawl("docs")
        assert paths(engine, viewer=OUTSIDER) == ["/a.txt", "/notice.txt"]
    assert "/archive/pay.txt" in paths(engine, viewer=MEMBER)
    engine.remove("hr")
    assert "/archive/pay.txt" in paths(engine, viewer=OUTSIDER)


def test_other_spellings_and_a_harmless_header_are_no_way_round(engine):
    with web_server({"/hr/a": page("pay"), "//hr/a": page("pay again")}) as site:
        site.pages["/"] = page("start", "/hr/a", f"{site.url}//hr/a")
        engine.crawl(engine.add(site.url, name="all", audience="everyone"))
        inner = site.url.replace("127.0.0.1", "localhost") + "/hr/"
        engine.add(inner, name="hr", audience="hr", headers=["Accept-Language: zh"])
    assert (paths(engine, viewer=OUTSIDER), len(paths(engine))) == (["/"], 3)


def test_a_link_into_an_inner_source_is_no_way_round(engine, home, docs):
    write(docs, {"hr/pay.txt": "word"})
    os.symlink("hr/pay.txt", docs / "shortcut.txt")
    engine.crawl(engine.add(docs, audience="everyone"))
    engine.add(docs / "hr", audience="hr")
    assert paths(engine, viewer=INSIDER) == []
    assert run_json(home, "why", docs / "shortcut.txt")["audience"] == "hr"


def test_a_part_of_a_site_keeps_its_pages_and_attachments(engine):
    pages = {"/": page("start", "hr/", "news/"), "/news/": page("news"), "/hr/": page("hr", "/up/pay.txt")}
    with web_server({**pages, "/up/pay.txt": Reply("pay", type="text/plain")}) as site:
        engine.add(site.url, name="all", audience="everyone")
        engine.add(f"{site.url}/hr/", name="hr", audience="hr")
        engine.crawl()
        assert paths(engine, viewer=INSIDER) == ["/", "/news/"]
        engine.add("all", audience="admins")
        engine.crawl(engine.add(f"{site.url}/news/", name="news", audience="everyone"))
        assert paths(engine, viewer=OUTSIDER) == ["/news/"]


def test_a_source_with_another_login_does_not_narrow_what_all_can_list(engine, docs):
    write(docs, {"pub/a.txt": "word"})
    with ftp_server(docs) as ftp:
        engine.crawl(engine.add(ftp.url, audience="everyone"))
        engine.add(ftp.url.replace("//", "//li:secret@") + "pub/", name="own")
    assert paths(engine, "word", viewer=OUTSIDER) == ["/pub/a.txt"]
